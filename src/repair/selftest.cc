// A run takes the scratch node's ephemeral lock, clears what a killed run left there, gives each
// check a child of its own, and removes the node. No server removes a subtree when its session
// ends, so only the next run can clean up after a SIGKILL.
#include "zkch/repair/selftest.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "keeper/dial.h"
#include "keeper/member_words.h"
#include "keeper/patience.h"
#include "repair/runner.h"
#include "repair/selftest_checks.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr const char* kScratchValue = "Scratch node of zkch selftest";

absl::Status ScratchError(const CommitResult& result) {
  if (result.outcome == CommitResult::Outcome::kDenied) {
    return absl::PermissionDeniedError(ToString(result) +
                                       "; give an identity, or a parent that may be written to");
  }
  return absl::UnavailableError(ToString(result));
}

class ScratchNode {
 public:
  ScratchNode(TreeWriter& tree, const std::string& path)
      : tree_(tree), path_(path), lock_(path + "/lock") {}

  // Whether it exists. FailedPrecondition if it does, and holds what no selftest made.
  absl::StatusOr<bool> Inspect() {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(path_));
    const absl::StatusOr<Names> children = tree_.ListOne(path_);
    if (!node || absl::IsNotFound(children.status())) return false;
    ZKCH_RETURN_IF_ERROR(children.status());
    const auto is_own = [](const std::string& name) {
      return name == "lock" || std::ranges::any_of(Assumptions(), [&](const Assumption& known) {
               return name == known.name;
             });
    };
    if (node->data == kScratchValue && std::ranges::all_of(*children, is_own)) return true;
    return Error(absl::StatusCode::kFailedPrecondition,
                 "{} exists, and holds what zkch selftest did not make; give another parent",
                 path_);
  }

  // Waits for the lock for as long as a killed run's session can keep it.
  absl::Status Lock(const Control& control) {
    absl::Time deadline = absl::InfiniteFuture();
    while (true) {
      ZKCH_ASSIGN_OR_RETURN(const SessionInfo session, tree_.Sync());
      deadline = std::min(deadline, absl::Now() + LongestExpiry(session.timeout));
      ZKCH_ASSIGN_OR_RETURN(const bool exists, Inspect());
      Transaction take;
      // The check for absence proves that the node can be removed again.
      if (!exists) take.CheckAbsent(path_).Create(path_, kScratchValue);
      const CommitResult result =
          tree_.CommitOne(take.CreateEphemeral(lock_).OnlyInSession(session.id));
      if (result.applied()) {
        session_ = session.id;
        return absl::OkStatus();
      }
      if (result.outcome == CommitResult::Outcome::kUnknown) {
        return Error(absl::StatusCode::kUnavailable,
                     "{}; if {} was created, the next run removes it", result.detail, path_);
      }
      if (!result.conflict()) return ScratchError(result);
      if (absl::Now() > deadline) {
        return Error(absl::StatusCode::kFailedPrecondition,
                     "another selftest holds {}; if it was killed, try again once its session has "
                     "timed out",
                     lock_);
      }
      ZKCH_RETURN_IF_ERROR(control.Checkpoint("waiting for another selftest's lock", 0));
      absl::SleepFor(absl::Milliseconds(250));
    }
  }

  // For what creates or removes a check's node. Once the session is lost, the node may be another
  // run's.
  Transaction Guard() const { return Transaction().OnlyInSession(session_); }
  bool StillLocked() {
    const absl::StatusOr<SessionInfo> session = tree_.Sync();
    return session.ok() && session->id == session_;
  }

  absl::Status Clear() {
    ZKCH_ASSIGN_OR_RETURN(const Names children, tree_.ListOne(path_));
    for (const std::string& name : children) {
      if (name != "lock") ZKCH_RETURN_IF_ERROR(RemoveTree(ChildPath(path_, name)));
    }
    return absl::OkStatus();
  }

  absl::Status Remove(const Control& control) {
    if (!StillLocked()) ZKCH_RETURN_IF_ERROR(Lock(control));
    ZKCH_RETURN_IF_ERROR(Clear());
    const CommitResult result =
        tree_.CommitOne(Guard().Remove(lock_, kAnyVersion).Remove(path_, kAnyVersion));
    return result.applied() ? absl::OkStatus() : ScratchError(result);
  }

 private:
  // It relies on no Stat and on no one listing, since the server may have failed those checks.
  absl::Status RemoveTree(const std::string& path) {
    using enum CommitResult::Outcome;
    for (Names before;;) {
      const CommitResult result = tree_.CommitOne(Guard().Remove(path, kAnyVersion));
      if (result.applied() || result.outcome == kNoNode) return absl::OkStatus();
      if (result.outcome != kNotEmpty) return ScratchError(result);
      ZKCH_ASSIGN_OR_RETURN(Names children, tree_.ListOne(path));
      if (children == before && !children.empty()) return ScratchError(result);
      if (children.empty()) {
        // An ephemeral child may have just gone.
        const CommitResult again = tree_.CommitOne(Guard().Remove(path, kAnyVersion));
        return again.applied() ? absl::OkStatus() : ScratchError(again);
      }
      for (const std::string& name : children)
        ZKCH_RETURN_IF_ERROR(RemoveTree(ChildPath(path, name)));
      before = std::move(children);
    }
  }

  TreeWriter& tree_;
  const std::string path_;
  const std::string lock_;
  int64_t session_ = 0;
};

