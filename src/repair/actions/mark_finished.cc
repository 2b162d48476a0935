// Records a failure for a gone host in a DDL task, so that clients stop waiting for it.
#include <algorithm>

#include "base/text.h"
#include "check/obstacles.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr int kUnfinishedErrorCode = 341;

void GuardMark(GuardContext& context, const DdlTask& task, Action action, TaskVerdicts& verdicts) {
  for (const std::string& host : task.OwedBy()) {
    const Server* server = context.ownership.servers().OfTaskHost(host);
    const auto names_it = [&](const ServerName& name) { return server && server->Matches(name); };
    if (std::ranges::any_of(context.plan.request.hosts, names_it)) action.hosts.push_back(host);
  }
  if (action.hosts.empty() && task.understood()) {
    if (context.targets.picked) return;
    context.plan.skipped.push_back(
        MakeRefusal(refusal::kNotOwed, task.path, "The host does not owe it."));
  } else if (task.tombstone()) {
    verdicts.objections.push_back(
        MakeRefusal(refusal::kTombstone, task.path, "It is a tombstone: remove it instead."));
  } else if (!task.understood()) {
    verdicts.objections.push_back(MakeRefusal(refusal::kNotUnderstood, task.path,
                                              "Its format is newer than this zkch understands."));
  } else if (std::optional<Refusal> obstacle = FindObstacle(context.cluster, task.path)) {
    verdicts.objections.push_back(*std::move(obstacle));
  } else if (!context.BlockOnHiddenLife()) {
    action.details.push_back(fmt::format("Records a failure for {}, which will then never run it.",
                                         Join(DisplayHosts(action.hosts))));
    verdicts.actions.push_back(std::move(action));
  }
}

absl::Status DraftMark(Runner& runner, const Step& step, ReadAhead& reads,
                       const absl::StatusOr<Acl>& task_acl, Batch& batch) {
  const Action& action = step.action;
  ZKCH_ASSIGN_OR_RETURN(const std::vector<WalkedNode> nodes, reads.TakeSubtree(action));
  if (nodes.empty()) return absl::OkStatus();
  const std::string active = action.path + "/active";
  const std::string finished = action.path + "/finished";
  if (Holds(nodes, finished) && !Holds(nodes, active)) {
    return runner.Refuse(refusal::kTombstone, action.path, "Its removal has begun.");
  }
  if (absl::IsNotFound(task_acl.status())) return TryAgain(action.path);
  ZKCH_RETURN_IF_ERROR(task_acl.status());
  const Acl& acl = *task_acl;
  Transaction mark;
  for (const std::string& directory : {active, finished}) {
    if (!Holds(nodes, directory)) mark.Create(directory, "", acl);
  }
  uint64_t marked = 0;
  for (const std::string& host : action.hosts) {
    if (Holds(nodes, ChildPath(active, host))) {
      return runner.Refuse(refusal::kTaskExecuting, ChildPath(active, host),
                           "The host is alive, and has started the task.");
    }
    if (Holds(nodes, ChildPath(finished, host))) continue;
    const DdlStatus status{
        kUnfinishedErrorCode,
        fmt::format("{}, because {} is gone", kMarkedFinishedPrefix, DisplayHost(host))};
    mark.CheckAbsent(ChildPath(active, host))
        .Create(ChildPath(finished, host), ToString(status), acl);
    ++marked;
  }
  if (marked == 0) return absl::OkStatus();
  batch.Record(step, {});
  return batch.Add(std::move(mark), marked);
}

class MarkFinished : public ActionKind {
 public:
  MarkFinished()
      : ActionKind("mark-finished", Phase::kTasks, Batching::kMany,
                   {false, "Undo cannot take back a mark: the task would run again."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    GuardEachTask(context, Action::Type::kMarkFinished,
                  [&](const DdlTask& task, Action action, TaskVerdicts& verdicts) {
                    GuardMark(context, task, std::move(action), verdicts);
                  });
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& context) const override {
    const DdlTask* task = context.cluster.FindTask(action.path);
    const auto marked = [&](const std::string& host) { return task->FindResult(host) != nullptr; };
    if (task != nullptr && std::ranges::all_of(action.hosts, marked)) return true;
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    Names tasks;
    for (const Step& step : steps) tasks.push_back(step.action.path);
    const std::vector<absl::StatusOr<Acl>> acls = runner.tree().ReadAcl(tasks);
    auto acl = acls.begin();
    return RunBatch(runner, steps, WantWhole,
                    [&](const Step& step, ReadAhead& reads, Batch& batch) {
                      return DraftMark(runner, step, reads, *acl++, batch);
                    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    planner.Skip(
        refusal::kNeverUndone, item.root(),
        fmt::format(
            "Without its mark the task would run again. It never ran on {}. Its query is: {}",
            Join(DisplayHosts(item.action->hosts)), item.action->summary));
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
  }
};

}  // namespace

const ActionKind& MarkFinishedKind() {
  static const MarkFinished kind;
  return kind;
}

}  // namespace zkch
