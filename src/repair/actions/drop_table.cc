// Removes a table that has no replica left, under `dropped/lock` as ClickHouse does. An undo holds
// the same lock, so that no CREATE joins half a table.
#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/actions/owner.h"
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

// Marks the table as dropped and takes dropped/lock. `replicas` is its empty directory of replicas,
// if it has one. Returns the guard that proves the lock is held.
absl::StatusOr<Transaction> TakeDropLock(Runner& runner, const std::string& table, int64_t czxid,
                                         const std::optional<Node>& replicas) {
  TreeWriter& tree = runner.tree();
  const std::string dropped_path = ChildPath(table, "dropped");
  const std::string lock_path = dropped_path + "/lock";
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> dropped, tree.Find(dropped_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lock, tree.Find(lock_path));
  if (lock && lock->stat.ephemeral_owner != runner.session()) {
    ZKCH_ASSIGN_OR_RETURN(const bool released, runner.AwaitExpiry(lock_path));
    if (released) return TryAgain(lock_path);
    return runner.Refuse(refusal::kLockHeld, lock_path,
                         "Another live session is dropping this table.");
  }
  if (!lock) {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(tree, table));
    Transaction take;
    if (replicas) {
      take.Remove(ChildPath(table, "replicas"), replicas->stat.version);
    } else {
      take.CheckAbsent(ChildPath(table, "replicas"));
    }
    if (!dropped) take.Create(dropped_path, "", acl);
    take.CreateEphemeral(lock_path, "", acl).OnlyInSession(runner.session());
    ZKCH_RETURN_IF_ERROR(runner.Commit(take, replicas ? 1 : 0));
  }
  Transaction guard;
  guard.Check(lock_path, kAnyVersion).OnlyInSession(runner.session());

  // No transaction can check a czxid. Under the lock, though, the node can no longer be replaced.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, tree.Find(table));
  if (root && root->stat.czxid == czxid) return guard;
  guard.Remove(lock_path, kAnyVersion);
  if (!dropped) guard.Remove(dropped_path, kAnyVersion);
  if (replicas) {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(tree, table));
    guard.Create(ChildPath(table, "replicas"), replicas->data, acl);
  }
  ZKCH_RETURN_IF_ERROR(runner.Commit(guard));
  return TryAgain(table);
}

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

// Undoing.

// For each partition, the number after the highest block that a part names.
std::map<std::string, int64_t> NextBlocks(const Restoration& table,
                                          const std::vector<Restoration>& replicas) {
  std::map<std::string, int64_t> next;
  const auto saved = table.nodes->find(ChildPath(table.action->path, "metadata"));
  if (saved == table.nodes->end()) return next;
  const absl::StatusOr<TableMetadata> metadata = ParseTableMetadata(saved->second.node.data);
  if (!metadata.ok()) return next;
  for (const Restoration& replica : replicas) {
    for (const auto name : SavedChildren(*replica.nodes, replica.action->path + "/parts")) {
      const absl::StatusOr<PartName> part = ParsePartName(name, metadata->part_name_format());
      if (!part.ok() || part->IsPatch()) continue;
      int64_t& block = next[part->partition_id];
      block =
          std::max(block, std::min(std::max(part->max_block, part->mutation), INT64_MAX - 1) + 1);
    }
  }
  return next;
}

