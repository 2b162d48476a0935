#include "support/faulty_tree.h"

#include <atomic>

namespace zkch::test {
namespace {

int64_t NewSessionId() {
  static std::atomic<int64_t> next = int64_t{1} << 40;
  return next++;
}

absl::Status Crashed() { return absl::UnavailableError("the process has crashed"); }

}  // namespace

FaultyTree::FaultyTree(MemoryTree& tree, Hook hook)
    : tree_(tree), hook_(std::move(hook)), session_(NewSessionId()) {}

std::vector<absl::StatusOr<Node>> FaultyTree::Read(Paths paths) {
  reads_ += paths.size();
  if (crashed_) return {paths.size(), Crashed()};
  return tree_.Read(paths);
}

std::vector<absl::StatusOr<Names>> FaultyTree::List(Paths paths) {
  reads_ += paths.size();
  if (crashed_) return {paths.size(), Crashed()};
  return tree_.List(paths);
}

std::vector<absl::StatusOr<Acl>> FaultyTree::ReadAcl(Paths paths) {
  if (crashed_) return {paths.size(), Crashed()};
  return tree_.ReadAcl(paths);
}

absl::StatusOr<SessionInfo> FaultyTree::Sync() {
  if (crashed_) return Crashed();
  return SessionInfo{session_, absl::ZeroDuration()};
}

std::vector<CommitResult> FaultyTree::Commit(absl::Span<const Transaction> transactions) {
  using enum CommitResult::Outcome;
  std::vector<CommitResult> results(transactions.size(), {kNotSent, {}, "the connection was lost"});
  for (size_t i = 0; i < transactions.size() && !crashed_; ++i) {
    const Fault fault = hook_ ? hook_(steps_, transactions[i]) : Fault::kNone;
    ++steps_;
    if (fault != Fault::kLostRequest && fault != Fault::kCrashBefore) {
      results[i] = tree_.CommitAs(session_, transactions[i]);
    }
    if (fault == Fault::kNone) continue;
    results[i] = {kUnknown, {}, "the connection was lost"};
    tree_.ExpireSession(std::exchange(session_, NewSessionId()));
    crashed_ = fault == Fault::kCrashBefore || fault == Fault::kCrashAfter;
    break;
  }
  return results;
}

}  // namespace zkch::test
