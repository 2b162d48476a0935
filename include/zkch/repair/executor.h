// Carries out, resumes and undoes plans. Nothing else in the library but a selftest writes to
// Keeper.
//
// What a step removes is synced to the journal before the step is sent, and each step carries its
// guards in its own transaction. A run that stops at any point leaves a state that Resume, or
// ClickHouse itself, can finish. Runs may overlap, in one process or several, on separate journals.
//
// Prefer the methods of Client, which also check that the given servers are one ensemble.
#pragma once

#include "zkch/keeper/writer.h"
#include "zkch/repair/plan.h"

namespace zkch {

struct RunOptions {
  // Where Apply creates its journal, just before the first write. It must not exist. If empty, a
  // new file under $XDG_STATE_HOME/zkch.
  std::string journal;

  // Told the journal's path once it exists.
  std::function<void(const std::string& path)> on_journal;

  // Well below the servers' default limit of 1 MiB. A run lowers it if transactions get no answer.
  size_t max_transaction_bytes = size_t{128} << 10;

  // Cancelling stops the run between two steps.
  Control control;

  // What the servers say now. The answers in a plan that was read back, or in a journal, make
  // nothing an orphan, so a run that rests on them is refused without these. A client sets them.
  std::vector<ServerAnswers> answers;
};

// The part of a run to undo. A replica's zero-copy locks come back with it, wherever they are.
struct UndoScope {
  std::vector<std::string> paths;    // Only what is at or under these. If empty, everything.
  std::vector<std::string> exclude;  // Nothing that is at or under these.
  std::string command_flags;         // As in CheckOptions.
};

struct Outcome {
  // OK: all is done.
  // FailedPrecondition: a guard refused, before the run or during it; see `refusals`.
  // InvalidArgument: the plan or the journal cannot be used. Nothing was changed.
  // Anything else: the run could not start or finish.
  absl::Status status;
  std::vector<Refusal> refusals;

  std::string journal;  // Empty if none was made; nothing was changed then.
  size_t actions_done = 0;
  uint64_t nodes_changed = 0;

  // Replicas that can no longer activate, and are not yet removed or restored. They hinder their
  // peers until the run is resumed or undone. Not known, and empty, if the server was lost.
  std::vector<std::string> unfinished;
  std::vector<std::string> notes;
};

// Reads the tree again, runs the guards again, and does what the plan lists and nothing more.
// Refuses if the plan is for another ensemble, or if anything it relied on has changed.
Outcome Apply(TreeWriter& tree, const Plan& plan, const RunOptions& options = {});

// What is left of an interrupted run, judged again. Only reads.
absl::StatusOr<Plan> PlanResume(TreeReader& tree, const std::string& journal,
                                const Control& control = {},
                                const std::vector<ServerAnswers>& answers = {});
// Finishes it, adding to the same journal. Waits for a killed run's lock to expire.
Outcome Resume(TreeWriter& tree, const std::string& journal, const RunOptions& options = {});

// What an undo would put back; `skipped` lists what it never does. Only reads.
absl::StatusOr<Plan> PlanUndo(TreeReader& tree, const std::string& journal,
                              const Control& control = {}, const UndoScope& scope = {});
// Puts it back, adding to the same journal. An interrupted undo is finished by another, and
// what one scope leaves out can be put back later.
Outcome Undo(TreeWriter& tree, const std::string& journal, const RunOptions& options = {},
             const UndoScope& scope = {});

}  // namespace zkch
