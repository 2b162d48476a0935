// A snapshot is named after the transaction at which it was begun, and holds parts of those that
// ran while it was written. Replaying the log to its end covers them all. A replay that stops
// early needs a snapshot that was finished by then, so candidates are tried from the newest down.
#include "keeper/offline/recovery.h"

#include <sys/stat.h>

#include "base/status.h"
#include "base/text.h"
#include "keeper/offline/history.h"
#include "keeper/offline/snapshot.h"

namespace zkch {
namespace {

std::string TxnTimeText(int64_t time_ms) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E3S UTC", absl::FromUnixMillis(time_ms),
                          absl::UTCTimeZone());
}

// Copying a file can only make this later.
absl::Time WrittenBy(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 ? absl::TimeFromTimespec(info.st_mtim)
                                        : absl::InfiniteFuture();
}

struct Replay {
  size_t index = 0;  // Of the snapshot.
  Snapshot snapshot;
  int64_t zxid = 0;
  int64_t time_ms = 0;
  uint64_t transactions = 0;
  bool log_ended = false;
};

class Recovery {
 public:
  Recovery(const DataFiles& files, std::optional<int64_t> stop, const Control& control)
      : files_(files), stop_(stop), control_(control) {}

  absl::StatusOr<Recovered> Run() {
    std::optional<size_t> doubtful;
    for (size_t index = files_.snapshots.size(); index-- > 0;) {
      absl::StatusOr<std::optional<Replay>> replay = ReplayFrom(index);
      if (doubtful && absl::IsInvalidArgument(replay.status())) break;
      ZKCH_RETURN_IF_ERROR(replay.status());
      if (!*replay) continue;
      if (HoldsNothingLater(**replay)) return Finish(**replay);
      doubtful = index;
    }
    if (!doubtful) return NoSnapshot();
    ZKCH_ASSIGN_OR_RETURN(std::optional<Replay> replay, ReplayFrom(*doubtful));
    if (!replay) return NoSnapshot();
    notes_.push_back(fmt::format(
        "{} may still have been in writing at {}, and no older snapshot can be used: a node "
        "deleted just after that may be missing",
        files_.snapshots[*doubtful].path, ZxidText(replay->zxid)));
    return Finish(*replay);
  }

 private:
  // Nothing if the snapshot is unfinished or too new.
  absl::StatusOr<std::optional<Replay>> ReplayFrom(size_t index) {
    const DataFile& file = files_.snapshots[index];
    if (TooNew(file.zxid)) return std::nullopt;
    absl::StatusOr<InputStream> in = InputStream::Open(file.path);
    absl::StatusOr<Snapshot> snapshot = in.ok() ? ReadSnapshot(*in, control_) : in.status();
    if (absl::IsOutOfRange(snapshot.status())) {
      notes_.push_back(file.path + " is unfinished, and was passed over");
      return std::nullopt;
    }
    if (absl::IsInvalidArgument(snapshot.status()) && index > 0) {
      return BadInput("{}. To start from an older snapshot, give it as --from, with --log-dir",
                      Message(snapshot.status()));
    }
    ZKCH_RETURN_IF_ERROR(snapshot.status());
    if (TooNew(std::max(snapshot->newest_zxid, snapshot->end_zxid))) return std::nullopt;
    Replay replay{index, *std::move(snapshot), file.zxid};
    ZKCH_RETURN_IF_ERROR(ApplyLog(replay));
    return replay;
  }

  bool TooNew(int64_t zxid) {
    if (!stop_ || zxid <= *stop_) return false;
    earliest_ = std::min(earliest_.value_or(zxid), zxid);
    return true;
  }

