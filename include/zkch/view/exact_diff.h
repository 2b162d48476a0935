// Proves that one tree is a copy of another on which ClickHouse can go on working.
#pragma once

#include "zkch/keeper/tree_source.h"
#include "zkch/view/diff.h"

namespace zkch {

struct ExactDiffOptions {
  Names paths;  // Only what is at or under these; everything if there are none.
  Names exclude;
  // If set, only the nodes for which it is true.
  std::function<bool(std::string_view path)> includes;
  // B was restored from A, so a counter that lags behind A's own nodes may have been raised.
  bool restored = false;
  size_t max_listed = 1000;  // Of each kind. The rest are only counted.
};

// Compares every node and value, every ACL that both sides know, and the sequence counters and
// versions that ClickHouse depends on. Ephemeral nodes and the server's own trees are left aside.
// A subtree that one side lacks is one difference. No value or ACL is ever shown.
//
// Reads each side once, and A again if B lacks some of its nodes. Keeps 32 bytes for each node of
// A, and a little for each directory.
absl::StatusOr<ClusterDiff> DiffExactly(TreeSource& a, TreeSource& b,
                                        const ExactDiffOptions& options = {},
                                        const Control& control = {});

}  // namespace zkch
