#include "keeper/pacer.h"

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kLargestValue = size_t{1} << 20;
// Below this, more requests cost the server more than smaller ones save it.
constexpr size_t kSmallBatch = 64;
// Keeper holds its storage lock for a whole batch, so this is what a batch adds to others' writes.
constexpr absl::Duration kSlowAnswer = absl::Milliseconds(8);

// Leaves out digits and what may be hexadecimal ones, so that log-0000000007 is like
// log-0000000008.
size_t HashLetters(std::string_view text, size_t hash) {
  for (const char c : text) {
    if (c > 'f' || (c > 'F' && c < 'a')) hash = (hash ^ static_cast<uint8_t>(c)) * 1099511628211U;
  }
  return hash;
}

// A fixed name, like `host`, says by itself what the node is. A numbered one needs its directory.
size_t NameKey(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (std::ranges::none_of(name, [](char c) { return c >= '0' && c <= '9'; })) {
    return std::hash<std::string_view>()(name);
  }
  return HashLetters(name, HashLetters(BaseName(ParentPath(path)), 14695981039346656037U) + 1);
}

size_t ParentKey(std::string_view path) { return std::hash<std::string_view>()(ParentPath(path)); }

}  // namespace

size_t SizeForecast::Guess(std::string_view path) const {
  size_t seen = 0;
  size_t peak = 0;
  for (const auto& [slots, key] :
       {std::pair(&by_name_, NameKey(path)), std::pair(&by_parent_, ParentKey(path))}) {
    const Slot& slot = (*slots)[key % kSlots];
    if (slot.key != key) continue;
    seen = std::max<size_t>(seen, slot.seen);
    peak = std::max<size_t>(peak, slot.peak);
  }
  return peak + kLargestValue / (1 + seen);
}

void SizeForecast::Learn(std::string_view path, size_t bytes) {
  for (const auto& [slots, key] :
       {std::pair(&by_name_, NameKey(path)), std::pair(&by_parent_, ParentKey(path))}) {
    Slot& slot = (*slots)[key % kSlots];
    // A kind that is common keeps its slot against a stream of names that are met once.
    if (slot.key != key && slots == &by_name_ && slot.seen > 1) {
      slot.seen /= 2;
      continue;
    }
    if (slot.key != key) slot = {key};
    slot.seen = std::min(slot.seen + 1, 1U << 20);
    slot.peak = std::max(slot.peak - slot.peak / 128,
                         static_cast<uint32_t>(std::min<size_t>(bytes, UINT32_MAX)));
  }
}

size_t Pacer::BatchSize(Paths paths, const SizeForecast& forecast, size_t chroot_size) const {
  size_t limit = std::min(limit_, paths.size());
  if (limited()) limit = std::min(limit, static_cast<size_t>(std::min(rate_ / 10, 1e6)));
  size_t request = 0;
  size_t reply = 0;
  size_t count = 0;
  for (; count < limit; ++count) {
    request += 14 + chroot_size + paths[count].size();
    reply += forecast.Guess(paths[count]);
    if (request > kMaxRequestBytes || reply > kReplyBytes) break;
  }
  return std::max<size_t>(count, 1);
}

absl::Duration Pacer::Reserve(size_t nodes, absl::Time now) {
  if (!limited()) return absl::ZeroDuration();
  const absl::Time start = std::max(free_at_, now);
  free_at_ = start + absl::Seconds(static_cast<double>(nodes) / rate_);
  return start - now;
}

void Pacer::NoteRoundTrip(absl::Duration time) { round_trip_ = std::min(round_trip_, time); }

void Pacer::NoteAnswer(size_t nodes, absl::Duration time) {
  NoteRoundTrip(time);
  if (time > round_trip_ * 1.25 + kSlowAnswer) {
    limit_ = std::min(limit_, std::max(limit_ * 2 / 3, kSmallBatch));
  } else if (nodes >= limit_) {
    limit_ = std::min(limit_ + limit_ / 8 + 1, kMaxBatch);
  }
}

void Pacer::NoteFailure(size_t nodes) { limit_ = std::max<size_t>(std::min(limit_, nodes) / 4, 1); }

}  // namespace zkch
