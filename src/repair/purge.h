// Removes subtrees of any size, in guarded batches.
#pragma once

#include <algorithm>

#include "cluster/layout.h"
#include "repair/batch.h"

namespace zkch {

// Leaves go as they are met, and inner nodes once all below them has gone, so memory grows only
// with the number of inner nodes. An ephemeral node stops it.
class Purge {
 public:
  // Sees each node before it is removed. An error stops the purge.
  using Inspector = std::function<absl::Status(const WalkedNode&)>;

  // Every transaction begins with `guard`.
  Purge(Runner& runner, const Step& step, Transaction guard)
      : runner_(runner), step_(step), guard_(std::move(guard)) {}

  // Removes the subtree at `root`, but for those at `exclude`. Nodes at `keep` are only recorded.
  // Some of the removals wait for Finish.
  absl::Status Add(const std::string& root, const Names& exclude = {}, const Names& keep = {},
                   const Inspector& inspect = {});
  absl::Status Finish();

  // What is added after this is removed only with, or after, all that was added before. Without
  // it, a transaction that fails does not hold back those sent behind it.
  void Barrier() { barrier_ = queued_.size(); }

 private:
  absl::Status Queue(std::string path, int32_t version, size_t value_bytes);

  Runner& runner_;
  const Step step_;
  const Transaction guard_;
  std::vector<Operation> queued_;
  size_t queued_bytes_ = 0;
  size_t barrier_ = 0;
};

// Refuses if the node does not fit the layout of the tree at `root`, or is ephemeral.
absl::Status RefuseMisfit(Runner& runner, const std::string& root, const Place& layout,
                          const WalkedNode& item);

inline bool Holds(const std::vector<WalkedNode>& nodes, const std::string& path) {
  return std::ranges::count(nodes, path, &WalkedNode::path) > 0;
}

// One transaction that removes the nodes, which come parents first. It fails if any has changed or
// gained a child.
Transaction RemoveAtOnce(const std::vector<WalkedNode>& nodes);

// Removes those of the action's `nodes` that are still there, in transactions that begin with
// `guard`. Refuses at one that was created after the action was judged.
absl::Status RemoveListed(Runner& runner, const Step& step, TreeReader& tree,
                          const Transaction& guard, Batch& batch);

}  // namespace zkch
