// Visits a subtree in batches, without holding it in memory.
#pragma once

#include <functional>

#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"

namespace zkch {

struct WalkedNode {
  std::string path;
  Node node;
};

struct WalkOptions {
  // Subtrees to leave out.
  std::vector<std::string> exclude;

  // Told of each node that could not be read or listed; the walk then goes on without it. If
  // unset, the first such node ends the walk with its error. A lost server always ends it.
  std::function<void(const std::string& path, const absl::Status& error)> on_unreadable;

  // Told each list of children, after the parent is visited and before any child is.
  std::function<void(const std::string& path, const Names& children)> on_listed;

  // Asked for each node that has children, before it is visited. If false, they are left out.
  std::function<bool(const WalkedNode& item)> descend;

  // `on_listed` is told only this many names of a list, the first in their order.
  size_t max_listed = SIZE_MAX;
};

// Gets each batch, and may move from it. An error ends the walk and is returned by it.
using Visitor = std::function<absl::Status(std::vector<WalkedNode>& batch)>;

// Visits `root` and all below it, parents before their children. Nodes that vanish meanwhile are
// left out, and so is a root that does not exist.
absl::Status Walk(TreeReader& tree, const std::string& root, const Visitor& visit,
                  const WalkOptions& options = {});

// The same for many subtrees, which share the batches.
absl::Status WalkEach(TreeReader& tree, Names roots, const Visitor& visit,
                      const WalkOptions& options = {});

}  // namespace zkch
