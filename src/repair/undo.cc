#include "repair/undo.h"

#include "base/status.h"
#include "keeper/patience.h"
#include "repair/recheck.h"

namespace zkch {
namespace {

// The replicas that are in place but cannot activate.
void ListHostless(TreeReader& tree, const JournalContents& journal,
                  absl::Span<const UndoGroup> groups, Outcome& outcome) {
  for (const UndoGroup& group : groups) {
    for (const Restoration& item : group.members) {
      const Action& action = *item.action;
      if (action.type != Action::Type::kDropReplica) continue;
      const auto occupant = FindOccupant(tree, journal, action.path, action.czxid);
      const auto host = tree.Find(action.path + "/host");
      if (!occupant.ok() || !host.ok()) return;
      if (occupant->ours && !*host) outcome.unfinished.push_back(action.path);
    }
  }
}

absl::Status UndoRun(TreeWriter& tree, const std::string& path, const RunOptions& options,
                     Outcome& outcome) {
  JournalContents contents;
  ZKCH_ASSIGN_OR_RETURN(Journal journal, Journal::Reopen(path, /*with_nodes=*/true, contents));
  outcome.journal = path;
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  ZKCH_ASSIGN_OR_RETURN(const UndoWork work, PrepareUndo(tree, contents));
  outcome.refusals = work.plan.refusals;
  ZKCH_RETURN_IF_ERROR(work.plan.status());

  Runner runner(tree, journal, options, outcome, "restoring", contents.session_timeout);
  journal.AddUndo(/*done=*/false);
  int64_t checked_session = 0;
  for (absl::Span<const UndoGroup> left = work.groups; !left.empty(); left.remove_prefix(1)) {
    const UndoGroup& group = left.front();
    absl::Status status = runner.Drive([&]() -> absl::Status {
      // A reconnection may have reached a server of another ensemble.
      if (checked_session != runner.session()) {
        ZKCH_ASSIGN_OR_RETURN(const auto other, CheckEnsemble(tree, contents.plan));
        if (other) return runner.Refuse(other->path, other->reason);
      }
      checked_session = runner.session();
      return Restore(runner, contents, group);
    });
    if (!status.ok()) {
      if (!absl::IsUnavailable(status)) ListHostless(tree, contents, left, outcome);
      return status;
    }
    outcome.actions_done += group.members.size() + (group.owner ? 1 : 0);
  }
  journal.AddUndo(/*done=*/true);
  return journal.Sync();
}

}  // namespace

absl::StatusOr<Plan> PlanUndo(TreeReader& tree, const std::string& journal,
                              const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    ZKCH_ASSIGN_OR_RETURN(JournalContents contents, ReadJournal(journal, /*with_nodes=*/true));
    ZKCH_RETURN_IF_ERROR(control.Checkpoint("loading", 0));
    ZKCH_ASSIGN_OR_RETURN(UndoWork work, PrepareUndo(tree, contents));
    return std::move(work.plan);
  });
}

Outcome Undo(TreeWriter& tree, const std::string& journal, const RunOptions& options) {
  Outcome outcome;
  outcome.status = Uninterruptible([&] { return UndoRun(tree, journal, options, outcome); });
  return outcome;
}

}  // namespace zkch
