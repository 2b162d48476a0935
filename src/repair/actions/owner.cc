#include "repair/actions/owner.h"

#include "zkch/keeper/path.h"

namespace zkch {

absl::StatusOr<bool> OwnerRemoval::IsUnderWay(TreeReader& tree, const Action& action,
                                              bool begun) const {
  if (!begun) return false;
  return LacksChild(tree, action, "replicas");
}

absl::StatusOr<bool> OwnerRemoval::IsFinished(TreeReader& tree, const Action& action,
                                              bool /*begun*/, const GuardContext& context) const {
  // If a replica has joined, it stays.
  const Table* table = context.cluster.FindTable(action.path);
  const Database* database = context.cluster.FindDatabase(action.path);
  if (table != nullptr && context.KeepsAReplica(*table)) return true;
  if (database != nullptr && context.KeepsAReplica(*database)) return true;
  return IsGone(tree, action);
}

void OwnerRemoval::Anticipate(const Action& action, ReadAhead& reads) const {
  for (const char* child : {"/replicas", "/dropped", ""}) reads.Want(action.path + child);
}

absl::StatusOr<std::optional<Remains>> BeginRemoval(Runner& runner, const Step& step,
                                                    TreeReader& tree, Batch& batch) {
  const Action& action = step.action;
  const std::string replicas_path = ChildPath(action.path, "replicas");
  const std::string dropped_path = ChildPath(action.path, "dropped");
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> replicas, tree.Find(replicas_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> dropped, tree.Find(dropped_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(tree, action));
  if (!root) return std::nullopt;
  if (replicas && replicas->stat.num_children > 0) {
    runner.Note(action.path +
                " is kept, because a replica has joined it. Run zkch doctor: if that replica is "
                "marked lost, it has nothing to clone from.");
    return std::nullopt;
  }
  std::vector<WalkedNode> before{{action.path, *root}};
  if (replicas) before.push_back({replicas_path, *replicas});
  // On a later attempt the mark is this run's own, and an undo must not bring it back.
  if (dropped && dropped->stat.czxid <= action.judged_zxid) {
    before.push_back({dropped_path, *dropped});
    before.back().node.stat.num_children = 0;
  }
  batch.Record(step, std::move(before));
  return Remains{std::move(replicas)};
}

}  // namespace zkch
