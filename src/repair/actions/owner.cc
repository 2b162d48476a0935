#include "repair/actions/owner.h"

#include "zkch/keeper/path.h"

namespace zkch {

absl::StatusOr<std::optional<Remains>> BeginRemoval(Runner& runner, const Step& step) {
  const Action& action = step.action;
  const std::string replicas_path = ChildPath(action.path, "replicas");
  const std::string dropped_path = ChildPath(action.path, "dropped");
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> replicas, runner.tree().Find(replicas_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> dropped, runner.tree().Find(dropped_path));
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> root, FindOriginal(runner.tree(), action));
  if (!root) return std::nullopt;
  if (replicas && replicas->stat.num_children > 0) {
    runner.outcome().notes.push_back(
        action.path +
        " is kept, because a replica has joined it. If that replica is marked lost, "
        "it has nothing to clone from: drop it and create it again.");
    return std::nullopt;
  }
  std::vector<WalkedNode> before{{action.path, *root}};
  if (replicas) before.push_back({replicas_path, *replicas});
  // On a later attempt the mark is this run's own, and an undo must not bring it back.
  if (dropped && dropped->stat.czxid <= action.judged_zxid) {
    before.push_back({dropped_path, *dropped});
    before.back().node.stat.num_children = 0;
  }
  ZKCH_RETURN_IF_ERROR(runner.Record(step, std::move(before)));
  return Remains{*std::move(root), std::move(replicas)};
}

absl::Status AdvanceGuarded(Runner& runner, std::vector<Counter> counters,
                            const Transaction& guard) {
  for (Counter& counter : counters) counter.guard = guard;
  return Advance(runner, std::move(counters));
}

}  // namespace zkch
