// Guards for single nodes: zero-copy locks, and empty nodes.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "repair/guards.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The recognised tree that `path` is, or is part of.
std::optional<std::string_view> EnclosingTree(const Cluster& cluster, std::string_view path) {
  for (std::string_view above = path;; above = ParentPath(above)) {
    if (cluster.FindTable(above) != nullptr || cluster.FindDatabase(above) != nullptr ||
        cluster.FindQueue(above) != nullptr || BaseName(above).starts_with("zero_copy_") ||
        std::ranges::binary_search(cluster.other_residents, above) ||
        std::ranges::count(cluster.registrations, above, &HostRegistration::path) > 0 ||
        std::ranges::count(cluster.stray_replicas, above, &Replica::path) > 0) {
      return above;
    }
    if (above == "/") return std::nullopt;
  }
}

std::optional<std::string> WhyNotEmpty(const Cluster& cluster, const std::string& path,
                                       const Node& node) {
  if (path == "/" || node.stat.num_children > 0) return "It has children.";
  if (IsAtOrUnder(path, "/zookeeper") || IsAtOrUnder(path, "/keeper")) return "It is Keeper's own.";
  if (node.stat.ephemeral()) return "It is ephemeral: a live session owns it.";
  if (!node.data.empty()) return "It is not a table, and it holds a value.";
  // ClickHouse's session nodes are empty too, and are set at each connection.
  if (node.stat.version != 0) return "It is not a table, and something has been writing to it.";
  if (const std::optional<std::string_view> tree = EnclosingTree(cluster, path)) {
    return fmt::format("It is not a table, but part of {}.", *tree);
  }
  return std::nullopt;
}

}  // namespace

void GuardEmptyNodes(const Judge& judge, const Targets& targets, Plan& plan) {
  for (const auto& [path, node] : targets.empty_nodes) {
    if (const std::optional<std::string> reason = WhyNotEmpty(judge.cluster(), path, node)) {
      plan.refusals.push_back({path, *reason});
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
