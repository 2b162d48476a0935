#pragma once

#include "zkch/cluster/scan.h"

namespace zkch {

// Finds the trees that `path` is in or above, and reads little else. Of a tree that it is in, only
// the path, the replicas and what lies on the way to `path` are right.
absl::StatusOr<Cluster> ScanAround(TreeReader& tree, const std::string& path,
                                   const Control& control);

}  // namespace zkch
