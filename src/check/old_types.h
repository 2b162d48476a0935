// The types that columns had before an ALTER. Keeper overwrites the schema, but often still shows
// them.
#pragma once

#include "zkch/cluster/table.h"

namespace zkch {

struct TypeChange {
  std::string column;
  std::string old_type;
  std::string new_type;
  std::string new_codec;
};

// For the ALTER that made `mutation`, which `replica` has applied. Empty if Keeper does not prove
// them all. Uses the table's log and the replica's `part_columns`, if they are loaded.
std::vector<TypeChange> OldTypes(const Table& table, const MutationNode& mutation,
                                 const Replica& replica);

}  // namespace zkch
