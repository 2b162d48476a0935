// Lets code that reads a node at a time cost one round trip for many actions.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "zkch/keeper/walk.h"
#include "zkch/repair/plan.h"

namespace zkch {

// Answers from what Load has read, and asks the tree for anything else. Its answers do not show
// later writes, so it serves one stage of one attempt. Not thread-safe.
class ReadAhead : public TreeReader {
 public:
  explicit ReadAhead(TreeReader& tree) : tree_(tree) {}

  // Subtrees are read first, then lists, then nodes in the order given. Of a node that is wanted
  // twice, the first answer counts.
  void WantSubtree(const std::string& root) { roots_.push_back(root); }
  void Want(std::string path) { paths_.push_back(std::move(path)); }
  // Lists `directory`, and reads these children of each of its children.
  void WantEach(std::string directory, Names grandchildren);
  absl::Status Load();

  // The wanted subtree at the action's path, parents first. Empty if its root is not the action's
  // original node, which must be wanted too: it is read last, so that no node of a successor is
  // taken for the original's.
  absl::StatusOr<std::vector<WalkedNode>> TakeSubtree(const Action& action);

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override;
  std::vector<absl::StatusOr<Names>> List(Paths paths) override;
  absl::Time Now() const override { return tree_.Now(); }
  std::string chroot() const override { return tree_.chroot(); }

 private:
  absl::Status LoadSubtrees();

  TreeReader& tree_;
  Names roots_;
  Names paths_;
  std::map<std::string, Names> directories_;
  absl::flat_hash_map<std::string, absl::StatusOr<Node>> nodes_;
  absl::flat_hash_map<std::string, absl::StatusOr<Names>> lists_;
  std::map<std::string, std::vector<WalkedNode>, std::less<>> subtrees_;
};

}  // namespace zkch
