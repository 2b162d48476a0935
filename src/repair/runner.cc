#include "repair/runner.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr int kFruitlessAttempts = 8;
constexpr size_t kMinTransactionBytes = 2048;
// A server does nothing else for its other clients while it applies one transaction.
constexpr size_t kMaxOperations = 500;
constexpr size_t kTransactionsPerCheckpoint = 16;

}  // namespace

Runner::Runner(TreeWriter& tree, Journal& journal, const RunOptions& options, Outcome& outcome,
               std::string_view activity, absl::Duration earlier_session_timeout)
    : tree_(tree),
      journal_(journal),
      options_(options),
      outcome_(outcome),
      activity_(activity),
      earlier_session_timeout_(earlier_session_timeout),
      max_bytes_(options.max_transaction_bytes) {}

absl::Status Runner::Checkpoint() const {
  return options_.control.Checkpoint(activity_, outcome_.nodes_changed);
}

absl::Status Runner::Drive(const std::function<absl::Status()>& attempt) try {
  for (int fruitless = 0, tries = 0;; ++tries) {
    if (session_.id == 0 || tries > 0) {
      ZKCH_ASSIGN_OR_RETURN(session_, tree_.Sync());
    }
    const uint64_t before = outcome_.nodes_changed;
    unanswered_ = false;
    conflict_ = {};
    absl::Status status = attempt();
    if (!absl::IsAborted(status)) return status;
    fruitless = outcome_.nodes_changed > before ? 0 : fruitless + 1;
    // A server with a low limit on requests drops the connection without saying so.
    if (unanswered_ && fruitless > 1) {
      max_bytes_ = std::min(max_bytes_, std::max(max_bytes_ / 4, kMinTransactionBytes));
    }
    if (fruitless < kFruitlessAttempts) continue;
    if (!conflict_.path.empty()) return Refuse(conflict_.path, conflict_.reason);
    return Error(absl::StatusCode::kUnavailable, "{} tries changed nothing: {}{}", fruitless,
                 Message(status),
                 unanswered_ ? ". A ClickHouse Keeper past max_memory_usage_soft_limit refuses "
                               "guarded writes this way"
                             : "");
  }
} catch (...) {
  return CaughtException();
}

absl::Status Runner::Record(size_t action, absl::Span<const WalkedNode> nodes) {
  const auto has_own_acl = [](const WalkedNode& item) {
    return item.node.stat.num_children > 0 || item.node.stat.aversion != 0;
  };
  Names paths;
  for (const WalkedNode& item : nodes) {
    if (has_own_acl(item)) paths.push_back(item.path);
  }
  std::vector<absl::StatusOr<Acl>> acls = tree_.ReadAcl(paths);
  for (size_t i = 0; i < acls.size(); ++i) {
    if (absl::IsNotFound(acls[i].status())) return TryAgain(paths[i]);
    ZKCH_RETURN_IF_ERROR(acls[i].status());
  }
  auto acl = acls.begin();
  for (const WalkedNode& item : nodes) {
    journal_.AddNode(action, item, has_own_acl(item) ? std::optional(**acl++) : std::nullopt);
  }
  return absl::OkStatus();
}

absl::Status Runner::Send(absl::Span<const Transaction> transactions,
                          absl::Span<const uint64_t> nodes) {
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

  const std::vector<CommitResult> results = tree_.Commit(transactions);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].applied()) outcome_.nodes_changed += nodes[i];
  }
  const auto failed = std::ranges::find(results, false, &CommitResult::applied);
  if (failed == results.end()) return absl::OkStatus();
  const std::string reason = ToString(*failed);
  if (failed->outcome == CommitResult::Outcome::kDenied) return absl::PermissionDeniedError(reason);
  if (failed->outcome == CommitResult::Outcome::kInvalid) return absl::InternalError(reason);
  unanswered_ = !failed->conflict();
  if (failed->conflict()) conflict_ = {failed->path, "The tree is not as planned: " + reason + "."};
  return absl::AbortedError(reason);
}

absl::Status Runner::Commit(const Transaction& transaction, uint64_t nodes) {
  return Send({&transaction, 1}, {nodes});
}

bool Runner::Fits(const Transaction& transaction) const {
  return transaction.WireSize(tree_.chroot().size()) <= max_bytes_;
}

bool Runner::FitsOne(Transaction guard, const std::vector<Operation>& operations) const {
  if (operations.size() > kMaxOperations) return false;
  for (const Operation& operation : operations) guard.Add(operation);
  return Fits(guard);
}

absl::Status Runner::CommitAll(const Transaction& guard, std::vector<Operation> operations,
                               size_t group) {
  const size_t chroot = tree_.chroot().size();
  std::vector<Transaction> transactions;
  std::vector<uint64_t> nodes;
  for (size_t next = 0; next < operations.size();) {
    Transaction& transaction = transactions.emplace_back(guard);
    uint64_t& count = nodes.emplace_back(0);
    while (next < operations.size() && count * group < kMaxOperations) {
      const size_t more = group * (operations[next].WireSize() + chroot);
      if (count > 0 && transaction.WireSize(chroot) + more > max_bytes_) break;
      for (size_t i = 0; i < group; ++i) transaction.Add(std::move(operations[next++]));
      ++count;
    }
    if (transactions.size() < kTransactionsPerCheckpoint && next < operations.size()) continue;
    ZKCH_RETURN_IF_ERROR(Send(transactions, nodes));
    transactions.clear();
    nodes.clear();
  }
  return absl::OkStatus();
}

absl::Status Runner::Refuse(std::string path, std::string reason) {
  absl::Status status = Error(absl::StatusCode::kFailedPrecondition, "{}: {}", path, reason);
  outcome_.refusals.push_back({std::move(path), std::move(reason)});
  return status;
}

absl::StatusOr<bool> Runner::AwaitExpiry(const std::string& path) {
  // A server expires sessions on its tick, which is at most half the timeout.
  const absl::Time deadline =
      absl::Now() + 1.6 * std::max(session_.timeout, earlier_session_timeout_);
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

absl::StatusOr<std::vector<Refusal>> BrokenPremises(TreeReader& tree,
                                                    const std::vector<Premise>& premises) {
  Names paths;
  for (const Premise& premise : premises) paths.push_back(premise.path);
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  std::vector<Refusal> broken;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Premise& premise = premises[i];
    std::string change;
    if (absl::IsNotFound(nodes[i].status())) {
      change = "is gone";
    } else if (!nodes[i].ok()) {
      return nodes[i].status();
    } else if (nodes[i]->stat.czxid != premise.czxid) {
      change = "has been created anew";
    } else if (premise.version != kAnyVersion && nodes[i]->stat.version != premise.version) {
      const std::string_view name = BaseName(premise.path);
      change = fmt::format("went from version {} to {}{}", premise.version, nodes[i]->stat.version,
                           name == "host"       ? ": the replica has been activated since"
                           : name == "replicas" ? ": a replica has joined since"
                                                : "");
    }
    if (change.empty()) continue;
    broken.push_back(
        {premise.path, fmt::format("The plan relied on this node, and it {}.", change)});
  }
  return broken;
}

}  // namespace zkch
