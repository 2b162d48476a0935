// The inverse of an edit that removed a subtree.
#pragma once

#include "repair/undo_planner.h"

namespace zkch {

// A replica of the table or database that an edited path is in.
struct ReplicaAround {
  std::string sign;  // The path of the node that exists while it is active.
  bool active = false;
};
// `cluster` is what ScanAround gave. Replicas at or under `path` are left out.
std::vector<ReplicaAround> ReplicasAround(const Cluster& cluster, const std::string& path);

absl::Status PlanSubtreeRestore(UndoPlanner& planner, Restoration item);
absl::Status RestoreSubtree(Runner& runner, JournalContents& journal, const Restoration& item);

}  // namespace zkch
