// Removes the tree of S3Queue, Kafka or KeeperMap tables that are all gone, as the DROP of the last
// of them would have. whole_tree.h has the steps.
#include "check/leftovers.h"
#include "repair/actions/tree_entries.h"
#include "repair/actions/whole_tree.h"
#include "repair/select_trees.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class DropSharedTree : public WholeTreeRemoval {
 public:
  using WholeTreeRemoval::WholeTreeRemoval;

  bool SelectOrphan(const Cluster& cluster, const Finding& orphan,
                    Targets& targets) const override {
    const SharedTree* tree = cluster.FindSharedTree(orphan.path);
    if (tree == nullptr || TreeRemoval(*tree) != type()) return false;
    targets.Add(type(), orphan.path);
    return true;
  }

  void Guard(GuardContext& context) const override {
    const PathSet& paths = context.targets.Of(type());
    if (paths.empty() || context.BlockOnHiddenLife()) return;
    const TreeOwners owners(context.ownership);
    for (const std::string& path : paths) {
      const SharedTree* tree = context.cluster.FindSharedTree(path);
      if (BlockOnGap(context.cluster, path, context.plan) || tree == nullptr) continue;
      const TreeVerdict verdict = owners.VerdictOn(*tree);
      if (verdict.verdict == Verdict::kOrphan && TreeRemoval(*tree) == type())
        GuardTree(context, *tree, verdict);
    }
  }

 private:
  void GuardTree(GuardContext& context, const SharedTree& tree, const TreeVerdict& verdict) const {
    std::optional<Action> action = GuardContents(context, tree.path, tree.stat);
    if (!action) return;
    action->summary = fmt::format("Remove {}, which no table uses any more.", protocol().what);
    action->loss = LossOf(context.cluster, tree);
    if (!action->loss.empty()) {
      action->details.push_back(action->loss);
      context.needs.push_back({Risk::kDataLoss, tree.path, tree.path, action->loss});
    }
    const std::string users = ChildPath(tree.path, protocol().users);
    if (tree.users_stat) action->premises.push_back(SameVersion(users, *tree.users_stat));
    if (tree.users.empty()) action->details.push_back(verdict.reason);
    for (size_t i = 0; i < tree.users.size(); ++i) {
      const TreeUser& user = tree.users[i];
      if (user.path != users) action->premises.push_back(SameVersion(user.path, user.stat));
      GuardEntry(context, tree, user, verdict.users[i], *action);
    }
    context.plan.actions.push_back(*std::move(action));
  }
};

}  // namespace

// A CREATE that finds no registry checks `drop`, and fails while that is held. It has no mark: a
// later CREATE uses the frame as it is, which is why the buckets stay in it.
const ActionKind& DropS3QueueKind() {
  static const DropSharedTree kind("drop-s3queue", Action::Type::kDropS3Queue,
                                   {.layout = S3QueueLayout,
                                    .what = "the S3Queue",
                                    .users = "registry",
                                    .lock = "drop",
                                    .frame = "buckets"});
  return kind;
}

const ActionKind& DropKafkaTreeKind() {
  static const DropSharedTree kind("drop-kafka-tree", Action::Type::kDropKafkaTree,
                                   {.layout = KafkaLayout,
                                    .what = "the Kafka tree",
                                    .users = "replicas",
                                    .mark = "dropped",
                                    .lock = "dropped/lock"});
  return kind;
}

const ActionKind& DropKeeperMapKind() {
  static const DropSharedTree kind("drop-keeper-map", Action::Type::kDropKeeperMap,
                                   {.layout = KeeperMapLayout,
                                    .what = "the KeeperMap",
                                    .users = "metadata/tables",
                                    .mark = "metadata/dropped",
                                    .lock = "metadata/dropped/lock",
                                    .lock_version = "metadata/drop_lock_version",
                                    .frame = "metadata"});
  return kind;
}

}  // namespace zkch
