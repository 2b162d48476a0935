#include "repair/actions/drop_lock.h"

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Waits for a killed run's session to end.
absl::Status AwaitDropLock(Runner& runner, const std::string& lock) {
  ZKCH_ASSIGN_OR_RETURN(const bool released, runner.AwaitExpiry(lock));
  if (released) return TryAgain(lock);
  return runner.Refuse(refusal::kLockHeld, lock, "Another live session is dropping this table.");
}

// The lock was taken on a successor of the table, which is left as it was found.
absl::Status GiveBack(Runner& runner, const DropLock& lock, bool was_marked) {
  Transaction back = lock.guard;
  back.Remove(lock.table + "/dropped/lock", kAnyVersion);
  if (!was_marked) back.Remove(lock.table + "/dropped", kAnyVersion);
  if (lock.replicas) {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner.tree(), lock.table));
    back.Create(lock.table + "/replicas", lock.replicas->data, acl);
  }
  ZKCH_RETURN_IF_ERROR(runner.Commit(back));
  return TryAgain(lock.table);
}

}  // namespace

absl::Status TakeDropLocks(Runner& runner, std::vector<DropLock>& locks, Batch& batch) {
  ReadAhead before(runner.tree());
  Names tables;
  for (DropLock& lock : locks) {
    tables.push_back(lock.table);
    before.Want(lock.table + "/dropped");
    before.Want(lock.table + "/dropped/lock");
    lock.guard = Transaction()
                     .Check(lock.table + "/dropped/lock", kAnyVersion)
                     .OnlyInSession(runner.session());
  }
  ZKCH_RETURN_IF_ERROR(before.Load());
  Names free;
  for (const std::string& table : tables) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> held, before.Find(table + "/dropped/lock"));
    if (held && held->stat.ephemeral_owner != runner.session())
      return AwaitDropLock(runner, table + "/dropped/lock");
    if (!held) free.push_back(table);
  }
  const std::vector<absl::StatusOr<Acl>> acls = runner.tree().ReadAcl(free);
  const auto take_all = [&]() -> absl::Status {
    size_t next = 0;
    for (const DropLock& lock : locks) {
      if (next == free.size() || free[next] != lock.table) continue;
      const absl::StatusOr<Acl>& acl = acls[next++];
      if (absl::IsNotFound(acl.status())) return TryAgain(lock.table);
      ZKCH_RETURN_IF_ERROR(acl.status());
      Transaction take;
      if (lock.replicas) {
        take.Remove(lock.table + "/replicas", lock.replicas->stat.version);
      } else {
        take.CheckAbsent(lock.table + "/replicas");
      }
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> mark, before.Find(lock.table + "/dropped"));
      if (!mark) take.Create(lock.table + "/dropped", "", *acl);
      take.CreateEphemeral(lock.table + "/dropped/lock", "", *acl).OnlyInSession(runner.session());
      ZKCH_RETURN_IF_ERROR(batch.Add(std::move(take), lock.replicas ? 1 : 0));
    }
    return batch.Commit();
  };
  // Some transactions may have been applied although one failed, so the check below runs anyway.
  absl::Status status = take_all();

  // No transaction can check a czxid. Under the lock, though, the node can no longer be replaced.
  ReadAhead after(runner.tree());
  for (const std::string& table : tables) {
    after.Want(table + "/dropped/lock");
    after.Want(table);
  }
  ZKCH_RETURN_IF_ERROR(after.Load());
  for (const DropLock& lock : locks) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> held, after.Find(lock.table + "/dropped/lock"));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, after.Find(lock.table));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> mark, before.Find(lock.table + "/dropped"));
    if (!root || !held || held->stat.ephemeral_owner != runner.session()) {
      status.Update(TryAgain(lock.table));
    } else if (root->stat.czxid != lock.czxid) {
      status.Update(GiveBack(runner, lock, mark.has_value()));
    }
  }
  return status;
}

void ReleaseDropLocks(Runner& runner, const std::vector<DropLock>& locks,
                      const absl::Status& failure) {
  if (failure.ok() || absl::IsAborted(failure) || absl::IsUnavailable(failure)) return;
  Names paths;
  for (const DropLock& lock : locks) paths.push_back(lock.table + "/dropped/lock");
  const std::vector<absl::StatusOr<Node>> held = runner.tree().Read(paths);
  std::vector<Transaction> releases;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!held[i].ok() || held[i]->stat.ephemeral_owner != runner.session()) continue;
    releases.push_back(Transaction().Remove(paths[i], kAnyVersion).OnlyInSession(runner.session()));
  }
  runner.tree().Commit(releases);
}

}  // namespace zkch
