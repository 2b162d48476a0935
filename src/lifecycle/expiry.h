// Which partitions a TTL would remove, and how many of Keeper's nodes go with them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "lifecycle/schema.h"

namespace zkch::lifecycle {

// Not thread-safe.
class ExpiryCounter {
 public:
  ExpiryCounter(absl::Time now, absl::TimeZone zone)
      : today_(absl::ToCivilDay(now, zone)), zone_(zone) {}

  struct Result {
    Expiry expiry;
    bool may_overflow = false;  // A row may be so late that adding the days wraps around.
  };

  // `table` has a partition column, and its replicas' parts are loaded, with the stat of one each.
  Result Count(const KnownTable& table, int64_t days);

  // Whether the ids of its partitions show days written as 'YYYYMMDD', and none with dashes.
  bool HasCompactDays(const KnownTable& table);

 private:
  using DaysById = absl::flat_hash_map<std::string, absl::CivilDay>;

  const DaysById& HashedDays(DayEncoding encoding);
  std::optional<absl::CivilDay> LastDayOf(const KnownTable& table, const std::string& id);

  absl::CivilDay today_;
  absl::TimeZone zone_;
  // By the id of a partition whose key is the day as text.
  std::map<DayEncoding, DaysById> hashed_days_;
};

// Whether the partition key is its column and nothing else.
bool KeyIsBare(const KnownTable& table);

}  // namespace zkch::lifecycle
