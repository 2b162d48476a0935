// The GLOBAL rewrite for a caller that knows which tables are Distributed.
#pragma once

#include "zkch/sql/ranges.h"

namespace zkch {

struct GlobalRewrite {
  std::string sql;
  // The tables for whose sake a JOIN or IN was left as it is, sorted: those that are local, and
  // those that the lookup does not know. A table function is named like "merge()".
  std::vector<std::string> local;
  std::vector<std::string> unknown;
};

// As MakeGlobal in select.h, but leaves a JOIN or IN alone if its right side may read a table that
// is not Distributed: every shard would get the first server's rows in place of its own.
absl::StatusOr<GlobalRewrite> MakeGlobal(std::string_view sql, const RelationLookup& lookup,
                                         const std::string& default_database);

}  // namespace zkch
