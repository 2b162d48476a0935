#include "sql/ranges/step.h"

#include <algorithm>
#include <cmath>

namespace zkch::ranges_internal {
namespace {

constexpr double kLargestExactFloat = 9e15;

// Of a unit from seconds to hours, and of one from months to years.
int64_t SecondsIn(Unit unit) { return unit == Unit::kHour ? 3600 : unit == Unit::kMinute ? 60 : 1; }
int64_t MonthsIn(Unit unit) { return unit == Unit::kYear ? 12 : unit == Unit::kQuarter ? 3 : 1; }
int64_t MonthNumber(Ymd date) { return date.year * 12 + date.month - 1; }
int64_t DayInWeek(int64_t day, bool from_monday) {
  return FloorMod(day + (from_monday ? 3 : 4), 7);
}

bool Become(Value& value, Kind kind, int64_t n) {
  value.kind = kind;
  value.scale = 0;
  value.size = 0;
  value.real = 0;
  value.n = n;
  return true;
}

bool Truncate(Value& value) {
  return value.kind != Kind::kFloat ||
         (std::abs(value.real) < kLargestExactFloat &&
          Become(value, Kind::kInt, static_cast<int64_t>(value.real)));
}

bool ToDate(const Step& step, Kind kind, Value& value) {
  if (value.is_temporal()) return Become(value, kind, value.Day());
  if (value.kind == Kind::kString) {
    std::string_view text = value.text();
    const std::optional<int64_t> day = TakeDay(text);
    // A time of day is dropped, but an offset after it may count.
    const bool plain = text.empty() || ((text[0] == ' ' || text[0] == 'T') &&
                                        text.find_first_not_of("0123456789:.", 1) == text.npos);
    return day && plain && Become(value, kind, *day);
  }
  if (!value.is_number() || !Truncate(value) || value.n < 0) return false;
  if (step.n == 0) return value.n < kLastDay16 && Become(value, kind, value.n);
  return value.n > kLastDay32 + 1 && Value::Of(Kind::kTime, value.n).InRange() &&
         Become(value, kind, FloorDiv(step.zone.Local(value.n), kDaySeconds));
}

bool ToTime(const Zone& zone, Kind kind, int64_t scale, Value& value) {
  Value time{.kind = kind, .scale = static_cast<uint8_t>(scale)};
  time.zone = value.is_time() ? value.zone : zone;
  if (value.kind == Kind::kString) {
    value = ParseAs(value.text(), time);
    return true;
  }
  if (value.kind == Kind::kFloat) {
    const double ticks = value.real * static_cast<double>(Pow10(scale));
    if (ticks < 0 || ticks > 9e18) return false;
    time.n = static_cast<int64_t>(ticks);
    // Whether the last tick is rounded or cut off is not certain, which matters at a second's end.
    if (scale > 0 && ticks != std::floor(ticks) && (time.n + 1) % Pow10(scale) == 0) return false;
  } else if (value.is_time() && value.scale > scale) {
    if (value.n < 0) return false;
    time.n = value.n / Pow10(value.scale - scale);
  } else if (value.is_temporal() || value.kind == Kind::kInt) {
    const int64_t ticks = value.is_date() ? zone.StartOfDay(value.n) : value.n;
    if (__builtin_mul_overflow(ticks, Pow10(scale - value.scale), &time.n)) return false;
  } else {
    return false;
  }
  value = time;
  return true;
}

bool ToInt(Value& value) {
  if (value.kind == Kind::kString) {
    value = ParseAs(value.text(), Value::Int(0));
    return value.known();
  }
  if (value.is_time()) return value.n >= 0 && Become(value, Kind::kInt, value.Seconds());
  return (value.is_date() || value.is_number()) && Truncate(value) &&
         Become(value, Kind::kInt, value.n);
}

bool Format(std::string_view format, Value& value) {
  if (!value.is_temporal()) return false;
  const int64_t local = value.LocalSeconds();
  const int64_t clock = FloorMod(local, kDaySeconds);
  const Ymd date = YmdOf(FloorDiv(local, kDaySeconds));
  Value text{.kind = Kind::kString};
  const auto field = [&](char letter) {
    switch (letter) {
      case 'Y':
        return text.AppendDigits(date.year, 4);
      case 'm':
        return text.AppendDigits(date.month, 2);
      case 'd':
        return text.AppendDigits(date.day, 2);
      case 'H':
        return text.AppendDigits(clock / 3600, 2);
      case 'i':
        return text.AppendDigits(clock / 60 % 60, 2);
      case 'S':
      case 's':
        return text.AppendDigits(clock % 60, 2);
      default:
        return false;
    }
  };
  const auto three = [&](std::string_view letters, std::string_view separator) {
    return field(letters[0]) && text.Append(separator) && field(letters[1]) &&
           text.Append(separator) && field(letters[2]);
  };
  for (size_t i = 0; i < format.size(); ++i) {
    const bool done = format[i] != '%'       ? text.Append(format.substr(i, 1))
                      : ++i == format.size() ? false
                      : format[i] == 'F'     ? three("Ymd", "-")
                      : format[i] == 'T'     ? three("HiS", ":")
                                             : field(format[i]);
    if (!done) return false;
  }
  value = text;
  return true;
}

bool ToText(const Step& step, Value& value) {
  if (value.kind == Kind::kString) return true;
  if (value.kind == Kind::kInt) {
    const int64_t number = value.n;
    if (step.n < 1 || step.n > 18 || number < Pow10(step.n - 1) || number >= Pow10(step.n)) {
      return false;
    }
    value = {.kind = Kind::kString};
    return value.AppendDigits(number, static_cast<int>(step.n));
  }
  const uint8_t scale = value.scale;
  const int64_t fraction = FloorMod(value.n, Pow10(scale));
  return Format(value.is_date() ? "%F" : "%F %T", value) &&
         (scale == 0 || (value.Append(".") && value.AppendDigits(fraction, scale)));
}

bool StartOfClockUnit(const Step& step, Value& value) {
  if (!value.is_time() || step.unit < Unit::kSecond || step.n > kDaySeconds) return false;
  const int64_t length = step.n * SecondsIn(step.unit);
  const int64_t seconds = value.Seconds();
  const int64_t offset = value.zone.Offset(seconds);
  // Hours count from midnight, and the rest from 1970 or from midnight, by version and zone.
  if (step.unit != Unit::kHour && value.zone.utc())
    return Become(value, Kind::kTime, seconds - FloorMod(seconds, length));
  const int64_t start = seconds - FloorMod(seconds + offset, kDaySeconds) % length;
  const bool agreed =
      step.unit == Unit::kHour || (kDaySeconds % length == 0 && offset % length == 0);
  return agreed && offset % 900 == 0 && value.zone.Offset(start) == offset &&
         Become(value, Kind::kTime, start);
}

bool StartOf(const Step& step, Value& value) {
  if (!value.is_temporal() || step.n < 1 || step.n > 1'000'000) return false;
  const bool wide = step.m != 0 && (value.kind == Kind::kDate32 || value.kind == Kind::kTime64);
  const int64_t day = value.Day();
  if (day < 4 && step.unit > Unit::kDay) return false;
  if (step.unit < Unit::kDay) {
    if (!StartOfClockUnit(step, value)) return false;
  } else if (step.unit == Unit::kDay) {
    if (value.is_date()) value.zone = step.zone;
    Become(value, Kind::kTime, value.zone.StartOfDay(day - FloorMod(day, step.n)));
  } else if (step.unit == Unit::kWeek) {
    Become(value, Kind::kDate, day - (day - 4) % (7 * step.n));
  } else {
    const int64_t origin = step.unit == Unit::kYear ? 0 : 1900 * 12;
    int64_t month = MonthNumber(YmdOf(day));
    month -= (month - origin) % (step.n * MonthsIn(step.unit));
    Become(value, Kind::kDate, DayOf({month / 12, month % 12 + 1, 1}));
  }
  if (!value.InRange()) return false;
  if (wide) value.kind = value.is_date() ? Kind::kDate32 : Kind::kTime64;
  return true;
}

bool Relative(const Step& step, Value& value) {
  if (step.unit < Unit::kDay) {
    if (step.unit < Unit::kSecond || !ToTime(step.zone, Kind::kTime, 0, value)) return false;
    return value.InRange() && value.zone.Offset(value.n) % SecondsIn(step.unit) == 0 &&
           Become(value, Kind::kInt, value.n / SecondsIn(step.unit));
  }
  const int64_t day = value.Day();
  if (day < 0 || day > kLastDay16) return false;
  if (step.unit == Unit::kDay) return Become(value, Kind::kInt, day);
  if (step.unit == Unit::kWeek) return Become(value, Kind::kInt, (day + 3) / 7);
  const int64_t first = step.unit == Unit::kMonth ? 1 : 0;
  return Become(value, Kind::kInt, MonthNumber(YmdOf(day)) / MonthsIn(step.unit) + first);
}

bool OnCalendar(const Step& step, Value& value) {
  if (!value.is_temporal()) return false;
  const int64_t local = value.LocalSeconds();
  const int64_t day = FloorDiv(local, kDaySeconds);
  const int64_t clock = local - day * kDaySeconds;
  const Ymd date = YmdOf(day);
  switch (step.op) {
    case Op::kStartOfWeek:
      return Become(value, Kind::kDate, day - DayInWeek(day, step.n != 0));
    case Op::kEndOfWeek:
      return Become(value, Kind::kDate, day - DayInWeek(day, step.n != 0) + 6);
    case Op::kEndOfMonth:
      return Become(value, Kind::kDate, day - date.day + DaysInMonth(date.year, date.month));
    case Op::kStartOfIsoYear: {
      const int64_t fourth = DayOf({YmdOf(day - DayInWeek(day, true) + 3).year, 1, 4});
      return Become(value, Kind::kDate, fourth - DayInWeek(fourth, true));
    }
    case Op::kYearWeek: {
      // The day that decides which year the week belongs to: its Thursday, or its Sunday.
      const int64_t pivot = day - DayInWeek(day, step.n != 0) + 3 * step.n;
      const int64_t year = YmdOf(pivot).year;
      return Become(value, Kind::kInt, year * 100 + (pivot - DayOf({year, 1, 1})) / 7 + 1);
    }
    case Op::kDayOfYear:
      return Become(value, Kind::kInt, day - DayOf({date.year, 1, 1}) + 1);
    case Op::kDigits: {
      const int64_t hhmmss = clock / 3600 * 10000 + clock / 60 % 60 * 100 + clock % 60;
      const int64_t all = (date.year * 10000 + date.month * 100 + date.day) * 1'000'000 + hhmmss;
      return Become(value, Kind::kInt, all / Pow10(14 - step.n));
    }
    case Op::kField:
      return Become(value, Kind::kInt,
                    step.unit == Unit::kQuarter ? (date.month + 2) / 3
                    : step.unit == Unit::kMonth ? date.month
                    : step.unit == Unit::kWeek  ? DayInWeek(day, true) + 1
                    : step.unit == Unit::kDay   ? date.day
                                                : clock / 3600);
    default:
      return Relative(step, value);
  }
}

bool AddInterval(const Step& step, Value& value) {
  const Unit unit = step.operand.unit;
  const int64_t count = step.operand.n;
  if (count < -Pow10(10) || count > Pow10(10)) return false;
  if (value.kind == Kind::kString && !ToTime(step.zone, Kind::kTime64, 3, value)) return false;
  if (!value.is_temporal()) return false;
  if (unit < Unit::kDay) {
    const int64_t unit_scale = unit < Unit::kSecond ? 9 - 3 * static_cast<int64_t>(unit) : 0;
    const int64_t scale =
        std::max<int64_t>(unit_scale, value.kind == Kind::kDate32 ? 3 : value.scale);
    const Kind kind = scale > 0 || value.kind == Kind::kTime64 ? Kind::kTime64 : Kind::kTime;
    int64_t ticks = 0;
    return ToTime(step.zone, kind, scale, value) && value.InRange() &&
           !__builtin_mul_overflow(count * SecondsIn(unit), Pow10(scale - unit_scale), &ticks) &&
           !__builtin_add_overflow(value.n, ticks, &value.n);
  }
  const int64_t local = value.LocalSeconds();
  int64_t day = FloorDiv(local, kDaySeconds);
  const int64_t clock = local - day * kDaySeconds;
  if (unit <= Unit::kWeek) {
    day += count * (unit == Unit::kWeek ? 7 : 1);
  } else {
    const Ymd from = YmdOf(day);
    const int64_t month = MonthNumber(from) + count * MonthsIn(unit);
    if (!ValidDay({month / 12, month % 12 + 1, 1})) return false;
    day = DayOf(
        {month / 12, month % 12 + 1, std::min(from.day, DaysInMonth(month / 12, month % 12 + 1))});
  }
  if (day < kFirstDay32 || day > kLastDay32) return false;
  if (value.is_date()) return Become(value, value.kind, day);
  const std::optional<int64_t> seconds = value.zone.FromLocal(day * kDaySeconds + clock);
  const int64_t fraction = FloorMod(value.n, Pow10(value.scale));
  return seconds && !__builtin_mul_overflow(*seconds, Pow10(value.scale), &value.n) &&
         !__builtin_add_overflow(value.n, fraction, &value.n);
}

bool OnFloats(Op op, double operand, Value& value) {
  const double x = value.AsDouble();
  if (op == Op::kIntDiv || op == Op::kModulo || (op == Op::kDivide && operand == 0)) return false;
  value = Value::Float(op == Op::kAdd            ? x + operand
                       : op == Op::kSubtractFrom ? operand - x
                       : op == Op::kMultiply     ? x * operand
                                                 : x / operand);
  return true;
}

bool Arithmetic(const Step& step, Value& value) {
  const Value& operand = step.operand;
  if (operand.kind == Kind::kInterval) return step.op == Op::kAdd && AddInterval(step, value);
  if (value.is_number() && operand.is_number() &&
      (step.op == Op::kDivide || value.kind == Kind::kFloat || operand.kind == Kind::kFloat)) {
    return OnFloats(step.op, operand.AsDouble(), value);
  }
  const bool whole = value.kind == Kind::kInt && operand.kind == Kind::kInt;
  const bool same_dates =
      value.kind == operand.kind && (value.is_date() || value.kind == Kind::kTime);
  if (step.op == Op::kAdd || step.op == Op::kSubtractFrom) {
    const bool add = step.op == Op::kAdd;
    // n marks the subtraction of a date, which is added with its sign turned.
    if (same_dates && (!add || step.n != 0)) {
      return Become(value, Kind::kInt, add ? value.n - operand.n : operand.n - value.n);
    }
    if (step.n != 0) return false;
    int64_t count = value.n;
    if (value.kind == Kind::kInt && operand.is_temporal()) {
      value = operand;
    } else if (operand.kind == Kind::kInt && (whole || (add && value.is_temporal()))) {
      count = add ? operand.n : value.n;
      if (!add) value.n = operand.n;
    } else {
      return false;
    }
    return !__builtin_mul_overflow(count, (add ? 1 : -1) * Pow10(value.scale), &count) &&
           !__builtin_add_overflow(value.n, count, &value.n);
  }
  if (!whole) return false;
  if (step.op == Op::kMultiply) return !__builtin_mul_overflow(value.n, operand.n, &value.n);
  if (operand.n <= 0) return false;
  value.n = step.op == Op::kIntDiv ? value.n / operand.n : value.n % operand.n;
  return true;
}

bool OnText(const Step& step, Value& value) {
  const std::string_view text = value.text();
  const std::string_view operand = step.operand.text();
  Value result{.kind = Kind::kString};
  bool fits = value.kind == Kind::kString;
  if (step.op == Op::kSubstring) {
    const size_t from = std::min(static_cast<size_t>(step.n - 1), text.size());
    result.Append(text.substr(from, static_cast<size_t>(step.m)));
  } else if (step.op == Op::kReplace) {
    for (const char& c : text) {
      fits = fits && result.Append(c == step.text[0] ? operand : std::string_view(&c, 1));
    }
  } else {
    const bool append = step.op == Op::kAppend;
    fits = fits && result.Append(append ? text : operand) && result.Append(append ? operand : text);
  }
  value = result;
  return fits;
}

bool Compute(const Step& step, Value& value) {
  switch (step.op) {
    case Op::kNotNull:
      return true;
    case Op::kToDate:
    case Op::kToDate32:
      return ToDate(step, step.op == Op::kToDate ? Kind::kDate : Kind::kDate32, value);
    case Op::kToTime:
    case Op::kToTime64: {
      const Kind kind = step.op == Op::kToTime ? Kind::kTime : Kind::kTime64;
      const auto scale = static_cast<uint8_t>(kind == Kind::kTime ? 0 : step.n);
      if (step.m == 0 || value.kind != Kind::kString) return ToTime(step.zone, kind, scale, value);
      value = ParseBestEffort(value.text(), {.kind = kind, .scale = scale, .zone = step.zone});
      return true;
    }
    case Op::kInZone:
      return value.is_time();
    case Op::kToInt:
      return ToInt(value) && value.n >= step.n && value.n <= step.m;
    case Op::kToFloat:
      return (value.is_number() || value.kind == Kind::kTime) && OnFloats(Op::kAdd, 0, value);
    case Op::kToUnix:
      return !value.is_number() &&
             ToTime(step.zone, step.n == 0 ? Kind::kTime : Kind::kTime64, step.n, value) &&
             value.InRange() && Become(value, Kind::kInt, value.n);
    case Op::kFromTicks:
      if (value.kind != Kind::kInt) return false;
      value = {.kind = Kind::kTime64,
               .scale = static_cast<uint8_t>(step.n),
               .n = value.n,
               .zone = step.zone};
      return true;
    case Op::kFromDayNumber: {
      const auto day = ValidDay({value.n / 10000, value.n / 100 % 100, value.n % 100});
      return value.kind == Kind::kInt && day &&
             Become(value, step.n == 0 ? Kind::kDate : Kind::kDate32, *day);
    }
    case Op::kToText:
      return ToText(step, value);
    case Op::kFormat:
      return Format(step.text, value);
    case Op::kStartOf:
      return StartOf(step, value);
    case Op::kFloor:
      value.real = std::floor(value.real);
      return value.is_number();
    default:
      return step.op < Op::kAdd         ? OnCalendar(step, value)
             : step.op < Op::kSubstring ? Arithmetic(step, value)
                                        : OnText(step, value);
  }
}

}  // namespace

bool SameStep(const Step& a, const Step& b) {
  return a.op == b.op && a.unit == b.unit && a.zone_given == b.zone_given && a.n == b.n &&
         a.m == b.m && a.zone == b.zone && a.text == b.text && SameValue(a.operand, b.operand);
}

bool Apply(const Step& step, Value& value) {
  if (value.kind == Kind::kNull) return step.op != Op::kNotNull;
  if (step.zone_given && value.is_time()) value.zone = step.zone;
  return value.known() && Compute(step, value) && value.InRange();
}

}  // namespace zkch::ranges_internal
