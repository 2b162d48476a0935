// Durations and times as people type and read them.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <string>
#include <string_view>

namespace zkch {

// Parses 0s, 250ms, 90s, 10m, 1h30m, 7d. A number without a unit is an error, except for 0.
absl::StatusOr<absl::Duration> ParseDuration(std::string_view text);

// The two largest units, rounded down: 45s, 3m20s, 2d4h. A negative duration is 0s.
std::string FormatAge(absl::Duration age);

// 2025-03-01 12:00:05 UTC
std::string FormatUtc(absl::Time time);

}  // namespace zkch
