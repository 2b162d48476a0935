#include "cluster/scan_around.h"

#include "cluster/layout.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Shows one subtree, the nodes above it, and what tells their shape and their replicas' state. All
// else looks absent, and costs no request.
class NarrowView : public TreeReader {
 public:
  NarrowView(TreeReader& tree, const std::string& path) : tree_(tree), path_(path) {}

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override {
    return Forward(paths, &TreeReader::Read);
  }
  std::vector<absl::StatusOr<Names>> List(Paths paths) override {
    return Forward(paths, &TreeReader::List);
  }
  absl::Time Now() const override { return tree_.Now(); }
  std::string chroot() const override { return tree_.chroot(); }

 private:
  bool Shows(const std::string& path) {
    if (IsAtOrUnder(path, path_) || IsAtOrUnder(path_, path)) return true;
    std::string_view above = path;
    for (int level = 0; level < 3; ++level, above = ParentPath(above)) {
      if (BaseName(above) == "replicas" && IsAtOrUnder(path_, ParentPath(above))) return true;
    }
    if (!IsAtOrUnder(path_, ParentPath(path))) return false;
    if (!IsTaskName(BaseName(path))) return BaseName(path) == "metadata";
    // One task shows a queue.
    return first_tasks_.try_emplace(std::string(ParentPath(path)), path).first->second == path;
  }

  template <typename T>
  std::vector<absl::StatusOr<T>> Forward(
      Paths paths, std::vector<absl::StatusOr<T>> (TreeReader::*fetch)(Paths)) {
    Names shown;
    std::vector<size_t> places;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!Shows(paths[i])) continue;
      shown.push_back(paths[i]);
      places.push_back(i);
    }
    std::vector<absl::StatusOr<T>> found = (tree_.*fetch)(shown);
    std::vector<absl::StatusOr<T>> results(paths.size(),
                                           absl::NotFoundError("it is not looked at"));
    for (size_t i = 0; i < found.size(); ++i) results[places[i]] = std::move(found[i]);
    return results;
  }

  TreeReader& tree_;
  const std::string& path_;
  std::map<std::string, std::string> first_tasks_;
};

}  // namespace

absl::StatusOr<Cluster> ScanAround(TreeReader& tree, const std::string& path,
                                   const Control& control) {
  NarrowView view(tree, path);
  return Scan(view, {}, control);
}

}  // namespace zkch
