#include "repair/read_ahead.h"

#include "base/status.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

template <typename T>
std::vector<absl::StatusOr<T>> FromCacheOrTree(
    const absl::flat_hash_map<std::string, absl::StatusOr<T>>& cache, Paths paths, TreeReader& tree,
    std::vector<absl::StatusOr<T>> (TreeReader::*fetch)(Paths)) {
  std::vector<absl::StatusOr<T>> results;
  results.reserve(paths.size());
  for (const std::string& path : paths) {
    const auto found = cache.find(path);
    if (found == cache.end()) return (tree.*fetch)(paths);
    results.push_back(found->second);
  }
  return results;
}

}  // namespace

void ReadAhead::WantEach(std::string directory, Names grandchildren) {
  directories_[std::move(directory)] = std::move(grandchildren);
}

absl::Status ReadAhead::LoadSubtrees() {
  for (const std::string& root : roots_) subtrees_[root];
  return WalkEach(tree_, std::exchange(roots_, {}), [&](std::vector<WalkedNode>& batch) {
    for (WalkedNode& item : batch) {
      std::string_view root = item.path;
      auto found = subtrees_.find(root);
      while (found == subtrees_.end()) found = subtrees_.find(root = ParentPath(root));
      found->second.push_back(std::move(item));
    }
    return absl::OkStatus();
  });
}

absl::Status ReadAhead::Load() {
  ZKCH_RETURN_IF_ERROR(LoadSubtrees());
  Names directories;
  for (const auto& [directory, grandchildren] : directories_) directories.push_back(directory);
  std::vector<absl::StatusOr<Names>> lists = tree_.List(directories);
  for (size_t i = 0; i < lists.size(); ++i) {
    if (absl::IsUnavailable(lists[i].status())) return lists[i].status();
    for (const std::string& child : lists[i].value_or(Names())) {
      for (const std::string& name : directories_[directories[i]]) {
        Want(ChildPath(ChildPath(directories[i], child), name));
      }
    }
    lists_[directories[i]] = std::move(lists[i]);
  }
  directories_.clear();
  Names paths = std::exchange(paths_, {});
  std::vector<absl::StatusOr<Node>> nodes = tree_.Read(paths);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (absl::IsUnavailable(nodes[i].status())) return nodes[i].status();
    nodes_.try_emplace(std::move(paths[i]), std::move(nodes[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<WalkedNode>> ReadAhead::TakeSubtree(const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, Find(action.path));
  if (!root || root->stat.czxid != action.czxid) return std::vector<WalkedNode>();
  return std::move(subtrees_.at(action.path));
}

std::vector<absl::StatusOr<Node>> ReadAhead::Read(Paths paths) {
  return FromCacheOrTree(nodes_, paths, tree_, &TreeReader::Read);
}

std::vector<absl::StatusOr<Names>> ReadAhead::List(Paths paths) {
  return FromCacheOrTree(lists_, paths, tree_, &TreeReader::List);
}

}  // namespace zkch
