// How a plan is carried out:
//
// 1. Recheck. The tree is read again and every guard runs again. Only what the plan lists, and what
//    the guards still allow, goes on. A resumed run keeps the actions that are past their guards.
// 2. Fence. Every replica that is to go loses its `host`, so that its server cannot activate it. If
//    a server wakes during this, nothing of it has been emptied yet.
// 3. Run, phase by phase. Actions of one type go in batches.
//
// Each batch of 2 and 3 is an attempt (see Runner): it reads what is there, journals what it will
// remove, and sends transactions that carry their own guards. After a conflict or a lost reply the
// attempt is made again from its reads. What each type of action does is in actions/.
#include "zkch/repair/executor.h"

#include <numeric>

#include "base/status.h"
#include "keeper/patience.h"
#include "repair/action_kind.h"
#include "repair/recheck.h"
#include "repair/renewal.h"

namespace zkch {
namespace {

std::vector<std::vector<Step>> InBatches(const Remainder& work) {
  std::vector<std::vector<Step>> batches;
  for (size_t i = 0; i < work.plan.actions.size(); ++i) {
    const Action& action = work.plan.actions[i];
    const bool joins = i > 0 && work.plan.actions[i - 1].type == action.type &&
                       BatchHasRoom(KindOf(action.type), batches.back().size());
    if (!joins) batches.emplace_back();
    batches.back().push_back({action, work.indexes[i]});
  }
  return batches;
}

absl::Status RunActions(Runner& runner, const Remainder& work) {
  const std::vector<std::vector<Step>> batches = InBatches(work);
  for (const std::vector<Step>& steps : batches) {
    const ActionKind& kind = KindOf(steps.front().action.type);
    ZKCH_RETURN_IF_ERROR(runner.Drive(work.plan, [&] { return kind.Fence(runner, steps); }));
  }
  for (const std::vector<Step>& steps : batches) {
    const ActionKind& kind = KindOf(steps.front().action.type);
    ZKCH_RETURN_IF_ERROR(runner.Drive(work.plan, [&] { return kind.Run(runner, steps); }));
    for (const Step& step : steps) runner.journal().AddDone(step.index);
    runner.outcome().actions_done += steps.size();
  }
  return absl::OkStatus();
}

void ListUnfinished(TreeReader& tree, const std::vector<Action>& actions, Outcome& outcome) {
  const ActionKind& kind = KindOf(Action::Type::kDropReplica);
  std::vector<const Action*> drops;
  ReadAhead reads(tree);
  for (const Action& action : absl::MakeSpan(actions).subspan(outcome.actions_done)) {
    if (action.type != Action::Type::kDropReplica) continue;
    drops.push_back(&action);
    kind.Anticipate(action, reads);
  }
  if (!reads.Load().ok()) return;
  for (const Action* action : drops) {
    const absl::StatusOr<bool> fenced = kind.IsUnderWay(reads, *action, /*begun=*/true);
    if (!fenced.ok()) return;
    if (*fenced) outcome.unfinished.push_back(action->path);
  }
}

absl::Status Execute(TreeWriter& tree, const Remainder& work, Journal& journal,
                     absl::Duration earlier_session_timeout, const RunOptions& options,
                     Outcome& outcome) {
  outcome.refusals = work.plan.refusals;
  absl::Status status = work.plan.status();
  bool written = !outcome.journal.empty();  // By the run that this one resumes.
  if (status.ok()) {
    Runner runner(tree, journal, options, outcome, "removing", earlier_session_timeout);
    status = RunActions(runner, work);
    written |= runner.may_have_written();
    if (!outcome.journal.empty()) status.Update(journal.Sync());
  }
  // If this run wrote nothing, a fenced replica is the work of another run.
  if (written && !status.ok() && !absl::IsUnavailable(status))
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
  ZKCH_ASSIGN_OR_RETURN(work.plan, RecheckPlan(tree, plan, options.answers, options.control));
  ExplainOldAnswers(work.plan);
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
  RenewAnswers(options.answers, contents.plan.request);
  ZKCH_ASSIGN_OR_RETURN(Remainder work, RecheckRun(tree, contents, options.control));
  ExplainOldAnswers(work.plan);
  return Execute(tree, work, journal, contents.session_timeout, options, outcome);
}

}  // namespace

Outcome Apply(TreeWriter& tree, const Plan& plan, const RunOptions& options) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return ApplyPlan(tree, plan, options, outcome); });
  return outcome;
}

absl::StatusOr<Plan> PlanResume(TreeReader& tree, const std::string& journal,
                                const Control& control, const std::vector<ServerAnswers>& answers) {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    ZKCH_ASSIGN_OR_RETURN(JournalContents contents, ReadJournal(journal, /*with_nodes=*/false));
    RenewAnswers(answers, contents.plan.request);
    ZKCH_ASSIGN_OR_RETURN(Remainder work, RecheckRun(tree, contents, control));
    ExplainOldAnswers(work.plan);
    return std::move(work.plan);
  });
}

Outcome Resume(TreeWriter& tree, const std::string& journal, const RunOptions& options) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return ResumeRun(tree, journal, options, outcome); });
  return outcome;
}

}  // namespace zkch
