// Removes a table that has no replica left, under `dropped/lock` as ClickHouse does. An undo holds
// the same lock, so that no CREATE joins half a table.
#include <algorithm>
#include <list>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/actions/drop_lock.h"
#include "repair/actions/owner.h"
#include "repair/actions/table_counters.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/part_name.h"

namespace zkch {
namespace {

// Planning.

bool TakesTable(const GuardContext& context, const Table& table) {
  return TakesWhole(context, table, Action::Type::kDropTable, Action::Type::kDropReplica);
}

void GuardZeroCopy(GuardContext& context, const Table& table) {
  uint64_t locks = 0;
  for (const std::string& key : {table.shared_id, table.path}) {
    const auto found = context.cluster.lock_counts.find(key);
    if (found != context.cluster.lock_counts.end()) locks += found->second;
  }
  if (locks > 0) {
    context.needs.push_back(
        {Risk::kZeroCopy, table.path, table.path,
         fmt::format("The table has {}. A server that later drops its copy finds no "
                     "table here, and deletes the shared objects without asking "
                     "who else uses them.",
                     Count(locks, "zero-copy lock"))});
  }
  for (const Gap& gap : context.cluster.lock_search_gaps.value_or(std::vector<Gap>())) {
    const std::string unseen =
        fmt::format("Zero-copy locks could not be looked for in {}: {}.", gap.path, gap.reason);
    if (gap.path.find("/zero_copy") != std::string::npos) {
      context.needs.push_back({Risk::kZeroCopy, table.path, table.path, unseen});
    } else if (std::ranges::count(context.plan.notes, unseen) == 0) {
      context.plan.notes.push_back(unseen);
    }
  }
}

// Running.

// `dropped` goes last, so that the next CREATE finishes the job if this run does not. So do the
// nodes by which a scan knows a table, so that another run can too.
absl::Status RemoveLockedTable(Runner& runner, const Step& step, Transaction guard) try {
  const Action& action = step.action;
  const std::string dropped = ChildPath(action.path, "dropped");
  const Names keep{action.path, action.path + "/metadata", action.path + "/block_numbers"};
  Purge purge(runner, step, guard);
  const auto inspect = [&](const WalkedNode& item) {
    if (item.path == keep[1] || item.path == keep[2])
      guard.Remove(item.path, item.node.stat.version);
    return RefuseMisfit(runner, action.path, TableLayout(), item);
  };
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {dropped}, keep, inspect));
  ZKCH_RETURN_IF_ERROR(purge.Finish());
  const size_t kept = guard.operations().size() - 1;
  guard.Remove(dropped + "/lock", kAnyVersion)
      .Remove(dropped, kAnyVersion)
      .Remove(action.path, kAnyVersion);
  return runner.Commit(guard, kept + 1);
} catch (...) {
  return CaughtException();
}

// Each that fits goes in one transaction, lock and all.
absl::Status RemoveLockedTables(Runner& runner, Steps steps,
                                const std::vector<DropLock>& locks) try {
  auto lock = locks.begin();
  return RunBatch(runner, steps, WantWhole, [&](const Step& step, ReadAhead& reads, Batch& batch) {
    const std::string& table = step.action.path;
    const Transaction& guard = (lock++)->guard;
    ZKCH_ASSIGN_OR_RETURN(std::vector<WalkedNode> nodes, reads.TakeSubtree(step.action));
    if (nodes.empty()) return TryAgain(table);
    Transaction removal = Transaction(guard).Append(RemoveAtOnce(nodes));
    if (!runner.HasRoom({}, removal.operations().size(), removal.WireSize(0)))
      return RemoveLockedTable(runner, step, guard);
    std::erase_if(nodes, [&](const WalkedNode& item) {
      return item.path == table + "/dropped" || item.path == table + "/dropped/lock";
    });
    for (const WalkedNode& item : nodes)
      ZKCH_RETURN_IF_ERROR(RefuseMisfit(runner, table, TableLayout(), item));
    const size_t count = nodes.size();
    batch.Record(step, std::move(nodes));
    return batch.Add(std::move(removal), count);
  });
} catch (...) {
  return CaughtException();
}

