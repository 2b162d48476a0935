// Removes a Replicated database's replica. It raises no version on waking, so the only fence is to
// remove all of it at once.
#include <algorithm>

#include "check/leftovers.h"
#include "repair/action_kind.h"
#include "repair/database_log.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"

namespace zkch {
namespace {

class DropDatabaseReplica : public ActionKind {
 public:
  DropDatabaseReplica()
      : ActionKind("drop-database-replica", Phase::kDatabaseReplicas, Batching::kOneAtATime,
                   {true, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kInactiveDatabaseReplica) return false;
    targets.Add(Action::Type::kDropDatabaseReplica, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kDropDatabaseReplica)) {
      if (context.cluster.FindDatabaseReplica(path) != nullptr) context.AskToInspect(path, wanted);
    }
  }

  void Guard(GuardContext& context) const override {
    for (const Database& database : context.cluster.databases) {
      const auto removed = context.Taken(Action::Type::kDropDatabaseReplica, database);
      if (removed.empty() || BlockOnGap(context.cluster, database.path, context.plan)) continue;
      for (const DatabaseReplica* replica : removed) {
        Action action{
            Action::Type::kDropDatabaseReplica,
            replica->path,
            replica->stat.czxid,
            {SameNode(database.path, database.stat), SameVersion(replica->path, replica->stat)}};
        action.summary = fmt::format("Remove replica {} of a Replicated database.", replica->name);
        const ReplicaOwner owner{replica->active, "active",
                                 context.ownership.servers().Of(*replica), AddressOf(*replica)};
        if (!GuardOwner(context, owner, action) ||
            !context.Passes(FindObstacle(context.cluster, replica->path)))
          continue;
        if (context.KeepsAReplica(database)) {
          action.details.emplace_back("An empty entry in the database's log tells its peers.");
        }
        context.plan.actions.push_back(std::move(action));
      }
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
    const Step& step = steps.front();
    ReadAhead reads(runner.tree());
    WantWhole(step.action, reads);
    ZKCH_RETURN_IF_ERROR(reads.Load());
    ZKCH_ASSIGN_OR_RETURN(const std::vector<WalkedNode> nodes, reads.TakeSubtree(step.action));
    if (nodes.empty()) return absl::OkStatus();
    for (const WalkedNode& item : nodes) {
      if (item.path == step.action.path + "/active") {
        return runner.Refuse(refusal::kReplicaActive, item.path,
                             "The replica's server has woken up.");
      }
      ZKCH_RETURN_IF_ERROR(RefuseMisfit(runner, step.action.path, DatabaseReplicaLayout(), item));
    }
    ZKCH_ASSIGN_OR_RETURN(Transaction removal, GuardPremises(runner, reads, step.action));
    ZKCH_RETURN_IF_ERROR(runner.Record(step, nodes));
    return CommitAndTellPeers(runner, step.action.path, removal.Append(RemoveAtOnce(nodes)),
                              nodes.size(), [&] { return IsGone(runner.tree(), step.action); });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    item.is_replica = item.at_once = true;
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, nullptr));
    if (restorable) planner.AcceptNodes(std::move(item), "the database replica");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    Restorer replica(runner, journal, items.front());
    ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> create, replica.DraftRoot(runner.tree()));
    if (create)
      ZKCH_RETURN_IF_ERROR(CommitAndTellPeers(
          runner, items.front().root(), *std::move(create), 1, [&]() -> absl::StatusOr<bool> {
            ZKCH_ASSIGN_OR_RETURN(const auto refusal,
                                  CheckOwner(runner.tree(), journal, *items.front().action));
            return refusal.has_value();
          }));
    return replica.ConfirmRoot(runner.tree()).status();
  }
};

}  // namespace

const ActionKind& DropDatabaseReplicaKind() {
  static const DropDatabaseReplica kind;
  return kind;
}

}  // namespace zkch