absl::Status TryAssumptions(TreeWriter& tree, const Destination& destination, ScratchNode& scratch,
                            const Control& control, SelftestReport& report) try {
  ZKCH_RETURN_IF_ERROR(scratch.Clear());
  for (size_t i = 0; i < report.checks.size(); ++i) {
    ZKCH_RETURN_IF_ERROR(control.Checkpoint("testing", 0));
    SelftestCheck& check = report.checks[i];
    Experiment test(tree, destination, control, ChildPath(report.scratch, check.name));
    test.Apply(scratch.Guard().Create(test.base()));
    Assumptions()[i].test(test);
    ZKCH_RETURN_IF_ERROR(test.error());
    // Losing a session takes its ephemeral nodes, and the lock: that is no fault of the server's.
    if (!scratch.StillLocked()) return absl::UnavailableError("the session was lost");
    check.result = test.result();
    check.detail = test.detail();
  }
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

absl::Status RunSelftestInto(const Destination& destination, const SelftestOptions& options,
                             const Control& control, SelftestReport& report) {
  ZKCH_RETURN_IF_ERROR(ValidatePath(options.parent));
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<TreeWriter> tree,
                        Connect(destination.address, destination, control));
  report.scratch = ChildPath(options.parent, "zkch-selftest");
  const std::string on_server = destination.address.chroot + report.scratch;
  if (IsAtOrUnder(on_server, "/keeper") || IsAtOrUnder(on_server, "/zookeeper"))
    return BadInput("{} is among the server's own nodes; give another parent", on_server);
  ZKCH_RETURN_IF_ERROR(tree->ReadOne(options.parent).status());
  {
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                          Dial(destination, /*patient=*/false));
    report.server = session->on_keeper() ? ServerKind::kKeeper : ServerKind::kZooKeeper;
    report.server_version = AskMemberAgain(session->route(), destination).version;
  }
  for (const Assumption& assumption : Assumptions())
    report.checks.push_back({assumption.name, assumption.text});
  ScratchNode scratch(*tree, report.scratch);
  ZKCH_ASSIGN_OR_RETURN(report.found_scratch, scratch.Inspect());
  if (!options.apply) return absl::OkStatus();

  ZKCH_RETURN_IF_ERROR(scratch.Lock(control));
  report.applied = true;
  report.status = TryAssumptions(*tree, destination, scratch, control, report);
  const absl::Status removed = scratch.Remove(control);
  report.left_scratch = !removed.ok();
  report.status.Update(removed);
  return absl::OkStatus();
}

}  // namespace

std::string ToString(SelftestCheck::Result result) {
  using enum SelftestCheck::Result;
  switch (result) {
    case kPassed:
      return "passed";
    case kFailed:
      return "failed";
    case kSkipped:
      return "skipped";
    case kNotRun:
      break;
  }
  return "not-run";
}

bool SelftestReport::any_failed() const {
  return std::ranges::count(checks, SelftestCheck::Result::kFailed, &SelftestCheck::result) > 0;
}

absl::StatusOr<SelftestReport> RunSelftest(const EnsembleAddress& address,
                                           const ConnectOptions& connection,
                                           const SelftestOptions& options, const Control& control) {
  SelftestReport report;
  ZKCH_RETURN_IF_ERROR(Uninterruptible([&] {
    Destination destination{connection, address};
    destination.reader = Reader::kClassic;
    return RunSelftestInto(destination, options, control, report);
  }));
  return report;
}

}  // namespace zkch
