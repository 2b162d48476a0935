#include "repair/runner.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr int kFruitlessAttempts = 8;

}  // namespace

Runner::Runner(TreeWriter& tree, Journal& journal, const RunOptions& options, Outcome& outcome,
               std::string_view activity, absl::Duration earlier_session_timeout)
    : tree_(tree),
      journal_(journal),
      options_(options),
      outcome_(outcome),
      activity_(activity),
      earlier_session_timeout_(earlier_session_timeout),
      chroot_size_(tree.chroot().size()),
      max_bytes_(options.max_transaction_bytes) {}

absl::Status Runner::Checkpoint() const {
  return options_.control.Checkpoint(activity_, outcome_.nodes_changed);
}

absl::Status Runner::Attempt(const Plan& plan, const std::function<absl::Status()>& attempt) {
  // A new session may be on a server that was down when the members were compared.
  if (checked_session_ != session_.id) {
    ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> foreign, CheckEnsemble(tree_, plan));
    if (foreign) return Refuse(*std::move(foreign));
    checked_session_ = session_.id;
  }
  return attempt();
}

absl::Status Runner::Drive(const Plan& plan, const std::function<absl::Status()>& attempt) try {
  plan_ = &plan;
  for (int fruitless = 0, tries = 0;; ++tries) {
    if (session_.id == 0 || tries > 0) {
      ZKCH_ASSIGN_OR_RETURN(session_, tree_.Sync());
    }
    const uint64_t before = outcome_.nodes_changed;
    unanswered_ = false;
    conflict_ = {};
    absl::Status status = Attempt(plan, attempt);
    if (!absl::IsAborted(status)) return status;
    fruitless = outcome_.nodes_changed > before ? 0 : fruitless + 1;
    // A server with a low limit on requests drops the connection without saying so.
    if (unanswered_ && fruitless > 1) {
      max_bytes_ = std::min(max_bytes_, std::max(max_bytes_ / 4, kMinTransactionBytes));
    }
    if (fruitless < kFruitlessAttempts) continue;
    if (!conflict_.path.empty()) return Refuse(conflict_);
    return Error(absl::StatusCode::kUnavailable, "{} tries changed nothing: {}{}", fruitless,
                 Message(status),
                 unanswered_ ? ". A ClickHouse Keeper past max_memory_usage_soft_limit refuses "
                               "guarded writes this way"
                             : "");
  }
} catch (...) {
  return CaughtException();
}

absl::Status Runner::Record(absl::Span<const Before> records) {
  const auto is_new = [&](const Step& step, const WalkedNode& item) {
    return item.path != step.action.path || !recorded_roots_.contains(step.index);
  };
  const auto has_own_acl = [](const WalkedNode& item) {
    return item.node.stat.num_children > 0 || item.node.stat.aversion != 0;
  };
  Names paths;
  for (const auto& [step, nodes] : records) {
    for (const WalkedNode& item : nodes) {
      if (has_own_acl(item) && is_new(step, item)) paths.push_back(item.path);
    }
  }
  std::vector<absl::StatusOr<Acl>> acls = tree_.ReadAcl(paths);
  for (size_t i = 0; i < acls.size(); ++i) {
    if (absl::IsNotFound(acls[i].status())) return TryAgain(paths[i]);
    ZKCH_RETURN_IF_ERROR(acls[i].status());
  }
  auto acl = acls.begin();
  for (const auto& [step, nodes] : records) {
    journal_.AddBegun(step.index);
    for (const WalkedNode& item : nodes) {
      if (!is_new(step, item)) continue;
      journal_.AddNode(step.index, item, has_own_acl(item) ? std::optional(**acl++) : std::nullopt);
      if (item.path == step.action.path) recorded_roots_.insert(step.index);
    }
  }
  return absl::OkStatus();
}

absl::Status Runner::Record(const Step& step, std::vector<WalkedNode> nodes) {
  const Before record{step, std::move(nodes)};
  return Record({&record, 1});
}

absl::Status Runner::Send(std::vector<Write> writes) {
  ZKCH_RETURN_IF_ERROR(Checkpoint());
  const absl::Status synced = journal_.Sync();
  if (outcome_.journal.empty() && !journal_.path().empty()) {
    outcome_.journal = journal_.path();
    if (options_.on_journal) options_.on_journal(outcome_.journal);
  }
  ZKCH_RETURN_IF_ERROR(synced);
  // Whoever was just told of the journal may want to stop before the first change.
  ZKCH_RETURN_IF_ERROR(options_.control.Check());
  ZKCH_RETURN_IF_ERROR(ExceptionWatch::Seen());

  std::vector<Transaction> transactions;
  transactions.reserve(writes.size());
  for (Write& write : writes) transactions.push_back(std::move(write.transaction));
  const std::vector<CommitResult> results = tree_.Commit(transactions);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].applied()) outcome_.nodes_changed += writes[i].nodes;
    may_have_written_ |=
        results[i].applied() || results[i].outcome == CommitResult::Outcome::kUnknown;
  }
  const auto failed = std::ranges::find(results, false, &CommitResult::applied);
  if (failed == results.end()) return absl::OkStatus();
  const std::string reason = ToString(*failed);
  if (failed->outcome == CommitResult::Outcome::kDenied) return absl::PermissionDeniedError(reason);
  if (failed->outcome == CommitResult::Outcome::kInvalid) return absl::InternalError(reason);
  unanswered_ = !failed->conflict();
  if (failed->conflict()) {
    conflict_ = MakeRefusal(refusal::kTreeChanged, failed->path,
                            "The tree is not as planned: " + reason + ".");
  }
  return absl::AbortedError(reason);
}

