#include "cluster/inspect.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/walk.h"

namespace zkch {
namespace {

class Inspector {
 public:
  Inspector(Fetcher& fetcher, const Subtrees& subtrees) : fetcher_(fetcher) {
    for (const auto& [root, subtree] : subtrees) {
      roots_[root] = {root, &subtree, &results_[root]};
    }
  }

  absl::StatusOr<Inspections> Run() {
    Names paths;
    for (const auto& [root, result] : results_) paths.push_back(root);
    const WalkOptions options{.on_unreadable =
                                  [this](const std::string& path, const absl::Status& error) {
                                    fetcher_.AddUnreadable(path, error, /*may_hide_life=*/false);
                                    Note(*RootOf(path).result, {path, Misfit::Kind::kUnreadable});
                                  },
                              .descend = [this](const WalkedNode& item) { return Descends(item); }};
    const auto visit = [this](const std::vector<WalkedNode>& batch) {
      for (const WalkedNode& item : batch) Check(item);
      return fetcher_.CountNodes(batch.size());
    };
    ZKCH_RETURN_IF_ERROR(WalkEach(fetcher_.tree(), std::move(paths), visit, options));
    return std::move(results_);
  }

 private:
  struct Root {
    std::string_view path;
    const Subtree* subtree = nullptr;
    Inspection* result = nullptr;
  };

  const Root& RootOf(std::string_view path) const {
    for (;; path = ParentPath(path)) {
      if (const auto found = roots_.find(path); found != roots_.end()) return found->second;
    }
  }

  bool Descends(const WalkedNode& item) const {
    const Root& root = RootOf(item.path);
    if (root.result->misfit && QuestionsShape(*root.result->misfit)) return false;
    if (!root.subtree->with_replicas && item.path == ChildPath(root.path, "replicas")) return false;
    return FindPlace(*root.subtree->layout, root.path, item.path, item.node) != nullptr;
  }

  // The other misfits keep a tree from being removed, but leave open what kind of tree it is.
  static bool QuestionsShape(const Misfit& misfit) {
    return misfit.kind == Misfit::Kind::kForeign || misfit.kind == Misfit::Kind::kUnreadable;
  }

  // Keeps the misfit that says most. An ephemeral node says least: it may be gone in a moment.
  static void Note(Inspection& result, Misfit misfit) {
    if (result.misfit &&
        (QuestionsShape(*result.misfit) || misfit.kind == Misfit::Kind::kEphemeral))
      return;
    if (!result.misfit || result.misfit->kind != misfit.kind) result.misfit = std::move(misfit);
  }

  void Check(const WalkedNode& item) {
    const Root& root = RootOf(item.path);
    // A subtree that lies in another one is foreign to that one, unless it is a replica.
    if (root.path == item.path && item.path != "/") CheckInOuter(item);
    const Place* place = FindPlace(*root.subtree->layout, root.path, item.path, item.node);
    const NodeStat& stat = item.node.stat;
    root.result->last_zxid =
        std::max({root.result->last_zxid, stat.mzxid, root.path == item.path ? 0 : stat.pzxid});
    if (std::optional<Misfit> misfit = FindMisfit(place, item.path, item.node)) {
      Note(*root.result, *std::move(misfit));
    } else if (place->counter) {
      root.result->counter_steps += item.node.stat.next_sequence();
    }
  }

  void CheckInOuter(const WalkedNode& item) {
    for (std::string_view above = item.path; above != "/";) {
      above = ParentPath(above);
      const auto outer = roots_.find(above);
      if (outer == roots_.end()) continue;
      const Place* place = FindPlace(*outer->second.subtree->layout, above, item.path, item.node);
      const bool replica =
          place != nullptr && (ParentPath(item.path) == ChildPath(above, "replicas") ||
                               ParentPath(item.path) == ChildPath(above, "metadata/tables"));
      if (!replica) Note(*outer->second.result, {item.path, Misfit::Kind::kForeign});
    }
  }

  Fetcher& fetcher_;
  Inspections results_;
  absl::flat_hash_map<std::string_view, Root> roots_;
};

}  // namespace

absl::StatusOr<Inspections> Inspect(Fetcher& fetcher, const Subtrees& subtrees) {
  return Inspector(fetcher, subtrees).Run();
}

std::optional<Misfit> FindMisfit(const Place* place, const std::string& path, const Node& node) {
  if (place == nullptr && !node.stat.ephemeral()) return Misfit{path, Misfit::Kind::kForeign};
  if (node.stat.ephemeral()) return Misfit{path, Misfit::Kind::kEphemeral};
  if (!CanBeWritten(BaseName(path))) return Misfit{path, Misfit::Kind::kUnwritable};
  return std::nullopt;
}

bool CanBeWritten(std::string_view path) {
  const auto is_control = [](unsigned char c) { return c < 0x20; };
  return std::ranges::none_of(path, is_control) && IsUtf8(path);
}

}  // namespace zkch
