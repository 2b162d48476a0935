// Removes a Replicated database that has no replica left.
#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "repair/action_kind.h"
#include "repair/actions/owner.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool TakesDatabase(const GuardContext& context, const Database& database) {
  return TakesWhole(context, database, Action::Type::kDropDatabase,
                    Action::Type::kDropDatabaseReplica);
}

std::vector<Counter> DatabaseCounters(const Restoration& item) {
  std::vector<Counter> counters;
  AddSequence(*item.nodes, item.root() + "/counter", 0, item.exact_counters, counters);
  return counters;
}

class DropDatabase : public OwnerRemoval {
 public:
  DropDatabase() : OwnerRemoval("drop-database", Phase::kDatabases, Batching::kOneAtATime) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kHalfDroppedDatabase) return false;
    targets.Add(Action::Type::kDropDatabase, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const Database& database : context.cluster.databases) {
      if (TakesDatabase(context, database)) context.AskToInspect(database.path, wanted);
    }
  }

  void Guard(GuardContext& context) const override {
    const Cluster& cluster = context.cluster;
    for (const Database& database : cluster.databases) {
      if (!TakesDatabase(context, database) || BlockOnGap(cluster, database.path, context.plan))
        continue;
      if (!context.Passes(FindOwnerObstacle(cluster, database.path, database.foreign_children)) ||
          !context.Passes(FindDatabaseUser(context.ownership, database)))
        continue;
      Action action{Action::Type::kDropDatabase, database.path, database.stat.czxid};
      action.summary = database.replicas.empty()
                           ? "Remove the remains of a Replicated database."
                           : "Remove the Replicated database, which goes with its last replica.";
      // Without `replicas`, ClickHouse had begun to remove them, and no server can use them again.
      if (database.table_count > 0 && database.replicas_stat) {
        context.needs.push_back(
            {Risk::kDataLoss, database.path, database.path,
             fmt::format("The database would go, with the definitions of {}.",
                         Count(static_cast<uint64_t>(database.table_count), "table"))});
      }
      WarnOfCounters(database.path, cluster.inspections.at(database.path).counter_steps,
                     context.plan);
      context.plan.actions.push_back(std::move(action));
    }
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Step& step = steps.front();
    const Action& action = step.action;
    Batch records(runner);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Remains> remains,
                          BeginRemoval(runner, step, runner.tree(), records));
    if (!remains) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(records.Commit());
    // Without this directory no replica can join.
    const std::string replicas = ChildPath(action.path, "replicas");
    if (remains->replicas) {
      ZKCH_RETURN_IF_ERROR(runner.Commit(Transaction().Remove(replicas, kAnyVersion), 1));
      // No transaction can check a czxid, and a new database has no replica at first.
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, runner.tree().Find(action.path));
      if (root && root->stat.czxid != action.czxid) {
        ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner.tree(), action.path));
        return runner.Commit(Transaction().Create(replicas, "", acl));
      }
    }
    Purge purge(runner, step, Transaction().CheckAbsent(replicas));
    ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {}, {}, [&](const WalkedNode& item) {
      return RefuseMisfit(runner, action.path, DatabaseLayout(), item);
    }));
    return purge.Finish();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, "replicas"));
    if (!restorable) return absl::OkStatus();
    const std::vector<Counter> counters = DatabaseCounters(item);
    return planner.AcceptWithCounters(std::move(item), "the database", counters,
                                      "The journal still holds the definitions of its tables.");
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    const Restoration& item = items.front();
    const std::string directory = ChildPath(item.root(), "replicas");
    Restorer database(runner, journal, item);
    ZKCH_RETURN_IF_ERROR(database.EnsureRoot().status());
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, runner.tree().Find(directory));
    if (whole) return absl::OkStatus();
    Transaction guard = Transaction().CheckAbsent(directory);
    Batch batch(runner);
    ZKCH_RETURN_IF_ERROR(database.CreateMissing(batch, guard, {directory}));
    ZKCH_RETURN_IF_ERROR(batch.Commit());
    std::vector<Counter> counters = DatabaseCounters(item);
    for (Counter& counter : counters) counter.guard = guard;
    ZKCH_RETURN_IF_ERROR(Advance(runner, std::move(counters)));
    if (!item.nodes->contains(directory)) return absl::OkStatus();
    return runner.Commit(
        guard.Create(directory, item.nodes->at(directory).node.data, database.AclFor(directory)),
        1);
  }
};

}  // namespace

const ActionKind& DropDatabaseKind() {
  static const DropDatabase kind;
  return kind;
}

}  // namespace zkch
