// One thread's turn on a connection that several share.
#pragma once

#include <absl/time/clock.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "keeper/patience.h"

namespace zkch {

class Turn {
 public:
  struct Queue {
    std::timed_mutex mutex;
    std::atomic<std::thread::id> holder;
  };

  explicit Turn(Queue& queue) : queue_(queue), lock_(queue.mutex, std::defer_lock) {
    if (queue.holder == std::this_thread::get_id()) {
      status_ = absl::UnavailableError("a callback has used the connection that called it");
      return;
    }
    const auto lock = [&](absl::Duration slice) {
      return lock_.try_lock_until(absl::ToChronoTime(absl::Now() + slice));
    };
    if (Patience::Await(absl::InfiniteDuration(), lock)) {
      queue.holder = std::this_thread::get_id();
    } else {
      status_ = WaitGivenUp();
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (lock_) queue_.holder = std::thread::id();
  }

  // Unavailable if the turn did not come.
  const absl::Status& status() const { return status_; }

 private:
  Queue& queue_;
  std::unique_lock<std::timed_mutex> lock_;
  absl::Status status_;
};

}  // namespace zkch