absl::Status RemoveTables(Runner& runner, Steps steps, bool small) {
  ReadAhead reads(runner.tree());
  for (const Step& step : steps) KindOf(step.action.type).Anticipate(step.action, reads);
  ZKCH_RETURN_IF_ERROR(reads.Load());
  Batch batch(runner);
  std::vector<Step> left;
  std::vector<DropLock> locks;
  for (const Step& step : steps) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Remains> remains,
                          BeginRemoval(runner, step, reads, batch));
    if (!remains) continue;
    left.push_back(step);
    locks.push_back({step.action.path, step.action.czxid, remains->replicas});
  }
  if (left.empty()) return absl::OkStatus();
  absl::Status status = TakeDropLocks(runner, locks, batch);
  if (status.ok()) {
    status = small ? RemoveLockedTables(runner, left, locks)
                   : RemoveLockedTable(runner, left.front(), locks.front().guard);
  }
  ReleaseDropLocks(runner, locks, status);
  return status;
}

// Undoing.

// Returns the locks of those that are not whole yet, and leaves only those in `tables`.
absl::StatusOr<std::vector<DropLock>> CreateTableRoots(Runner& runner,
                                                       std::list<Restorer>& tables) {
  const auto want_all = [&](ReadAhead& reads) {
    for (const Restorer& table : tables) {
      const std::string& root = table.item().root();
      reads.Want(std::string(ParentPath(root)));
      reads.Want(root + "/replicas");
      reads.Want(root);
    }
    return reads.Load();
  };
  ReadAhead before(runner.tree());
  ZKCH_RETURN_IF_ERROR(want_all(before));
  Batch batch(runner);
  for (Restorer& table : tables) {
    const std::string dropped = table.item().root() + "/dropped";
    const auto lock = [&](Transaction& create, const Acl& acl) {
      create.Create(dropped, "", acl).CreateEphemeral(dropped + "/lock", "", acl);
    };
    ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> create, table.DraftRoot(before, lock));
    if (create) ZKCH_RETURN_IF_ERROR(batch.Add(*std::move(create), 1));
  }
  ZKCH_RETURN_IF_ERROR(batch.Commit());

  ReadAhead after(runner.tree());
  for (const Restorer& table : tables) after.WantEach(table.item().root(), {});
  ZKCH_RETURN_IF_ERROR(want_all(after));
  std::vector<DropLock> locks;
  for (auto table = tables.begin(); table != tables.end();) {
    ZKCH_ASSIGN_OR_RETURN(const Node root, table->ConfirmRoot(after));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole,
                          after.Find(table->item().root() + "/replicas"));
    if (!whole) locks.push_back({table->item().root(), root.stat.czxid});
    table = whole ? tables.erase(table) : std::next(table);
  }
  return locks;
}

// Gives up the lock, and lets replicas join.
Transaction OpenTable(Restorer& table, Transaction guard) {
  const Restoration& item = table.item();
  const SavedNodes& nodes = *item.nodes;
  const std::string directory = ChildPath(item.root(), "replicas");
  const std::string dropped = ChildPath(item.root(), "dropped");
  guard.Remove(dropped + "/lock", kAnyVersion);
  if (!nodes.contains(dropped)) guard.Remove(dropped, kAnyVersion);
  if (!nodes.contains(directory)) return guard;
  guard.Create(directory, nodes.at(directory).node.data, table.AclFor(directory));
  // In an empty directory a newcomer would take itself for the first replica.
  for (const Restoration& replica : item.replicas) {
    const Acl& acl = SavedAcl(*replica.nodes, replica.root(), table.AclFor(directory));
    CreateLostMark(guard.Create(replica.root(), replica.nodes->at(replica.root()).node.data, acl),
                   replica, acl);
    table.NoteRecreated(replica.root(), std::nullopt);
  }
  return guard;
}

