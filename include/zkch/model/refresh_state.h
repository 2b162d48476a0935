// The value of a refreshable view's root, in a Replicated database.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace zkch {

// Times are in seconds since 1970, and zero for never.
struct RefreshState {
  int64_t last_success_time = 0;
  int64_t last_attempt_time = 0;
  std::string last_attempt_replica;
  std::string last_attempt_error;  // May hold secrets.
  bool last_attempt_succeeded = false;
  std::string previous_attempt_error;  // Likewise.
  int64_t attempt_number = 0;
};

// Skips the fields that it does not know. InvalidArgument if the text is not such a value.
absl::StatusOr<RefreshState> ParseRefreshState(std::string_view text);

}  // namespace zkch
