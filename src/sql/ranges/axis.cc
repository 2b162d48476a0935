#include "sql/ranges/axis.h"

#include <algorithm>

#include "sql/ranges/step.h"

namespace zkch::ranges_internal {

void Normalize(Points& points) {
  std::sort(points.begin(), points.end(),
            [](const Interval& a, const Interval& b) { return a.from < b.from; });
  size_t kept = 0;
  for (const Interval next : points) {
    if (kept > 0 && (next.from == kBeforeAll || next.from - 1 <= points[kept - 1].to)) {
      points[kept - 1].to = std::max(points[kept - 1].to, next.to);
    } else {
      points[kept++] = next;
    }
  }
  points.resize(kept);
}

void AddClipped(const Points& points, Interval interval, Points& out) {
  if (interval.from > interval.to) return;
  const auto* part = std::partition_point(points.begin(), points.end(),
                                          [&](const Interval& p) { return p.to < interval.from; });
  for (; part != points.end() && part->from <= interval.to; ++part) {
    out.push_back({std::max(part->from, interval.from), std::min(part->to, interval.to)});
  }
}

std::optional<uint8_t> UnixScale(DayEncoding encoding) {
  switch (encoding) {
    case DayEncoding::kUnixSeconds:
      return 0;
    case DayEncoding::kUnixMillis:
      return 3;
    case DayEncoding::kUnixMicros:
      return 6;
    case DayEncoding::kUnixNanos:
      return 9;
    default:
      return std::nullopt;
  }
}

bool HasTimeOfDay(DayEncoding encoding) {
  return encoding == DayEncoding::kDateTime || encoding == DayEncoding::kDateTime64 ||
         UnixScale(encoding).has_value();
}

Axis Axis::InDays() const {
  Axis axis = *this;
  axis.encoding = DayEncoding::kUnixDays;
  return axis;
}

Interval Axis::Whole() const {
  if (encoding == DayEncoding::kDate) return {0, kLastDay16};
  if (encoding == DayEncoding::kUnixDays) return {0, kLastDay32};
  if (counts_days()) return {kFirstDay32, kLastDay32};
  if (encoding != DayEncoding::kDateTime64) {
    return {0, int64_t{std::numeric_limits<uint32_t>::max()} * Pow10(scale)};
  }
  // Nanoseconds end in 2262.
  return {PointsIn((kFirstDay32 + 1) * kDaySeconds), PointsIn(DayOf({2262, 1, 1}) * kDaySeconds)};
}

Interval Axis::Usual() const {
  constexpr int64_t kFirst = DayOf({1980, 1, 1});
  constexpr int64_t kLast = DayOf({2061, 1, 1});
  return {PointsIn(kFirst * kDaySeconds), PointsIn(kLast * kDaySeconds)};
}

Value Axis::At(int64_t point) const {
  Value value = Value::Of(Kind::kDate32, point);
  switch (encoding) {
    case DayEncoding::kDate:
      value.kind = Kind::kDate;
      break;
    case DayEncoding::kDate32:
      break;
    case DayEncoding::kDateTime:
    case DayEncoding::kDateTime64:
      value.kind = encoding == DayEncoding::kDateTime ? Kind::kTime : Kind::kTime64;
      value.scale = scale;
      value.zone = zone;
      break;
    case DayEncoding::kDashedString:
    case DayEncoding::kCompactString:
      Apply({.op = Op::kFormat, .text = encoding == DayEncoding::kDashedString ? "%F" : "%Y%m%d"},
            value);
      break;
    case DayEncoding::kDayNumber:
      Apply({.op = Op::kDigits, .n = 8}, value);
      break;
    case DayEncoding::kUnixSeconds:
    case DayEncoding::kUnixMillis:
    case DayEncoding::kUnixMicros:
    case DayEncoding::kUnixNanos:
    case DayEncoding::kUnixDays:
      value.kind = Kind::kInt;
  }
  return value;
}

Value Axis::Sample() const { return At(PointsIn(DayOf({2024, 3, 15}) * kDaySeconds + 43200)); }

int64_t Axis::DayAt(int64_t point) const {
  return counts_days() ? point
                       : FloorDiv(day_zone.Local(FloorDiv(point, Pow10(scale))), kDaySeconds);
}

int64_t Axis::StartOfDay(int64_t day) const {
  return counts_days() ? day : PointsIn(day_zone.StartOfDay(day));
}

int64_t Axis::PointsIn(int64_t seconds) const {
  return counts_days() ? seconds / kDaySeconds : seconds * Pow10(scale);
}

DayRange Axis::Days(const Points& points) const {
  if (points.empty()) return {.empty = true};
  const auto civil = [&](int64_t point) {
    const Ymd date = YmdOf(DayAt(point));
    return absl::CivilDay(date.year, date.month, date.day);
  };
  DayRange range;
  // The values at which a unit of toDate ends bound nothing.
  const int64_t first = encoding == DayEncoding::kUnixSeconds ? kLastDay16 + 1 : kBeforeAll;
  const int64_t last = encoding == DayEncoding::kUnixDays ? kLastDay32 : kAfterAll;
  if (points.front().from > first) range.from = civil(points.front().from);
  if (points.back().to < last) range.to = civil(points.back().to);
  return range;
}

}  // namespace zkch::ranges_internal
