// Conversions, and the arithmetic of dates.
#include <algorithm>
#include <cmath>

#include "sql/ranges/call.h"

namespace zkch::ranges_internal {
namespace {

std::optional<Unit> UnitOf(const Call& call, size_t i) {
  return select_internal::ParseUnit(call.Text(i).value_or(""));
}

Value IntervalOf(Unit unit, int64_t count) {
  return {.kind = Kind::kInterval, .unit = unit, .n = count};
}

// The argument of `term` if it applies `op` in the argument's own zone, or else null.
const Term* ArgumentOf(const Term* term, Op op) {
  const bool fits = term != nullptr && term->kind == TermKind::kApply && term->step->op == op &&
                    !term->step->zone_given;
  return fits ? term->items[0] : nullptr;
}

// x and n of x * n.
std::pair<const Term*, int64_t> Factors(const Term* term) {
  const Term* x = ArgumentOf(term, Op::kMultiply);
  if (x == nullptr || term->step->operand.kind != Kind::kInt) return {term, 1};
  return {x, term->step->operand.n};
}

// toYear(x) * 100 + toMonth(x) is toYYYYMM(x), and so on to the day. Null for any other sum.
const Term* SpelledDate(const Call& call) {
  const auto [head, head_factor] = Factors(call[0]);
  const auto [field, factor] = Factors(call[1]);
  const Term* x = ArgumentOf(head, Op::kDigits);
  const Term* y = ArgumentOf(ArgumentOf(field, Op::kField), Op::kToDate32);
  if (x == nullptr || y == nullptr || !SameTerm(x, y)) return nullptr;
  const int64_t digits = head->step->n;
  const bool follows = (digits == 4 && field->step->unit == Unit::kMonth) ||
                       (digits == 6 && field->step->unit == Unit::kDay);
  if (!follows || (factor != 1 && factor != 100) || head_factor != 100 * factor) return nullptr;
  const Term* date = call.Apply({.op = Op::kDigits, .n = digits + 2}, x);
  return factor == 1 ? date
                     : call.Apply({.op = Op::kMultiply, .operand = Value::Int(factor)}, date);
}

// a + sign * b, where one of them is a constant.
const Term* Sum(const Call& call, const Term* a, int64_t sign, const Term* b, size_t zone_at) {
  if (!b->constant() || (a->constant() && a->value.kind == Kind::kInterval)) {
    if (!a->constant()) return call.Opaque();
    return call.Apply({.op = sign > 0 ? Op::kAdd : Op::kSubtractFrom, .operand = a->value}, b,
                      zone_at);
  }
  Step step{.op = Op::kAdd, .operand = b->value};
  if (const double real = b->value.real; a->value.is_temporal() && b->value.kind == Kind::kFloat &&
                                         real == std::trunc(real) && std::abs(real) < 1e15) {
    step.operand = Value::Int(static_cast<int64_t>(real));
  }
  if (sign < 0 && b->value.is_temporal()) {
    step.n = 1;
  } else if (__builtin_mul_overflow(step.operand.n, sign, &step.operand.n)) {
    return call.Opaque();
  }
  step.operand.real *= static_cast<double>(sign);
  return call.Apply(step, a, zone_at);
}

// Argument `moment` moved by argument `count` of `unit`s.
const Term* Shift(const Call& call, size_t moment, Unit unit, size_t count, size_t zone_at) {
  if (const std::optional<int64_t> fixed = call.Int(count)) {
    return Sum(call, call[moment], call.function.n, call.terms.Constant(IntervalOf(unit, *fixed)),
               zone_at);
  }
  const bool whole_days =
      unit == Unit::kDay && call[moment]->value.is_date() && call[count]->value.kind == Kind::kInt;
  return whole_days ? Sum(call, call[moment], call.function.n, call[count], zone_at)
                    : call.Opaque();
}

// The function's n is as for MakeNow. A scale may follow in either case.
const Term* TimeOf(const Call& call, bool best_effort) {
  const std::optional<int64_t> given = call.Int(1);
  const int64_t scale = given.value_or(call.function.n);
  if (scale > 9 || (given && scale < 0)) return call.Opaque();
  const size_t zone_at = given ? 2 : 1;
  const int64_t m = best_effort ? 1 : 0;
  if (scale < 0 || (scale == 0 && call.function.n < 0)) {
    return call.Apply({.op = Op::kToTime, .m = m}, call[0], zone_at);
  }
  return call.Apply({.op = Op::kToTime64, .n = scale, .m = m}, call[0], zone_at);
}

}  // namespace

std::optional<int64_t> Call::Int(size_t i) const {
  const Term* term = (*this)[i];
  if (!term->constant() || term->value.kind != Kind::kInt) return std::nullopt;
  return term->value.n;
}

std::optional<std::string_view> Call::Text(size_t i) const {
  const Term* term = (*this)[i];
  if (!term->constant() || term->value.kind != Kind::kString) return std::nullopt;
  return term->value.text();
}

const Term* Call::Apply(Step step, const Term* argument, size_t zone_at) const {
  if (!step.zone_given) step.zone = clock.zone;
  if (zone_at < size()) {
    const std::optional<Zone> zone = Zone::Named(Text(zone_at).value_or(""));
    if (!zone || zone_at + 1 < size()) return Opaque();
    step.zone = *zone;
    step.zone_given = true;
  }
  return terms.Apply(step, argument);
}

const Term* MakeStep(const Call& call) {
  return call.Apply({.op = call.function.op, .unit = call.function.unit, .n = call.function.n},
                    call[0], 1);
}

// n: the default scale, or -1 for a DateTime.
const Term* MakeNow(const Call& call) {
  const Term* now = call.terms.Constant({.kind = Kind::kTime64,
                                         .scale = 6,
                                         .n = absl::ToUnixMicros(call.clock.now),
                                         .zone = call.clock.zone});
  if (call.function.n < 0) return call.Apply({.op = Op::kToTime}, now, 0);
  const int64_t scale = call.size() == 0 ? call.function.n : call.Int(0).value_or(-1);
  return scale < 0 || scale > 9 ? call.Opaque()
                                : call.Apply({.op = Op::kToTime64, .n = scale}, now, 1);
}

const Term* MakeUtcNow(const Call& call) {
  return MakeNow({call.function, call.arguments, {.now = call.clock.now}, call.terms});
}

const Term* MakeToday(const Call& call) {
  const int64_t day =
      FloorDiv(call.clock.zone.Local(absl::ToUnixSeconds(call.clock.now)), kDaySeconds);
  return call.terms.Constant(Value::Of(Kind::kDate, day + call.function.n));
}

const Term* MakeDate(const Call& call) {
  const std::optional<int64_t> day =
      ValidDay({call.Int(0).value_or(0), call.Int(1).value_or(0), call.Int(2).value_or(0)});
  if (!day || call.size() != 3) return call.Opaque();
  return call.terms.Constant(Value::Of(call.function.n == 0 ? Kind::kDate : Kind::kDate32, *day));
}

const Term* MakeTime(const Call& call) { return TimeOf(call, false); }

const Term* MakeBestEffort(const Call& call) {
  return call[0]->value.kind == Kind::kString ? TimeOf(call, true) : call.Opaque();
}

const Term* MakeFromUnix(const Call& call) {
  if (call[0]->value.kind != Kind::kInt) return call.Opaque();
  const Term* time = call.Apply({.op = Op::kToTime}, call[0]);
  if (call.size() == 1) return time;
  const std::array<const Term*, 3> arguments = {time, call[1], call[2]};
  return MakeFormat({call.function, TermList(arguments).first(std::min<size_t>(call.size(), 3)),
                     call.clock, call.terms});
}

const Term* MakeFormat(const Call& call) {
  const std::string_view format = call.Text(1).value_or("");
  if (format.empty()) return call.Opaque();
  const Step step{.op = Op::kFormat, .text = format};
  const bool clock = format.find_first_of("HiSsT") != std::string_view::npos;
  if (clock || !call[0]->value.is_time()) return call.Apply(step, call[0], 2);
  return call.Apply(step, call.Apply({.op = Op::kToDate32}, call[0], 2));
}

const Term* MakeCast(const Call& call) {
  const Type type = ParseType(call.Text(1).value_or(""), call.clock.zone);
  Step step{.zone_given = !type.zone_name.empty(), .zone = type.sample.zone};
  switch (call.size() == 2 && type.width == 0 ? type.sample.kind : Kind::kUnknown) {
    case Kind::kInt:
      step = {.op = Op::kToInt, .n = type.min, .m = type.max};
      break;
    case Kind::kFloat:
      step.op = Op::kToFloat;
      break;
    case Kind::kString:
      step.op = Op::kToText;
      break;
    case Kind::kDate:
      step.op = Op::kToDate;
      break;
    case Kind::kDate32:
      step.op = Op::kToDate32;
      break;
    case Kind::kTime:
    case Kind::kTime64:
      step.op = type.sample.kind == Kind::kTime ? Op::kToTime : Op::kToTime64;
      step.n = type.sample.scale;
      break;
    default:
      return call.Opaque();
  }
  return call.Apply(step, call[0]);
}

// What these make of a value that the type cannot hold exactly is not followed.
const Term* MakeCheckedCast(const Call& call) {
  const Term* cast = call[0]->constant() ? MakeCast(call) : call.Opaque();
  const Value& from = call[0]->value;
  const Value read = from.kind == Kind::kString ? ParseAs(from.text(), cast->value) : from;
  return Order(read, cast->value) == 0 ? cast : call.Opaque();
}

// Odd modes start the week on Monday.
const Term* MakeWeekEdge(const Call& call) {
  const int64_t mode = call.size() == 1 ? 0 : call.Int(1).value_or(-1);
  if (mode < 0 || mode > 9) return call.Opaque();
  return call.Apply({.op = call.function.op, .n = mode % 2}, call[0], 2);
}

// Goes by way of the date, so that a day's two ends show all its values.
const Term* MakeField(const Call& call) {
  if (!call[0]->value.is_temporal()) return call.Opaque();
  return call.Apply({.op = call.function.op, .unit = call.function.unit},
                    call.Apply({.op = Op::kToDate32}, call[0], 1));
}

// Mode 0 counts from Monday as 1, and mode 1 from Monday as 0.
const Term* MakeDayOfWeek(const Call& call) {
  const int64_t mode = call.size() == 1 ? 0 : call.Int(1).value_or(-1);
  if (!call[0]->value.is_temporal() || mode < 0 || mode > 1) return call.Opaque();
  const Term* day = call.Apply({.op = Op::kField, .unit = Unit::kWeek},
                               call.Apply({.op = Op::kToDate32}, call[0], 2));
  return call.Apply({.op = Op::kAdd, .operand = Value::Int(-mode)}, day);
}

const Term* MakeYearWeek(const Call& call) {
  const int64_t mode = call.size() == 1 ? 0 : call.Int(1).value_or(-1);
  if (mode < 0 || mode > 3) return call.Opaque();
  return call.Apply({.op = Op::kYearWeek, .n = mode % 2}, call[0], 2);
}

// The operation takes the year or the week out of yyyyww.
const Term* MakeIsoPart(const Call& call) {
  return call.Apply({.op = call.function.op, .operand = Value::Int(100)},
                    call.Apply({.op = Op::kYearWeek, .n = 1}, call[0], 1));
}

const Term* MakeStartOfSecond(const Call& call) {
  if (call[0]->value.kind != Kind::kTime64) return call.Opaque();
  return call.Apply({.op = Op::kToTime64, .n = call[0]->value.scale},
                    call.Apply({.op = Op::kToTime64}, call[0], 1));
}

// Only for formats that the usual reading agrees with.
const Term* MakeParse(const Call& call) {
  constexpr auto kFormats = std::to_array<std::string_view>(
      {"%Y-%m-%d", "%F", "%Y%m%d", "%F %T", "%Y-%m-%d %H:%i:%s", "%Y-%m-%d %H:%i:%S"});
  const bool usual = std::count(kFormats.begin(), kFormats.end(), call.Text(1).value_or("")) > 0;
  const Term* time = call.Apply({.op = Op::kToTime}, call[0], 2);
  if (!usual || call[0]->value.kind != Kind::kString || time->opaque()) return call.Opaque();
  Value printed = time->value;
  const bool fits = Apply({.op = Op::kFormat, .text = *call.Text(1)}, printed) &&
                    SameValue(printed, call[0]->value);
  return fits ? time : call.Opaque();
}

const Term* MakeTruncate(const Call& call) {
  const std::optional<Unit> unit = UnitOf(call, 0);
  return unit ? call.Apply({.op = Op::kStartOf, .unit = *unit, .n = 1, .m = 1}, call[1], 2)
              : call.Opaque();
}

const Term* MakeStartOfInterval(const Call& call) {
  const Value& length = call[1]->value;
  if (!call[1]->constant() || length.kind != Kind::kInterval) return call.Opaque();
  return call.Apply({.op = Op::kStartOf, .unit = length.unit, .n = length.n}, call[0], 2);
}

const Term* MakeInterval(const Call& call) {
  const std::optional<int64_t> count = call.Text(0) ? ParseInt(*call.Text(0)) : call.Int(0);
  return count ? call.terms.Constant(IntervalOf(call.function.unit, *count)) : call.Opaque();
}

// In the following, n is the sign.
const Term* MakeSum(const Call& call) {
  if (call.size() != 2) return call.Opaque();
  if (const Term* date = call.function.n > 0 ? SpelledDate(call) : nullptr) return date;
  const auto is_interval = [](const Term* term) { return term->value.kind == Kind::kInterval; };
  if (call.function.n > 0 && is_interval(call[0]) && is_interval(call[1]) &&
      call[0]->value.unit != call[1]->value.unit) {
    return call.terms.Tuple(call.arguments);
  }
  // A tuple of intervals is added from left to right.
  const bool several =
      call[1]->kind == TermKind::kTuple && std::ranges::all_of(call[1]->items, is_interval);
  const Term* sum = call[0];
  for (const Term* term : several ? call[1]->items : call.arguments.subspan(1))
    sum = Sum(call, sum, call.function.n, term, 2);
  return sum;
}

const Term* MakeShift(const Call& call) { return Shift(call, 0, call.function.unit, 1, 2); }

const Term* MakeDateAdd(const Call& call) {
  if (call.size() == 2) return MakeSum(call);
  const std::optional<Unit> unit = UnitOf(call, 0);
  return unit ? Shift(call, 2, *unit, 1, 3) : call.Opaque();
}

const Term* MakeDateDiff(const Call& call) {
  const std::optional<Unit> unit = UnitOf(call, 0);
  if (!unit) return call.Opaque();
  const Step count{.op = Op::kRelative, .unit = *unit};
  return Sum(call, call.Apply(count, call[2], 3), -1, call.Apply(count, call[1], 3), call.size());
}

// Whole units, which are of one length only where the clocks never change.
const Term* MakeAge(const Call& call) {
  constexpr std::array<int64_t, 4> kSeconds = {1, 60, 3600, kDaySeconds};
  const Unit unit = UnitOf(call, 0).value_or(Unit::kYear);
  const auto steady = [](const Term* term) {
    return term->value.is_date() || (term->value.kind == Kind::kTime && term->value.zone.utc());
  };
  if (unit < Unit::kSecond || unit > Unit::kDay || call.size() != 3 || !call.clock.zone.utc() ||
      !steady(call[1]) || !steady(call[2])) {
    return call.Opaque();
  }
  const Step seconds{.op = Op::kToUnix};
  const int64_t length = kSeconds[static_cast<size_t>(unit) - static_cast<size_t>(Unit::kSecond)];
  return call.Apply({.op = Op::kIntDiv, .operand = Value::Int(length)},
                    Sum(call, call.Apply(seconds, call[2]), -1, call.Apply(seconds, call[1]), 3));
}

}  // namespace zkch::ranges_internal
