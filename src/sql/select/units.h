// The units of INTERVAL, dateDiff and their kin.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace zkch::select_internal {

enum class Unit : uint8_t {
  kNanosecond,
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
};

struct UnitNames {
  std::string_view interval;   // The function that makes one.
  std::string_view extractor;  // What EXTRACT calls.
  std::array<std::string_view, 2> short_forms;

  std::string_view word() const { return interval.substr(std::string_view("toInterval").size()); }
};

// In the order of Unit.
inline constexpr std::array<UnitNames, 11> kUnitNames = {{
    {"toIntervalNanosecond", "toNanosecond", {"ns"}},
    {"toIntervalMicrosecond", "toMicrosecond", {"mcs", "us"}},
    {"toIntervalMillisecond", "toMillisecond", {"ms"}},
    {"toIntervalSecond", "toSecond", {"ss", "s"}},
    {"toIntervalMinute", "toMinute", {"mi", "n"}},
    {"toIntervalHour", "toHour", {"hh", "h"}},
    {"toIntervalDay", "toDayOfMonth", {"dd", "d"}},
    {"toIntervalWeek", "toISOWeek", {"wk", "ww"}},
    {"toIntervalMonth", "toMonth", {"mm", "m"}},
    {"toIntervalQuarter", "toQuarter", {"qq", "q"}},
    {"toIntervalYear", "toYear", {"yyyy", "yy"}},
}};

inline const UnitNames& NamesOf(Unit unit) { return kUnitNames[static_cast<size_t>(unit)]; }

// "day", "DAYS", "dd" or "SQL_TSI_DAY".
inline std::optional<Unit> ParseUnit(std::string_view text) {
  if (EqualsIgnoreCase(text.substr(0, 8), "SQL_TSI_")) text.remove_prefix(8);
  if (text.size() > 3 && (text.back() == 's' || text.back() == 'S')) text.remove_suffix(1);
  const auto is = [&](std::string_view name) {
    return !name.empty() && name.size() == text.size() && EqualsIgnoreCase(name, text);
  };
  for (size_t i = 0; i < kUnitNames.size(); ++i) {
    const UnitNames& names = kUnitNames[i];
    if (is(names.word()) || is(names.short_forms[0]) || is(names.short_forms[1])) {
      return static_cast<Unit>(i);
    }
  }
  return std::nullopt;
}

}  // namespace zkch::select_internal
