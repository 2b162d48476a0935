// The values that dates are computed from, with ClickHouse's rules for reading and ordering them.
#pragma once

#include <absl/time/time.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sql/select/units.h"

namespace zkch::ranges_internal {

using select_internal::Unit;

inline constexpr int64_t kDaySeconds = 86400;

constexpr int64_t FloorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t FloorMod(int64_t a, int64_t b) { return a - FloorDiv(a, b) * b; }
constexpr int64_t Pow10(int64_t exponent) {
  int64_t power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// Days count from 1970-01-01.
struct Ymd {
  int64_t year;
  int64_t month;
  int64_t day;
};
constexpr int64_t DayOf(Ymd date) {
  const std::chrono::year_month_day ymd(std::chrono::year(static_cast<int>(date.year)),
                                        std::chrono::month(static_cast<unsigned>(date.month)),
                                        std::chrono::day(static_cast<unsigned>(date.day)));
  return std::chrono::sys_days(ymd).time_since_epoch().count();
}
Ymd YmdOf(int64_t day);
int64_t DaysInMonth(int64_t year, int64_t month);
std::optional<int64_t> ValidDay(Ymd date);

inline constexpr int64_t kFirstDay32 = DayOf({1900, 1, 1});
inline constexpr int64_t kLastDay32 = DayOf({2299, 12, 31});
inline constexpr int64_t kLastDay16 = 65535;

class Zone {
 public:
  Zone() = default;
  explicit Zone(absl::TimeZone zone) : zone_(zone), utc_(zone == absl::UTCTimeZone()) {}
  static std::optional<Zone> Named(std::string_view name);

  absl::TimeZone zone() const { return zone_; }
  bool utc() const { return utc_; }
  int64_t Offset(int64_t seconds) const {
    return utc_ ? 0 : zone_.At(absl::FromUnixSeconds(seconds)).offset;
  }
  int64_t Local(int64_t seconds) const { return seconds + Offset(seconds); }
  // Nothing for a time that the clocks skip or repeat.
  std::optional<int64_t> FromLocal(int64_t local) const;
  int64_t StartOfDay(int64_t day) const;

  bool operator==(const Zone& other) const {
    return utc_ || other.utc_ ? utc_ == other.utc_ : zone_ == other.zone_;
  }

 private:
  absl::TimeZone zone_;
  bool utc_ = true;
};

enum class Kind : uint8_t {
  kUnknown,
  kNull,
  kInt,
  kFloat,
  kString,
  kDate,
  kDate32,
  kTime,
  kTime64,
  kInterval,
};

// Also stands for its type. Strings that are too long to be about dates are not represented.
struct Value {
  Kind kind = Kind::kUnknown;
  uint8_t scale = 0;       // Of a kTime64.
  Unit unit = Unit::kDay;  // Of a kInterval.
  uint8_t size = 0;
  std::array<char, 36> chars{};
  int64_t n = 0;  // An integer, days, seconds, ticks or a number of units.
  double real = 0;
  Zone zone;

  static Value Of(Kind kind, int64_t n) { return {.kind = kind, .n = n}; }
  static Value Int(int64_t n) { return Of(Kind::kInt, n); }
  static Value Float(double real) { return {.kind = Kind::kFloat, .real = real}; }
  static Value Text(std::string_view text);

  bool known() const { return kind != Kind::kUnknown; }
  bool is_date() const { return kind == Kind::kDate || kind == Kind::kDate32; }
  bool is_time() const { return kind == Kind::kTime || kind == Kind::kTime64; }
  bool is_temporal() const { return is_date() || is_time(); }
  bool is_number() const { return kind == Kind::kInt || kind == Kind::kFloat; }

  std::string_view text() const { return {chars.data(), size}; }
  bool Append(std::string_view more);
  bool AppendDigits(int64_t number, int width);
  double AsDouble() const { return kind == Kind::kFloat ? real : static_cast<double>(n); }
  int64_t Seconds() const { return FloorDiv(n, Pow10(scale)); }  // Of a time.
  // Of a date or a time, by the clock of its zone.
  int64_t LocalSeconds() const { return is_date() ? n * kDaySeconds : zone.Local(Seconds()); }
  int64_t Day() const { return is_date() ? n : FloorDiv(LocalSeconds(), kDaySeconds); }
  // Whether its type can hold it.
  bool InRange() const;
};

// Whether every function treats the two alike.
bool SameType(const Value& a, const Value& b);
bool SameValue(const Value& a, const Value& b);

struct Type {
  Value sample;  // Unknown for a type that is of no use here.
  bool nullable = false;
  std::string_view zone_name;
  int64_t min = 0;  // Of an integer.
  int64_t max = 0;
  int64_t width = 0;  // Of a FixedString.
};
// "Nullable(DateTime64(3, 'UTC'))". A time without a zone gets `zone`.
Type ParseType(std::string_view text, const Zone& zone);

// `text` read as a value of the same type as `like`; unknown if versions of ClickHouse may differ.
Value ParseAs(std::string_view text, const Value& like);
// As ParseAs for a time, with the further spellings of parseDateTimeBestEffort.
Value ParseBestEffort(std::string_view text, const Value& like);
// A number as a query writes it.
Value ParseNumber(std::string_view written);
// Reads the day that starts `text`, and removes it.
std::optional<int64_t> TakeDay(std::string_view& text);

// The sign of a - b, if they can be compared.
std::optional<int> Order(const Value& a, const Value& b);

}  // namespace zkch::ranges_internal
