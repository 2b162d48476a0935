// Guards for DDL tasks.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "repair/guards.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

Action TaskAction(const Cluster& cluster, Action::Type type, const DdlTask& task) {
  return {.type = type,
          .path = task.path,
          .czxid = task.stat.czxid,
          .summary = QueryOf(task),
          .details = {fmt::format("Age {}. Hosts: {}.", FormatAge(cluster.Age(task.stat.ctime_ms)),
                                  HostStates(task))}};
}

std::optional<std::string> WhyNever(const DdlTask& task) {
  if (!task.executing.empty()) {
    std::vector<std::string> hosts;
    hosts.reserve(task.executing.size());
    for (const TaskExecutor& executor : task.executing) hosts.push_back(DisplayHost(executor.host));
    return fmt::format(
        "{0} is executing it: {1}. Removing the task would not cancel the query. Look at "
        "system.processes on {0}.",
        JoinSome(hosts), QueryOf(task));
  }
  if (!task.tombstone() && !task.understood()) {
    return "Its format is newer than this zkch understands, so who owes it is not known.";
  }
  return std::nullopt;
}

void GuardRemoval(const Judge& judge, const DdlTask& task, std::vector<Need>& needs,
                  std::vector<Refusal>& objections, Plan& plan) {
  if (const std::optional<std::string> reason = WhyNever(task)) {
    return objections.push_back({task.path, *reason});
  }
  const Cluster& cluster = judge.cluster();
  if (const std::optional<Refusal> obstacle = FindObstacle(cluster, task.path)) {
    return objections.push_back(MakeRefusal(obstacle->code, task.path, obstacle->reason));
  }
  Action action = TaskAction(
      cluster, task.tombstone() ? Action::Type::kRemoveTombstone : Action::Type::kRemoveTask, task);
  action.hosts = task.OwedBy();
  if (!action.hosts.empty()) {
    action.details.push_back(
        fmt::format("Would never run on: {}.", JoinSome(DisplayHosts(action.hosts), 20)));
  }
  if (task.tombstone()) {
    action.details.emplace_back("It is a tombstone: no host can start it any more.");
    return plan.actions.push_back(std::move(action));
  }
  const std::vector<std::string> others = judge.OwedByOthers(task);
  if (others.size() < action.hosts.size() && BlockOnHiddenLife(cluster, plan)) return;
  if (!others.empty()) {
    std::vector<std::string> states;
    std::string flags;
    for (const std::string& host : others) {
      const Server* server = judge.servers().OfTaskHost(host);
      const bool alive = server != nullptr && server->alive();
      states.push_back(DisplayHost(host) + (alive ? " (alive)" : " (no sign of life)"));
      if (!alive) flags += " --gone-host " + ShellQuote(DisplayHost(host));
    }
    needs.push_back(
        {Risk::kSkippedDdl, task.path, task.path,
         fmt::format(
             "{} would never run it: {}.{}", JoinSome(states), QueryOf(task),
             flags.empty() ? "" : " For a host that will never return, add" + flags + ".")});
  }
  const std::optional<int64_t> newest = task.newest_result_ms();
  if (cluster.Age(newest.value_or(task.stat.ctime_ms)) < absl::Minutes(3)) {
    action.details.emplace_back("A client that still waits for it will get error 341.");
  }
  plan.actions.push_back(std::move(action));
}

void GuardMark(const Judge& judge, const DdlTask& task, bool picked,
               std::vector<Refusal>& objections, Plan& plan) {
  Action action = TaskAction(judge.cluster(), Action::Type::kMarkFinished, task);
  for (const std::string& host : task.OwedBy()) {
    const Server* server = judge.servers().OfTaskHost(host);
    const auto names_it = [&](const ServerName& name) { return server && server->Matches(name); };
    if (std::ranges::any_of(plan.request.hosts, names_it)) action.hosts.push_back(host);
  }
  if (action.hosts.empty() && task.understood()) {
    if (!picked) plan.skipped.push_back({task.path, "The host does not owe it."});
  } else if (task.tombstone()) {
    objections.push_back({task.path, "It is a tombstone: remove it instead."});
  } else if (!task.understood()) {
    objections.push_back({task.path, "Its format is newer than this zkch understands."});
  } else if (!BlockOnHiddenLife(judge.cluster(), plan)) {
    action.details.push_back(fmt::format("Records a failure for {}, which will then never run it.",
                                         Join(DisplayHosts(action.hosts))));
    plan.actions.push_back(std::move(action));
  }
}

}  // namespace

void GuardTasks(const Judge& judge, const Targets& targets, Plan& plan) {
  const Cluster& cluster = judge.cluster();
  std::vector<Need> needs;
  std::vector<Refusal> objections;
  for (const std::string& path : targets.tasks) {
    const DdlTask* task = cluster.FindTask(path);
    if (BlockOnGap(cluster, path, plan) || task == nullptr) continue;
    if (cluster.FindQueue(ParentPath(path))->database_log) continue;
    if (plan.request.repair == Repair::kMarkFinished) {
      GuardMark(judge, *task, targets.picked, objections, plan);
    } else {
      GuardRemoval(judge, *task, needs, objections, plan);
    }
  }
  std::ranges::move(UnmetNeeds(needs, plan), std::back_inserter(objections));
  if (targets.picked) {
    PathSet skipped;
    for (const Refusal& objection : objections) skipped.insert(objection.path);
    std::erase_if(plan.actions,
                  [&](const Action& action) { return skipped.contains(action.path); });
  }
  std::ranges::move(objections, std::back_inserter(targets.picked ? plan.skipped : plan.refusals));
}

}  // namespace zkch
