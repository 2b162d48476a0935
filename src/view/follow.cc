#include "zkch/view/follow.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "base/status.h"
#include "cluster/fetcher.h"
#include "keeper/counter_bounds.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {

// One poll of one log. It works on a copy of the cursor, which counts only if the poll succeeds.
class LogFollower::Round {
 public:
  Round(Fetcher& fetcher, Cursor cursor)
      : fetcher_(fetcher), cursor_(std::move(cursor)), log_(ChildPath(cursor_.table, "log")) {
    news_.table = cursor_.table;
  }

  void Begin() {
    fetcher_.Read(
        log_,
        [this](const Node& node) {
          if (cursor_.stat == node.stat) return;
          fetcher_.List(log_, [this, stat = node.stat](Names& names) { Advance(stat, names); });
        },
        [this] {
          news_.gone = cursor_.stat.has_value() || !cursor_.started;
          cursor_ = {.table = cursor_.table, .started = true};
        });
  }

  Cursor& cursor() { return cursor_; }
  LogNews& news() { return news_; }

 private:
  void Advance(const NodeStat& stat, Names& names) {
    if (cursor_.started && (!cursor_.stat || cursor_.stat->czxid != stat.czxid)) {
      news_.recreated = true;
      cursor_.seen.clear();
      cursor_.next = 0;
    }
    // By name and not by number, because ZooKeeper's counter wraps.
    Names fresh;
    std::ranges::set_difference(names, cursor_.seen, std::back_inserter(fresh));
    size_t left = fresh.size();
    for (const std::string& name : fresh) {
      if (const std::optional<int64_t> number = SequenceNumber(name)) {
        if (cursor_.next && *number > *cursor_.next && *cursor_.next >= 0)
          news_.missed += *number - *cursor_.next;
        cursor_.next = *number + 1;
      }
      if (--left < cursor_.tail || cursor_.started) Fetch(name);
    }
    if (!cursor_.started) news_.missed = 0;
    // The upper bound, so that no entry counts as missed that never was.
    if (!cursor_.next) cursor_.next = CounterAtMost(stat, /*exact=*/false);
    cursor_.stat = stat;
    cursor_.seen = std::move(names);
    cursor_.started = true;
  }

  void Fetch(const std::string& name) {
    fetcher_.Read(
        ChildPath(log_, name),
        [this, name](const Node& node) {
          if (auto entry = fetcher_.Parsed(ChildPath(log_, name), ParseLogEntry(node.data))) {
            news_.entries.push_back(DescribeEntry({name, node.stat, *std::move(entry)}));
          }
        },
        [this] { ++news_.missed; });
  }

  Fetcher& fetcher_;
  Cursor cursor_;
  std::string log_;
  LogNews news_;
};

absl::StatusOr<LogFollower> LogFollower::Start(TreeReader& tree, const Selection& selection,
                                               const Control& control, size_t tail) {
  return Interruptible(control, [&]() -> absl::StatusOr<LogFollower> {
    LogFollower follower(tree);
    for (const Table* table : selection.tables)
      follower.cursors_.push_back({.table = table->path, .tail = tail});
    ZKCH_ASSIGN_OR_RETURN(follower.unreported_, follower.Poll(control));
    return follower;
  });
}

absl::StatusOr<LogPoll> LogFollower::Poll(const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<LogPoll> {
    Cluster scratch;
    Fetcher fetcher(*tree_, scratch, control);
    std::deque<Round> rounds;
    for (const Cursor& cursor : cursors_) rounds.emplace_back(fetcher, cursor).Begin();
    ZKCH_RETURN_IF_ERROR(fetcher.Run());

    LogPoll poll = std::exchange(unreported_, {});
    for (size_t i = 0; i < rounds.size(); ++i) {
      cursors_[i] = std::move(rounds[i].cursor());
      LogNews& news = rounds[i].news();
      if (!news.entries.empty() || news.missed > 0 || news.gone || news.recreated) {
        poll.news.push_back(std::move(news));
      }
    }
    for (Gap& gap : scratch.gaps) {
      if (reported_.insert(gap.path).second) poll.gaps.push_back(std::move(gap));
    }
    return poll;
  });
}

absl::Status LogFollower::Run(absl::Duration interval,
                              const std::function<absl::Status(const LogPoll&)>& deliver,
                              const Control& control) try {
  // Waiting is not progress.
  const Control quiet{control.deadline, control.cancelled};
  absl::Status status;
  while (status.ok()) {
    const absl::Time next = absl::Now() + interval;
    const absl::StatusOr<LogPoll> poll = Poll(quiet);
    status = poll.ok() ? deliver(*poll) : poll.status();
    while (status.ok() && absl::Now() < next) {
      absl::SleepFor(std::min(next - absl::Now(), absl::Milliseconds(50)));
      status = quiet.Checkpoint("following the log", 0);
    }
  }
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
