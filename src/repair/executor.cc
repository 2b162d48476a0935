#include "zkch/repair/executor.h"

#include <numeric>

#include "base/status.h"
#include "keeper/patience.h"
#include "repair/recheck.h"
#include "repair/steps.h"

namespace zkch {
namespace {

using Step = absl::Status (*)(Runner&, const Action&, size_t);

Step StepFor(Action::Type type) {
  using enum Action::Type;
  switch (type) {
    case kDropDatabaseReplica:
      return DropDatabaseReplica;
    case kDropReplica:
      return EmptyReplica;
    case kDropTable:
      return DropTable;
    case kDropDatabase:
      return DropDatabase;
    case kRemoveLocks:
      return RemoveLocks;
    case kRemoveQueueEntries:
      return RemoveQueueEntries;
    case kRemoveTombstone:
    case kRemoveTask:
      return RemoveTask;
    case kMarkFinished:
      return MarkFinished;
    case kRemoveEmptyNode:
      return RemoveEmptyNode;
    case kRestore:
      break;
  }
  return [](Runner&, const Action&, size_t) { return BadInput("only an undo restores"); };
}

absl::Status RunActions(Runner& runner, const Remainder& work) {
  const std::vector<Action>& actions = work.plan.actions;
  int64_t checked_session = 0;
  const auto drive = [&](Step step, size_t i) {
    return runner.Drive([&]() -> absl::Status {
      // A new session may be on a server that was down when the members were compared.
      if (checked_session != runner.session()) {
        ZKCH_ASSIGN_OR_RETURN(const auto foreign, CheckEnsemble(runner.tree(), work.plan));
        if (foreign) return runner.Refuse(foreign->path, foreign->reason);
        checked_session = runner.session();
      }
      return step(runner, actions[i], work.indexes[i]);
    });
  };
  // All fences first: if the server wakes, nothing of it has been emptied yet.
  for (size_t i = 0; i < actions.size(); ++i) {
    if (actions[i].type == Action::Type::kDropReplica) ZKCH_RETURN_IF_ERROR(drive(FenceReplica, i));
  }
  for (size_t i = 0; i < actions.size(); ++i) {
    ZKCH_RETURN_IF_ERROR(drive(StepFor(actions[i].type), i));
    runner.journal().AddDone(work.indexes[i]);
    ++runner.outcome().actions_done;
  }
  return absl::OkStatus();
}

void ListUnfinished(TreeReader& tree, const std::vector<Action>& actions, Outcome& outcome) {
  for (size_t i = outcome.actions_done; i < actions.size(); ++i) {
    if (actions[i].type != Action::Type::kDropReplica) continue;
    const absl::StatusOr<bool> fenced = IsUnderWay(tree, actions[i]);
    if (!fenced.ok()) return;
    if (*fenced) outcome.unfinished.push_back(actions[i].path);
  }
}

absl::Status Execute(TreeWriter& tree, const Remainder& work, Journal& journal,
                     absl::Duration earlier_session_timeout, const RunOptions& options,
                     Outcome& outcome) {
  outcome.refusals = work.plan.refusals;
  absl::Status status = work.plan.status();
  if (status.ok()) {
    Runner runner(tree, journal, options, outcome, "removing", earlier_session_timeout);
    status = RunActions(runner, work);
    if (!outcome.journal.empty()) status.Update(journal.Sync());
  }
  if (!status.ok() && !absl::IsUnavailable(status))
    ListUnfinished(tree, work.plan.actions, outcome);
  return status;
}

absl::Status ApplyPlan(TreeWriter& tree, const Plan& plan, const RunOptions& options,
                       Outcome& outcome) {
  outcome.refusals = plan.refusals;
  ZKCH_RETURN_IF_ERROR(plan.status());
  if (plan.actions.empty()) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const SessionInfo session, tree.Sync());
  Remainder work;
  ZKCH_ASSIGN_OR_RETURN(work.plan, RecheckPlan(tree, plan, options.control));
  outcome.refusals = work.plan.refusals;
  ZKCH_RETURN_IF_ERROR(work.plan.status());
  work.indexes.resize(work.plan.actions.size());
  std::iota(work.indexes.begin(), work.indexes.end(), 0);
  ZKCH_ASSIGN_OR_RETURN(Journal journal,
                        Journal::Prepare(options.journal, work.plan, session.timeout));
  return Execute(tree, work, journal, session.timeout, options, outcome);
}

absl::Status ResumeRun(TreeWriter& tree, const std::string& path, const RunOptions& options,
                       Outcome& outcome) {
  JournalContents contents;
  ZKCH_ASSIGN_OR_RETURN(Journal journal, Journal::Reopen(path, /*with_nodes=*/false, contents));
  outcome.journal = path;
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  ZKCH_ASSIGN_OR_RETURN(const Remainder work, RecheckRun(tree, contents, options.control));
  return Execute(tree, work, journal, contents.session_timeout, options, outcome);
}

}  // namespace

Outcome Apply(TreeWriter& tree, const Plan& plan, const RunOptions& options) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return ApplyPlan(tree, plan, options, outcome); });
  return outcome;
}

absl::StatusOr<Plan> PlanResume(TreeReader& tree, const std::string& journal,
                                const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    ZKCH_ASSIGN_OR_RETURN(const JournalContents contents,
                          ReadJournal(journal, /*with_nodes=*/false));
    ZKCH_ASSIGN_OR_RETURN(Remainder work, RecheckRun(tree, contents, control));
    return std::move(work.plan);
  });
}

Outcome Resume(TreeWriter& tree, const std::string& journal, const RunOptions& options) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return ResumeRun(tree, journal, options, outcome); });
  return outcome;
}

}  // namespace zkch
