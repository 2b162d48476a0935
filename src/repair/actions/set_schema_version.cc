// Gives a replica the schema version of its table, where the two have the same schema.
#include "check/obstacles.h"
#include "check/phrases.h"
#include "check/schema_versions.h"
#include "check/table_sql.h"
#include "repair/action_kind.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

std::string VersionPath(const std::string& replica) { return replica + "/metadata_version"; }

// Whether the node holds what the action wrote, and nothing has written since.
bool IsAsFixLeftIt(const std::optional<Node>& now, const Restoration& item) {
  const NodeStat& before = item.nodes->at(VersionPath(item.root())).node.stat;
  return now && now->stat.czxid == before.czxid && now->stat.version == before.version + 1 &&
         now->data == std::to_string(item.action->target);
}

void GuardSchemaVersion(GuardContext& context, const Table& table, const Replica& replica) {
  const std::optional<Node>& node = context.plain.nodes.at(VersionPath(replica.path));
  if (!node || BlockOnGap(context.cluster, table.path, context.plan) ||
      CompareSchemas(table, replica) != SchemaState::kOnlyVersionDiffers ||
      node->data != std::to_string(*replica.schema->version) ||
      !context.Passes(FindObstacle(context.cluster, VersionPath(replica.path)))) {
    return;
  }
  const int32_t version = table.schema->metadata.stat.version;
  Action action{.type = Action::Type::kSetSchemaVersion,
                .path = replica.path,
                .czxid = replica.stat.czxid,
                .premises = {SameVersion(VersionPath(replica.path), node->stat)},
                .summary = fmt::format("Set metadata_version from {} to {}, the version of {}.",
                                       node->data, version, TableLabel(table)),
                .details = {"The schemas are equal, and no ALTER is pending."},
                .target = version};
  const auto rely_on = [&](const std::string& owner, const Schema& schema) {
    action.premises.push_back(SameVersion(ChildPath(owner, "columns"), schema.columns.stat));
    if (schema.metadata.data.empty()) return;
    action.premises.push_back(SameVersion(ChildPath(owner, "metadata"), schema.metadata.stat));
  };
  rely_on(table.path, *table.schema);
  rely_on(replica.path, *replica.schema);
  context.plan.actions.push_back(std::move(action));
  // An inactive replica reads the node when it is attached.
  if (replica.active) context.FollowWith(replica, "SYSTEM RESTART REPLICA " + SqlNameOf(replica));
}

// They go to the server whose statements come last, so that they follow every restart.
void FollowWithAlters(GuardContext& context, const Table& table) {
  std::vector<const Replica*> mended = context.Taken(Action::Type::kSetSchemaVersion, table);
  std::erase_if(mended, [](const Replica* replica) { return !replica->active; });
  const int64_t count = AltersToCatchUp(table);
  if (mended.empty() || count == 0) return;
  const Replica& last = **std::ranges::max_element(
      mended, {}, [&](const Replica* replica) { return SqlHostOf(context.ownership, *replica); });
  const std::optional<std::string> alter = EmptyAlterSql(last);
  if (!alter) return;
  for (int64_t i = 0; i < count; ++i) context.FollowWith(last, *alter);
  context.plan.notes.push_back(fmt::format(
      "The version of {} has gone back, and parts of a later one are never merged. Each ALTER "
      "below changes no column, and raises the version by one.",
      TableLabel(table)));
}

