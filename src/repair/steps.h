// One attempt at each kind of action; see Runner. `index` is the action's place in the journal's
// plan. Each succeeds at once if the action's node is gone or has been created anew.
#pragma once

#include "repair/runner.h"

namespace zkch {

// Makes activation impossible, by removing `host`.
absl::Status FenceReplica(Runner& runner, const Action& action, size_t index);
absl::Status EmptyReplica(Runner& runner, const Action& action, size_t index);
absl::Status DropDatabaseReplica(Runner& runner, const Action& action, size_t index);

absl::Status DropTable(Runner& runner, const Action& action, size_t index);
absl::Status DropDatabase(Runner& runner, const Action& action, size_t index);

absl::Status RemoveTask(Runner& runner, const Action& action, size_t index);
absl::Status MarkFinished(Runner& runner, const Action& action, size_t index);

absl::Status RemoveQueueEntries(Runner& runner, const Action& action, size_t index);
absl::Status RemoveLocks(Runner& runner, const Action& action, size_t index);
absl::Status RemoveEmptyNode(Runner& runner, const Action& action, size_t index);

// Whether the replica still had its `host` when the action was planned.
bool NeedsFence(const Action& action);

// Refuses if a premise is broken; otherwise returns checks that keep them true.
absl::StatusOr<Transaction> GuardPremises(Runner& runner, const Action& action);

// Marks the table as dropped and takes dropped/lock, as ClickHouse does. `replicas` is the stat of
// its empty directory of replicas, if it has one. Returns the guard that proves the lock is held.
absl::StatusOr<Transaction> TakeDropLock(Runner& runner, const std::string& table, int64_t czxid,
                                         const std::optional<Node>& replicas);

// The ACL that a new child of `path` should get.
absl::StatusOr<Acl> AclOf(TreeWriter& tree, const std::string& path);

}  // namespace zkch
