// Removes subtrees of any size, in guarded batches.
#pragma once

#include "cluster/layout.h"
#include "repair/runner.h"

namespace zkch {

// Leaves go as they are met, and inner nodes once all below them has gone, so memory grows only
// with the number of inner nodes. An ephemeral node stops it.
class Purge {
 public:
  // Sees each node before it is removed. An error stops the purge.
  using Inspector = std::function<absl::Status(const WalkedNode&)>;

  // Every transaction begins with `guard`.
  Purge(Runner& runner, size_t action, Transaction guard)
      : runner_(runner), action_(action), guard_(std::move(guard)) {}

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
  const size_t action_;
  const Transaction guard_;
  std::vector<Operation> queued_;
  size_t queued_bytes_ = 0;
  size_t barrier_ = 0;
};

// Refuses at a node that does not fit the layout. It refers to its arguments.
Purge::Inspector OnlyWhatFits(Runner& runner, const std::string& root, const Place& layout);

// A small subtree, parents first. Empty if the root is not the action's original node.
absl::StatusOr<std::vector<WalkedNode>> ReadSubtree(TreeReader& tree, const Action& action);

// One transaction that removes those nodes, and so fails if any has changed or gained a child.
Transaction RemoveAtOnce(const std::vector<WalkedNode>& nodes);

absl::Status RefuseIfEphemeral(Runner& runner, const WalkedNode& item);

}  // namespace zkch
