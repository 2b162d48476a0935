// Sends steps: journal first, then the transaction.
#pragma once

#include "base/status.h"
#include "repair/journal.h"
#include "zkch/repair/executor.h"

namespace zkch {

// Work is done in attempts. An attempt reads the tree, decides what is left to do, and does it.
// After a conflict or a lost reply it is simply made again, so a first run, a retry and a resumed
// run all take the same path.
class Runner {
 public:
  Runner(TreeWriter& tree, Journal& journal, const RunOptions& options, Outcome& outcome,
         std::string_view activity, absl::Duration earlier_session_timeout);

  TreeWriter& tree() { return tree_; }
  Journal& journal() { return journal_; }
  Outcome& outcome() { return outcome_; }
  int64_t session() const { return session_.id; }

  // Repeats `attempt` while it fails with Aborted, as Commit does, and is getting somewhere.
  absl::Status Drive(const std::function<absl::Status()>& attempt);

  // Adds the nodes to the journal, with the ACLs that a parent's cannot stand in for.
  absl::Status Record(size_t action, absl::Span<const WalkedNode> nodes);

  // Syncs the journal, and sends the transaction. `nodes` is what it adds to the progress.
  absl::Status Commit(const Transaction& transaction, uint64_t nodes = 0);

  // The same for many operations, split into transactions that each begin with `guard`. The
  // operations come in groups of `group`, which are not split and count as one node each.
  absl::Status CommitAll(const Transaction& guard, std::vector<Operation> operations,
                         size_t group = 1);

  bool Fits(const Transaction& transaction) const;
  // Whether CommitAll would make a single transaction of them.
  bool FitsOne(Transaction guard, const std::vector<Operation>& operations) const;

  // Notes the refusal, and returns FailedPrecondition.
  absl::Status Refuse(std::string path, std::string reason);

  // Waits until the ephemeral node is gone, for as long as a dead session can keep it. Returns
  // whether it went.
  absl::StatusOr<bool> AwaitExpiry(const std::string& path);

  absl::Status Checkpoint() const;

 private:
  absl::Status Send(absl::Span<const Transaction> transactions, absl::Span<const uint64_t> nodes);

  TreeWriter& tree_;
  Journal& journal_;
  const RunOptions& options_;
  Outcome& outcome_;
  const std::string_view activity_;
  const absl::Duration earlier_session_timeout_;
  SessionInfo session_;
  size_t max_bytes_;
  bool unanswered_ = false;  // Why the last Commit failed: no answer, or else a conflict.
  Refusal conflict_;
};

// For an attempt that finds the tree changing under it.
inline absl::Status TryAgain(const std::string& path) {
  return absl::AbortedError(path + " keeps changing");
}

// The node at the action's path, unless it is gone or has been created anew.
absl::StatusOr<std::optional<Node>> FindOriginal(TreeReader& tree, const Action& action);

// A refusal for each premise that no longer holds.
absl::StatusOr<std::vector<Refusal>> BrokenPremises(TreeReader& tree,
                                                    const std::vector<Premise>& premises);

}  // namespace zkch
