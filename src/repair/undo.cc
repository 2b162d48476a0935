// Undoes a run: its actions in the reverse order, each by its own kind.
#include "base/status.h"
#include "keeper/patience.h"
#include "repair/action_kind.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The first batch of `items`. Replicas of one table are never parted.
Restorations NextBatch(Restorations items) {
  const Action::Type type = items.front().action->type;
  const auto same_table = [&](size_t i) {
    return items[i].is_replica && ParentPath(items[i].root()) == ParentPath(items[i - 1].root());
  };
  size_t size = 1;
  while (size < items.size() && items[size].action->type == type &&
         (BatchHasRoom(KindOf(type), size) ||
          (KindOf(type).batching == Batching::kMany && same_table(size)))) {
    ++size;
  }
  return items.first(size);
}

// The replicas that are in place but cannot activate.
void ListHostless(TreeReader& tree, const JournalContents& journal, Restorations items,
                  Outcome& outcome) {
  ReadAhead reads(tree);
  for (const Restoration& item : items) KindOf(item.action->type).Anticipate(*item.action, reads);
  if (!reads.Load().ok()) return;
  for (const Restoration& item : items) {
    if (item.action->type != Action::Type::kDropReplica) continue;
    const auto occupant = FindOccupant(reads, journal, item);
    const auto host = reads.Find(item.root() + "/host");
    if (!occupant.ok() || !host.ok()) return;
    if (occupant->ours && !*host) outcome.unfinished.push_back(item.root());
  }
  std::ranges::sort(outcome.unfinished);
}

absl::Status UndoRun(TreeWriter& tree, const std::string& path, const RunOptions& options,
                     const UndoScope& scope, Outcome& outcome) {
  JournalContents contents;
  ZKCH_ASSIGN_OR_RETURN(Journal journal, Journal::Reopen(path, /*with_nodes=*/true, contents));
  outcome.journal = path;
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  ZKCH_ASSIGN_OR_RETURN(const UndoWork work, UndoPlanner::Prepare(tree, path, contents, scope));
  outcome.refusals = work.plan.refusals;
  ZKCH_RETURN_IF_ERROR(work.plan.status());

  Runner runner(tree, journal, options, outcome, "restoring", contents.session_timeout);
  journal.AddUndo(/*done=*/false);
  contents.undo_begun = true;
  for (Restorations left = work.items; !left.empty();) {
    const Restorations batch = NextBatch(left);
    const ActionKind& kind = KindOf(batch.front().action->type);
    absl::Status status =
        runner.Drive(contents.plan, [&] { return kind.Undo(runner, contents, batch); });
    if (!status.ok()) {
      if (!absl::IsUnavailable(status)) ListHostless(tree, contents, left, outcome);
      return status;
    }
    outcome.actions_done += batch.size();
    left.remove_prefix(batch.size());
  }
  if (work.whole) journal.AddUndo(/*done=*/true);
  return journal.Sync();
}

}  // namespace

absl::StatusOr<Plan> PlanUndo(TreeReader& tree, const std::string& journal, const Control& control,
                              const UndoScope& scope) {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    ZKCH_ASSIGN_OR_RETURN(JournalContents contents, ReadJournal(journal, /*with_nodes=*/true));
    ZKCH_RETURN_IF_ERROR(control.Checkpoint("loading", 0));
    ZKCH_ASSIGN_OR_RETURN(UndoWork work, UndoPlanner::Prepare(tree, journal, contents, scope));
    return std::move(work.plan);
  });
}

Outcome Undo(TreeWriter& tree, const std::string& journal, const RunOptions& options,
             const UndoScope& scope) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return UndoRun(tree, journal, options, scope, outcome); });
  return outcome;
}

}  // namespace zkch
