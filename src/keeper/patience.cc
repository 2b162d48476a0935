#include "keeper/patience.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

namespace zkch {
namespace {

thread_local Patience* current_patience = nullptr;

}  // namespace

Patience::Patience(const Control& control)
    : control_(control), outer_(std::exchange(current_patience, this)) {}

Patience::~Patience() { current_patience = outer_; }

bool Patience::Exhausted() {
  return current_patience != nullptr && !current_patience->verdict_.ok();
}

bool Patience::RunsOut() {
  if (verdict_.ok()) verdict_ = control_.Check();
  return !verdict_.ok();
}

bool Patience::Await(absl::Duration limit, const std::function<bool(absl::Duration)>& wait) {
  // Long enough that a healthy server answers within it, and so keeps its session.
  constexpr absl::Duration kSlice = absl::Milliseconds(100);
  for (absl::Duration left = std::max(limit, absl::ZeroDuration());; left -= kSlice) {
    if (wait(std::min(left, kSlice))) return true;
    if ((current_patience != nullptr && current_patience->RunsOut()) || left <= kSlice)
      return false;
  }
}

void Patience::Pause(absl::Duration duration) {
  Await(duration, [](absl::Duration slice) {
    absl::SleepFor(slice);
    return false;
  });
}

absl::Status WaitGivenUp() {
  return absl::UnavailableError("the wait for the server was given up");
}

}  // namespace zkch
