// Removes a DDL task, or the tombstone of one whose removal was begun.
#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Planning.

std::optional<Refusal> FindTaskObstacle(const Cluster& cluster, const DdlTask& task) {
  if (!task.executing.empty()) {
    std::vector<std::string> hosts;
    hosts.reserve(task.executing.size());
    for (const TaskExecutor& executor : task.executing) hosts.push_back(DisplayHost(executor.host));
    return MakeRefusal(
        refusal::kTaskExecuting, task.path,
        fmt::format(
            "{0} is executing it: {1}. Removing the task would not cancel the query. Look at "
            "system.processes on {0}.",
            JoinSome(hosts), QueryOf(task)));
  }
  if (!task.tombstone() && !task.understood()) {
    return MakeRefusal(
        refusal::kNotUnderstood, task.path,
        "Its format is newer than this zkch understands, so who owes it is not known.");
  }
  std::optional<Refusal> obstacle = FindObstacle(cluster, task.path);
  if (obstacle) obstacle->path = task.path;
  return obstacle;
}

void GuardTaskRemoval(GuardContext& context, const DdlTask& task, Action action,
                      TaskVerdicts& verdicts) {
  const Ownership& ownership = context.ownership;
  const Cluster& cluster = context.cluster;
  if (task.tombstone() != (action.type == Action::Type::kRemoveTombstone)) return;
  if (std::optional<Refusal> obstacle = FindTaskObstacle(cluster, task)) {
    return verdicts.objections.push_back(*std::move(obstacle));
  }
  action.hosts = task.OwedBy();
  if (!action.hosts.empty()) {
    action.details.push_back(
        fmt::format("Would never run on: {}.", JoinSome(DisplayHosts(action.hosts), 20)));
  }
  if (task.tombstone()) {
    action.details.emplace_back("It is a tombstone: no host can start it any more.");
    return verdicts.actions.push_back(std::move(action));
  }
  const std::vector<std::string> others = ownership.OwedByOthers(task);
  if (others.size() < action.hosts.size() && context.BlockOnHiddenLife()) return;
  if (!others.empty()) {
    std::vector<std::string> states;
    std::string flags;
    for (const std::string& host : others) {
      const Server* server = ownership.servers().OfTaskHost(host);
      const bool alive = server != nullptr && server->alive();
      states.push_back(DisplayHost(host) + (alive ? " (alive)" : " (no sign of life)"));
      if (!alive) flags += FormatMessage(" --gone-host {}", ShellQuote(DisplayHost(host)));
    }
    verdicts.needs.push_back(
        {Risk::kSkippedDdl, task.path, task.path,
         fmt::format(
             "{} would never run it: {}.{}", JoinSome(states), QueryOf(task),
             flags.empty() ? "" : " For a host that will never return, add" + flags + ".")});
  }
  const std::optional<int64_t> newest = task.newest_result_ms();
  if (cluster.Age(newest.value_or(task.stat.ctime_ms)) < absl::Minutes(3)) {
    action.details.emplace_back("A client that still waits for it will get error 341.");
  }
  verdicts.actions.push_back(std::move(action));
}

// Running.

// Refuses if a host has taken the task since it was judged.
absl::Status CheckUntaken(Runner& runner, const Action& action,
                          const std::vector<WalkedNode>& nodes) {
  for (const WalkedNode& item : nodes) {
    const std::string_view directory = ParentPath(item.path);
    const std::string_view host = BaseName(item.path);
    if (directory == action.path + "/active") {
      return runner.Refuse(refusal::kTaskExecuting, action.path,
                           fmt::format("{0} has started executing it. Removing the task would not "
                                       "cancel the query. Look at system.processes on {0}.",
                                       DisplayHost(host)));
    }
    if (directory == action.path + "/finished" && std::ranges::count(action.hosts, host) > 0) {
      return runner.Refuse(refusal::kTreeChanged, action.path,
                           DisplayHost(host) + " has run it since the plan was made.");
    }
  }
  return absl::OkStatus();
}

