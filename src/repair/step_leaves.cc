// Actions that remove single, childless nodes.
#include <algorithm>
#include <set>

#include "repair/purge.h"
#include "repair/steps.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

absl::Status RemoveListed(Runner& runner, const Action& action, size_t index,
                          const Transaction& guard) {
  constexpr size_t kChunk = 4096;
  for (size_t start = 0; start < action.nodes.size(); start += kChunk) {
    const Paths paths = Paths(action.nodes).subspan(start, kChunk);
    std::vector<absl::StatusOr<Node>> nodes = runner.tree().Read(paths);
    std::vector<WalkedNode> found;
    std::vector<Operation> removals;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (absl::IsNotFound(nodes[i].status())) continue;
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      const WalkedNode& item = found.emplace_back(WalkedNode{paths[i], *std::move(nodes[i])});
      ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner, item));
      if (item.node.stat.czxid > action.judged_zxid) {
        return runner.Refuse(item.path, "It has been created anew since the plan was made.");
      }
      removals.push_back({Operation::Type::kRemove, item.path, item.node.stat.version});
    }
    ZKCH_RETURN_IF_ERROR(runner.Record(index, found));
    ZKCH_RETURN_IF_ERROR(runner.CommitAll(guard, std::move(removals)));
  }
  return absl::OkStatus();
}

// Only a node whose parent exists can be checked, so this checks the topmost one that is missing.
absl::Status GuardAbsence(TreeReader& tree, std::string path, Transaction& guard) {
  while (true) {
    std::string parent(ParentPath(path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(parent));
    if (node || parent == "/") break;
    path = std::move(parent);
  }
  guard.CheckAbsent(path);
  return absl::OkStatus();
}

}  // namespace

absl::Status RemoveQueueEntries(Runner& runner, const Action& action, size_t index) {
  const std::string active_path = action.path + "/is_active";
  const std::string directory(ParentPath(action.path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, runner.tree().Find(directory));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> active, runner.tree().Find(active_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(runner.tree(), action));
  if (!root || !replicas) return absl::OkStatus();
  if (active) return runner.Refuse(active_path, "The replica has become active.");
  ZKCH_ASSIGN_OR_RETURN(Transaction guard, GuardPremises(runner, action));
  // A replacement may reach the same version of `host`, but its joining raises this one.
  guard.Check(directory, replicas->stat.version).CheckAbsent(active_path);
  return RemoveListed(runner, action, index, guard);
}

absl::Status RemoveLocks(Runner& runner, const Action& action, size_t index) {
  TreeWriter& tree = runner.tree();
  std::set<std::string_view> names;
  for (const std::string& path : action.nodes) names.insert(BaseName(path));
  // A replica that joins raises the version, which is read before the names.
  Transaction guard;
  for (const std::string& table : action.tables) {
    const std::string directory = ChildPath(table, "replicas");
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree.Find(directory));
    if (!replicas) {
      ZKCH_RETURN_IF_ERROR(GuardAbsence(tree, directory, guard));
      continue;
    }
    guard.Check(directory, replicas->stat.version);
    for (const std::string_view name : names) {
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> holder,
                            tree.Find(ChildPath(directory, name)));
      if (!holder) continue;
      runner.outcome().notes.push_back(
          fmt::format("The locks below {} are kept, because {} bears their name now.", action.path,
                      ChildPath(directory, name)));
      return absl::OkStatus();
    }
  }
  return RemoveListed(runner, action, index, guard);
}

absl::Status RemoveEmptyNode(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, FindOriginal(runner.tree(), action));
  if (!node) return absl::OkStatus();
  if (node->stat.num_children > 0 || node->stat.version != 0) {
    return runner.Refuse(action.path, "It is no longer empty.");
  }
  ZKCH_RETURN_IF_ERROR(runner.Record(index, {{action.path, *node}}));
  return runner.Commit(Transaction().Remove(action.path, 0), 1);
}

}  // namespace zkch
