// Reads a table's TTL, and writes the statement that changes it.
#pragma once

#include "lifecycle/age.h"

namespace zkch::lifecycle {

struct CurrentTtl {
  // Those that move, recompress, roll up, or delete under a condition; as written.
  std::vector<std::string> other_rules;
  bool rolls_up = false;
  bool conditional = false;
  bool deletes = false;  // It has the one rule that deletes without a condition.
  // The fewest days for which that rule keeps a row. Absent unless it is a plain age of the
  // partition column, or of the column that this is MATERIALIZED from.
  std::optional<int64_t> days;
};

// `table` has a partition column. Nothing if its TTL is not fit to be repeated in a statement.
std::optional<CurrentTtl> ReadTtl(const KnownTable& table, const RowAge& age);

// MODIFY TTL replaces every rule, so this repeats the others.
std::string ModifyTtl(const KnownTable& table, const CurrentTtl& current, const std::string& rule);
std::string WhereToRun(const KnownTable& table);

}  // namespace zkch::lifecycle
