#include "keeper/offline/history.h"

#include <algorithm>

#include "base/status.h"

namespace zkch {
namespace {

// A zxid is the leader's epoch, then a counter that starts anew in each.
int64_t EpochOf(int64_t zxid) { return zxid >> 32; }
uint32_t CounterOf(int64_t zxid) { return static_cast<uint32_t>(zxid); }

}  // namespace

History::History(const DataFiles& files, int64_t after, const Control& control)
    : files_(files), control_(control), after_(after), last_(after) {
  while (next_file_ + 1 < files.logs.size() && files.logs[next_file_ + 1].zxid <= after) {
    ++next_file_;
  }
}

absl::StatusOr<std::optional<Txn>> History::NextRecord() {
  if (++records_ % 4096 == 0) ZKCH_RETURN_IF_ERROR(control_.Checkpoint("replaying", records_));
  while (true) {
    if (file_) {
      ZKCH_ASSIGN_OR_RETURN(std::optional<Txn> txn, file_->Next());
      if (txn) return txn;
    }
    if (next_file_ == files_.logs.size()) return std::nullopt;
    ZKCH_ASSIGN_OR_RETURN(file_, LogFile::Open(files_.logs[next_file_++].path));
  }
}

bool History::Follows(int64_t zxid) const {
  if (zxid - 1 == last_) return true;
  if (EpochOf(zxid) == EpochOf(last_) || CounterOf(zxid) > 1) return false;
  // Nothing marks the end of an epoch, but a snapshot's name may show that it went on.
  return std::ranges::none_of(files_.snapshots, [&](const DataFile& snapshot) {
    return snapshot.zxid > last_ && snapshot.zxid < zxid && CounterOf(snapshot.zxid) != 0;
  });
}

absl::StatusOr<std::optional<Txn>> History::Next() {
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(std::optional<Txn> txn, NextRecord());
    if (!txn) return txn;
    if (txn->zxid == after_) start_time_ms_ = txn->time_ms;
    if (txn->zxid <= last_) continue;
    if (!Follows(txn->zxid)) {
      return BadInput("{}: the log has a gap: the transactions between {} and {} are missing",
                      file_->Place(), ZxidText(last_), ZxidText(txn->zxid));
    }
    last_ = txn->zxid;
    return txn;
  }
}

absl::StatusOr<std::optional<int64_t>> LastZxidBy(const DataFiles& files, int64_t time_ms,
                                                  const Control& control) {
  std::optional<int64_t> last;
  for (size_t i = files.logs.size(); i-- > 0 && !last;) {
    ZKCH_ASSIGN_OR_RETURN(LogFile file, LogFile::Open(files.logs[i].path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Txn> first, file.Next());
    if (first && first->time_ms <= time_ms) last = first->zxid;
  }
  if (!last) return last;
  for (History history(files, *last, control);;) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Txn> txn, history.Next());
    if (!txn || txn->time_ms > time_ms) return last;
    last = txn->zxid;
  }
}

}  // namespace zkch
