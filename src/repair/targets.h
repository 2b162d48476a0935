// What a request comes down to, before any guard has looked at it.
#pragma once

#include <set>

#include "check/judge.h"
#include "zkch/repair/plan.h"

namespace zkch {

using PathSet = std::set<std::string, std::less<>>;

struct Targets {
  PathSet replicas;  // Of tables and of databases.
  PathSet remains;   // Tables and databases that have no replica left.
  PathSet locks;
  PathSet tasks;
  PathSet entries;
  std::map<std::string, Node, std::less<>> empty_nodes;

  // Replicas whose removal is past its guards. They neither survive nor are judged again.
  PathSet fenced;

  // Picked by a selector: what a guard objects to is skipped.
  bool picked = false;
};

// Pure. `named` holds the nodes at the request's paths that exist. Adds to the plan's refusals,
// skips and notes; fails if the request names what does not exist.
absl::StatusOr<Targets> SelectTargets(const Judge& judge, const std::map<std::string, Node>& named,
                                      Plan& plan);
absl::StatusOr<Targets> SelectTasks(const Judge& judge, Plan& plan);
absl::StatusOr<Targets> SelectEntries(const Judge& judge, Plan& plan);

// Whether the plan is blocked now, because an unreadable node is at, above or below `path`.
bool BlockOnGap(const Cluster& cluster, std::string_view path, Plan& plan);

}  // namespace zkch
