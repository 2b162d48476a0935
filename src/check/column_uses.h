// Where a mutation or a schema names a column.
#pragma once

#include <set>

#include "zkch/cluster/table.h"

namespace zkch {

// The columns of its commands `VERB COLUMN`, such as MODIFY COLUMN.
std::set<std::string> ColumnsNamedBy(const Mutation& mutation, std::string_view verb);

// What may compute something from these columns: "the column e", "a projection". Any word of that
// name counts.
std::vector<std::string> UsesOfColumns(const Schema& schema, const std::set<std::string>& columns);

}  // namespace zkch
