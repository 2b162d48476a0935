#include "zkch/keeper/control.h"

#include <absl/time/clock.h>

#include "base/status.h"

namespace zkch {

absl::Status Control::Check() const try {
  if (cancelled && cancelled()) return absl::CancelledError("interrupted");
  if (absl::Now() >= deadline) return absl::DeadlineExceededError("the deadline has passed");
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

absl::Status Control::Checkpoint(std::string_view activity, uint64_t nodes) const try {
  if (on_progress) on_progress({activity, nodes});
  return Check();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
