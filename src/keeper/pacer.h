// Decides how much to ask of a server at once, and how soon.
#pragma once

#include <absl/time/time.h>

#include <vector>

#include "zkch/keeper/reader.h"

namespace zkch {

// Guesses the size of a reply before it is asked for. A request cannot limit it, and the server
// builds it whole. Nodes are taken to be like their siblings, and like nodes with similar names
// elsewhere; one that is like nothing seen so far is taken to be as large as a value can be.
class SizeForecast {
 public:
  size_t Guess(std::string_view path) const;
  void Learn(std::string_view path, size_t bytes);

 private:
  struct Slot {
    size_t key = 0;
    uint32_t seen = 0;
    uint32_t peak = 0;  // Fades with each smaller node.
  };
  static constexpr size_t kSlots = 4096;

  std::vector<Slot> by_name_{kSlots};
  std::vector<Slot> by_parent_{kSlots};
};

// Not thread-safe.
class Pacer {
 public:
  static constexpr size_t kMaxBatch = 1000;
  static constexpr size_t kMaxRequestBytes = size_t{128} << 10;
  static constexpr size_t kReplyBytes = size_t{4} << 20;

  // Zero means no limit on the rate.
  explicit Pacer(double max_nodes_per_second) : rate_(max_nodes_per_second) {}

  // How many of `paths` go into the next request; at least one.
  size_t BatchSize(Paths paths, const SizeForecast& forecast, size_t chroot_size) const;

  // How long to wait before sending a request for `nodes` nodes at `now`.
  absl::Duration Reserve(size_t nodes, absl::Time now);

  // The time that a request without work takes: distance, which smaller batches would not help.
  void NoteRoundTrip(absl::Duration time);
  // Batches shrink while the server is slow to answer them, and grow back slowly.
  void NoteAnswer(size_t nodes, absl::Duration time);
  // A batch was too much for the server or for this client.
  void NoteFailure(size_t nodes);

  // Forgets what the answers so far have taught.
  void Reset() { limit_ = kMaxBatch; }

  bool limited() const { return rate_ > 0; }

 private:
  const double rate_;
  size_t limit_ = kMaxBatch / 8;
  absl::Duration round_trip_ = absl::InfiniteDuration();
  absl::Time free_at_ = absl::InfinitePast();
};

}  // namespace zkch
