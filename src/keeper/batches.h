// One call's paths, handed out in batches that the pacer sizes.
#pragma once

#include <absl/time/clock.h>

#include "keeper/pacer.h"
#include "zkch/keeper/path.h"

namespace zkch {

inline size_t PayloadBytes(const Node& node) { return node.data.size(); }

inline size_t PayloadBytes(const Acl& acl) { return 64 * acl.size(); }

inline size_t PayloadBytes(const Names& names) {
  size_t bytes = 0;
  for (const std::string& name : names) bytes += 4 + name.size();
  return bytes;
}

inline size_t PayloadBytes(const NameList& names) { return 4 * names.size() + names.bytes(); }

template <typename T>
class Batches {
 public:
  // With `may_stop_early`, it stops handing out paths once the results are large or have been long
  // in coming.
  Batches(Paths paths, Pacer& pacer, SizeForecast& forecast, size_t chroot_size,
          bool may_stop_early)
      : paths_(paths),
        pacer_(pacer),
        forecast_(forecast),
        chroot_size_(chroot_size),
        stop_at_(may_stop_early ? absl::Now() + absl::Milliseconds(250) : absl::InfiniteFuture()),
        max_bytes_(may_stop_early ? 2 * Pacer::kReplyBytes : SIZE_MAX),
        results_(paths.size()) {}

  Pacer& pacer() { return pacer_; }
  size_t answered() const { return answered_; }

  bool more() const {
    return handed_out_ < paths_.size() &&
           (handed_out_ == 0 || (bytes_ < max_bytes_ && absl::Now() < stop_at_));
  }

  // The next batch, once the rate allows it. A malformed path comes alone.
  Paths Next(size_t limit = SIZE_MAX) {
    const Paths left = paths_.subspan(handed_out_, limit);
    size_t count = pacer_.BatchSize(left, forecast_, chroot_size_);
    for (size_t i = 0; i < count; ++i) {
      if (!ValidatePath(left[i]).ok()) count = std::max<size_t>(i, 1);
    }
    absl::SleepFor(pacer_.Reserve(count, absl::Now()));
    handed_out_ += count;
    return left.subspan(0, count);
  }

  // Where the results of the oldest unanswered batch go.
  absl::StatusOr<T>* slots() { return &results_[answered_]; }

  void Accept(size_t count) {
    for (const size_t end = answered_ + count; answered_ < end; ++answered_) {
      const size_t bytes = results_[answered_].ok() ? PayloadBytes(*results_[answered_]) : 0;
      forecast_.Learn(paths_[answered_], bytes);
      bytes_ += bytes;
    }
  }

  // The batches that were not accepted will be handed out again.
  void Rewind() { handed_out_ = answered_; }

  void FailRest(const absl::Status& error) {
    for (; answered_ < paths_.size(); ++answered_) results_[answered_] = error;
    Rewind();
  }

  std::vector<absl::StatusOr<T>> Take() {
    results_.resize(answered_);
    return std::move(results_);
  }

 private:
  const Paths paths_;
  Pacer& pacer_;
  SizeForecast& forecast_;
  const size_t chroot_size_;
  const absl::Time stop_at_;
  const size_t max_bytes_;
  std::vector<absl::StatusOr<T>> results_;
  size_t handed_out_ = 0;
  size_t answered_ = 0;
  size_t bytes_ = 0;
};

}  // namespace zkch
