#include "repair/guards.h"

#include <fmt/format.h>

#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {

void GuardContext::Refuse(std::string_view code, std::string_view path, std::string reason) {
  plan.refusals.push_back(MakeRefusal(code, path, std::move(reason)));
}

bool GuardContext::Passes(const std::optional<Refusal>& obstacle) {
  if (obstacle) plan.refusals.push_back(*obstacle);
  return !obstacle;
}

bool GuardContext::BlockOnHiddenLife() {
  const Gap* gap = cluster.FindGapHidingLife();
  if (gap != nullptr) plan.blockers.push_back(*gap);
  return gap != nullptr;
}

void GuardContext::FollowWith(const Replica& replica, std::string sql) {
  if (!replica.address || ownership.StatedGone(ownership.servers().Of(replica))) return;
  plan.sql.push_back({SqlHostOf(ownership, replica), std::move(sql)});
}

void GuardContext::AskToInspect(const std::string& path, Wanted& wanted) const {
  if (!cluster.inspections.contains(path)) wanted.whole.inspect.push_back(path);
}

void GuardContext::AskForNode(const std::string& path, Wanted& wanted) const {
  if (!plain.nodes.contains(path)) wanted.nodes.push_back(path);
}

std::vector<Refusal> UnmetNeeds(const std::vector<Need>& needs, const Plan& plan) {
  const std::vector<Waiver>& waivers = plan.request.waivers;
  std::map<Risk, std::set<std::string_view>> units;
  for (const Need& need : needs) units[need.risk].insert(need.unit);

  std::vector<Refusal> refusals;
  for (const Need& need : needs) {
    const size_t count = units[need.risk].size();
    bool bare = false;
    bool covered = false;
    for (const Waiver& waiver : waivers) {
      if (waiver.risk != need.risk) continue;
      bare |= waiver.path.empty();
      covered |= waiver.path.empty() ? count == 1 : IsAtOrUnder(need.path, waiver.path);
    }
    if (covered) continue;
    const std::string accept = ToString(Waiver{need.risk, count == 1 ? "" : need.unit});
    std::string reason =
        FormatMessage("{} To go ahead: --accept {}", need.reason, ShellQuote(accept));
    if (bare) {
      reason += fmt::format(
          " ({} tables or tasks run this risk, so the waiver needs a path; one "
          "above them all covers them all)",
          count);
    }
    refusals.push_back({need.path, std::move(reason), accept, ToString(Waiver{need.risk})});
  }
  return refusals;
}

bool GuardOwner(GuardContext& context, const ReplicaOwner& owner, Action& action) {
  const std::string name = owner.address ? ToString(*owner.address) : "its server";
  if (owner.active) {
    context.Refuse(refusal::kReplicaActive, action.path,
                   fmt::format("It is active on {}: {}/{} exists. No waiver covers that.", name,
                               action.path, owner.sign));
    return false;
  }
  if (context.BlockOnHiddenLife()) return false;
  const OwnerVerdict* listed = context.ownership.claims().Find(action.path);
  if (listed != nullptr && listed->verdict == Verdict::kOwned) {
    context.Refuse(refusal::kClaimed, action.path, listed->reason + " Drop it there instead.");
    return false;
  }
  const Server* server = owner.server;
  if (server == nullptr) return true;
  std::string state = context.ownership.LastSeen(*server);
  if (server->alive()) {
    state = server->may_be.empty() ? "which is alive"
                                   : "which may be the live server " + server->may_be;
  }
  action.details.push_back(
      owner.address
          ? fmt::format("It belongs to {}, {}.", name, state)
          : fmt::format("It names no host, and may belong to {}, {}.", server->label(), state));
  if (listed != nullptr && listed->cleared) {
    action.details.push_back(listed->reason);
  } else if (server->alive()) {
    context.needs.push_back(
        {Risk::kOwnerAlive, std::string(OwnerPath(action.path)), action.path,
         fmt::format("{} ({}), so the table is probably detached or waiting to be dropped there. A "
                     "delayed drop would later remove the next replica created at this path.",
                     Ownership::DescribeLife(*server), server->signs_of_life.front())});
  } else if (const ServerAnswers* answers =
                 owner.address ? ShownRunning(*owner.address, context.ownership.options().evidence)
                               : nullptr) {
    context.needs.push_back(
        {Risk::kOwnerAlive, std::string(OwnerPath(action.path)), action.path,
         fmt::format("It is not shown to be unused: {}, and may have it detached or waiting to be "
                     "dropped.",
                     DescribeRunning(*answers))});
  }
  return true;
}

bool GuardTableState(GuardContext& context, const Table& table) {
  if (BlockOnGap(context.cluster, table.path, context.plan)) return false;
  if (!table.being_dropped) return true;
  context.Refuse(refusal::kLockHeld, table.path,
                 fmt::format("It is being dropped: a live session holds {}/dropped/lock. "
                             "If that was a killed zkch, resume its journal.",
                             table.path));
  return false;
}

void GuardEachTask(GuardContext& context, Action::Type type,
                   const std::function<void(const DdlTask&, Action, TaskVerdicts&)>& guard) {
  const Cluster& cluster = context.cluster;
  Plan& plan = context.plan;
  TaskVerdicts verdicts;
  for (const std::string& path : context.targets.Of(type)) {
    const DdlTask* task = cluster.FindTask(path);
    if (BlockOnGap(cluster, path, plan) || task == nullptr) continue;
    if (cluster.FindQueue(ParentPath(path))->database_log) continue;
    guard(
        *task,
        {.type = type,
         .path = path,
         .czxid = task->stat.czxid,
         .summary = QueryOf(*task),
         .details = {fmt::format("Age {}. Hosts: {}.", FormatAge(cluster.Age(task->stat.ctime_ms)),
                                 HostStates(*task))}},
        verdicts);
  }
  std::ranges::move(UnmetNeeds(verdicts.needs, plan), std::back_inserter(verdicts.objections));
  if (context.targets.picked) {
    PathSet skipped;
    for (const Refusal& objection : verdicts.objections) skipped.insert(objection.path);
    std::erase_if(verdicts.actions,
                  [&](const Action& action) { return skipped.contains(action.path); });
  }
  std::ranges::move(verdicts.actions, std::back_inserter(plan.actions));
  std::ranges::move(verdicts.objections,
                    std::back_inserter(context.targets.picked ? plan.skipped : plan.refusals));
}

}  // namespace zkch
