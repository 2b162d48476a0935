#include "sql/ranges/chain.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>

namespace zkch::ranges_internal {
namespace {

// From each end of a range. Every day of the year but one comes up in this many.
constexpr int64_t kMaxScannedDays = 370;

}  // namespace

Chain::Chain(const Axis& axis, TermList steps) : axis_(axis), steps_(steps) {
  for (const Term* term : steps) {
    if (term->shape == Shape::kErratic) break;
    ++orderly_;
    falling_ = falling_ != (term->shape == Shape::kFalling);
    can_stumble_ = can_stumble_ || CanStumble(*term->step, term->items[0]->value);
  }
}

bool Chain::Evaluate(int64_t point, size_t steps, Value& value) const {
  value = axis_.At(point);
  for (size_t i = 0; i < steps; ++i) {
    if (!Apply(*steps_[i]->step, value)) return false;
  }
  return true;
}

std::optional<int> Chain::OrderAt(int64_t point, const Value& other) const {
  Value value;
  return Evaluate(point, steps_.size(), value) ? Order(value, other) : std::nullopt;
}

// A value that no day could match shows that the column is not encoded as was assumed.
bool Chain::Plausible(const Value& other) const {
  if (!axis_.assumed) return true;
  Value sample;
  if (!Evaluate(axis_.Usual().from, steps_.size(), sample)) return false;
  for (size_t i = 0; i < std::min(sample.size, other.size); ++i) {
    const char c = sample.chars[i];
    if (absl::ascii_isdigit(c) ? !absl::ascii_isdigit(other.chars[i]) : other.chars[i] != c) {
      return false;
    }
  }
  const std::optional<int> first = Order(sample, other);
  return erratic() || (first && first != OrderAt(axis_.Usual().to, other));
}

int64_t Chain::Slack(int64_t point) const {
  int64_t seconds = 0;
  Value value = axis_.At(point);
  for (const Term* term : steps_) {
    const Value argument = value;
    if (!Apply(*term->step, value)) break;
    seconds += StumbleSeconds(*term->step, argument, value);
  }
  return axis_.PointsIn(seconds);
}

// The first point past `other`, or at it unless `strict`.
Chain::Threshold Chain::Find(const Value& other, bool strict, size_t& work) const {
  const auto past = [&](int64_t point) -> std::optional<bool> {
    work += 1 + steps_.size();
    const std::optional<int> order = OrderAt(point, other);
    if (!order) return std::nullopt;
    return (falling_ ? -*order : *order) >= (strict ? 1 : 0);
  };
  const auto end = [&](int64_t& point, int64_t fallback) {
    const std::optional<bool> outcome = past(point);
    if (outcome) return outcome;
    point = fallback;
    return past(point);
  };
  auto [low, high] = axis_.Whole();
  const std::optional<bool> at_low = end(low, axis_.Usual().from);
  const std::optional<bool> at_high = end(high, axis_.Usual().to);
  if (!at_low || !at_high) return {};
  if (*at_low) return {kBeforeAll, low};
  if (!*at_high) return {high + 1, kAfterAll};
  while (low + 1 < high) {
    const int64_t middle = std::midpoint(low, high);
    const std::optional<bool> outcome = past(middle);
    if (!outcome) return {};
    (*outcome ? high : low) = middle;
  }
  const int64_t slack = can_stumble_ ? std::max(Slack(low), Slack(high)) : 0;
  return {high - slack, high + slack};
}

Points Chain::Bisect(Comparison comparison, const Bounds& other, const Points& within,
                     size_t& work) const {
  const auto beyond = [&](const Value& bound, bool above, bool strict) {
    if (!bound.known() || !Plausible(bound)) return Interval();
    if (above != falling_) return Interval{.from = Find(bound, strict, work).possible};
    const int64_t certain = Find(bound, !strict, work).certain;
    return Interval{.to = certain == kAfterAll ? kAfterAll : certain - 1};
  };
  Points points;
  if (comparison == Comparison::kUnequal) {
    if (!other.single) return within;
    AddClipped(within, beyond(other.low, false, true), points);
    AddClipped(within, beyond(other.low, true, true), points);
    Normalize(points);
    return points;
  }
  const bool strict = !Holds(comparison, 0);
  const Interval above = Holds(comparison, -1) ? Interval() : beyond(other.low, true, strict);
  const Interval below = Holds(comparison, 1) ? Interval() : beyond(other.high, false, strict);
  AddClipped(within, {std::max(above.from, below.from), std::min(above.to, below.to)}, points);
  return points;
}

bool Chain::CanHoldOn(int64_t day, Comparison comparison, const Value& other) const {
  const int64_t first = axis_.StartOfDay(day);
  const int64_t last = axis_.StartOfDay(day + 1) - 1;
  // The two ends must show every argument that the erratic step gets in this day.
  Value early;
  Value late;
  if (can_stumble_ || !Evaluate(first, orderly_, early) || !Evaluate(last, orderly_, late) ||
      !(SameValue(early, late) || (early.is_date() && std::abs(late.n - early.n) == 1))) {
    return true;
  }
  const auto can_hold = [&](int64_t point) {
    const std::optional<int> order = OrderAt(point, other);
    return !order || Holds(comparison, *order);
  };
  return can_hold(first) || (last != first && can_hold(last));
}

// Only the ends of `within` matter to a hull, so it trims each up to the first day that can match.
Points Chain::Scan(Comparison comparison, const Value& other, const Points& within,
                   size_t& work) const {
  if (!Plausible(other)) return within;
  const auto first_match = [&](int64_t day, int64_t direction) {
    for (int64_t i = 0; i < kMaxScannedDays && !CanHoldOn(day, comparison, other); ++i) {
      work += 4 * steps_.size();
      day += direction;
    }
    return day;
  };
  const Interval usual = axis_.Usual();
  const auto scannable = [&](int64_t point) { return point >= usual.from && point <= usual.to; };
  Interval hull{within.front().from, within.back().to};
  if (scannable(hull.from)) hull.from = axis_.StartOfDay(first_match(axis_.DayAt(hull.from), 1));
  if (scannable(hull.to)) hull.to = axis_.StartOfDay(first_match(axis_.DayAt(hull.to), -1) + 1) - 1;
  Points points;
  AddClipped(within, hull, points);
  return points;
}

Points Chain::Where(Comparison comparison, Bounds other, const Points& within, size_t& work) const {
  if (other.single && other.low.kind == Kind::kString) {
    const Value type = steps_.empty() ? axis_.Sample() : steps_.back()->value;
    other.low = other.high = ParseAs(other.low.text(), type);
  }
  if (!erratic()) return Bisect(comparison, other, within, work);
  return other.single && other.low.known() ? Scan(comparison, other.low, within, work) : within;
}

Bounds Chain::Over(const Points& points) const {
  const auto replaces_null = [](const Term* term) { return term->step->op == Op::kNotNull; };
  if (points.empty() || erratic() || can_stumble_ ||
      (axis_.nullable && std::any_of(steps_.begin(), steps_.end(), replaces_null))) {
    return {};
  }
  Bounds bounds;
  const Interval whole = axis_.Whole();
  const Interval usual = axis_.Usual();
  // An open end must still be free of overflow in the usual years.
  const auto value_at = [&](int64_t point, int64_t fallback, Value& value) {
    Value ignored;
    const bool bounded = point >= whole.from && point < whole.to;
    return Evaluate(bounded ? point : fallback, steps_.size(), bounded ? value : ignored);
  };
  if (!value_at(points.front().from, usual.from, bounds.low) ||
      !value_at(points.back().to, usual.to, bounds.high)) {
    return {};
  }
  if (falling_) std::swap(bounds.low, bounds.high);
  return bounds;
}

}  // namespace zkch::ranges_internal
