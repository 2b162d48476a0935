// What a request comes down to, before any guard has looked at it.
#pragma once

#include <set>

#include "check/ownership.h"
#include "check/refusals.h"
#include "zkch/repair/plan.h"

namespace zkch {

using PathSet = std::set<std::string, std::less<>>;

struct Targets {
  // The paths that each type of action is to take. A table or database also goes with its last
  // replica, without being listed.
  std::map<Action::Type, PathSet> paths;

  // Actions of a resumed run that are past their guards. Such a replica does not survive, and is
  // not judged again.
  PathSet under_way;

  // Picked by a selector: what a guard objects to is skipped.
  bool picked = false;

  const PathSet& Of(Action::Type type) const;
  void Add(Action::Type type, std::string path) { paths[type].insert(std::move(path)); }
  void AddTask(const DdlTask& task);
  void AddWhole(const Table& table);
  void AddWhole(const Database& database);

  // Whether the replica, of a table or database, is there after the run.
  bool Keeps(const std::string& replica) const;
};

// Nodes by path; nothing for one that is absent.
using NodesByPath = std::map<std::string, std::optional<Node>, std::less<>>;

// Pure. `named` holds the nodes at the request's paths, and for a create those above. Adds to the
// plan's refusals, skips and notes; fails if the request names what does not exist.
absl::StatusOr<Targets> SelectTargets(const Ownership& ownership, const NodesByPath& named,
                                      Plan& plan);
absl::StatusOr<Targets> SelectTasks(const Ownership& ownership, Plan& plan);
absl::StatusOr<Targets> SelectEntries(const Ownership& ownership, Plan& plan);

// Whether the plan is blocked now, because an unreadable node is at, above or below `path`.
bool BlockOnGap(const Cluster& cluster, std::string_view path, Plan& plan);

// Whether the request is a set, a create or an rm.
bool IsEdit(Repair repair);

}  // namespace zkch
