// Where a replay stops, as a person types it.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <string_view>
#include <variant>

namespace zkch {

using StopPoint = std::variant<int64_t, absl::Time>;

// A zxid in decimal or after 0x, or a date and time, which is in UTC unless it has an offset.
absl::StatusOr<StopPoint> ParseStopPoint(std::string_view text);

}  // namespace zkch
