#include "zkch/keeper/control.h"

#include <absl/time/clock.h>

namespace zkch {

absl::Status Control::Checkpoint(std::string_view activity, uint64_t nodes) const {
  if (on_progress) on_progress({activity, nodes});
  if (cancelled && cancelled()) return absl::CancelledError("interrupted");
  if (absl::Now() >= deadline) return absl::DeadlineExceededError("the deadline has passed");
  return absl::OkStatus();
}

}  // namespace zkch
