#include <algorithm>
#include <memory>

#include "cluster/loaders.h"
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
        if (node.stat.ephemeral() || node.stat.num_children > 0) return;
        locks->cluster.idle_locks.push_back({child, name, locks->key, node.stat});
      });
    }
  });
}

}  // namespace

void LoadLocks(Fetcher& fetcher, Cluster& cluster, const std::string& directory,
               const std::string& key, std::vector<std::string> active_replicas) {
  LoadLockLevel(std::make_shared<LockDirectory>(
                    LockDirectory{fetcher, cluster, key, std::move(active_replicas)}),
                directory, 2);
}

}  // namespace zkch
