// Lets a call's deadline and cancellation end its waits for a silent server.
//
// TreeReader takes no Control, so the call leaves its own with the thread. Writes are never made
// under one: a run stops between steps.
#pragma once

#include <functional>
#include <future>

#include "base/status.h"
#include "zkch/keeper/control.h"

namespace zkch {

class Patience {
 public:
  explicit Patience(const Control& control);
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;
  ~Patience();

  // Why a wait was given up, if one was.
  const absl::Status& verdict() const { return verdict_; }

  // Whether the call on this thread has given up a wait. It should begin no other.
  static bool Exhausted();

  // Gives `wait` slices of `limit` until it returns true. False if the time or the call's patience
  // ran out first.
  static bool Await(absl::Duration limit, const std::function<bool(absl::Duration slice)>& wait);

  static void Pause(absl::Duration duration);

 private:
  bool RunsOut();

  const Control& control_;
  Patience* const outer_;
  absl::Status verdict_;
};

template <typename Future>
bool AwaitFuture(const Future& future, absl::Duration limit) {
  return Patience::Await(limit, [&](absl::Duration slice) {
    return future.wait_for(absl::ToChronoMilliseconds(slice)) == std::future_status::ready;
  });
}

// What reads give once patience is exhausted. To their callers the server is lost.
absl::Status WaitGivenUp();

// Runs the body of a public function that only reads, and lets no exception out.
template <typename Body>
auto Interruptible(const Control& control, const Body& body) -> decltype(body()) try {
  const Patience patience(control);
  const ExceptionWatch watch;
  auto result = body();
  ZKCH_RETURN_IF_ERROR(ExceptionWatch::Seen());
  ZKCH_RETURN_IF_ERROR(patience.verdict());
  return result;
} catch (...) {
  return CaughtException();
}

// The same for one that writes. It waits for its replies, also when it is called back from a read.
template <typename Body>
absl::Status Uninterruptible(const Body& body) try {
  const Control never;
  const Patience patience(never);
  const ExceptionWatch watch;
  return body();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
