#include <algorithm>

#include "cluster/shapes.h"
#include "repair/purge.h"
#include "repair/steps.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

absl::Status RefuseWoken(Runner& runner, const std::string& sign) {
  return runner.Refuse(sign, "The replica's server has woken up.");
}

}  // namespace

bool NeedsFence(const Action& action) {
  return std::ranges::count(action.premises, action.path + "/host", &Premise::path) > 0;
}

absl::StatusOr<Transaction> GuardPremises(Runner& runner, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> broken,
                        BrokenPremises(runner.tree(), action.premises));
  if (!broken.empty()) return runner.Refuse(broken[0].path, broken[0].reason);
  Transaction guard;
  for (const Premise& premise : action.premises) {
    // Keeper does not let the root be checked.
    if (premise.path != "/") guard.Check(premise.path, premise.version);
  }
  return guard;
}

absl::Status FenceReplica(Runner& runner, const Action& action, size_t index) {
  TreeWriter& tree = runner.tree();
  const std::string host_path = action.path + "/host";
  const std::string active_path = action.path + "/is_active";
  const std::string lost_path = action.path + "/is_lost";
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, tree.Find(host_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> active, tree.Find(active_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lost, tree.Find(lost_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(tree, action));
  if (!root) return absl::OkStatus();
  if (active) return RefuseWoken(runner, active_path);
  if (!host && NeedsFence(action)) return absl::OkStatus();
  if (host && !NeedsFence(action)) {
    return runner.Refuse(host_path, "The replica was half dropped, and has been restored since.");
  }

  // The checks on peers keep two drops from each counting on the other's replica.
  ZKCH_ASSIGN_OR_RETURN(Transaction fence, GuardPremises(runner, action));
  std::vector<WalkedNode> before{{action.path, *root}};
  fence.CheckAbsent(active_path);
  if (lost) {
    before.push_back({lost_path, *lost});
    fence.Set(lost_path, "1", kAnyVersion);
  }
  if (host) {
    before.push_back({host_path, *host});
    fence.Remove(host_path, host->stat.version);
  } else {
    fence.CheckAbsent(host_path);
  }
  ZKCH_RETURN_IF_ERROR(runner.Record(index, before));
  return runner.Commit(fence, host ? 1 : 0);
}

absl::Status EmptyReplica(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, runner.tree().Find(action.path + "/host"));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(runner.tree(), action));
  if (!root) return absl::OkStatus();
  if (host) return runner.Refuse(action.path + "/host", "The replica has been restored meanwhile.");

  // A replacement of the same name has a `host` from its first moment.
  Purge purge(runner, index, Transaction().CheckAbsent(action.path + "/host"));
  // Until `parts` is gone, an old server that restarts acknowledges inserts that no peer gets.
  const std::string parts = action.path + "/parts";
  const auto stop_at_new_part = [&](const WalkedNode& item) -> absl::Status {
    if (ParentPath(item.path) != parts || item.node.stat.czxid <= action.judged_zxid) {
      return OnlyWhatFits(runner, action.path, ReplicaLayout())(item);
    }
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> same, FindOriginal(runner.tree(), action));
    if (!same) return TryAgain(action.path);
    return runner.Refuse(
        item.path,
        "This part appeared after the guards had run: the server is writing, and "
        "may hold the only copy. Stop it before anything else. Then undo the run, or "
        "run drop-replica again, which judges the new parts too.");
  };
  ZKCH_RETURN_IF_ERROR(purge.Add(parts, {}, {}, stop_at_new_part));
  purge.Barrier();
  const Purge::Inspector only_known = OnlyWhatFits(runner, action.path, ReplicaLayout());
  const auto stop_at_foreign = [&](const WalkedNode& item) -> absl::Status {
    if (item.path == action.path && item.node.stat.czxid != action.czxid)
      return TryAgain(item.path);
    return only_known(item);
  };
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {parts}, {}, stop_at_foreign));
  return purge.Finish();
}

// It raises no version on waking, so the only fence is to remove all of it at once.
absl::Status DropDatabaseReplica(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<WalkedNode> nodes, ReadSubtree(runner.tree(), action));
  if (nodes.empty()) return absl::OkStatus();
  for (const WalkedNode& item : nodes) {
    if (item.path == action.path + "/active") return RefuseWoken(runner, item.path);
    ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner, item));
  }
  ZKCH_ASSIGN_OR_RETURN(Transaction transaction, GuardPremises(runner, action));
  const Transaction removal = RemoveAtOnce(nodes);
  for (const Operation& operation : removal.operations()) transaction.Add(operation);
  ZKCH_RETURN_IF_ERROR(runner.Record(index, nodes));
  return runner.Commit(transaction, nodes.size());
}

}  // namespace zkch
