#include "zkch/keeper/walk.h"

#include <algorithm>

#include "base/status.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kWalkBatch = 4096;

class Walker {
 public:
  Walker(TreeReader& tree, const WalkOptions& options) : tree_(tree), options_(options) {}

  absl::Status Run(const std::string& root, const Visitor& visit) {
    for (Names paths{root}; !paths.empty(); paths = NextPaths()) {
      std::vector<absl::StatusOr<Node>> nodes = tree_.Read(paths);
      std::vector<WalkedNode> batch;
      Names parents;
      for (size_t i = 0; i < paths.size(); ++i) {
        if (!nodes[i].ok()) {
          ZKCH_RETURN_IF_ERROR(Tolerate(paths[i], nodes[i].status()));
          continue;
        }
        if (nodes[i]->stat.num_children > 0) parents.push_back(paths[i]);
        batch.push_back({std::move(paths[i]), *std::move(nodes[i])});
      }
      ZKCH_RETURN_IF_ERROR(visit(batch));
      std::vector<absl::StatusOr<Names>> lists = tree_.List(parents);
      for (size_t i = parents.size(); i-- > 0;) {
        if (lists[i].ok()) {
          stack_.push_back({std::move(parents[i]), *std::move(lists[i])});
        } else {
          ZKCH_RETURN_IF_ERROR(Tolerate(parents[i], lists[i].status()));
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Directory {
    std::string path;
    Names children;
    size_t next = 0;
  };

  Names NextPaths() {
    Names paths;
    while (!stack_.empty() && paths.size() < kWalkBatch) {
      Directory& top = stack_.back();
      if (top.next == top.children.size()) {
        stack_.pop_back();
        continue;
      }
      std::string path = ChildPath(top.path, top.children[top.next++]);
      if (std::ranges::count(options_.exclude, path) == 0) paths.push_back(std::move(path));
    }
    return paths;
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
                  const WalkOptions& options) {
  return Walker(tree, options).Run(root, visit);
}

}  // namespace zkch