std::vector<Counter> TableCounters(const Restoration& table,
                                   const std::vector<Restoration>& replicas) {
  const SavedNodes& nodes = *table.nodes;
  const std::string& root = table.root();
  int64_t log = 0;
  int64_t mutations = 0;
  for (const Restoration& replica : replicas) {
    log = std::max(log, SavedNumber(*replica.nodes, replica.root() + "/log_pointer", 0));
    mutations =
        std::max(mutations, SavedNumber(*replica.nodes, replica.root() + "/mutation_pointer", 1));
  }
  std::vector<Counter> counters;
  AddSequence(nodes, root + "/log", log, counters);
  AddSequence(nodes, root + "/mutations", mutations, counters);
  std::map<std::string, int64_t> blocks = NextBlocks(table, replicas);
  for (const std::string_view partition : SavedChildren(nodes, root + "/block_numbers")) {
    AddSequence(nodes, ChildPath(root + "/block_numbers", partition),
                blocks[std::string(partition)], counters);
  }
  // The schema's version is the data version of these.
  for (const char* name : {"/metadata", "/columns"}) {
    const auto found = nodes.find(root + name);
    if (found == nodes.end()) continue;
    const NodeStat& stat = found->second.node.stat;
    counters.push_back({Counter::Kind::kVersion, found->first, stat.version, stat.czxid});
  }
  return counters;
}

absl::Status RestoreTable(Runner& runner, JournalContents& journal, const Restoration& item) {
  const SavedNodes& nodes = *item.nodes;
  const std::string directory = ChildPath(item.root(), "replicas");
  const std::string dropped = ChildPath(item.root(), "dropped");
  Restorer table(runner, journal, item);
  ZKCH_ASSIGN_OR_RETURN(const Node root, table.EnsureRoot([&](Transaction& create, const Acl& acl) {
    create.Create(dropped, "", acl).CreateEphemeral(dropped + "/lock", "", acl);
  }));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, runner.tree().Find(directory));
  if (whole) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(Transaction guard,
                        TakeDropLock(runner, item.root(), root.stat.czxid, std::nullopt));
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(table.CreateMissing(batch, guard, {directory, dropped}));
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  ZKCH_RETURN_IF_ERROR(AdvanceGuarded(runner, TableCounters(item, item.replicas), guard));

  guard.Remove(dropped + "/lock", kAnyVersion);
  if (!nodes.contains(dropped)) guard.Remove(dropped, kAnyVersion);
  if (!nodes.contains(directory)) return runner.Commit(guard, 1);
  guard.Create(directory, nodes.at(directory).node.data, table.AclFor(directory));
  // In an empty directory a newcomer would take itself for the first replica.
  for (const Restoration& replica : item.replicas) {
    const Acl& acl = SavedAcl(*replica.nodes, replica.root(), table.AclFor(directory));
    CreateLostMark(guard.Create(replica.root(), replica.nodes->at(replica.root()).node.data, acl),
                   replica, acl);
    table.NoteRecreated(replica.root(), std::nullopt);
  }
  return runner.Commit(guard, 1);
}

class DropTable : public ActionKind {
 public:
  DropTable() : ActionKind("drop-table", Phase::kTables, Batching::kOneAtATime, {true, ""}) {}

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

  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool begun) const override {
    if (!begun) return false;
    return LacksChild(tree, action, "replicas");
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& context) const override {
    // If a replica has joined, the table stays.
    const Table* table = context.cluster.FindTable(action.path);
    if (table != nullptr && context.KeepsAReplica(*table)) return true;
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Step& step = steps.front();
    const Action& action = step.action;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Remains> remains, BeginRemoval(runner, step));
    if (!remains) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(Transaction guard,
                          TakeDropLock(runner, action.path, action.czxid, remains->replicas));
    absl::Status status = RemoveLockedTable(runner, step, guard);
    // A caller may keep its session for long, and the lock would block CREATE meanwhile.
    if (!status.ok() && !absl::IsAborted(status) && !absl::IsUnavailable(status)) {
      runner.tree().CommitOne(guard.Remove(action.path + "/dropped/lock", kAnyVersion));
    }
    return status;
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, "replicas"));
    if (!restorable) return absl::OkStatus();
    const std::vector<Counter> counters = TableCounters(item, planner.ReplicasOf(item.root()));
    return planner.AcceptWithCounters(
        std::move(item), "the table", counters,
        "Run SYSTEM RESTORE REPLICA for the table on its server instead.");
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    return RestoreTable(runner, journal, items.front());
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path + "/replicas");
    reads.Want(action.path);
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
