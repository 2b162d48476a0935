// Takes gone tables out of the registry of an S3Queue that stays. Like ClickHouse, it rewrites the
// list at the version that it read, so a table that joins or leaves meanwhile is not overwritten.
#include "base/text.h"
#include "check/leftovers.h"
#include "repair/actions/tree_entries.h"
#include "repair/select_trees.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Nothing if it is not the registry that the action was planned for.
struct Registry {
  Node node;
  Names listed;  // Those of the action's entries that it has.
  Names others;
};

absl::StatusOr<std::optional<Registry>> ReadRegistry(TreeReader& tree, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, FindOriginal(tree, action));
  if (!node) return std::nullopt;
  ZKCH_ASSIGN_OR_RETURN(std::vector<S3QueueEntry> entries, ParseS3QueueRegistry(node->data));
  Registry registry{*std::move(node)};
  for (S3QueueEntry& entry : entries) {
    Names& list =
        std::ranges::count(action.entries, entry.text) > 0 ? registry.listed : registry.others;
    list.push_back(std::move(entry.text));
  }
  return registry;
}

// The list with the action's entries back in it, in their old order. Entries that have left since
// stay out, and new ones come last.
absl::StatusOr<std::string> RestoredRegistry(const Restoration& item, const Registry& now) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<S3QueueEntry> saved,
                        ParseS3QueueRegistry(item.nodes->at(item.root()).node.data));
  Names entries;
  Names newer = now.others;
  for (const S3QueueEntry& entry : saved) {
    if (std::erase(newer, entry.text) > 0 ||
        std::ranges::count(item.action->entries, entry.text) > 0)
      entries.push_back(entry.text);
  }
  entries.insert(entries.end(), newer.begin(), newer.end());
  return Join(entries, ",");
}

class UnregisterTables : public ActionKind {
 public:
  UnregisterTables()
      : ActionKind("unregister-tables", Phase::kTreeEntries, Batching::kMany, {true, ""}) {}

  bool SelectOrphan(const Cluster& cluster, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kAbandonedS3Queue || cluster.FindS3Queue(orphan.path) != nullptr)
      return false;
    targets.Add(Action::Type::kUnregisterTables, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    const PathSet& paths = context.targets.Of(Action::Type::kUnregisterTables);
    if (paths.empty() || context.BlockOnHiddenLife()) return;
    const TreeOwners owners(context.ownership);
    for (const std::string& path : paths) {
      if (BlockOnGap(context.cluster, ParentPath(path), context.plan)) continue;
      const S3Queue* queue = context.cluster.FindS3Queue(ParentPath(path));
      if (queue == nullptr || !queue->users_stat) continue;
      if (!context.Passes(FindObstacle(context.cluster, path))) continue;
      const TreeVerdict verdict = owners.VerdictOn(*queue);
      Action action{Action::Type::kUnregisterTables,
                    path,
                    queue->users_stat->czxid,
                    {SameNode(path, *queue->users_stat)}};
      for (size_t i = 0; i < queue->users.size(); ++i) {
        if (!TakesEntry(context.plan.request, verdict.users[i])) continue;
        action.entries.push_back(queue->users[i].name);
        GuardEntry(context, *queue, queue->users[i], verdict.users[i], action);
      }
      action.summary = fmt::format(
          "Take {} out of the registry of an S3Queue. Its record of the files read stays.",
          Count(action.entries.size(), "table"));
      if (!action.entries.empty()) context.plan.actions.push_back(std::move(action));
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Registry> registry, ReadRegistry(tree, action));
    return !registry || registry->listed.empty();
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const auto want = [](const Action& action, ReadAhead& reads) {
      reads.WantEach(action.path, {});
      reads.Want(action.path);
    };
    return RunBatch(runner, steps, want, [&](const Step& step, ReadAhead& reads, Batch& batch) {
      const std::string& path = step.action.path;
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Registry> registry,
                            ReadRegistry(reads, step.action));
      if (!registry || registry->listed.empty()) return absl::OkStatus();
      ZKCH_ASSIGN_OR_RETURN(Transaction change,
                            GuardIdleReaders(runner, reads, path, registry->listed));
      change.Set(path, Join(registry->others, ","), registry->node.stat.version);
      batch.Record(step, {{path, registry->node}});
      return batch.Add(std::move(change), 1);
    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    if (!item.nodes->contains(item.root())) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(const auto registry, ReadRegistry(planner.tree(), *item.action));
    ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> refusal,
                          CheckSameTree(planner.tree(), *item.action));
    const size_t missing = item.action->entries.size() - (registry ? registry->listed.size() : 0);
    if (refusal) {
      planner.Refuse(item, *std::move(refusal));
    } else if (missing > 0) {
      planner.Accept(std::move(item),
                     fmt::format("Put {} back into the registry.", Count(missing, "table")));
    }
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& /*journal*/,
                    Restorations items) const override {
    Batch batch(runner);
    for (const Restoration& item : items) {
      ZKCH_ASSIGN_OR_RETURN(Transaction change, GuardSameTree(runner, *item.action));
      ZKCH_ASSIGN_OR_RETURN(const auto registry, ReadRegistry(runner.tree(), *item.action));
      if (!registry) return TryAgain(item.root());
      if (registry->listed.size() == item.action->entries.size()) continue;
      ZKCH_ASSIGN_OR_RETURN(std::string value, RestoredRegistry(item, *registry));
      change.Set(item.root(), std::move(value), registry->node.stat.version);
      ZKCH_RETURN_IF_ERROR(batch.Add(std::move(change), 1));
    }
    return batch.Commit();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
  }
};

}  // namespace

const ActionKind& UnregisterTablesKind() {
  static const UnregisterTables kind;
  return kind;
}

}  // namespace zkch