absl::Status Runner::Commit(Transaction transaction, uint64_t nodes) {
  std::vector<Write> writes;
  writes.push_back({std::move(transaction), nodes});
  return Send(std::move(writes));
}

bool Runner::Fits(const Transaction& transaction) const {
  return transaction.WireSize(chroot_size_) <= max_bytes_;
}

bool Runner::HasRoom(const Transaction& transaction, size_t operations, size_t bytes) const {
  return transaction.operations().size() + operations <= kMaxOperations &&
         transaction.WireSize(chroot_size_) + operations * chroot_size_ + bytes <= max_bytes_;
}

void Runner::Note(std::string note) {
  if (std::ranges::count(outcome_.notes, note) == 0) outcome_.notes.push_back(std::move(note));
}

absl::Status Runner::Refuse(Refusal refusal) {
  absl::Status status =
      Error(absl::StatusCode::kFailedPrecondition, "{}: {}", refusal.path, refusal.reason);
  outcome_.refusals.push_back(std::move(refusal));
  return status;
}

absl::StatusOr<bool> Runner::AwaitExpiry(const std::string& path) {
  const absl::Time deadline =
      absl::Now() + LongestExpiry(std::max(session_.timeout, earlier_session_timeout_));
  while (true) {
    const bool last = absl::Now() >= deadline;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(path));
    if (!node || last) return !node;
    ZKCH_RETURN_IF_ERROR(options_.control.Checkpoint("waiting for a lock", outcome_.nodes_changed));
    absl::SleepFor(absl::Milliseconds(100));
  }
}

absl::StatusOr<std::optional<Node>> FindOriginal(TreeReader& tree, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, tree.Find(action.path));
  if (node && node->stat.czxid != action.czxid) node.reset();
  return node;
}

absl::StatusOr<bool> IsGone(TreeReader& tree, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, FindOriginal(tree, action));
  return !node;
}

absl::StatusOr<bool> LacksChild(TreeReader& tree, const Action& action, std::string_view child) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(ChildPath(action.path, child)));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(tree, action));
  return root && !node;
}

absl::StatusOr<std::vector<Refusal>> BrokenPremises(TreeReader& tree,
                                                    const std::vector<Premise>& premises) {
  Names paths;
  for (const Premise& premise : premises) paths.push_back(premise.path);
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  std::vector<Refusal> broken;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Premise& premise = premises[i];
    std::string change;
    std::string_view code = refusal::kTreeChanged;
    if (absl::IsNotFound(nodes[i].status())) {
      change = "is gone";
    } else if (!nodes[i].ok()) {
      return nodes[i].status();
    } else if (nodes[i]->stat.czxid != premise.czxid) {
      change = "has been created anew";
      code = refusal::kCreatedAnew;
    } else if (premise.version != kAnyVersion && nodes[i]->stat.version != premise.version) {
      const std::string_view name = BaseName(premise.path);
      change = fmt::format("went from version {} to {}{}", premise.version, nodes[i]->stat.version,
                           name == "host"       ? ": the replica has been activated since"
                           : name == "replicas" ? ": a replica has joined since"
                                                : "");
    }
    if (change.empty()) continue;
    broken.push_back(MakeRefusal(code, premise.path,
                                 fmt::format("The plan relied on this node, and it {}.", change)));
  }
  return broken;
}

absl::StatusOr<Transaction> GuardPremises(Runner& runner, TreeReader& tree, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> broken, BrokenPremises(tree, action.premises));
  if (!broken.empty()) return runner.Refuse(broken.front());
  Transaction guard;
  for (const Premise& premise : action.premises) {
    // Keeper does not let the root be checked.
    if (premise.path != "/") guard.Check(premise.path, premise.version);
  }
  return guard;
}

absl::StatusOr<std::optional<Refusal>> CheckEnsemble(TreeReader& tree, const Plan& plan) {
  const EnsembleIdentity& expected = plan.ensemble;
  if (tree.chroot() != expected.chroot) {
    return MakeRefusal(refusal::kOtherEnsemble, "/",
                       fmt::format("The plan was made with the chroot '{}', and this is '{}'.",
                                   expected.chroot, tree.chroot()));
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(expected.path));
  if (node && node->stat.czxid == expected.czxid && node->stat.ctime_ms == expected.ctime_ms) {
    return std::nullopt;
  }
  return MakeRefusal(refusal::kOtherEnsemble, expected.path,
                     "The plan was made for another ensemble: this node is not the same.");
}

absl::StatusOr<Acl> AclOf(TreeWriter& tree, const std::string& path) {
  absl::StatusOr<Acl> acl = std::move(tree.ReadAcl({path}).front());
  if (absl::IsNotFound(acl.status())) return TryAgain(path);
  return acl;
}

}  // namespace zkch