  absl::Status ApplyLog(Replay& replay) {
    History history(files_, replay.zxid, control_);
    // Never reads past the stop, so that damage there does no harm.
    while (replay.zxid != stop_ || replay.transactions == 0) {
      const absl::StatusOr<std::optional<Txn>> next = history.Next();
      if (absl::IsInvalidArgument(next.status())) {
        if (replay.zxid == stop_) break;
        if (replay.transactions == 0) return next.status();
        return BadInput("{}. --at {} gives the tree up to there", Message(next.status()),
                        ZxidText(replay.zxid));
      }
      ZKCH_RETURN_IF_ERROR(next.status());
      const std::optional<Txn>& txn = *next;
      replay.log_ended = !txn;
      if (!txn || (stop_ && txn->zxid > *stop_)) break;
      replay.snapshot.tree.Apply(*txn);
      replay.zxid = txn->zxid;
      replay.time_ms = txn->time_ms;
      ++replay.transactions;
    }
    if (replay.transactions == 0) {
      replay.time_ms = history.start_time_ms().value_or(replay.snapshot.newest_time_ms);
    }
    if (stop_ && replay.log_ended && replay.zxid < *stop_) {
      return BadInput("the log ends at {}, before {}", ZxidText(replay.zxid), ZxidText(*stop_));
    }
    return absl::OkStatus();
  }

  // The nodes' own zxids do not settle this, as a deletion may leave no trace.
  bool HoldsNothingLater(const Replay& replay) const {
    const DataFile& file = files_.snapshots[replay.index];
    // The first snapshot is written before any client is served.
    if (replay.log_ended || file.zxid == 0) return true;
    // The transaction after end_zxid may have been under way.
    if (replay.snapshot.end_zxid != 0 && replay.zxid > replay.snapshot.end_zxid) return true;
    return WrittenBy(file.path) + absl::Seconds(1) < absl::FromUnixMillis(replay.time_ms);
  }

  absl::Status NoSnapshot() const {
    if (!earliest_) return BadInput("no snapshot can be used: {}", JoinSome(notes_));
    return BadInput("no snapshot is old enough for {}: the oldest reaches to at least {}",
                    ZxidText(stop_.value_or(0)), ZxidText(*earliest_));
  }

  absl::StatusOr<Recovered> Finish(Replay& replay) {
    const int64_t known = std::max(
        {replay.snapshot.newest_zxid, replay.snapshot.end_zxid, files_.snapshots.back().zxid});
    // An election names a snapshot after its new epoch, which is no transaction.
    if (replay.log_ended && known > replay.zxid && static_cast<uint32_t>(known) != 0) {
      notes_.push_back(fmt::format(
          "the log ends at {}, but a snapshot shows that {} was reached: the tree lacks some of "
          "the last changes",
          ZxidText(replay.zxid), ZxidText(known)));
    }
    notes_.push_back(fmt::format("read {} and {} after it, up to {} at {}",
                                 files_.snapshots[replay.index].path,
                                 Count(replay.transactions, "transaction"), ZxidText(replay.zxid),
                                 TxnTimeText(replay.time_ms)));
    ZKCH_ASSIGN_OR_RETURN(auto tree, std::move(replay.snapshot.tree).Publish(control_));
    tree->SetNow(absl::FromUnixMillis(replay.time_ms));
    return Recovered{std::move(tree), std::move(notes_)};
  }

  const DataFiles& files_;
  const std::optional<int64_t> stop_;
  const Control& control_;
  std::optional<int64_t> earliest_;  // Of what made snapshots too new.
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<Recovered> Recover(const DataFiles& files, const std::optional<StopPoint>& stop,
                                  const Control& control) {
  std::optional<int64_t> zxid;
  if (stop && std::holds_alternative<int64_t>(*stop)) {
    zxid = std::get<int64_t>(*stop);
  } else if (stop) {
    const int64_t time_ms = absl::ToUnixMillis(std::get<absl::Time>(*stop));
    ZKCH_ASSIGN_OR_RETURN(zxid, LastZxidBy(files, time_ms, control));
    if (!zxid) return BadInput("the log has no transaction as early as {}", TxnTimeText(time_ms));
  }
  return Recovery(files, zxid, control).Run();
}

}  // namespace zkch
