// Removes a replica's record of a part that its server does not have, if a part that the server has
// and that Keeper lists holds the same rows. Any other record is what makes the server fetch the
// part again, and stays.
//
// It rests on the server's answers, which a run must be given anew.
#include <algorithm>

#include "base/status.h"
#include "check/answers_index.h"
#include "check/part_index.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

std::string ReplicaOfRecord(const std::string& record) {
  return std::string(ParentPath(ParentPath(record)));
}

// The record of the part that covers this one. Nothing unless the server has just confirmed it.
std::optional<std::string> CoveringRecord(const GuardContext& context, const std::string& record) {
  const Replica* replica = context.cluster.FindReplica(ReplicaOfRecord(record));
  if (replica == nullptr || !replica->active || replica->lost || !replica->parts_stat)
    return std::nullopt;
  const MissingPart* missing =
      FindMissingPart(context.ownership.options().evidence, replica->path, BaseName(record));
  const auto format = PartFormatOf(*context.cluster.FindTable(OwnerPath(replica->path)));
  if (missing == nullptr || !format || missing->covered_by == missing->name) return std::nullopt;
  const absl::StatusOr<PartName> part = ParsePartName(missing->name, *format);
  const absl::StatusOr<PartName> cover = ParsePartName(missing->covered_by, *format);
  if (!part.ok() || !cover.ok() || !cover->Contains(*part)) return std::nullopt;
  return ChildPath(ParentPath(record), missing->covered_by);
}

void GuardRecord(GuardContext& context, const std::string& path) {
  const std::optional<std::string> cover = CoveringRecord(context, path);
  if (!cover) {
    return context.Refuse(
        refusal::kPartNotCovered, path,
        FormatMessage("Its server does not say now that another part holds its rows. That "
                      "takes --clickhouse, with a URL at which the server answers."));
  }
  const std::optional<Node>& record = context.plain.nodes.at(path);
  const std::optional<Node>& covering = context.plain.nodes.at(*cover);
  const Replica& replica = *context.cluster.FindReplica(ReplicaOfRecord(path));
  const Table& table = *context.cluster.FindTable(OwnerPath(replica.path));
  if (!record || !covering || !GuardTableState(context, table)) return;
  context.plan.actions.push_back(
      {.type = Action::Type::kRemovePartRecord,
       .path = path,
       .czxid = record->stat.czxid,
       .premises = {SameNode(replica.path + "/parts", *replica.parts_stat),
                    SameNode(*cover, covering->stat)},
       .summary = fmt::format("Remove the record of the part {} from replica {} of {}.",
                              BaseName(path), replica.name, TableLabel(table)),
       .details = {fmt::format("{} does not have it, and has its rows in {}.",
                               SqlHostOf(context.ownership, replica), BaseName(*cover))}});
}

// The first premise is the replica's `parts`.
absl::StatusOr<bool> HasSameReplica(TreeReader& tree, const Action& action) {
  const Premise& parts = action.premises.at(0);
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(parts.path));
  return node && node->stat.czxid == parts.czxid;
}

class RemovePartRecord : public ActionKind {
 public:
  RemovePartRecord()
      : ActionKind("remove-part-record", Phase::kFixes, Batching::kMany, {true, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void SelectFixes(const Ownership& ownership, const Table& table, Targets& targets,
                   Plan& plan) const override {
    const CheckOptions& options = ownership.options();
    for (const Replica& replica : table.replicas) {
      const std::string parts = replica.path + "/parts";
      if (options.evidence.answers.empty() && std::ranges::count(options.paths, parts) > 0) {
        plan.skipped.push_back(MakeRefusal(
            refusal::kPartNotCovered, parts,
            FormatMessage("Only its server knows which parts it has. Add --clickhouse URL.")));
      }
      const Disagreement* found = FindDisagreement(options.evidence, replica.path);
      if (found == nullptr || !replica.active) continue;
      for (const MissingPart& part : found->not_on_disk) {
        const std::string path = ChildPath(parts, part.name);
        if (!options.Covers(path)) continue;
        if (!part.covered_by.empty()) {
          targets.Add(Action::Type::kRemovePartRecord, path);
          continue;
        }
        plan.skipped.push_back(MakeRefusal(
            refusal::kPartNotCovered, path,
            "Its server has neither this part nor one that holds its rows. The record stays, so "
            "that a restart of the replica fetches it; zkch doctor has the steps."));
      }
    }
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kRemovePartRecord)) {
      context.AskForNode(path, wanted);
      if (const auto cover = CoveringRecord(context, path)) context.AskForNode(*cover, wanted);
    }
  }

  void Guard(GuardContext& context) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kRemovePartRecord))
      GuardRecord(context, path);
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
    const auto want = [](const Action& action, ReadAhead& reads) {
      WantWhole(action, reads);
      for (const Premise& premise : action.premises) reads.Want(premise.path);
    };
    return RunBatch(runner, steps, want, [&](const Step& step, ReadAhead& reads, Batch& batch) {
      ZKCH_ASSIGN_OR_RETURN(std::vector<WalkedNode> nodes, reads.TakeSubtree(step.action));
      if (nodes.empty()) return absl::OkStatus();
      const std::string replica = ReplicaOfRecord(step.action.path);
      for (const WalkedNode& node : nodes)
        ZKCH_RETURN_IF_ERROR(RefuseMisfit(runner, replica, ReplicaLayout(), node));
      ZKCH_ASSIGN_OR_RETURN(Transaction removal, GuardPremises(runner, reads, step.action));
      for (size_t i = nodes.size(); i-- > 0;)
        removal.Remove(nodes[i].path, nodes[i].node.stat.version);
      const size_t count = nodes.size();
      batch.Record(step, std::move(nodes));
      return batch.Add(std::move(removal), count);
    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    item.at_once = true;
    ZKCH_ASSIGN_OR_RETURN(const bool same, HasSameReplica(planner.tree(), *item.action));
    if (!same) {
      planner.Skip(refusal::kOwnerGone, item.root(), "Its replica is gone, or was created anew.");
      return absl::OkStatus();
    }
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, nullptr));
    if (restorable) planner.AcceptNodes(std::move(item), "the record of a part");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    for (const Restoration& item : items) {
      ZKCH_ASSIGN_OR_RETURN(const bool same, HasSameReplica(runner.tree(), *item.action));
      if (!same) {
        return runner.Refuse(refusal::kOwnerGone, item.root(), "Its replica has gone meanwhile.");
      }
      ZKCH_RETURN_IF_ERROR(Restorer(runner, journal, item).EnsureRoot().status());
    }
    return absl::OkStatus();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
    reads.Want(std::string(ParentPath(action.path)));
  }
};

}  // namespace

const ActionKind& RemovePartRecordKind() {
  static const RemovePartRecord kind;
  return kind;
}

}  // namespace zkch
