// All that the planner, the executor and undo know of one type of action. Each type is a module in
// actions/, and a row in actions/table.cc.
#pragma once

#include "repair/batch.h"
#include "repair/guards.h"
#include "repair/restore.h"

namespace zkch {

class UndoPlanner;

// Actions run in this order, and are undone in the reverse one.
enum class Phase : uint8_t {
  kDatabaseReplicas,
  kReplicas,
  kTables,
  kDatabases,
  kLocks,
  kTreeEntries,  // Of S3Queue, Kafka and KeeperMap.
  kTrees,        // Those whole, and backups.
  kQueueEntries,
  kTombstones,
  kTasks,
  kEmptyNodes,
  kEdits,
  kFixes,
};

// How many actions one call of Run or Undo gets.
enum class Batching : uint8_t { kOneAtATime, kMany, kAll };
inline constexpr size_t kActionsPerBatch = 1000;

struct UndoTerms {
  bool restores;
  std::string_view limit;  // A sentence for the plan, on what undo cannot do. May be empty.
};

class ActionKind {
 public:
  ActionKind(std::string_view name, Phase phase, Batching batching, UndoTerms undo)
      : name(name), phase(phase), batching(batching), undo(undo) {}
  virtual ~ActionKind() = default;

  const std::string_view name;  // In plans and journals, so it never changes.
  const Phase phase;
  const Batching batching;
  const UndoTerms undo;

  // Planning. These are pure.

  // Adds the target that removes this orphan. False if that is another kind's job.
  virtual bool SelectOrphan(const Cluster& cluster, const Finding& orphan,
                            Targets& targets) const = 0;
  // Says what Guard needs and does not have yet. It is asked until it says nothing.
  virtual void AskForDetails(const GuardContext& context, Wanted& wanted) const = 0;
  // Judges its targets, and adds actions or objections to the plan. Runs again before a saved plan
  // is applied or resumed.
  virtual void Guard(GuardContext& context) const = 0;

  // Resuming. `begun` says that the journal has records of the action.

  // Whether the action is past its guards, so that stopping it would do more harm than finishing.
  virtual absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                          bool begun) const = 0;
  // For one that is not under way: whether nothing is left to do.
  virtual absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool begun,
                                          const GuardContext& context) const = 0;

  // One attempt at the actions; see Runner.
  virtual absl::Status Run(Runner& runner, Steps steps) const = 0;

  // Undoing an action that was begun.

  // Accepts, skips or refuses it. Only reads.
  virtual absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const = 0;
  // One attempt at those that were accepted.
  virtual absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const = 0;

  // Optional.

  // For `zkch fix`: adds the targets that mend this table, which is wholly read, and lists in the
  // plan as skipped what it cannot safely mend. Pure.
  virtual void SelectFixes(const Ownership& /*ownership*/, const Table& /*table*/,
                           Targets& /*targets*/, Plan& /*plan*/) const {}
  // One attempt at shutting servers out, made for all actions before the first of them runs.
  virtual absl::Status Fence(Runner& /*runner*/, Steps /*steps*/) const { return absl::OkStatus(); }
  // Names what IsUnderWay, IsFinished and PlanUndo will read, so that all of it is read at once.
  virtual void Anticipate(const Action& /*action*/, ReadAhead& /*reads*/) const {}
  // Keeps what a resumed action must remember of its first judgement.
  virtual void CarryOver(const Action& /*saved*/, Action& /*fresh*/) const {}
};

const ActionKind& KindOf(Action::Type type);
const std::vector<Action::Type>& AllActionTypes();

// Whether a batch of `size` actions of this kind takes another.
inline bool BatchHasRoom(const ActionKind& kind, size_t size) {
  return kind.batching == Batching::kAll ||
         (kind.batching == Batching::kMany && size < kActionsPerBatch);
}

// The key by which a plan's actions are sorted.
inline auto RunOrder(const Action& action) {
  return std::tuple(KindOf(action.type).phase, action.type, std::string_view(action.path));
}

// For a kind whose PlanUndo accepts nothing.
inline absl::Status NeverUndone() { return absl::InternalError("this action has no inverse"); }

}  // namespace zkch
