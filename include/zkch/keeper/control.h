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

// A call that is told to stop fails with Cancelled or DeadlineExceeded. One that only reads notices
// between batches, and also while the server is silent: it then gives up its session, which can
// take two seconds. Other calls on that client then connect again. One that writes notices between
// steps, and waits for the replies that it is owed.
//
// Callbacks run on the calling thread, and must not use the client that calls them. An exception
// from one ends the call with Internal.
struct Control {
  absl::Time deadline = absl::InfiniteFuture();
  std::function<bool()> cancelled;
  std::function<void(const Progress&)> on_progress;

  // Cancelled or DeadlineExceeded if the work should stop.
  absl::Status Check() const;
  // Reports progress, then checks.
  absl::Status Checkpoint(std::string_view activity, uint64_t nodes) const;
};

}  // namespace zkch
