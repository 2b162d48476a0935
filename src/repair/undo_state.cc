// What an undo reads of the present tree, both to plan and before each step.
#include <algorithm>

#include "repair/undo.h"
#include "zkch/keeper/path.h"

namespace zkch {

absl::StatusOr<Occupant> FindOccupant(TreeReader& tree, const JournalContents& journal,
                                      const std::string& path, int64_t original_czxid) {
  Occupant occupant;
  ZKCH_ASSIGN_OR_RETURN(occupant.node, tree.Find(path));
  if (!occupant.node) return occupant;
  const NodeStat& stat = occupant.node->stat;
  const auto recreated = journal.recreated.find(path);
  if (recreated == journal.recreated.end() || recreated->second) {
    occupant.ours = stat.czxid == original_czxid ||
                    (recreated != journal.recreated.end() && stat.czxid == recreated->second);
    return occupant;
  }
  // An undo was cut off as it created the node. ClickHouse never creates one this bare.
  ZKCH_ASSIGN_OR_RETURN(const Names children, tree.ListOne(path));
  occupant.ours = children.empty() || children == Names{"dropped"} || children == Names{"is_lost"};
  if (occupant.ours) return occupant;
  // A database replica is created whole, and its value names its server and database.
  for (const auto& [index, nodes] : journal.nodes) {
    const Action& action = journal.plan.actions[index];
    if (action.type != Action::Type::kDropDatabaseReplica || action.path != path) continue;
    occupant.ours = nodes.contains(path) && nodes.at(path).node.data == occupant.node->data;
  }
  return occupant;
}

absl::StatusOr<std::optional<Refusal>> CheckOwner(TreeReader& tree, const JournalContents& journal,
                                                  const Action& replica) {
  const std::string path(OwnerPath(replica.path));
  const auto premise = std::ranges::find(replica.premises, path, &Premise::path);
  if (premise == replica.premises.end()) {
    return BadInput("the journal lacks the owner of {}", replica.path);
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree.Find(ChildPath(path, "replicas")));
  ZKCH_ASSIGN_OR_RETURN(const Occupant owner, FindOccupant(tree, journal, path, premise->czxid));
  if (owner.ours && replicas) return std::nullopt;
  return Refusal{path, owner.foreign()
                           ? "It has been created anew, so the replica does not belong to it."
                           : "It has been dropped since, so the replica has nowhere to go."};
}

absl::StatusOr<std::vector<Refusal>> KeepRestorableLocks(TreeReader& tree, SavedNodes& locks) {
  Names paths;
  for (const auto& [path, saved] : locks) {
    paths.insert(paths.end(), {path, std::string(ParentPath(path))});
  }
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  for (const absl::StatusOr<Node>& node : nodes) {
    if (!absl::IsNotFound(node.status())) ZKCH_RETURN_IF_ERROR(node.status());
  }
  std::vector<Refusal> released;
  for (size_t i = 0; i < paths.size(); i += 2) {
    if (!nodes[i].ok() && nodes[i + 1].ok()) continue;
    locks.erase(paths[i]);
    if (nodes[i].ok()) continue;
    released.push_back(
        {paths[i],
         "The other replicas have released this part, and may have deleted its objects."});
  }
  return released;
}

absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const std::string& directory) {
  PeerState state;
  const absl::StatusOr<Names> names = tree.ListOne(directory);
  if (absl::IsNotFound(names.status())) return state;
  ZKCH_RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names) {
    const std::string peer = ChildPath(directory, name);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, tree.Find(peer + "/host"));
    if (!host) continue;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lost, tree.Find(peer + "/is_lost"));
    if (lost) state.guard.Check(peer + "/is_lost", lost->stat.version);
    if (lost && lost->data != "0") continue;
    state.guard.Check(peer + "/host", kAnyVersion);
    state.healthy_peer = name;
  }
  return state;
}

}  // namespace zkch
