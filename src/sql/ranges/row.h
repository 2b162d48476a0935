// Computes an expression of a table, such as its TTL, for a row of a given time.
#pragma once

#include "sql/ranges/definition.h"

namespace zkch::ranges_internal {

// Only the partition column has a value.
class SampleRow {
 public:
  // `table` has a partition column. `in_days`: one that counts days or seconds counts days.
  SampleRow(const Relation& table, const absl::TimeZone& server_zone, absl::CivilSecond time,
            bool in_days = false);

  // Unknown unless it is certain, and the same whenever it is computed.
  Value Evaluate(const SyntaxNode& expression) const;
  // The moment that a TTL with this expression means.
  std::optional<absl::Time> TimeOf(const SyntaxNode& expression) const;

  // When the row's age starts: its time, or the start of its day if it holds only that.
  absl::Time time() const { return time_; }

 private:
  Value EvaluateCall(const SyntaxNode& call) const;

  Zone zone_;
  absl::Time time_;
  std::string_view column_;
  Value value_;
};

// The days that rows of a partition can have, as Relation::DaysOfPartition, but an end may be
// missing.
std::optional<DayRange> OpenDaysOfPartition(const Relation& table, std::string_view id,
                                            const absl::TimeZone& server_zone);

}  // namespace zkch::ranges_internal
