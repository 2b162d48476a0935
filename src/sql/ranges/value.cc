#include "sql/ranges/value.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace zkch::ranges_internal {
namespace {

constexpr absl::CivilSecond kEpoch(1970, 1, 1, 0, 0, 0);
constexpr int64_t kSampleDay = DayOf({2024, 3, 15});

bool TakeChar(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<int64_t> TakeDigits(std::string_view& text, size_t least, size_t most) {
  size_t size = 0;
  int64_t number = 0;
  for (; size < std::min(most, text.size()) && absl::ascii_isdigit(text[size]); ++size) {
    number = number * 10 + (text[size] - '0');
  }
  if (size < least) return std::nullopt;
  text.remove_prefix(size);
  return number;
}

// hh:mm[:ss], in seconds.
std::optional<int64_t> TakeClock(std::string_view& text) {
  const std::optional<int64_t> hour = TakeDigits(text, 2, 2);
  if (!hour || !TakeChar(text, ':')) return std::nullopt;
  const std::optional<int64_t> minute = TakeDigits(text, 2, 2);
  const std::optional<int64_t> second = TakeChar(text, ':') ? TakeDigits(text, 2, 2) : 0;
  if (!minute || !second || *hour > 23 || *minute > 59 || *second > 59) return std::nullopt;
  return *hour * 3600 + *minute * 60 + *second;
}

// Nanoseconds after the dot, if there is one.
int64_t TakeFraction(std::string_view& text) {
  if (!TakeChar(text, '.')) return 0;
  const size_t before = text.size();
  const int64_t digits = TakeDigits(text, 0, 9).value_or(0);
  return digits * Pow10(9 - static_cast<int64_t>(before - text.size()));
}

// What follows a local time: nothing, Z or an offset.
std::optional<int64_t> ToInstant(int64_t local, std::string_view suffix, const Zone& zone) {
  if (suffix.empty()) return zone.FromLocal(local);
  TakeChar(suffix, ' ');
  if (suffix == "Z" || suffix == "UTC" || suffix == "GMT") return local;
  const bool west = TakeChar(suffix, '-');
  if (!west && !TakeChar(suffix, '+')) return std::nullopt;
  const std::optional<int64_t> hours = TakeDigits(suffix, 2, 2);
  TakeChar(suffix, ':');
  const std::optional<int64_t> minutes = suffix.empty() ? 0 : TakeDigits(suffix, 2, 2);
  if (!hours || !minutes || !suffix.empty()) return std::nullopt;
  return local + (west ? 1 : -1) * (*hours * 3600 + *minutes * 60);
}

Value TimeAt(std::optional<int64_t> seconds, int64_t nanos, Value time) {
  if (!seconds || __builtin_mul_overflow(*seconds, Pow10(time.scale), &time.n) ||
      __builtin_add_overflow(time.n, nanos / Pow10(9 - time.scale), &time.n)) {
    return {};
  }
  return time;
}

// Ten digits of Unix seconds, and then a fraction after a dot, or `ticks` digits of one without.
Value ParseUnixTime(std::string_view text, size_t ticks, const Value& time) {
  const std::optional<int64_t> seconds = TakeDigits(text, 10, 10);
  const int64_t nanos = text.starts_with('.') ? TakeFraction(text)
                                              : TakeDigits(text, ticks, ticks).value_or(0) *
                                                    Pow10(9 - static_cast<int64_t>(ticks));
  return text.empty() ? TimeAt(seconds, nanos, time) : Value();
}

// What follows the day of a time.
Value ParseClock(std::optional<int64_t> day, std::string_view text, const Value& time) {
  if (!day) return {};
  const bool has_clock = TakeChar(text, ' ') || TakeChar(text, 'T');
  const std::optional<int64_t> clock = has_clock ? TakeClock(text) : 0;
  if (!clock || (!has_clock && !text.empty())) return {};
  const int64_t nanos = TakeFraction(text);
  return TimeAt(ToInstant(*day * kDaySeconds + *clock, text, time.zone), nanos, time);
}

Value ParseTime(std::string_view text, const Value& time) {
  // Versions agree on a number of ticks only if they are of the type's own scale.
  const Value unix_time = ParseUnixTime(text, time.scale % 3 == 0 ? time.scale : 0, time);
  if (unix_time.known()) return unix_time;
  const std::optional<int64_t> day = TakeDay(text);
  return ParseClock(day, text, time);
}

// "Fri, 01 Mar 2024", with or without the day of the week.
std::optional<int64_t> TakeNamedDay(std::string_view& text) {
  constexpr std::string_view kMonths = " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ";
  if (text.find(", ") == 3 && absl::ascii_isalpha(text[0])) text.remove_prefix(5);
  const std::optional<int64_t> day = TakeDigits(text, 1, 2);
  const size_t month = text.starts_with(' ') ? kMonths.find(text.substr(0, 5)) : kMonths.npos;
  if (!day || text.size() < 5 || month == kMonths.npos) return std::nullopt;
  text.remove_prefix(5);
  return ValidDay({TakeDigits(text, 4, 4).value_or(0), static_cast<int64_t>(month / 4 + 1), *day});
}

// "Name(inside)" gives what is inside.
bool Unwrap(std::string_view& text, std::string_view name) {
  if (!EqualsIgnoreCase(text.substr(0, name.size()), name) || !text.ends_with(')')) return false;
  const std::string_view rest = Trim(text.substr(name.size()));
  if (!rest.starts_with('(')) return false;
  text = Trim(rest.substr(1, rest.size() - 2));
  return true;
}

void ParseTimeType(std::string_view arguments, bool fractional, const Zone& zone, Type& type) {
  Value time{.kind = fractional ? Kind::kTime64 : Kind::kTime, .zone = zone};
  if (fractional) {
    time.scale = static_cast<uint8_t>(TakeDigits(arguments, 1, 1).value_or(3));
    arguments = Trim(arguments);
    TakeChar(arguments, ',');
    arguments = Trim(arguments);
  }
  if (!arguments.empty()) {
    if (arguments.size() < 2 || !arguments.starts_with('\'') || !arguments.ends_with('\'')) return;
    type.zone_name = arguments.substr(1, arguments.size() - 2);
    const std::optional<Zone> named = Zone::Named(type.zone_name);
    if (!named) return;
    time.zone = *named;
  }
  time.n = (kSampleDay * kDaySeconds + kDaySeconds / 2) * Pow10(time.scale);
  type.sample = time;
}

void ParseIntType(std::string_view text, Type& type) {
  const bool is_unsigned = TakeChar(text, 'U');
  const int64_t bits = text.starts_with("Int") ? ParseInt(text.substr(3)).value_or(0) : 0;
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return;
  type.sample = Value::Int(1);
  type.max = bits == 64 ? std::numeric_limits<int64_t>::max()
                        : (int64_t{1} << (is_unsigned ? bits : bits - 1)) - 1;
  type.min = is_unsigned ? 0 : -type.max - 1;
}

template <typename T>
int SignOfDifference(T a, T b) {
  return a < b ? -1 : b < a ? 1 : 0;
}

__int128 Nanos(const Value& value, const Zone& zone) {
  if (value.is_date()) return static_cast<__int128>(zone.StartOfDay(value.n)) * Pow10(9);
  return static_cast<__int128>(value.n) * Pow10(9 - value.scale);
}

}  // namespace

Ymd YmdOf(int64_t day) {
  const std::chrono::year_month_day ymd{std::chrono::sys_days(std::chrono::days(day))};
  return {static_cast<int>(ymd.year()), static_cast<unsigned>(ymd.month()),
          static_cast<unsigned>(ymd.day())};
}

int64_t DaysInMonth(int64_t year, int64_t month) {
  return month == 12 ? 31 : DayOf({year, month + 1, 1}) - DayOf({year, month, 1});
}

std::optional<int64_t> ValidDay(Ymd date) {
  if (date.year < 1900 || date.year > 2299 || date.month < 1 || date.month > 12 || date.day < 1 ||
      date.day > DaysInMonth(date.year, date.month)) {
    return std::nullopt;
  }
  return DayOf(date);
}

std::optional<Zone> Zone::Named(std::string_view name) {
  if (name == "UTC") return Zone();
  // The name comes from a query, and must not lead out of the zone database.
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '/' || c == '_' || c == '+' || c == '-';
  };
  absl::TimeZone zone;
  if (name.empty() || name.size() > 40 || !absl::ascii_isupper(name[0]) ||
      !std::all_of(name.begin(), name.end(), plain) ||
      !absl::LoadTimeZone(std::string(name), &zone)) {
    return std::nullopt;
  }
  return Zone(zone);
}

