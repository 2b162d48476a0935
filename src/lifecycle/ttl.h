// Reads a table's TTL, and writes the statement that changes it.
#pragma once

#include "lifecycle/schema.h"

namespace zkch::lifecycle {

struct CurrentTtl {
  // Those that move, recompress, roll up, or delete under a condition; as written.
  std::vector<std::string> other_rules;
  bool rolls_up = false;
  bool conditional = false;
  bool deletes = false;  // It has the one rule that deletes without a condition.
  // The fewest days for which that rule keeps a row. Absent unless it counts from the partition
  // column.
  std::optional<int64_t> days;
};

// `table` has a partition column. Nothing if its TTL is not fit to be repeated in a statement.
std::optional<CurrentTtl> ReadTtl(const KnownTable& table);

// MODIFY TTL replaces every rule, so this repeats the others.
// `cap` is for a column that may hold the last days of its type.
std::string ModifyTtl(const KnownTable& table, const CurrentTtl& current, int64_t days, bool cap);
std::string WhereToRun(const KnownTable& table);

}  // namespace zkch::lifecycle
