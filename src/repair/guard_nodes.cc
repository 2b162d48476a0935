// Guards for single nodes: zero-copy locks, and empty nodes.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/obstacles.h"
#include "repair/guards.h"
#include "zkch/keeper/path.h"

namespace zkch {

void GuardEmptyNodes(const Judge& judge, const Targets& targets, Plan& plan) {
  for (const auto& [path, node] : targets.empty_nodes) {
    if (std::optional<Refusal> obstacle = FindEmptyNodeObstacle(judge.cluster(), path, node)) {
      plan.refusals.push_back(*std::move(obstacle));
      continue;
    }
    plan.actions.push_back({.type = Action::Type::kRemoveEmptyNode,
                            .path = path,
                            .czxid = node.stat.czxid,
                            .summary = "Remove an empty node."});
  }
}

void GuardLocks(const Judge& judge, const Targets& targets, Plan& plan) {
  if (targets.locks.empty() || BlockOnHiddenLife(judge.cluster(), plan)) return;
  const auto remains = [&](const Replica* replica) {
    return !targets.replicas.contains(replica->path) && !targets.fenced.contains(replica->path);
  };
  std::map<std::string_view, Action> actions;
  for (const std::string& path : targets.locks) {
    const ZeroCopyLock* lock = judge.cluster().FindIdleLock(path);
    if (lock == nullptr) continue;
    const std::vector<const Replica*> holders = judge.Holders(*lock);
    if (const auto holder = std::ranges::find_if(holders, remains); holder != holders.end()) {
      plan.refusals.push_back(
          {path, fmt::format("The replica {} bears its name.", (*holder)->path)});
      continue;
    }
    if (std::optional<Refusal> obstacle = FindObstacle(judge.cluster(), path)) {
      plan.refusals.push_back(*std::move(obstacle));
      continue;
    }
    const std::string_view directory = ParentPath(ParentPath(ParentPath(lock->path)));
    Action& action = actions[directory];
    if (action.nodes.empty()) {
      action = {Action::Type::kRemoveLocks, std::string(directory)};
      for (const Table* table : judge.TablesOf(*lock)) action.tables.push_back(table->path);
    }
    action.nodes.push_back(path);
    action.judged_zxid = std::max(action.judged_zxid, lock->stat.czxid);
  }
  for (auto& [directory, action] : actions) {
    std::set<std::string> names;
    for (const std::string& path : action.nodes) names.emplace(BaseName(path));
    action.summary = fmt::format("Remove {} of {} below this node.",
                                 Count(action.nodes.size(), "zero-copy lock"),
                                 JoinSome({names.begin(), names.end()}));
    action.details = {"Objects that only they kept stay in storage."};
    plan.actions.push_back(std::move(action));
  }
}

}  // namespace zkch
