// A line in the plan of an undo. It is only shown: the undone action's own kind does the work.
#include "repair/action_kind.h"

namespace zkch {
namespace {

class RestoreLine : public ActionKind {
 public:
  explicit RestoreLine(std::string_view name)
      : ActionKind(name, Phase::kEdits, Batching::kOneAtATime, {false, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& /*context*/) const override {}

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& /*tree*/, const Action& /*action*/, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return false;
  }

  absl::Status Run(Runner& /*runner*/, Steps /*steps*/) const override {
    return BadInput("only an undo restores");
  }

  absl::Status PlanUndo(UndoPlanner& /*planner*/, Restoration /*item*/) const override {
    return BadInput("a journal cannot hold an undo's plan");
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }
};

}  // namespace

const ActionKind& RestoreKind() {
  static const RestoreLine kind("restore");
  return kind;
}

const ActionKind& RemoveRestoredKind() {
  static const RestoreLine kind("remove-restored");
  return kind;
}

}  // namespace zkch