std::optional<int64_t> Zone::FromLocal(int64_t local) const {
  if (utc_) return local;
  const absl::TimeZone::TimeInfo info = zone_.At(kEpoch + local);
  if (info.kind != absl::TimeZone::TimeInfo::UNIQUE) return std::nullopt;
  return absl::ToUnixSeconds(info.pre);
}

int64_t Zone::StartOfDay(int64_t day) const {
  if (utc_) return day * kDaySeconds;
  return absl::ToUnixSeconds(absl::FromCivil(kEpoch + day * kDaySeconds, zone_));
}

Value Value::Text(std::string_view text) {
  Value value{.kind = Kind::kString};
  return value.Append(text) ? value : Value();
}

bool Value::Append(std::string_view more) {
  if (more.size() > chars.size() - size) return false;
  size = static_cast<uint8_t>(size + more.copy(chars.data() + size, more.size()));
  return true;
}

bool Value::AppendDigits(int64_t number, int width) {
  if (static_cast<size_t>(width) > chars.size() - size) return false;
  for (int i = width - 1; i >= 0; --i, number /= 10) {
    chars[size + static_cast<size_t>(i)] = static_cast<char>('0' + number % 10);
  }
  size = static_cast<uint8_t>(size + width);
  return true;
}

bool Value::InRange() const {
  switch (kind) {
    case Kind::kDate:
      return n >= 0 && n <= kLastDay16;
    case Kind::kDate32:
      return n >= kFirstDay32 && n <= kLastDay32;
    case Kind::kTime:
      return n >= 0 && n <= std::numeric_limits<uint32_t>::max();
    case Kind::kTime64:
      return Seconds() >= kFirstDay32 * kDaySeconds && Seconds() < kLastDay32 * kDaySeconds;
    case Kind::kFloat:
      return std::isfinite(real);
    default:
      return known();
  }
}

