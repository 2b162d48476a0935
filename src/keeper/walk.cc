#include "zkch/keeper/walk.h"

#include <algorithm>

#include "base/status.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kWalkBatch = 8192;

// Depth first, so that it holds only the lists of children along one path, and a batch beside it.
class Walker {
 public:
  Walker(TreeReader& tree, const WalkOptions& options) : tree_(tree), options_(options) {}

  absl::Status Run(Names paths, const Visitor& visit) {
    while (!paths.empty()) {
      std::vector<absl::StatusOr<Node>> nodes = tree_.ReadSome(paths);
      std::vector<WalkedNode> batch;
      batch.reserve(nodes.size());
      const size_t first_new = stack_.size();
      for (size_t i = 0; i < nodes.size(); ++i) {
        if (!nodes[i].ok()) {
          ZKCH_RETURN_IF_ERROR(Tolerate(paths[i], nodes[i].status()));
          continue;
        }
        const WalkedNode& item =
            batch.emplace_back(WalkedNode{std::move(paths[i]), *std::move(nodes[i])});
        const int32_t children = item.node.stat.num_children;
        if (children > 0 && (!options_.descend || options_.descend(item))) {
          stack_.push_back({item.path, static_cast<size_t>(children)});
        }
      }
      std::reverse(stack_.begin() + static_cast<ptrdiff_t>(first_new), stack_.end());
      paths.erase(paths.begin(), paths.begin() + static_cast<ptrdiff_t>(nodes.size()));
      ZKCH_RETURN_IF_ERROR(visit(batch));
      ZKCH_RETURN_IF_ERROR(Refill(paths));
    }
    return absl::OkStatus();
  }

 private:
  struct Directory {
    std::string path;
    size_t expected = 0;
    std::optional<NameList> children;
    size_t next = 0;
  };

  absl::Status Refill(Names& paths) {
    while (!stack_.empty() && paths.size() < kWalkBatch) {
      if (!stack_.back().children) ZKCH_RETURN_IF_ERROR(ListTop());
      Directory& top = stack_.back();
      if (top.next == top.children->size()) {
        stack_.pop_back();
        continue;
      }
      std::string path = ChildPath(top.path, (*top.children)[top.next++]);
      if (std::ranges::count(options_.exclude, path) == 0) paths.push_back(std::move(path));
    }
    return absl::OkStatus();
  }

  // Lists as many directories as are needed for about one batch.
  absl::Status ListTop() {
    Names paths;
    size_t names = 0;
    for (auto next = stack_.rbegin(); next != stack_.rend() && !next->children; ++next) {
      names += next->expected;
      if (!paths.empty() && names > kWalkBatch) break;
      paths.push_back(next->path);
    }
    std::vector<absl::StatusOr<NameList>> lists = tree_.ListPacked(paths);
    for (size_t i = 0; i < lists.size(); ++i) {
      if (!lists[i].ok()) ZKCH_RETURN_IF_ERROR(Tolerate(paths[i], lists[i].status()));
      if (lists[i].ok() && options_.on_listed) TellListed(paths[i], *lists[i]);
      stack_[stack_.size() - 1 - i].children = std::move(lists[i]).value_or(NameList());
    }
    return absl::OkStatus();
  }

  void TellListed(const std::string& path, const NameList& children) const {
    Names names(std::min(children.size(), options_.max_listed));
    for (size_t i = 0; i < names.size(); ++i) names[i] = children[i];
    options_.on_listed(path, names);
  }

  absl::Status Tolerate(const std::string& path, const absl::Status& error) const {
    if (absl::IsNotFound(error)) return absl::OkStatus();
    if (absl::IsUnavailable(error) || !options_.on_unreadable) return error;
    options_.on_unreadable(path, error);
    return absl::OkStatus();
  }

  TreeReader& tree_;
  const WalkOptions& options_;
  std::vector<Directory> stack_;
};

}  // namespace

absl::Status Walk(TreeReader& tree, const std::string& root, const Visitor& visit,
                  const WalkOptions& options) try {
  return Walker(tree, options).Run({root}, visit);
} catch (...) {
  return CaughtException();
}

absl::Status WalkEach(TreeReader& tree, Names roots, const Visitor& visit,
                      const WalkOptions& options) try {
  return Walker(tree, options).Run(std::move(roots), visit);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
