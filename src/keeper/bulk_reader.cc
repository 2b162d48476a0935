#include "keeper/bulk_reader.h"

#include <absl/cleanup/cleanup.h>

#include "base/status.h"
#include "keeper/errors.h"
#include "keeper/patience.h"

namespace zkch {
namespace {

// The server works on one batch while this client decodes the other.
constexpr size_t kBatchesInFlight = 2;
// Each failure quarters the batch, so by the last one the size is not the cause.
constexpr int kFruitlessConnections = 6;
constexpr size_t kMaxVerifiedBytes = size_t{64} << 10;

template <typename T>
bool SameAnswer(const absl::StatusOr<T>& a, const absl::StatusOr<T>& b) {
  return a.status().code() == b.status().code() && (!a.ok() || *a == *b);
}

}  // namespace

absl::Status BulkReader::Prepare(Session& classic, Pacer& pacer) {
  if (!session_ || session_->stale() || following_ != classic.info().id) {
    session_.reset();
    ZKCH_ASSIGN_OR_RETURN(session_, BulkSession::Open(classic.route(), options_));
    following_ = classic.info().id;
    needs_sync_ = true;
  }
  if (!needs_sync_) return absl::OkStatus();
  const absl::Time start = absl::Now();
  ZKCH_RETURN_IF_ERROR(session_->Sync());
  pacer.NoteRoundTrip(absl::Now() - start);
  needs_sync_ = false;
  return absl::OkStatus();
}

// A node may change between two reads, so only a difference that persists counts.
template <typename T>
absl::Status BulkReader::Verify(Session& classic, Paths paths, const absl::StatusOr<T>* results) {
  size_t& left = unverified_[std::is_same_v<T, Node> ? 0 : 1];
  for (size_t i = 0; i < paths.size() && left > 0; ++i, --left) {
    if (results[i].ok() && PayloadBytes(*results[i]) > kMaxVerifiedBytes) continue;
    const Paths one = paths.subspan(i, 1);
    absl::StatusOr<T> theirs;
    if (classic.Fetch(one, &theirs) == 0) return absl::UnavailableError("the connection was lost");
    if (SameAnswer(results[i], theirs)) continue;
    absl::StatusOr<T> again;
    ZKCH_RETURN_IF_ERROR(session_->Send<T>(one));
    ZKCH_RETURN_IF_ERROR(session_->Receive(one, &again));
    if (!SameAnswer(results[i], again)) continue;
    return Error(absl::StatusCode::kDataLoss, "MultiRead and a plain read disagree on {}",
                 paths[i]);
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status BulkReader::Pipeline(Session& classic, Batches<T>& batches) {
  std::deque<std::pair<Paths, absl::Time>> sent;
  absl::Time last_reply = absl::InfinitePast();
  size_t limit = SIZE_MAX;  // Narrows down the nodes over which a whole batch was refused.
  while (batches.more() || !sent.empty()) {
    const bool alone = unverified_[std::is_same_v<T, Node> ? 0 : 1] > 0 ||
                       limit < Pacer::kMaxBatch || batches.pacer().limited();
    while (batches.more() && sent.size() < (alone ? 1 : kBatchesInFlight)) {
      const Paths paths = batches.Next(limit);
      if (ValidatePath(paths[0]).ok()) ZKCH_RETURN_IF_ERROR(session_->Send<T>(paths));
      sent.emplace_back(paths, absl::Now());
    }
    if (sent.empty()) break;
    const auto [paths, sent_at] = sent.front();
    sent.pop_front();
    if (const absl::Status valid = ValidatePath(paths[0]); !valid.ok()) {
      *batches.slots() = valid;
      batches.Accept(1);
      continue;
    }
    const absl::Status received = session_->Receive(paths, batches.slots());
    if (absl::IsPermissionDenied(received) && paths.size() > 1) {
      limit = paths.size() / 2;
      batches.Rewind();
      // What was sent behind it must be read again after it, or results would be out of order.
      for (; !sent.empty(); sent.pop_front()) {
        if (!ValidatePath(sent.front().first[0]).ok()) continue;
        std::vector<absl::StatusOr<T>> unused(sent.front().first.size());
        const absl::Status drained = session_->Receive(sent.front().first, unused.data());
        if (!absl::IsPermissionDenied(drained)) ZKCH_RETURN_IF_ERROR(drained);
      }
      continue;
    }
    if (absl::IsPermissionDenied(received)) {
      *batches.slots() = NoPermission(paths[0]);
    } else if (received.ok()) {
      batches.pacer().NoteAnswer(paths.size(), absl::Now() - std::max(sent_at, last_reply));
      if (alone) ZKCH_RETURN_IF_ERROR(Verify(classic, paths, batches.slots()));
      if (limit < Pacer::kMaxBatch) limit *= 2;
    } else {
      batches.pacer().NoteFailure(paths.size());
      return received;
    }
    batches.Accept(paths.size());
    fruitless_ = 0;
    last_reply = absl::Now();
  }
  return absl::OkStatus();
}

template <typename T>
void BulkReader::Fetch(Session& classic, Batches<T>& batches) {
  // Also after an exception: replies that are still to come would be taken for the next call's.
  absl::Cleanup disconnect = [this] { session_.reset(); };
  absl::Status status = Prepare(classic, batches.pacer());
  if (status.ok()) status = Pipeline(classic, batches);
  if (status.ok()) return std::move(disconnect).Cancel();
  std::move(disconnect).Invoke();
  batches.Rewind();
  if (Patience::Exhausted()) return;
  const bool silent = absl::IsDeadlineExceeded(status);
  if (silent || absl::IsUnavailable(status)) {
    // If the server itself is gone, MultiRead is not to blame, and the caller finds another.
    if (!classic.Sync()) return;
    if (!silent && ++fruitless_ < kFruitlessConnections) return;
  }
  if (!absl::IsResourceExhausted(status)) failure_ = status;
}

template void BulkReader::Fetch(Session&, Batches<Node>&);
template void BulkReader::Fetch(Session&, Batches<Names>&);
template void BulkReader::Fetch(Session&, Batches<NameList>&);

}  // namespace zkch
