#include "repair/undo.h"

namespace zkch {
namespace {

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
  for (const Restoration& item : work.items) {
    ZKCH_RETURN_IF_ERROR(runner.Drive([&] { return Restore(runner, contents, item, work.items); }));
    ++outcome.actions_done;
  }
  journal.AddUndo(/*done=*/true);
  return journal.Sync();
}

}  // namespace

absl::StatusOr<Plan> PlanUndo(TreeReader& tree, const std::string& journal,
                              const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(JournalContents contents, ReadJournal(journal, /*with_nodes=*/true));
  ZKCH_RETURN_IF_ERROR(control.Checkpoint("loading", 0));
  ZKCH_ASSIGN_OR_RETURN(UndoWork work, PrepareUndo(tree, contents));
  return std::move(work.plan);
}

Outcome Undo(TreeWriter& tree, const std::string& journal, const RunOptions& options) {
  Outcome outcome;
  outcome.status = UndoRun(tree, journal, options, outcome);
  return outcome;
}

}  // namespace zkch