class SetSchemaVersion : public ActionKind {
 public:
  SetSchemaVersion()
      : ActionKind("set-schema-version", Phase::kFixes, Batching::kMany,
                   {true, "Undo can put a replica's metadata_version back until the next ALTER."}) {
  }

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void SelectFixes(const Ownership& ownership, const Table& table, Targets& targets,
                   Plan& plan) const override {
    for (const Replica& replica : table.replicas) {
      // A lost replica takes its schema from the peer that it clones.
      if (!replica.host || replica.lost || !ownership.options().Covers(VersionPath(replica.path)))
        continue;
      const SchemaState state = CompareSchemas(table, replica);
      if (state == SchemaState::kOnlyVersionDiffers) {
        targets.Add(Action::Type::kSetSchemaVersion, replica.path);
      } else if (state == SchemaState::kAlterPending && replica.active) {
        plan.skipped.push_back(MakeRefusal(
            refusal::kAlterPending, replica.path,
            "Its schema is not the table's, but it has an ALTER still to run. Wait for that; if "
            "it does not finish, zkch doctor says why."));
      } else if (state == SchemaState::kDiffers) {
        plan.skipped.push_back(MakeRefusal(
            refusal::kSchemaDiffers, replica.path,
            "Its columns or keys are not the table's, which a new version number would only hide. "
            "zkch doctor shows the difference and the way out, while the replica is active."));
      }
    }
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kSetSchemaVersion))
      context.AskForNode(VersionPath(path), wanted);
  }

  void Guard(GuardContext& context) const override {
    std::set<const Table*> tables;
    for (const std::string& path : context.targets.Of(Action::Type::kSetSchemaVersion)) {
      const Replica* replica = context.cluster.FindReplica(path);
      if (replica == nullptr || !replica->schema) continue;
      const Table* table = context.cluster.FindTable(OwnerPath(path));
      tables.insert(table);
      GuardSchemaVersion(context, *table, *replica);
    }
    for (const Table* table : tables) FollowWithAlters(context, *table);
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& context) const override {
    ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(tree, action));
    const Replica* replica = context.cluster.FindReplica(action.path);
    if (gone || replica == nullptr || !replica->schema) return gone;
    // An ALTER since then has moved both versions on.
    const Table& table = *context.cluster.FindTable(OwnerPath(action.path));
    return replica->schema->version == action.target ||
           replica->schema->version == table.schema->metadata.stat.version;
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const auto want = [](const Action& action, ReadAhead& reads) {
      for (const Premise& premise : action.premises) reads.Want(premise.path);
    };
    return RunBatch(runner, steps, want, [&](const Step& step, ReadAhead& reads, Batch& batch) {
      const std::string path = VersionPath(step.action.path);
      const std::string value = std::to_string(step.action.target);
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, reads.Find(path));
      if (node && node->data == value) return absl::OkStatus();
      ZKCH_ASSIGN_OR_RETURN(Transaction change, GuardPremises(runner, reads, step.action));
      batch.Record(step, {{path, *node}});
      return batch.Add(std::move(change.Set(path, value, node->stat.version)), 1);
    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    const std::string path = VersionPath(item.root());
    const auto saved = item.nodes->find(path);
    if (saved == item.nodes->end()) return absl::OkStatus();
    const std::string& old_value = saved->second.node.data;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> now, planner.tree().Find(path));
    if (IsAsFixLeftIt(now, item)) {
      planner.Accept(std::move(item),
                     fmt::format("Set metadata_version back to {}. Once the replica is restarted, "
                                 "its ALTERs fail again.",
                                 old_value));
    } else if (!now || now->data != old_value) {
      planner.Skip(refusal::kWrittenSince, path, "It has been written since, as by an ALTER.");
    }
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& /*journal*/,
                    Restorations items) const override {
    Names paths;
    for (const Restoration& item : items) paths.push_back(VersionPath(item.root()));
    const std::vector<absl::StatusOr<Node>> nodes = runner.tree().Read(paths);
    Batch batch(runner);
    for (size_t i = 0; i < items.size(); ++i) {
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      const std::string& old_value = items[i].nodes->at(paths[i]).node.data;
      if (nodes[i]->data == old_value) continue;
      if (!IsAsFixLeftIt(*nodes[i], items[i])) {
        return runner.Refuse(refusal::kWrittenSince, paths[i], "It has been written since.");
      }
      ZKCH_RETURN_IF_ERROR(
          batch.Add(Transaction().Set(paths[i], old_value, nodes[i]->stat.version), 1));
    }
    return batch.Commit();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.Want(action.path);
    reads.Want(VersionPath(action.path));
  }
};

}  // namespace

const ActionKind& SetSchemaVersionKind() {
  static const SetSchemaVersion kind;
  return kind;
}

}  // namespace zkch