// A tombstone is the one state in which no host can start the task, so it becomes one first.
absl::Status RemoveLargeTask(Runner& runner, const Step& step,
                             const std::vector<WalkedNode>& nodes) {
  const std::string& task = step.action.path;
  const std::string active = task + "/active";
  const std::string finished = task + "/finished";
  ZKCH_RETURN_IF_ERROR(runner.Record(step, nodes));
  if (Holds(nodes, active) || !Holds(nodes, finished)) {
    Transaction bury;
    if (Holds(nodes, active)) {
      bury.Remove(active, kAnyVersion);
    } else {
      bury.CheckAbsent(active);
    }
    if (!Holds(nodes, finished)) bury.Create(finished);
    ZKCH_RETURN_IF_ERROR(runner.Commit(bury, 1));
  }
  Transaction guard;
  guard.CheckAbsent(active);
  Purge purge(runner, step, guard);
  ZKCH_RETURN_IF_ERROR(purge.Add(task, {}, {task, finished}, [&](const WalkedNode& item) {
    return RefuseMisfit(runner, task, TaskLayout(), item);
  }));
  ZKCH_RETURN_IF_ERROR(purge.Finish());
  return runner.Commit(guard.Remove(finished, kAnyVersion).Remove(task, kAnyVersion), 2);
}

absl::Status DraftTaskRemoval(Runner& runner, const Step& step, ReadAhead& reads, Batch& batch) {
  const Action& action = step.action;
  ZKCH_ASSIGN_OR_RETURN(std::vector<WalkedNode> nodes, reads.TakeSubtree(action));
  if (nodes.empty()) return absl::OkStatus();
  const bool tombstone =
      Holds(nodes, action.path + "/finished") && !Holds(nodes, action.path + "/active");
  if (!tombstone && action.type == Action::Type::kRemoveTombstone) {
    return runner.Refuse(refusal::kTreeChanged, action.path, "It is no longer a tombstone.");
  }
  if (!tombstone) ZKCH_RETURN_IF_ERROR(CheckUntaken(runner, action, nodes));
  for (const WalkedNode& item : nodes)
    ZKCH_RETURN_IF_ERROR(RefuseMisfit(runner, action.path, TaskLayout(), item));

  // It removes `active` and none of its children, so it fails if a host takes the task first.
  Transaction all = RemoveAtOnce(nodes);
  if (!runner.Fits(all)) {
    ZKCH_RETURN_IF_ERROR(batch.Commit());
    return RemoveLargeTask(runner, step, nodes);
  }
  const size_t count = nodes.size();
  batch.Record(step, std::move(nodes));
  return batch.Add(std::move(all), count);
}

class RemoveTask : public ActionKind {
 public:
  RemoveTask(Action::Type type, std::string_view name, Phase phase, std::string_view orphan_kind)
      : ActionKind(name, phase, Batching::kMany,
                   {false, "Undo cannot put back a DDL task: it would run again."}),
        type_(type),
        orphan_kind_(orphan_kind) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != orphan_kind_) return false;
    targets.Add(type_, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(type_)) {
      if (context.cluster.FindTask(path) != nullptr) context.AskToInspect(path, wanted);
    }
  }

  void Guard(GuardContext& context) const override {
    GuardEachTask(context, type_, [&](const DdlTask& task, Action action, TaskVerdicts& verdicts) {
      GuardTaskRemoval(context, task, std::move(action), verdicts);
    });
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool /*begun*/) const override {
    ZKCH_ASSIGN_OR_RETURN(const bool closed, LacksChild(tree, action, "active"));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> finished, tree.Find(action.path + "/finished"));
    return closed && finished;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    return RunBatch(runner, steps, WantWhole,
                    [&](const Step& step, ReadAhead& reads, Batch& batch) {
                      return DraftTaskRemoval(runner, step, reads, batch);
                    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    const Action& action = *item.action;
    ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(planner.tree(), action));
    ZKCH_ASSIGN_OR_RETURN(const bool closed, IsUnderWay(planner.tree(), action, /*begun=*/true));
    if (!gone && !closed) return absl::OkStatus();
    const std::string hosts = Join(DisplayHosts(action.hosts));
    planner.Skip(
        refusal::kNeverUndone, action.path,
        fmt::format("A restored task would run again. {} Its query was: {}",
                    hosts.empty() ? "Every host had run it." : "It never ran on " + hosts + ".",
                    action.summary));
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    for (const char* child : {"/active", "/finished", ""}) reads.Want(action.path + child);
  }

 private:
  const Action::Type type_;
  const std::string_view orphan_kind_;
};

}  // namespace

const ActionKind& RemoveTombstoneKind() {
  static const RemoveTask kind(Action::Type::kRemoveTombstone, "remove-tombstone",
                               Phase::kTombstones, kTaskTombstone);
  return kind;
}

const ActionKind& RemoveTaskKind() {
  static const RemoveTask kind(Action::Type::kRemoveTask, "remove-task", Phase::kTasks,
                               kAbandonedTask);
  return kind;
}

}  // namespace zkch
