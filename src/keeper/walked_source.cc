#include "keeper/walked_source.h"

#include <algorithm>

#include "base/status.h"
#include "keeper/acl_reader.h"
#include "keeper/path_cover.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class WalkedSource final : public TreeSource {
 public:
  WalkedSource(TreeReader& tree, AclReading acls) : tree_(tree), acls_(acls) {}
  explicit WalkedSource(std::unique_ptr<MemoryTree> tree)
      : owned_(std::move(tree)), tree_(*owned_), acls_(AclReading::kAll) {}

  absl::Status Describe(const TreeSourceOptions& options) {
    TreeOrigin& origin = info_.origin;
    if (tree() != nullptr) {
      ZKCH_ASSIGN_OR_RETURN(origin, tree()->Origin());
    }
    if (!IsAtOrUnder(origin.root, options.root)) origin.root = options.root;
    origin.excluded.insert(origin.excluded.end(), options.exclude.begin(), options.exclude.end());
    info_.chroot = tree_.chroot();
    info_.captured = tree_.Now();
    return absl::OkStatus();
  }

  const SourceInfo& info() const override { return info_; }
  TreeWriter* tree() override { return dynamic_cast<TreeWriter*>(&tree_); }

  absl::Status ForEach(const Names& roots, const Visitor& visit, const Control& control) override {
    return Interruptible(control, [&]() -> absl::Status {
      AclReader acl_reader(tree(), acls_);
      uint64_t nodes = 0;
      absl::Status gap_visited;
      WalkOptions walk{info_.origin.excluded};
      walk.on_unreadable = [&](const std::string& path, const absl::Status&) {
        SourceNode gap{path, {}, {{}, NodeAcl::State::kNotRecorded}, true};
        if (gap_visited.ok()) gap_visited = visit(gap);
      };
      const auto visit_batch = [&](std::vector<WalkedNode>& batch) -> absl::Status {
        ZKCH_RETURN_IF_ERROR(gap_visited);
        ZKCH_ASSIGN_OR_RETURN(std::vector<NodeAcl> acls, acl_reader.Read(batch));
        for (size_t i = 0; i < batch.size(); ++i) {
          SourceNode item{std::move(batch[i].path), std::move(batch[i].node), std::move(acls[i])};
          ZKCH_RETURN_IF_ERROR(visit(item));
        }
        return control.Checkpoint("reading", nodes += batch.size());
      };
      Names starts = NarrowRoots(roots, info_.origin.root);
      std::erase_if(starts,
                    [&, excluded = PathCover(info_.origin.excluded)](const std::string& path) {
                      return path != info_.origin.root && excluded.Covers(path);
                    });
      ZKCH_RETURN_IF_ERROR(WalkEach(tree_, std::move(starts), visit_batch, walk));
      return gap_visited;
    });
  }

 private:
  std::unique_ptr<MemoryTree> owned_;
  TreeReader& tree_;
  AclReading acls_;
  SourceInfo info_;
};

}  // namespace

Control WithActivity(Control control, std::string_view activity) {
  if (!control.on_progress) return control;
  control.on_progress = [report = control.on_progress, activity](const Progress& progress) {
    report({activity, progress.nodes});
  };
  return control;
}

Names NarrowRoots(const Names& roots, const std::string& within) {
  const PathCover all(roots);
  if (roots.empty() || all.Covers(within)) return {within};
  Names narrowed;
  for (const std::string& root : roots) {
    if (IsAtOrUnder(root, within) && !all.Covers(ParentPath(root))) narrowed.push_back(root);
  }
  std::ranges::sort(narrowed);
  narrowed.erase(std::unique(narrowed.begin(), narrowed.end()), narrowed.end());
  return narrowed;
}

absl::StatusOr<std::unique_ptr<TreeSource>> SourceFromTree(std::unique_ptr<MemoryTree> tree) {
  auto source = std::make_unique<WalkedSource>(std::move(tree));
  ZKCH_RETURN_IF_ERROR(source->Describe({}));
  return source;
}

absl::StatusOr<std::unique_ptr<TreeSource>> ViewAsSource(TreeReader& tree,
                                                         const TreeSourceOptions& options) try {
  auto source = std::make_unique<WalkedSource>(tree, options.acls);
  ZKCH_RETURN_IF_ERROR(source->Describe(options));
  return source;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
