#include "repair/subtree_summary.h"

#include "base/status.h"
#include "cluster/inspect.h"
#include "repair/counters.h"
#include "zkch/keeper/walk.h"

namespace zkch {

absl::StatusOr<SubtreeSummary> Summarize(TreeReader& tree, const std::string& root,
                                         const Control& control) {
  SubtreeSummary summary;
  const auto note = [&](const std::string& path, Misfit::Kind kind) {
    if (!summary.misfit) summary.misfit = {path, kind};
  };
  const auto visit = [&](const std::vector<WalkedNode>& batch) {
    for (const auto& [path, node] : batch) {
      ++summary.nodes;
      summary.newest_zxid = std::max({summary.newest_zxid, node.stat.czxid, node.stat.mzxid});
      if (const auto counter = CounterByName(path, node)) summary.counter_steps += counter->target;
      if (node.stat.ephemeral()) note(path, Misfit::Kind::kEphemeral);
      if (!CanBeWritten(path)) note(path, Misfit::Kind::kUnwritable);
    }
    return control.Checkpoint("planning", summary.nodes);
  };
  const auto unreadable = [&](const std::string& path, const absl::Status&) {
    note(path, Misfit::Kind::kUnreadable);
  };
  ZKCH_RETURN_IF_ERROR(Walk(tree, root, visit, {.on_unreadable = unreadable}));
  return summary;
}

}  // namespace zkch
