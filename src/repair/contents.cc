#include "repair/contents.h"

#include <algorithm>

#include "base/status.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

void GuardExcluded(const Action& action, Plan& plan) {
  const Paths removed = action.nodes.empty() ? Paths(&action.path, 1) : Paths(action.nodes);
  for (const std::string& excluded : plan.request.scan.exclude) {
    const auto overlap = std::ranges::find_if(removed, [&](const std::string& path) {
      return IsAtOrUnder(path, excluded) || IsAtOrUnder(excluded, path);
    });
    if (overlap == removed.end()) continue;
    plan.refusals.push_back({*overlap, fmt::format("It overlaps --exclude {}.", excluded)});
  }
}

// Whether there is a result. An unreadable node blocks the plan, and a lost server ends it.
absl::StatusOr<bool> WasRead(const std::string& path, const absl::Status& status, Plan& plan) {
  if (absl::IsUnavailable(status)) return status;
  if (!status.ok() && !absl::IsNotFound(status)) plan.blockers.push_back({path, Message(status)});
  return status.ok();
}

// Refuses for ephemeral children of `parents`, and returns those that have children. Leaves out
// the large directories of a replica.
absl::StatusOr<Names> InnerChildren(TreeReader& tree, const Names& parents, Plan& plan) {
  const std::vector<absl::StatusOr<Names>> lists = tree.List(parents);
  Names children;
  for (size_t i = 0; i < parents.size(); ++i) {
    ZKCH_ASSIGN_OR_RETURN(const bool listed, WasRead(parents[i], lists[i].status(), plan));
    if (!listed) continue;
    for (const std::string& name : *lists[i]) {
      if (!IsReplicaDirectory(name)) children.push_back(ChildPath(parents[i], name));
    }
  }
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(children);
  Names inner;
  for (size_t i = 0; i < children.size(); ++i) {
    ZKCH_ASSIGN_OR_RETURN(const bool read, WasRead(children[i], nodes[i].status(), plan));
    if (read && nodes[i]->stat.ephemeral())
      plan.refusals.push_back({children[i], kEphemeralReason});
    if (read && nodes[i]->stat.num_children > 0) inner.push_back(children[i]);
  }
  return inner;
}

}  // namespace

absl::Status GuardContents(TreeReader& tree, const Control& control, Plan& plan) {
  Names replicas;
  Names locks;  // Where a running server keeps ephemeral nodes in a table.
  for (const Action& action : plan.actions) {
    GuardExcluded(action, plan);
    if (action.type == Action::Type::kDropReplica) replicas.push_back(action.path);
    if (action.type != Action::Type::kDropTable) continue;
    for (const char* name : {"leader_election", "temp", "block_numbers"}) {
      locks.push_back(ChildPath(action.path, name));
    }
  }
  ZKCH_ASSIGN_OR_RETURN(const Names foreign, InnerChildren(tree, replicas, plan));
  for (const std::string& path : foreign) plan.refusals.push_back({path, kForeignInReplicaReason});
  while (!locks.empty()) {
    ZKCH_RETURN_IF_ERROR(control.Checkpoint("planning", 0));
    ZKCH_ASSIGN_OR_RETURN(locks, InnerChildren(tree, locks, plan));
  }
  return absl::OkStatus();
}

}  // namespace zkch
