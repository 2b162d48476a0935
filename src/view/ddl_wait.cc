// A scan is costly, so between scans only the `finished` nodes of the unfinished tasks are polled.
#include "zkch/view/ddl_wait.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "keeper/patience.h"
#include "view/shared.h"

namespace zkch {
namespace {

// A database replica that recovers or is dropped ends a wait without writing a result.
constexpr int kPollsBetweenScans = 15;

// How many hosts have finished each task, by its path.
using ResultCounts = std::map<std::string, int32_t>;

ResultCounts AwaitedResults(const Cluster& cluster) {
  ResultCounts counts;
  for (const DdlQueue* queue : QueuesAndLogs(cluster)) {
    for (const DdlTask& task : queue->tasks) {
      if (task.OwedBy().empty() || TouchesGap(cluster, task.path)) continue;
      counts[task.path] = static_cast<int32_t>(task.finished.size());
    }
  }
  return counts;
}

bool ResultsChanged(TreeReader& tree, const ResultCounts& counts) {
  Names paths;
  for (const auto& [task, count] : counts) paths.push_back(task + "/finished");
  auto known = counts.begin();
  return std::ranges::any_of(tree.Read(paths), [&](const absl::StatusOr<Node>& node) {
    return (node.ok() ? node->stat.num_children : 0) != (known++)->second;
  });
}

absl::Status AwaitResults(TreeReader& tree, const ResultCounts& counts, absl::Duration interval,
                          absl::Time deadline, const Control& control) {
  for (int polls = 0; polls < kPollsBetweenScans && absl::Now() < deadline; ++polls) {
    const absl::Time next = std::min(absl::Now() + interval, deadline);
    while (absl::Now() < next) {
      ZKCH_RETURN_IF_ERROR(control.Check());
      absl::SleepFor(std::min(next - absl::Now(), absl::Milliseconds(50)));
    }
    if (ResultsChanged(tree, counts)) break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<DdlView> AwaitDdl(TreeReader& tree, const DdlWaitOptions& options,
                                 const Control& control) {
  // Waiting is not progress.
  const Control quiet{control.deadline, control.cancelled};
  return Interruptible(quiet, [&]() -> absl::StatusOr<DdlView> {
    if (options.interval <= absl::ZeroDuration()) return BadInput("the interval must be above 0");
    const absl::Time deadline = absl::Now() + options.limit;
    std::set<std::string> awaited;
    ResultCounts counts;
    while (true) {
      ZKCH_ASSIGN_OR_RETURN(Cluster cluster, Scan(tree, options.scan, quiet));
      ZKCH_RETURN_IF_ERROR(RequireClickHouse(cluster, options.scan));
      ZKCH_RETURN_IF_ERROR(LoadDatabaseLogs(tree, /*all=*/false, cluster, quiet));
      const ResultCounts before = std::exchange(counts, AwaitedResults(cluster));
      if (counts.empty() || absl::Now() >= deadline) {
        ZKCH_RETURN_IF_ERROR(LoadDatabaseLogs(tree, /*all=*/true, cluster, quiet));
        counts = AwaitedResults(cluster);
      }
      // Loading the whole logs may have shown a new entry.
      if (counts.empty() || absl::Now() >= deadline) {
        DdlView view = ViewDdl(cluster, /*all=*/true, options.aliases);
        if (!options.all) view.HideFinished(awaited);
        return view;
      }
      for (const auto& [task, count] : counts) awaited.insert(task);
      if (options.on_change && counts != before)
        options.on_change(ViewDdl(cluster, /*all=*/false, options.aliases));
      ZKCH_RETURN_IF_ERROR(AwaitResults(tree, counts, options.interval, deadline, quiet));
    }
  });
}

}  // namespace zkch
