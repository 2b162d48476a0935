// Sends steps: journal first, then the transaction.
#pragma once

#include "base/status.h"
#include "check/refusals.h"
#include "repair/journal.h"
#include "zkch/repair/executor.h"

namespace zkch {

// An action, and its place in the journal's plan.
struct Step {
  const Action& action;
  size_t index;
};
using Steps = absl::Span<const Step>;

// Nodes as they were before a step.
struct Before {
  Step step;
  std::vector<WalkedNode> nodes;
};

// A transaction, and what it adds to the progress.
struct Write {
  Transaction transaction;
  uint64_t nodes = 0;
};

// Work is done in attempts. An attempt reads the tree, decides what is left to do, and does it.
// After a conflict or a lost reply it is simply made again, so a first run, a retry and a resumed
// run all take the same path.
class Runner {
 public:
  // A server does nothing else for its other clients while it applies one transaction.
  static constexpr size_t kMaxOperations = 500;
  // How far a run lowers its limit on bytes.
  static constexpr size_t kMinTransactionBytes = 2048;

  Runner(TreeWriter& tree, Journal& journal, const RunOptions& options, Outcome& outcome,
         std::string_view activity, absl::Duration earlier_session_timeout);

  TreeWriter& tree() { return tree_; }
  Journal& journal() { return journal_; }
  Outcome& outcome() { return outcome_; }
  int64_t session() const { return session_.id; }
  const Control& control() const { return options_.control; }
  // Only during Drive.
  const Plan& plan() const { return *plan_; }
  // What progress is reported as from now on. The text must outlive the runner.
  void set_activity(std::string_view activity) { activity_ = activity; }

  // Repeats `attempt` while it fails with Aborted, as Commit does, and is getting somewhere. Each
  // new session must be on the plan's ensemble.
  absl::Status Drive(const Plan& plan, const std::function<absl::Status()>& attempt);

  // Adds the nodes to the journal, with the ACLs that a parent's cannot stand in for.
  absl::Status Record(absl::Span<const Before> records);
  absl::Status Record(const Step& step, std::vector<WalkedNode> nodes);

  // Syncs the journal, and sends the transactions. One that fails does not hold back the others.
  absl::Status Send(std::vector<Write> writes);
  absl::Status Commit(Transaction transaction, uint64_t nodes = 0);

  // Whether it is within the limit on bytes, which a run lowers if a server needs that.
  bool Fits(const Transaction& transaction) const;
  // Whether `transaction` can take that many more operations and bytes, and still be short enough
  // not to hold up the server.
  bool HasRoom(const Transaction& transaction, size_t operations, size_t bytes) const;

  // Adds to the outcome's notes, once however often the attempt is made.
  void Note(std::string note);

  // Notes the refusal, and returns FailedPrecondition.
  absl::Status Refuse(Refusal refusal);
  absl::Status Refuse(std::string_view code, std::string_view path, std::string reason) {
    return Refuse(MakeRefusal(code, path, std::move(reason)));
  }

  // Waits until the ephemeral node is gone, for as long as a dead session can keep it. Returns
  // whether it went.
  absl::StatusOr<bool> AwaitExpiry(const std::string& path);

  absl::Status Checkpoint() const;

  // Whether a transaction was applied, or its reply was lost.
  bool may_have_written() const { return may_have_written_; }

 private:
  absl::Status Attempt(const Plan& plan, const std::function<absl::Status()>& attempt);

  TreeWriter& tree_;
  Journal& journal_;
  const RunOptions& options_;
  Outcome& outcome_;
  std::string_view activity_;
  const Plan* plan_ = nullptr;
  const absl::Duration earlier_session_timeout_;
  SessionInfo session_;
  int64_t checked_session_ = 0;
  const size_t chroot_size_;
  std::set<size_t> recorded_roots_;  // Of actions. Only a node's first record counts.
  size_t max_bytes_;
  bool unanswered_ = false;  // Why the last Commit failed: no answer, or else a conflict.
  Refusal conflict_;
  bool may_have_written_ = false;
};

// How long a dead session may keep its nodes. A server expires sessions on its tick, which is at
// most half the timeout.
inline absl::Duration LongestExpiry(absl::Duration session_timeout) {
  return 1.6 * session_timeout;
}

// For an attempt that finds the tree changing under it.
inline absl::Status TryAgain(const std::string& path) {
  return absl::AbortedError(path + " keeps changing");
}

// The node at the action's path, unless it is gone or has been created anew.
absl::StatusOr<std::optional<Node>> FindOriginal(TreeReader& tree, const Action& action);
absl::StatusOr<bool> IsGone(TreeReader& tree, const Action& action);
// Whether the original node is there, and lacks this child.
absl::StatusOr<bool> LacksChild(TreeReader& tree, const Action& action, std::string_view child);

// A refusal for each premise that no longer holds.
absl::StatusOr<std::vector<Refusal>> BrokenPremises(TreeReader& tree,
                                                    const std::vector<Premise>& premises);

// Refuses if a premise is broken; otherwise returns checks that keep them true.
absl::StatusOr<Transaction> GuardPremises(Runner& runner, TreeReader& tree, const Action& action);

// A refusal if the plan was made for another ensemble.
absl::StatusOr<std::optional<Refusal>> CheckEnsemble(TreeReader& tree, const Plan& plan);

// The ACL that a new child of `path` should get.
absl::StatusOr<Acl> AclOf(TreeWriter& tree, const std::string& path);

}  // namespace zkch
