#include "cluster/shapes.h"
#include "repair/purge.h"
#include "repair/steps.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The first look at a table or database that is to go.
struct Remains {
  Node root;
  std::optional<Node> replicas;
};

// Records what the first step changes. Nothing if there is nothing to remove.
absl::StatusOr<std::optional<Remains>> BeginRemoval(Runner& runner, const Action& action,
                                                    size_t index) {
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
  ZKCH_RETURN_IF_ERROR(runner.Record(index, before));
  return Remains{*std::move(root), std::move(replicas)};
}

// `dropped` goes last, so that the next CREATE finishes the job if this run does not. So do the
// nodes by which a scan knows a table, so that another run can too.
absl::Status RemoveLockedTable(Runner& runner, const Action& action, size_t index,
                               Transaction guard) try {
  const std::string dropped = ChildPath(action.path, "dropped");
  const Names keep{action.path, action.path + "/metadata", action.path + "/block_numbers"};
  Purge purge(runner, index, guard);
  const Purge::Inspector only_known = OnlyWhatFits(runner, action.path, TableLayout());
  const auto inspect = [&](const WalkedNode& item) {
    if (item.path == keep[1] || item.path == keep[2])
      guard.Remove(item.path, item.node.stat.version);
    return only_known(item);
  };
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {dropped}, keep, inspect));
  ZKCH_RETURN_IF_ERROR(purge.Finish());
  const size_t kept = guard.operations().size() - 1;
  guard.Remove(dropped + "/lock", kAnyVersion)
      .Remove(dropped, kAnyVersion)
      .Remove(action.path, kAnyVersion);
  return runner.Commit(guard, kept + 1);
} catch (...) {
  return CaughtException();
}

}  // namespace

absl::StatusOr<Acl> AclOf(TreeWriter& tree, const std::string& path) {
  absl::StatusOr<Acl> acl = std::move(tree.ReadAcl({path}).front());
  if (absl::IsNotFound(acl.status())) return TryAgain(path);
  return acl;
}

absl::StatusOr<Transaction> TakeDropLock(Runner& runner, const std::string& table, int64_t czxid,
                                         const std::optional<Node>& replicas) {
  TreeWriter& tree = runner.tree();
  const std::string dropped_path = ChildPath(table, "dropped");
  const std::string lock_path = dropped_path + "/lock";
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> dropped, tree.Find(dropped_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lock, tree.Find(lock_path));
  if (lock && lock->stat.ephemeral_owner != runner.session()) {
    ZKCH_ASSIGN_OR_RETURN(const bool released, runner.AwaitExpiry(lock_path));
    if (released) return TryAgain(lock_path);
    return runner.Refuse(lock_path, "Another live session is dropping this table.");
  }
  if (!lock) {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(tree, table));
    Transaction take;
    if (replicas) {
      take.Remove(ChildPath(table, "replicas"), replicas->stat.version);
    } else {
      take.CheckAbsent(ChildPath(table, "replicas"));
    }
    if (!dropped) take.Create(dropped_path, "", acl);
    take.CreateEphemeral(lock_path, "", acl).OnlyInSession(runner.session());
    ZKCH_RETURN_IF_ERROR(runner.Commit(take, replicas ? 1 : 0));
  }
  Transaction guard;
  guard.Check(lock_path, kAnyVersion).OnlyInSession(runner.session());

  // No transaction can check a czxid. Under the lock, though, the node can no longer be replaced.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, tree.Find(table));
  if (root && root->stat.czxid == czxid) return guard;
  guard.Remove(lock_path, kAnyVersion);
  if (!dropped) guard.Remove(dropped_path, kAnyVersion);
  if (replicas) {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(tree, table));
    guard.Create(ChildPath(table, "replicas"), replicas->data, acl);
  }
  ZKCH_RETURN_IF_ERROR(runner.Commit(guard));
  return TryAgain(table);
}

absl::Status DropTable(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Remains> remains, BeginRemoval(runner, action, index));
  if (!remains) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(Transaction guard,
                        TakeDropLock(runner, action.path, action.czxid, remains->replicas));
  absl::Status status = RemoveLockedTable(runner, action, index, guard);
  // A caller may keep its session for long, and the lock would block CREATE meanwhile.
  if (!status.ok() && !absl::IsAborted(status) && !absl::IsUnavailable(status)) {
    runner.tree().CommitOne(guard.Remove(action.path + "/dropped/lock", kAnyVersion));
  }
  return status;
}

absl::Status DropDatabase(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Remains> remains, BeginRemoval(runner, action, index));
  if (!remains) return absl::OkStatus();
  // Without this directory no replica can join.
  const std::string replicas = ChildPath(action.path, "replicas");
  if (remains->replicas) {
    ZKCH_RETURN_IF_ERROR(runner.Commit(Transaction().Remove(replicas, kAnyVersion), 1));
    // No transaction can check a czxid, and a new database has no replica at first.
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, runner.tree().Find(action.path));
    if (root && root->stat.czxid != action.czxid) {
      ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner.tree(), action.path));
      return runner.Commit(Transaction().Create(replicas, "", acl));
    }
  }
  Purge purge(runner, index, Transaction().CheckAbsent(replicas));
  ZKCH_RETURN_IF_ERROR(
      purge.Add(action.path, {}, {}, OnlyWhatFits(runner, action.path, DatabaseLayout())));
  return purge.Finish();
}

}  // namespace zkch