bool SameType(const Value& a, const Value& b) {
  return a.known() && a.kind == b.kind && a.scale == b.scale && a.unit == b.unit &&
         (!a.is_time() || a.zone == b.zone);
}

bool SameValue(const Value& a, const Value& b) {
  return a.known() ? SameType(a, b) && a.n == b.n && a.real == b.real && a.text() == b.text()
                   : !b.known();
}

Type ParseType(std::string_view text, const Zone& zone) {
  Type type;
  text = Trim(text);
  Unwrap(text, "LowCardinality");
  type.nullable = Unwrap(text, "Nullable");
  const auto is = [&](std::string_view name) { return EqualsIgnoreCase(text, name); };
  if (is("Date") || is("Date32")) {
    type.sample = Value::Of(is("Date") ? Kind::kDate : Kind::kDate32, kSampleDay);
  } else if (is("DateTime") || is("TIMESTAMP") || is("DateTime64")) {
    ParseTimeType("", is("DateTime64"), zone, type);
  } else if (Unwrap(text, "DateTime64")) {
    ParseTimeType(text, true, zone, type);
  } else if (Unwrap(text, "DateTime")) {
    ParseTimeType(text, false, zone, type);
  } else if (is("String") || is("TEXT") || is("VARCHAR")) {
    type.sample = Value::Text("2024-03-15");
  } else if (Unwrap(text, "FixedString")) {
    type.width = ParseInt(text).value_or(0);
    if (type.width == 8 || type.width == 10) type.sample = Value::Text("2024-03-15");
  } else if (is("Float64") || is("DOUBLE")) {
    type.sample = Value::Float(1);
  } else {
    ParseIntType(is("INT") || is("INTEGER") ? "Int32" : is("BIGINT") ? "Int64" : text, type);
  }
  return type;
}

