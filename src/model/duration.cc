#include "zkch/model/duration.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

struct DurationUnit {
  std::string_view name;
  int64_t milliseconds;
};
constexpr std::array<DurationUnit, 5> kDurationUnits{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};

}  // namespace

absl::StatusOr<absl::Duration> ParseDuration(std::string_view text) try {
  constexpr std::string_view kDigits = "0123456789";
  absl::Duration total;
  if (text == "0") return total;
  std::string_view rest = text;
  do {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    rest.remove_prefix(digits.size());
    const std::string_view name = rest.substr(0, rest.find_first_of(kDigits));
    rest.remove_prefix(name.size());
    const std::optional<int32_t> count = ParseInt<int32_t>(digits);
    const auto* unit = std::ranges::find(kDurationUnits, name, &DurationUnit::name);
    if (!count || unit == kDurationUnits.end()) {
      return BadInput("'{}' is not a duration such as 0s, 90s, 10m, 2h or 7d", text);
    }
    total += absl::Milliseconds(*count * unit->milliseconds);
  } while (!rest.empty());
  return total;
} catch (...) {
  return CaughtException();
}

std::string FormatAge(absl::Duration age) {
  const int64_t left = absl::ToInt64Milliseconds(age);
  for (size_t i = 0; kDurationUnits[i].milliseconds >= 1000; ++i) {
    const DurationUnit& large = kDurationUnits[i];
    const DurationUnit& small = kDurationUnits[i + 1];
    if (left < large.milliseconds) continue;
    std::string text = fmt::format("{}{}", left / large.milliseconds, large.name);
    const int64_t rest = left % large.milliseconds / small.milliseconds;
    if (rest > 0 && small.milliseconds >= 1000) text += fmt::format("{}{}", rest, small.name);
    return text;
  }
  return "0s";
}

std::string FormatUtc(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", time, absl::UTCTimeZone());
}

}  // namespace zkch
