// Deadline, cancellation and progress for calls that may take long.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace zkch {

struct Progress {
  std::string_view activity;  // "scanning", "removing", ... Valid during the callback only.
  uint64_t nodes = 0;         // Handled so far in this activity.
};

// Callbacks run on the calling thread, between batches. They must not throw.
struct Control {
  absl::Time deadline = absl::InfiniteFuture();
  std::function<bool()> cancelled;
  std::function<void(const Progress&)> on_progress;

  // Reports progress. Returns Cancelled or DeadlineExceeded if the work should stop.
  absl::Status Checkpoint(std::string_view activity, uint64_t nodes) const;
};

}  // namespace zkch
