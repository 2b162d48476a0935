// How the result of a step moves when its argument does.
#include <absl/strings/ascii.h>

#include <cmath>

#include "sql/ranges/step.h"

namespace zkch::ranges_internal {
namespace {

constexpr int64_t kHourSeconds = 3600;
// A time that is counted in days or in anything finer is a larger number than this.
constexpr double kFewestDays = 15'000;

// Whether the fields go from the year down without a gap, so that the text sorts by time.
bool SortsByTime(std::string_view format) {
  std::string_view expected = "YmdHiS";
  for (size_t i = format.find('%'); i < format.size() - 1; i = format.find('%', i + 2)) {
    const char letter = format[i + 1];
    const std::string_view fields = letter == 'F'   ? "Ymd"
                                    : letter == 'T' ? "HiS"
                                    : letter == 's' ? "S"
                                                    : format.substr(i + 1, 1);
    if (!expected.starts_with(fields)) return false;
    expected.remove_prefix(fields.size());
  }
  return true;
}

// Whether it is a number that starts with yyyymmdd.
bool StartsWithDay(const Value& value) {
  if (!value.is_number()) return false;
  double digits = std::abs(value.AsDouble());
  while (digits >= 1e8) digits /= 10;
  const auto day = static_cast<int64_t>(digits);
  return ValidDay({day / 10000, day / 100 % 100, day % 100}).has_value();
}

}  // namespace

Shape ShapeOf(const Step& step, bool calendar) {
  const auto rising_if = [](bool rising) { return rising ? Shape::kRising : Shape::kErratic; };
  switch (step.op) {
    case Op::kField:
    case Op::kDayOfYear:
    case Op::kModulo:
      return Shape::kErratic;
    case Op::kFormat:
      return rising_if(SortsByTime(step.text));
    case Op::kSubstring:
      return rising_if(step.n == 1);
    case Op::kReplace:
      return rising_if(!absl::ascii_isdigit(step.text[0]));
    case Op::kFromDayNumber:
      return rising_if(calendar);
    case Op::kSubtractFrom:
      return Shape::kFalling;
    case Op::kMultiply:
    case Op::kDivide:
      return step.operand.AsDouble() < 0 ? Shape::kFalling : Shape::kRising;
    default:
      return Shape::kRising;
  }
}

bool SpellsDate(const Step& step, const Value& argument, bool calendar) {
  switch (step.op) {
    case Op::kDigits:
      return true;
    case Op::kFormat:
      return step.text.starts_with('%') && SortsByTime(step.text);
    case Op::kToText:
      return calendar || argument.is_temporal();
    case Op::kSubstring:
      return calendar && step.n == 1;
    case Op::kNotNull:
    case Op::kToInt:
      return calendar;
    case Op::kReplace:
      return calendar && step.operand.text().find_first_of("0123456789") == std::string_view::npos;
    case Op::kAppend:
      return calendar && (step.operand.text() == "-01" || step.operand.text() == "01" ||
                          step.operand.text().starts_with(' '));
    default:
      return false;
  }
}

bool IsEven(const Step& step, const Value& argument, const Value& result) {
  switch (step.op) {
    case Op::kNotNull:
    case Op::kToDate:
    case Op::kToDate32:
    case Op::kToTime:
    case Op::kToTime64:
    case Op::kInZone:
    case Op::kToFloat:
    case Op::kToUnix:
    case Op::kFromTicks:
    case Op::kFromDayNumber:
    case Op::kToText:
      return true;
    case Op::kFormat:
      return SortsByTime(step.text) &&
             (step.text.find("%d") != step.text.npos || step.text.find("%F") != step.text.npos);
    case Op::kStartOf:
      return step.unit == Unit::kDay ? step.n == 1 : step.unit < Unit::kDay && step.n <= 1440;
    case Op::kRelative:
      return step.unit <= Unit::kDay;
    case Op::kDigits:
      return step.n >= 8;
    case Op::kToInt:
    case Op::kFloor:
      return argument.kind != Kind::kFloat || std::abs(result.AsDouble()) > kFewestDays;
    case Op::kIntDiv:
      return std::abs(result.AsDouble()) > kFewestDays && !StartsWithDay(argument);
    case Op::kAdd:
    case Op::kSubtractFrom:
    case Op::kMultiply:
    case Op::kDivide:
      return step.operand.kind == Kind::kInterval
                 ? step.operand.unit <= Unit::kWeek
                 : !StartsWithDay(argument) && !StartsWithDay(step.operand);
    default:
      return false;
  }
}

bool CanStumble(const Step& step, const Value& argument) {
  const bool shifts = step.operand.kind == Kind::kInterval && step.operand.unit >= Unit::kDay;
  if (!argument.is_time()) return shifts && argument.kind == Kind::kString;
  if (shifts && step.operand.unit >= Unit::kMonth) return true;
  const bool prints_clock =
      step.op == Op::kToText || (step.op == Op::kDigits && step.n > 8) ||
      (step.op == Op::kFormat && step.text.find_first_of("HT") != std::string_view::npos);
  return (shifts || prints_clock) && !(step.zone_given ? step.zone : argument.zone).utc();
}

int64_t StumbleSeconds(const Step& step, const Value& argument, const Value& result) {
  if (!CanStumble(step, argument)) return 0;
  if (step.operand.kind == Kind::kInterval && step.operand.unit >= Unit::kMonth) {
    const Ymd date = YmdOf(result.Day());
    if (date.day < 31 && date.day == DaysInMonth(date.year, date.month)) return 5 * kDaySeconds;
  }
  const auto near_change = [&](const Value& time) {
    const Zone& zone = step.zone_given ? step.zone : time.zone;
    return time.is_time() && zone.Offset(time.Seconds() - 3 * kHourSeconds) !=
                                 zone.Offset(time.Seconds() + 3 * kHourSeconds);
  };
  return near_change(argument) || near_change(result) ? 3 * kHourSeconds : 0;
}

}  // namespace zkch::ranges_internal
