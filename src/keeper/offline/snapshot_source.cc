#include "keeper/offline/snapshot_source.h"

#include <absl/container/flat_hash_map.h>

#include "base/status.h"
#include "keeper/offline/snapshot.h"
#include "keeper/path_cover.h"

namespace zkch {
namespace {

class SnapshotSource final : public TreeSource {
 public:
  explicit SnapshotSource(RereadableFile file) : file_(std::move(file)) {}

  absl::Status CountChildren(const Control& control) {
    const auto count = [&](std::string_view path, const Node&, const NodeAcl&) {
      if (path != "/") ++children_[KeyOf(ParentPath(path))];
      return absl::OkStatus();
    };
    ZKCH_ASSIGN_OR_RETURN(InputStream in, file_.Read());
    return StreamSnapshot(in, count, control);
  }

  const SourceInfo& info() const override { return info_; }

  absl::Status ForEach(const Names& roots, const Visitor& visit, const Control& control) override {
    const PathCover wanted(roots);
    absl::Status visited;
    const auto each = [&](std::string_view path, Node node, NodeAcl acl) {
      if (!roots.empty() && !wanted.Covers(path)) return absl::OkStatus();
      const auto children = children_.find(KeyOf(path));
      node.stat.num_children = children == children_.end() ? 0 : children->second;
      node.stat.cversion = VisibleChildVersion(node.stat.cversion, node.stat.num_children);
      SourceNode item{std::string(path), std::move(node), std::move(acl)};
      visited = visit(item);
      return visited;
    };
    ZKCH_ASSIGN_OR_RETURN(InputStream in, file_.Read());
    const absl::Status parsed = StreamSnapshot(in, each, control);
    return visited.ok() ? parsed : visited;
  }

 private:
  static size_t KeyOf(std::string_view path) { return absl::Hash<std::string_view>()(path); }

  RereadableFile file_;
  SourceInfo info_{{ServerKind::kZooKeeper}};
  absl::flat_hash_map<size_t, int32_t> children_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TreeSource>> OpenSnapshotSource(RereadableFile file,
                                                               const Control& control) {
  auto source = std::make_unique<SnapshotSource>(std::move(file));
  ZKCH_RETURN_IF_ERROR(source->CountChildren(control));
  return source;
}

}  // namespace zkch
