// Zero-copy locks, below their own root or, in the old layout, in their table.
#include <algorithm>
#include <memory>
#include <set>

#include "base/text.h"
#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

struct LockDirectory {
  Fetcher& fetcher;
  Cluster& cluster;
  std::string key;
  std::vector<std::string> active_replicas;
};

// Below the directory come parts, then ids of stored objects, then the leaves.
void LoadLockLevel(const std::shared_ptr<LockDirectory>& locks, const std::string& path,
                   int levels_above_leaves) {
  locks->fetcher.List(path, [locks, path, levels_above_leaves](const Names& names) {
    for (const std::string& name : names) {
      std::string child = ChildPath(path, name);
      if (levels_above_leaves > 0) {
        LoadLockLevel(locks, child, levels_above_leaves - 1);
        continue;
      }
      ++locks->cluster.lock_counts[locks->key];
      if (std::ranges::count(locks->active_replicas, name) > 0) continue;
      locks->fetcher.Read(child, [locks, child, name](const Node& node) {
        if (node.stat.ephemeral() || node.stat.num_children > 0 || !node.data.empty()) return;
        locks->cluster.idle_locks.push_back({child, name, locks->key, node.stat});
      });
    }
  });
}

// Adds the locks below `directory`, whose children are part names, to the cluster.
void LoadLocks(Fetcher& fetcher, Cluster& cluster, const std::string& directory,
               const std::string& key, std::vector<std::string> active_replicas) {
  LoadLockLevel(std::make_shared<LockDirectory>(
                    LockDirectory{fetcher, cluster, key, std::move(active_replicas)}),
                directory, 2);
}

constexpr std::string_view kDefaultLockRoot = "/clickhouse/zero_copy";
// What lies outside the root may be another service's, and of any size.
constexpr size_t kMaxSearchedNodes = 20'000;

// Looks for the directories that hold one disk type's locks, nearest to the top first.
class LockSearch {
 public:
  LockSearch(Fetcher& fetcher, Cluster& found, const Cluster& scanned)
      : fetcher_(fetcher), found_(found), scanned_(scanned) {
    for (const Table& table : scanned.tables) ids_.insert(table.shared_id);
  }

  void Visit(const std::string& path) {
    const auto covers = [&](const std::string& other) { return IsAtOrUnder(path, other); };
    if (covers(scanned_.root) || std::ranges::any_of(scanned_.excluded, covers)) return;
    if (covers("/zookeeper") || covers("/keeper")) return;
    const bool usual = IsAtOrUnder(kDefaultLockRoot, path) || IsAtOrUnder(path, kDefaultLockRoot);
    if (!usual && ++visited_ > kMaxSearchedNodes) {
      if (visited_ == kMaxSearchedNodes + 1) fetcher_.AddGap("/", "it holds too many other nodes");
      return;
    }
    fetcher_.List(path, [this, path](const Names& names) {
      // A table or a database.
      if (HasChild(names, "metadata") && HasChild(names, "replicas")) return;
      for (const std::string& name : names) {
        if (!BaseName(path).starts_with("zero_copy_") || !IsUuid(name)) {
          Visit(ChildPath(path, name));
        } else if (ids_.contains(name) && !scanned_.Scanned(ChildPath(path, name))) {
          LoadLocks(fetcher_, found_, ChildPath(path, name), name, {});
        }
      }
    });
  }

 private:
  Fetcher& fetcher_;
  Cluster& found_;
  const Cluster& scanned_;
  std::set<std::string> ids_;
  size_t visited_ = 0;
};

class LocksShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return LooksLikeLockRoot(visited.path, visited.children);
  }

  // Waits for the tables, so that the many locks of active replicas are only counted.
  void Load(const VisitedNode& visited) override { roots_.push_back(visited.path); }

  absl::Status Collect(Cluster& cluster) override {
    std::map<std::string, Names> active_by_id;
    for (const Table& table : cluster.tables) {
      Names active;
      for (const Replica& replica : table.replicas) {
        if (replica.active) active.push_back(replica.name);
      }
      for (const std::string& child : table.children) {
        if (!IsOldLockDirectory(child)) continue;
        LoadLocks(fetcher(), cluster, ChildPath(table.path, child) + "/shared", table.path, active);
      }
      if (roots_.empty()) continue;
      Names& shared = active_by_id[table.shared_id];
      shared.insert(shared.end(), active.begin(), active.end());
    }
    for (const std::string& root : roots_) {
      const std::string id(BaseName(root));
      LoadLocks(fetcher(), cluster, root, id, active_by_id[id]);
    }
    ZKCH_RETURN_IF_ERROR(fetcher().Run());
    std::ranges::sort(cluster.idle_locks, {}, &ZeroCopyLock::path);
    return absl::OkStatus();
  }

 private:
  Names roots_;
};

}  // namespace

std::unique_ptr<Shape> MakeLocksShape(Scanner& scanner) {
  return std::make_unique<LocksShape>(scanner);
}

absl::Status LoadLocksOutsideRoot(TreeReader& tree, Cluster& cluster, const Control& control) {
  Cluster found;
  Fetcher fetcher(tree, found, control);
  LockSearch search(fetcher, found, cluster);
  search.Visit("/");
  // A dump of a subtree has no stats for the nodes above its root.
  fetcher.Read(std::string(ParentPath(kDefaultLockRoot)), [&](const Node& node) {
    if (node.stat.czxid == 0 && node.stat.ctime_ms == 0) {
      fetcher.AddGap("/", "the dump holds only a part of the tree");
    }
  });
  for (const std::string& path : cluster.excluded) {
    if (IsAtOrUnder(kDefaultLockRoot, path) || path.find("/zero_copy") != std::string::npos) {
      fetcher.AddGap(path, "it is excluded");
    }
  }
  ZKCH_RETURN_IF_ERROR(fetcher.Run());
  for (const auto& [key, count] : found.lock_counts) cluster.lock_counts[key] += count;
  cluster.lock_search_gaps = std::move(found.gaps);
  return absl::OkStatus();
}

}  // namespace zkch
