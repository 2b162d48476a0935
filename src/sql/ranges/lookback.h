// How far back a query reads on the worst day that it may run.
//
// "Since the start of the year" looks back two days on 3 January. So a query whose filters depend
// on the clock is analysed again for every day of six years, unless all their steps treat days
// alike.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <mutex>

#include "zkch/sql/ranges.h"

namespace zkch::ranges_internal {

// Of the reads of one table.
struct Peak {
  int64_t days = 0;
  bool unbounded = false;
};

struct Lookbacks {
  QueryRanges ranges;                // At the time given.
  std::map<ObjectName, Peak> peaks;  // Only for tables that other times may read differently.
};

// Thread-safe. Remembers the result for each shape of filters, whatever their tables.
class LookbackFinder {
 public:
  // A look-back can differ by a day with the time of day, and where clocks change. `exact`: find
  // that too.
  explicit LookbackFinder(bool exact) : exact_(exact) {}

  // Fails as FindRanges does.
  absl::StatusOr<Lookbacks> Find(std::string_view sql, const RelationLookup& lookup,
                                 const RangeOptions& options);

  // Of one read, over all days.
  struct Reach {
    std::optional<int64_t> days;
    // A first day that the query writes out, which is measured from the day on which it ran.
    std::optional<absl::CivilDay> fixed_day;
    bool unbounded = false;
  };

 private:
  std::vector<Reach> Remembered(uint64_t key, const std::function<std::vector<Reach>()>& compute);

  const bool exact_;
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, std::vector<Reach>> reaches_;
  size_t remembered_reads_ = 0;
};

}  // namespace zkch::ranges_internal
