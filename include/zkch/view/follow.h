// Follows replication logs by polling.
#pragma once

#include <set>

#include "zkch/view/table.h"

namespace zkch {

// What has happened to one shard's log since the poll before.
struct LogNews {
  std::string table;  // Its path.
  std::vector<EntryRow> entries;
  int64_t missed = 0;      // Entries that were added and trimmed again between two polls.
  bool gone = false;       // The log was removed. It is followed again if it returns.
  bool recreated = false;  // It is another log than before, and all its entries are new.
};

struct LogPoll {
  std::vector<LogNews> news;  // Only of the shards that have any.
  std::vector<Gap> gaps;      // Each is reported once.
};

// Not thread-safe. `tree` must outlive it; the selection need not.
class LogFollower {
 public:
  // The entries that exist now are not news, but for the newest `tail` of each log.
  static absl::StatusOr<LogFollower> Start(TreeReader& tree, const Selection& selection,
                                           const Control& control = {}, size_t tail = 0);

  // Reads one node for each log that has not changed. A failed poll loses nothing: the next one
  // starts from the same place.
  absl::StatusOr<LogPoll> Poll(const Control& control = {});

  // Polls until `control` cancels, which is a success, or until a poll or `deliver` fails.
  absl::Status Run(absl::Duration interval,
                   const std::function<absl::Status(const LogPoll&)>& deliver,
                   const Control& control);

 private:
  struct Cursor {
    std::string table;
    std::optional<NodeStat> stat;  // Of the log when it was last listed. Absent while it is gone.
    Names seen;
    std::optional<int64_t> next;  // The number that the next entry should have.
    bool started = false;
    size_t tail = 0;
  };
  class Round;

  explicit LogFollower(TreeReader& tree) : tree_(&tree) {}

  TreeReader* tree_;
  std::vector<Cursor> cursors_;
  std::set<std::string> reported_;
  LogPoll unreported_;  // What Start found wrong.
};

}  // namespace zkch
