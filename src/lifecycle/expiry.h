// What the ids of a table's partitions tell: how it holds its days, which partitions a TTL would
// remove, and how many of Keeper's nodes go with them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "lifecycle/age.h"

namespace zkch::lifecycle {

// Not thread-safe. Tables need their replicas' parts loaded, with the stat of one each.
class ExpiryCounter {
 public:
  ExpiryCounter(absl::Time now, absl::TimeZone zone)
      : now_(now), today_(absl::ToCivilDay(now, zone)), zone_(zone) {}

  const absl::TimeZone& zone() const { return zone_; }

  struct Result {
    Expiry expiry;
    bool may_overflow = false;   // A row may be so late that adding the days wraps around.
    bool ids_deny_days = false;  // Its ids are no hashes, yet none is of a day that a row may have.
    // Days of its partitions and around the first that is kept, and whether the TTL is to delete
    // their rows.
    std::vector<std::pair<absl::CivilDay, bool>> deleted;
  };

  // `table` has a partition column.
  Result Count(const KnownTable& table, const RowAge& age, int64_t days);

  // 7, 31, 92 or 366 if its partitions are just the first days of consecutive weeks, months,
  // quarters or years. Otherwise 1.
  int64_t DaysPerValue(const KnownTable& table);

  // Whether the schema leaves open how the table holds its days, and the ids may tell.
  static bool NeedsEncoding(const KnownTable& table);
  // The table with the encoding that its ids show, unless they show none, or the one assumed.
  std::optional<Relation> FindEncoding(const KnownTable& table);

 private:
  using DaysById = absl::flat_hash_map<std::string, absl::CivilDay>;

  const DaysById& HashedDays(DayEncoding encoding);
  bool HasCompactDays(const KnownTable& table);
  bool IdsFit(const KnownTable& table, const Relation& candidate) const;
  std::optional<absl::CivilDay> LastDayOf(const KnownTable& table, const std::string& id);

  absl::Time now_;
  absl::CivilDay today_;
  absl::TimeZone zone_;
  // By the id of a partition whose key is the day as text.
  std::map<DayEncoding, DaysById> hashed_days_;
};

}  // namespace zkch::lifecycle
