#include <algorithm>

#include "repair/purge.h"
#include "repair/steps.h"
#include "zkch/cluster/servers.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr int kUnfinishedErrorCode = 341;

bool Holds(const std::vector<WalkedNode>& nodes, const std::string& path) {
  return std::ranges::count(nodes, path, &WalkedNode::path) > 0;
}

// Refuses if a host has taken the task since it was judged.
absl::Status CheckUntaken(Runner& runner, const Action& action,
                          const std::vector<WalkedNode>& nodes) {
  for (const WalkedNode& item : nodes) {
    const std::string_view directory = ParentPath(item.path);
    const std::string_view host = BaseName(item.path);
    if (directory == action.path + "/active") {
      return runner.Refuse(action.path,
                           fmt::format("{0} has started executing it. Removing the task would not "
                                       "cancel the query. Look at system.processes on {0}.",
                                       DisplayHost(host)));
    }
    if (directory == action.path + "/finished" && std::ranges::count(action.hosts, host) > 0) {
      return runner.Refuse(action.path, DisplayHost(host) + " has run it since the plan was made.");
    }
    ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner, item));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RemoveTask(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<WalkedNode> nodes, ReadSubtree(runner.tree(), action));
  if (nodes.empty()) return absl::OkStatus();
  const std::string active = action.path + "/active";
  const std::string finished = action.path + "/finished";
  const bool tombstone = Holds(nodes, finished) && !Holds(nodes, active);
  if (!tombstone && action.type == Action::Type::kRemoveTombstone) {
    return runner.Refuse(action.path, "It is no longer a tombstone.");
  }
  if (!tombstone) ZKCH_RETURN_IF_ERROR(CheckUntaken(runner, action, nodes));
  for (const WalkedNode& item : nodes) ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner, item));
  ZKCH_RETURN_IF_ERROR(runner.Record(index, nodes));

  // It removes `active` and none of its children, so it fails if a host takes the task first.
  const Transaction all = RemoveAtOnce(nodes);
  if (runner.Fits(all)) return runner.Commit(all, nodes.size());

  // Too large for that. A tombstone is the one state in which no host can start it.
  if (!tombstone) {
    Transaction bury;
    Holds(nodes, active) ? bury.Remove(active, kAnyVersion) : bury.CheckAbsent(active);
    if (!Holds(nodes, finished)) bury.Create(finished);
    ZKCH_RETURN_IF_ERROR(runner.Commit(bury, 1));
  }
  Transaction guard;
  guard.CheckAbsent(active);
  Purge purge(runner, index, guard);
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {}, {action.path, finished}));
  ZKCH_RETURN_IF_ERROR(purge.Finish());
  return runner.Commit(guard.Remove(finished, kAnyVersion).Remove(action.path, kAnyVersion), 2);
}

absl::Status MarkFinished(Runner& runner, const Action& action, size_t index) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<WalkedNode> nodes, ReadSubtree(runner.tree(), action));
  if (nodes.empty()) return absl::OkStatus();
  const std::string active = action.path + "/active";
  const std::string finished = action.path + "/finished";
  if (Holds(nodes, finished) && !Holds(nodes, active)) {
    return runner.Refuse(action.path, "Its removal has begun.");
  }
  ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner.tree(), action.path));
  Transaction mark;
  for (const std::string& directory : {active, finished}) {
    if (!Holds(nodes, directory)) mark.Create(directory, "", acl);
  }
  uint64_t marked = 0;
  for (const std::string& host : action.hosts) {
    if (Holds(nodes, ChildPath(active, host))) {
      return runner.Refuse(ChildPath(active, host), "The host is alive, and has started the task.");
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
  runner.journal().AddBegun(index);
  return runner.Commit(mark, marked);
}

}  // namespace zkch