std::optional<int64_t> TakeDay(std::string_view& text) {
  const std::optional<int64_t> year = TakeDigits(text, 4, 4);
  const char separator = text.starts_with('/') ? '/' : '-';
  const bool separated = TakeChar(text, separator);
  const std::optional<int64_t> month = TakeDigits(text, separated ? 1 : 2, 2);
  if (separated && !TakeChar(text, separator)) return std::nullopt;
  const std::optional<int64_t> day = TakeDigits(text, separated ? 1 : 2, 2);
  return year && month && day ? ValidDay({*year, *month, *day}) : std::nullopt;
}

Value ParseAs(std::string_view text, const Value& like) {
  Value value;
  if (like.kind == Kind::kString) return Value::Text(text);
  if (like.is_time()) {
    value = ParseTime(text, like);
  } else if (like.is_date()) {
    const std::optional<int64_t> day = TakeDay(text);
    if (day && text.empty()) value = Value::Of(like.kind, *day);
  } else if (const std::optional<int64_t> number = ParseInt(text); number && like.is_number()) {
    value = Value::Int(*number);
  }
  return value.InRange() ? value : Value();
}

Value ParseBestEffort(std::string_view text, const Value& like) {
  Value value = ParseAs(text, like);
  for (const size_t ticks : {3, 6, 9}) {
    if (!value.known()) value = ParseUnixTime(text, ticks, like);
  }
  if (!value.known()) {
    const std::optional<int64_t> day = TakeNamedDay(text);
    value = ParseClock(day, text, like);
  }
  return value.InRange() ? value : Value();
}

Value ParseNumber(std::string_view written) {
  std::string digits;
  if (written.find('_') != std::string_view::npos) {
    std::remove_copy(written.begin(), written.end(), std::back_inserter(digits), '_');
    written = digits;
  }
  if (const std::optional<int64_t> whole = ParseInt(written)) return Value::Int(*whole);
  double real = 0;
  const char* end = written.data() + written.size();
  const auto [stop, error] = std::from_chars(written.data(), end, real);
  const bool is_float = written.find_first_of(".eE") != std::string_view::npos;
  return is_float && error == std::errc() && stop == end ? Value::Float(real) : Value();
}

std::optional<int> Order(const Value& a, const Value& b) {
  if (a.kind == Kind::kString && b.kind == Kind::kString) {
    return SignOfDifference(a.text(), b.text());
  }
  if (a.is_date() || b.is_date()) {
    if (a.is_date() && b.is_date()) return SignOfDifference(a.n, b.n);
    if (!a.is_time() && !b.is_time()) return std::nullopt;
    // The date becomes a time, and may wrap around if that is a DateTime.
    const Value& time = a.is_time() ? a : b;
    const Value& date = a.is_time() ? b : a;
    if (time.kind == Kind::kTime && date.kind == Kind::kDate &&
        !Value::Of(Kind::kTime, time.zone.StartOfDay(date.n)).InRange()) {
      return std::nullopt;
    }
    return SignOfDifference(Nanos(a, time.zone), Nanos(b, time.zone));
  }
  if (!(a.is_time() || a.is_number()) || !(b.is_time() || b.is_number())) return std::nullopt;
  if (a.kind == Kind::kFloat || b.kind == Kind::kFloat) {
    if (a.kind == Kind::kTime64 || b.kind == Kind::kTime64) return std::nullopt;
    return SignOfDifference(a.AsDouble(), b.AsDouble());
  }
  if (a.scale == b.scale) return SignOfDifference(a.n, b.n);
  return SignOfDifference(Nanos(a, {}), Nanos(b, {}));
}

}  // namespace zkch::ranges_internal