absl::Status RestoreTables(Runner& runner, std::list<Restorer>& tables) {
  ZKCH_ASSIGN_OR_RETURN(std::vector<DropLock> locks, CreateTableRoots(runner, tables));
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(TakeDropLocks(runner, locks, batch));
  Names roots;
  for (const DropLock& lock : locks) roots.push_back(lock.table);
  const std::vector<absl::StatusOr<Names>> children = runner.tree().List(roots);
  std::vector<Counter> counters;
  size_t i = 0;
  for (Restorer& table : tables) {
    const bool bare = children[i].ok() && *children[i] == Names{"dropped"};
    ZKCH_RETURN_IF_ERROR(table.CreateMissing(
        batch, locks[i].guard, {roots[i] + "/replicas", roots[i] + "/dropped"}, bare));
    for (Counter& counter : TableCounters(table.item(), table.item().replicas)) {
      counters.emplace_back(std::move(counter)).guard = locks[i].guard;
    }
    ++i;
  }
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  ZKCH_RETURN_IF_ERROR(Advance(runner, std::move(counters)));
  auto lock = locks.begin();
  for (Restorer& table : tables)
    ZKCH_RETURN_IF_ERROR(batch.Add(OpenTable(table, (lock++)->guard), 1));
  return batch.Commit();
}

class DropTable : public OwnerRemoval {
 public:
  DropTable() : OwnerRemoval("drop-table", Phase::kTables, Batching::kMany) {}

  bool SelectOrphan(const Cluster& cluster, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kAbandonedTable && orphan.kind != kHalfDroppedTable) return false;
    targets.AddWhole(*cluster.FindTable(orphan.path));
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const Table& table : context.cluster.tables) {
      if (!TakesTable(context, table)) continue;
      context.AskToInspect(table.path, wanted);
      wanted.whole.locks_outside_root |= !context.cluster.lock_search_gaps;
    }
  }

  void Guard(GuardContext& context) const override {
    const Cluster& cluster = context.cluster;
    for (const Table& table : cluster.tables) {
      if (!TakesTable(context, table) || !GuardTableState(context, table)) continue;
      // The refusal of an active replica says more than its ephemeral nodes would.
      if (table.active_replicas() > 0) continue;
      if (!context.Passes(FindOwnerObstacle(cluster, table.path, table.foreign_children))) continue;
      Action action{Action::Type::kDropTable, table.path, table.stat.czxid};
      action.judged_zxid = table.stat.pzxid;
      action.summary =
          table.replicas.empty()
              ? "Remove the remains of a table."
              : fmt::format("Remove {}, which goes with its last replica.", TableLabel(table));
      GuardZeroCopy(context, table);
      WarnOfCounters(table.path, cluster.inspections.at(table.path).counter_steps, context.plan);
      context.plan.actions.push_back(std::move(action));
    }
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const BySize tables = SortBySize(runner.tree(), steps,
                                     {"log", "blocks", "async_blocks", "deduplication_hashes",
                                      "mutations", "block_numbers", "zero_copy_s3/shared"});
    for (const std::vector<Step>& group : tables.small)
      ZKCH_RETURN_IF_ERROR(RemoveTables(runner, group, /*small=*/true));
    for (const Step& step : tables.large)
      ZKCH_RETURN_IF_ERROR(RemoveTables(runner, {step}, /*small=*/false));
    return absl::OkStatus();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, "replicas"));
    if (!restorable) return absl::OkStatus();
    const std::vector<Counter> counters = TableCounters(item, planner.ReplicasOf(item.root()));
    return planner.AcceptWithCounters(std::move(item), "the table", counters,
                                      "What is left is SYSTEM RESTORE REPLICA on its servers. " +
                                          std::string(kRestoreReplicaRisks));
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    std::list<Restorer> tables;
    std::vector<DropLock> locks;
    for (const Restoration& item : items) {
      tables.emplace_back(runner, journal, item);
      locks.push_back({item.root()});
    }
    absl::Status status = RestoreTables(runner, tables);
    ReleaseDropLocks(runner, locks, status);
    return status;
  }

  void CarryOver(const Action& saved, Action& fresh) const override {
    // A `dropped` that is newer than this is the run's own.
    fresh.judged_zxid = saved.judged_zxid;
  }
};

}  // namespace

const ActionKind& DropTableKind() {
  static const DropTable kind;
  return kind;
}

}  // namespace zkch
