// Removes a gone table's node from a Kafka or KeeperMap tree that stays, as its DROP would have.
#include "check/leftovers.h"
#include "repair/actions/tree_entries.h"
#include "repair/select_trees.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

void GuardTableEntries(GuardContext& context, const TreeOwners& owners, const SharedTree& tree) {
  const PathSet& paths = context.targets.Of(Action::Type::kRemoveTableEntry);
  const auto is_taken = [&](const TreeUser& user) { return paths.contains(user.path); };
  if (std::ranges::none_of(tree.users, is_taken)) return;
  if (BlockOnGap(context.cluster, tree.path, context.plan) || context.BlockOnHiddenLife()) return;
  const TreeVerdict verdict = owners.VerdictOn(tree);
  for (size_t i = 0; i < tree.users.size(); ++i) {
    const TreeUser& user = tree.users[i];
    if (!is_taken(user) || !TakesEntry(context.plan.request, verdict.users[i])) continue;
    if (!context.Passes(FindObstacle(context.cluster, user.path))) continue;
    Action action{Action::Type::kRemoveTableEntry, user.path, user.stat.czxid};
    action.premises = {
        SameNode(std::string(ParentPath(user.path)), tree.users_stat.value_or(NodeStat()))};
    action.summary = tree.engine == SharedTree::Engine::kKafka
                         ? "Remove a replica of a Kafka table. The offsets stay."
                         : "Remove a table's entry in a KeeperMap. The rows stay.";
    GuardEntry(context, tree, user, verdict.users[i], action);
    context.plan.actions.push_back(std::move(action));
  }
}

class RemoveTableEntry : public ActionKind {
 public:
  RemoveTableEntry()
      : ActionKind("remove-table-entry", Phase::kTreeEntries, Batching::kMany, {true, ""}) {}

  bool SelectOrphan(const Cluster& cluster, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kInactiveKafkaReplica && orphan.kind != kAbandonedKeeperMap) return false;
    if (cluster.FindSharedTree(orphan.path) != nullptr) return false;
    targets.Add(Action::Type::kRemoveTableEntry, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    const PathSet& paths = context.targets.Of(Action::Type::kRemoveTableEntry);
    if (paths.empty()) return;
    for (const SharedTree* tree : SharedTrees(context.cluster)) {
      for (const TreeUser& user : tree->users) {
        if (paths.contains(user.path)) context.AskToInspect(user.path, wanted);
      }
    }
  }

  void Guard(GuardContext& context) const override {
    if (context.targets.Of(Action::Type::kRemoveTableEntry).empty()) return;
    const TreeOwners owners(context.ownership);
    for (const SharedTree* tree : SharedTrees(context.cluster))
      GuardTableEntries(context, owners, *tree);
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return IsGone(tree, action);
  }

  // A Kafka replica that wakes gains the child `is_active`, which makes the removal fail.
  absl::Status Run(Runner& runner, Steps steps) const override {
    const auto want = [](const Action& action, ReadAhead& reads) { reads.Want(action.path); };
    return RunBatch(runner, steps, want, [&](const Step& step, ReadAhead& reads, Batch& batch) {
      const std::string& path = step.action.path;
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, FindOriginal(reads, step.action));
      if (!node) return absl::OkStatus();
      if (node->stat.num_children > 0)
        return runner.Refuse(refusal::kReplicaActive, path, "It has become active.");
      batch.Record(step, {{path, *node}});
      return batch.Add(Transaction().Remove(path, node->stat.version), 1);
    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    // An entry holds nothing, so one that its table has made again is as good.
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> present, planner.tree().Find(item.root()));
    if (present || !item.nodes->contains(item.root())) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> refusal,
                          CheckSameTree(planner.tree(), *item.action));
    if (refusal) {
      planner.Refuse(item, *std::move(refusal));
    } else {
      planner.AcceptNodes(std::move(item), "the table's entry");
    }
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& /*journal*/,
                    Restorations items) const override {
    Batch batch(runner);
    for (const Restoration& item : items) {
      ZKCH_ASSIGN_OR_RETURN(Transaction create, GuardSameTree(runner, *item.action));
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> present, runner.tree().Find(item.root()));
      if (present) continue;
      ZKCH_ASSIGN_OR_RETURN(const Acl outer,
                            AclOf(runner.tree(), std::string(ParentPath(item.root()))));
      create.Create(item.root(), "", SavedAcl(*item.nodes, item.root(), outer));
      ZKCH_RETURN_IF_ERROR(batch.Add(std::move(create), 1));
    }
    return batch.Commit();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
    reads.Want(std::string(ParentPath(action.path)));
  }
};

}  // namespace

const ActionKind& RemoveTableEntryKind() {
  static const RemoveTableEntry kind;
  return kind;
}

}  // namespace zkch
