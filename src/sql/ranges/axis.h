// The values of a partition column as points on a line, and sets of them.
#pragma once

#include <absl/container/inlined_vector.h>

#include <limits>

#include "sql/ranges/value.h"
#include "zkch/sql/ranges.h"

namespace zkch::ranges_internal {

inline constexpr int64_t kBeforeAll = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kAfterAll = std::numeric_limits<int64_t>::max();

// Both ends are inclusive.
struct Interval {
  int64_t from = kBeforeAll;
  int64_t to = kAfterAll;

  bool operator==(const Interval&) const = default;
};

// Sorted, and none touches the next.
using Points = absl::InlinedVector<Interval, 2>;

// Makes Points of any intervals.
void Normalize(Points& points);
// Adds the part of `points` that is in `interval` to the end of `out`.
void AddClipped(const Points& points, Interval interval, Points& out);

// The digits after the second of an integer that counts Unix time. Nothing for other encodings.
std::optional<uint8_t> UnixScale(DayEncoding encoding);
bool HasTimeOfDay(DayEncoding encoding);

// A point is a day, or a tick of a time.
struct Axis {
  DayEncoding encoding = DayEncoding::kDate;
  uint8_t scale = 0;
  Zone zone;      // That functions of the column use.
  Zone day_zone;  // That days are reported in.
  bool nullable = false;
  bool assumed = false;

  bool counts_days() const { return !HasTimeOfDay(encoding); }
  // Whether its values are dates, or strings or numbers that spell them.
  bool spells_days() const { return counts_days() && encoding != DayEncoding::kUnixDays; }
  // The same column, taken to count days since 1970.
  Axis InDays() const;
  // What the type can hold, and the years in which functions are taken not to wrap around.
  Interval Whole() const;
  Interval Usual() const;

  Value At(int64_t point) const;
  Value Sample() const;
  int64_t DayAt(int64_t point) const;
  int64_t StartOfDay(int64_t day) const;
  int64_t PointsIn(int64_t seconds) const;
  DayRange Days(const Points& points) const;
};

}  // namespace zkch::ranges_internal
