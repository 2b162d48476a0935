// The age of a row as a TTL computes it: writes that expression, and computes any for sample rows.
#pragma once

#include "lifecycle/schema.h"

namespace zkch::lifecycle {

// A String or an integer that gives an earlier day is taken to hold none, and its row is kept.
inline constexpr absl::CivilDay kFirstHeldDay(1980, 1, 1);
// Stands for "never" in a TTL.
inline constexpr absl::CivilDay kFarDay(2100, 1, 1);

// Whether the column is a Date, Date32, DateTime or DateTime64.
bool HasDateType(const PartitionColumn& column);

// `table` has a partition column, and must outlive this.
class RowAge {
 public:
  RowAge(const KnownTable& table, const absl::TimeZone& server_zone);

  // Whether rows expire at their own time of day, and not as a day begins.
  bool timed() const { return timed_; }
  // Whether rows may expire on another day than the one that queries find them under.
  bool days_may_differ() const { return days_may_differ_; }
  // The zone of those days.
  absl::TimeZone zone() const;

  // For how many days in a row a MATERIALIZED column keeps one value, as the start of the month
  // does for 31. Otherwise 1.
  int64_t DaysPerValue() const;

  // The expression of a TTL that keeps rows for this long. `cap` is for a column that may hold the
  // last days of its type.
  std::string Rule(int64_t days, bool cap) const;

  // For how many days, at the least, a TTL with this expression keeps a row. Nothing unless that is
  // about the same for all rows.
  std::optional<int64_t> DaysKeptBy(std::string_view rule) const;

  // Whether the rule has, by `now`, deleted the rows of noon on each day that is paired with true,
  // and none of the others. Gives the first day for which that is not certain.
  std::optional<absl::CivilDay> FindMismatch(
      std::string_view rule, absl::Time now,
      const std::vector<std::pair<absl::CivilDay, bool>>& deleted) const;

 private:
  void FindDateInKey();
  std::string Origin(bool cap) const;

  const KnownTable& table_;
  const PartitionColumn& column_;
  absl::TimeZone server_zone_;
  std::string date_in_key_;  // The part of the key that turns a String or an integer into a date.
  bool timed_;
  bool days_may_differ_ = false;
};

}  // namespace zkch::lifecycle
