// Removes a node that has no value and no children, and is part of no tree.
#include <algorithm>

#include "check/leftovers.h"
#include "repair/action_kind.h"
#include "repair/undo_planner.h"

namespace zkch {
namespace {

class RemoveEmptyNode : public ActionKind {
 public:
  RemoveEmptyNode()
      : ActionKind("remove-empty-node", Phase::kEmptyNodes, Batching::kMany, {true, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kEmptyParent) return false;
    targets.Add(Action::Type::kRemoveEmptyNode, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kRemoveEmptyNode))
      context.AskForNode(path, wanted);
  }

  void Guard(GuardContext& context) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kRemoveEmptyNode)) {
      const std::optional<Node>& node = context.plain.nodes.at(path);
      if (!node || !context.Passes(FindEmptyNodeObstacle(context.cluster, path, *node))) continue;
      context.plan.actions.push_back({.type = Action::Type::kRemoveEmptyNode,
                                      .path = path,
                                      .czxid = node->stat.czxid,
                                      .summary = "Remove an empty node."});
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const auto want = [](const Action& action, ReadAhead& reads) { reads.Want(action.path); };
    return RunBatch(runner, steps, want, [&](const Step& step, ReadAhead& reads, Batch& batch) {
      const std::string& path = step.action.path;
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, FindOriginal(reads, step.action));
      if (!node) return absl::OkStatus();
      if (node->stat.num_children > 0 || node->stat.version != 0) {
        return runner.Refuse(refusal::kNotEmpty, path, "It is no longer empty.");
      }
      batch.Record(step, {{path, *node}});
      return batch.Add(Transaction().Remove(path, 0), 1);
    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    item.at_once = true;
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, nullptr));
    if (restorable) planner.AcceptNodes(std::move(item), "the empty node");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    for (const Restoration& item : items)
      ZKCH_RETURN_IF_ERROR(Restorer(runner, journal, item).EnsureRoot().status());
    return absl::OkStatus();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
  }
};

}  // namespace

const ActionKind& RemoveEmptyNodeKind() {
  static const RemoveEmptyNode kind;
  return kind;
}

}  // namespace zkch
