// One guarded change to one node: create, set, or remove with all that is below it. It follows none
// of ClickHouse's protocols, so in or above a tree of ClickHouse's it needs a waiver.
#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "cluster/inspect.h"
#include "repair/action_kind.h"
#include "repair/actions/edit_subtree.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

// Planning.

std::string Preview(const std::string& value) {
  constexpr size_t kShownBytes = 200;
  if (value.empty()) return "(empty)";
  const std::string masked = MaskSecrets(value);
  if (masked.size() <= kShownBytes) return Printable(masked);
  return fmt::format("{}... ({})", Printable(masked.substr(0, kShownBytes)),
                     Count(value.size(), "byte"));
}

// Sessions, users, functions and the like have no shape to go by, only their usual places.
bool IsUsualClickHousePath(const Request& request, std::string_view path) {
  for (const char* name :
       {"access", "backups", "keeper_map", "named_collections", "s3queue", "series", "sessions",
        "stop_replicated_ddl_queries", "task_queue", "txn", "udf", "workload", "zero_copy"}) {
    if (IsAtOrUnder(path, ChildPath("/clickhouse", name))) return true;
  }
  return path == "/clickhouse" && request.repair != Repair::kCreate;
}

// Where the path is among ClickHouse's trees, as the start of a sentence. Nothing if it is clear of
// them. The cluster holds only the trees that the path is in or above.
std::optional<std::string> PlaceAmongTrees(const Cluster& cluster, const Request& request) {
  const std::string& path = request.targets.front();
  if (const std::optional<std::string_view> tree = EnclosingTree(cluster, path)) {
    return *tree == path ? "It is a tree of ClickHouse's"
                         : fmt::format("It is in {}, a tree of ClickHouse's", *tree);
  }
  const bool above = !cluster.tables.empty() || !cluster.databases.empty() ||
                     !cluster.queues.empty() || !cluster.registrations.empty() ||
                     !cluster.lock_counts.empty() || !cluster.other_residents.empty();
  if (above) return "It is above trees of ClickHouse's";
  if (IsUsualClickHousePath(request, path)) return "It is where ClickHouse keeps its own nodes";
  if (cluster.complete()) return std::nullopt;
  return fmt::format("It may be in or above a tree of ClickHouse's ({}: {})",
                     cluster.gaps.front().path, cluster.gaps.front().reason);
}

// The command that removes it by ClickHouse's own protocol, with the guards that rm lacks.
std::string ProperRemoval(const Cluster& cluster, const Request& request) {
  const std::string& path = request.targets.front();
  const auto command = [&](const char* program, const Names& words) {
    return fmt::format(" The proper way, which checks for owners and data, is `{}`.",
                       Command(request.check, program, words));
  };
  if (request.repair != Repair::kRemove) return "";
  if (cluster.FindTable(path) != nullptr || cluster.FindDatabase(path) != nullptr)
    return command("zkch", {"drop-table", path});
  if (cluster.FindReplica(path) != nullptr || cluster.FindDatabaseReplica(path) != nullptr)
    return command("zkch", {"drop-replica", path});
  return cluster.FindTask(path) != nullptr ? command("zkch-rmtask", {path}) : "";
}

// What makes this edit more dangerous than most, as sentences.
std::string EditDangers(const GuardContext& context) {
  const std::string& path = context.plan.request.targets.front();
  Names active;
  for (const ReplicaAround& replica : ReplicasAround(context.cluster, path)) {
    if (replica.active) active.emplace_back(BaseName(ParentPath(replica.sign)));
  }
  std::string dangers;
  if (!active.empty())
    dangers = fmt::format(" Servers are using it now (active: {}).", JoinSome(active));
  const auto summary = context.plain.summaries.find(path);
  if (summary != context.plain.summaries.end() && summary->second.counter_steps > 0) {
    dangers +=
        " It holds counters. If ClickHouse creates them again, they start from zero, and inserts "
        "or queries can then vanish without an error.";
  }
  return dangers;
}

std::optional<Refusal> FindEditObstacle(const GuardContext& context, const std::string& path) {
  const Repair repair = context.plan.request.repair;
  const std::optional<Node>& node = context.plain.nodes.at(path);
  if (IsAtOrUnder(path, "/zookeeper") || IsAtOrUnder(path, "/keeper") ||
      (path == "/" && repair == Repair::kRemove)) {
    return MakeRefusal(refusal::kProtectedNode, path, "It is Keeper's own.");
  }
  if (!CanBeWritten(path)) {
    return MakeRefusal(refusal::kUnwritableName, path,
                       "Its name has control characters or is not UTF-8.");
  }
  for (const std::string& excluded : context.plan.request.scan.exclude) {
    if (repair != Repair::kRemove || !IsAtOrUnder(excluded, path)) continue;
    return MakeRefusal(refusal::kExcluded, path,
                       FormatMessage("It overlaps --exclude {}.", excluded));
  }
  if (!node) return std::nullopt;
  if (repair == Repair::kCreate) {
    return MakeRefusal(refusal::kNodeExists, path, "It exists. zkch set changes its value.");
  }
  if (node->stat.ephemeral()) {
    return MakeRefusal(refusal::kEphemeralNode, path,
                       "It is ephemeral, so a live session owns it. No waiver covers that.");
  }
  if (BaseName(path) == "metadata" && context.cluster.FindTable(ParentPath(path)) != nullptr) {
    return MakeRefusal(
        refusal::kProtectedNode, path,
        "Its version is the table's schema version. Any change, even one that is taken back, "
        "makes every ALTER fail. No waiver covers that.");
  }
  return std::nullopt;
}

bool GuardSubtreeRemoval(GuardContext& context, const Node& root, Action& action) {
  const Request& request = context.plan.request;
  const std::string proper = ProperRemoval(context.cluster, request);
  if (root.stat.num_children > 0 && !request.recursive) {
    context.Refuse(
        refusal::kNotEmpty, action.path,
        FormatMessage("It has {}. --recursive removes them too.{}",
                      Count(static_cast<uint64_t>(root.stat.num_children), "child", "children"),
                      proper));
    return false;
  }
  size_t replicas = 0;
  for (const Table& table : context.cluster.tables) {
    for (const Replica& replica : table.replicas) {
      if (!IsAtOrUnder(replica.path, action.path)) continue;
      if (replica.active) {
        context.Refuse(refusal::kReplicaActive, replica.path,
                       "It is active. No waiver covers that." + proper);
        return false;
      }
      ++replicas;
      if (replica.host)
        action.premises.push_back(SameVersion(replica.path + "/host", *replica.host));
    }
  }
  const SubtreeSummary& summary = context.plain.summaries.at(action.path);
  if (summary.misfit) {
    Refusal obstacle = ExplainMisfit(*summary.misfit, action.path);
    if (summary.misfit->kind == Misfit::Kind::kUnreadable) {
      context.plan.blockers.push_back({obstacle.path, obstacle.reason});
    } else {
      context.Refuse(obstacle.code, obstacle.path, obstacle.reason + proper);
    }
    return false;
  }
  action.judged_zxid = summary.newest_zxid;
  action.summary = summary.nodes <= 1 ? "Remove the node."
                                      : fmt::format("Remove it with all below it: {}.",
                                                    Count(summary.nodes, "node"));
  if (!root.data.empty()) action.details.push_back("Its value: " + Preview(root.data));
  if (replicas > 0) {
    action.details.push_back(
        fmt::format("That takes {}. Nothing checks whether a stopped server still needs them, or "
                    "whether their parts survive.{}",
                    Count(replicas, "replica"), proper));
  }
  for (const DdlQueue& queue : context.cluster.queues) {
    const auto goes = [&](const DdlTask& task) { return IsAtOrUnder(task.path, action.path); };
    if (queue.database_log || std::ranges::none_of(queue.tasks, goes)) continue;
    context.plan.notes.emplace_back(KindOf(Action::Type::kRemoveTask).undo.limit);
    break;
  }
  WarnOfCounters(action.path, summary.counter_steps, context.plan);
  return true;
}

void GuardEdit(GuardContext& context, const std::string& path) {
  const Request& request = context.plan.request;
  const std::optional<Node>& node = context.plain.nodes.at(path);
  const std::string above(ParentPath(path));
  const std::optional<Node>& parent = context.plain.nodes.at(above);
  if (!node && request.repair != Repair::kCreate) return;
  if (!context.Passes(FindEditObstacle(context, path))) return;
  Action action{Action::Type::kEdit, path, node ? node->stat.czxid : 0};
  if (node) action.premises.push_back(SameVersion(path, node->stat));
  if (parent && path != "/") action.premises.push_back(SameNode(above, parent->stat));
  if (request.repair == Repair::kRemove) {
    action.edit = {Edit::Type::kRemove};
    if (!GuardSubtreeRemoval(context, *node, action)) return;
  } else if (request.repair == Repair::kSet) {
    action.edit = {Edit::Type::kSet, request.value};
    action.summary = fmt::format("Set its value, which is at version {}.", node->stat.version);
    action.details = {"Old: " + Preview(node->data), "New: " + Preview(request.value)};
  } else if (parent && parent->stat.ephemeral()) {
    return context.Refuse(refusal::kEphemeralNode, above,
                          "It is ephemeral, and so can have no children.");
  } else {
    action.edit = {Edit::Type::kCreate, path == request.targets.front() ? request.value : ""};
    action.summary = "Create the node.";
    action.details = {"Value: " + Preview(action.edit->value)};
  }
  context.plan.actions.push_back(std::move(action));
}

// Running.

// Whether the node is just as the create or set leaves it.
bool ShowsEdit(const Action& action, const std::optional<Node>& node) {
  if (!node || node->data != action.edit->value || node->stat.ephemeral()) return false;
  if (action.edit->type == Edit::Type::kCreate) return node->stat.version == 0;
  const auto own = std::ranges::find(action.premises, action.path, &Premise::path);
  return own != action.premises.end() && node->stat.czxid == action.czxid &&
         node->stat.version == own->version + 1;
}

absl::Status WriteValue(Runner& runner, const Step& step) {
  const Action& action = step.action;
  const bool creates = action.edit->type == Edit::Type::kCreate;
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, runner.tree().Find(action.path));
  // After a lost reply the change may be there already.
  if (!runner.journal().HasBegun(step.index) || !ShowsEdit(action, node)) {
    if (creates && node)
      return runner.Refuse(refusal::kNodeExists, action.path,
                           "Someone else has created it meanwhile.");
    ZKCH_ASSIGN_OR_RETURN(Transaction write, GuardPremises(runner, runner.tree(), action));
    if (creates) {
      ZKCH_ASSIGN_OR_RETURN(const Acl acl,
                            AclOf(runner.tree(), std::string(ParentPath(action.path))));
      write.Create(action.path, action.edit->value, acl);
      runner.journal().AddBegun(step.index);
    } else {
      if (!node) return TryAgain(action.path);
      write.Set(action.path, action.edit->value, node->stat.version);
      ZKCH_RETURN_IF_ERROR(runner.Record(step, {{action.path, *node}}));
    }
    ZKCH_RETURN_IF_ERROR(runner.Commit(std::move(write), 1));
    ZKCH_ASSIGN_OR_RETURN(node, runner.tree().Find(action.path));
  }
  // Its czxid tells an undo this node from a successor.
  if (!creates || !ShowsEdit(action, node)) return absl::OkStatus();
  return runner.Record(step, {{action.path, *node}});
}

// Without its `host` a replica cannot activate while the rest goes.
absl::Status RemoveHostsFirst(Runner& runner, const Step& step, const Purge::Inspector& inspect) {
  Names paths;
  for (const Premise& premise : step.action.premises) {
    if (premise.path != step.action.path && IsAtOrUnder(premise.path, step.action.path))
      paths.push_back(premise.path);
  }
  std::vector<absl::StatusOr<Node>> hosts = runner.tree().Read(paths);
  std::vector<WalkedNode> found;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (absl::IsNotFound(hosts[i].status())) continue;
    ZKCH_RETURN_IF_ERROR(hosts[i].status());
    ZKCH_RETURN_IF_ERROR(inspect(found.emplace_back(WalkedNode{paths[i], *std::move(hosts[i])})));
  }
  ZKCH_RETURN_IF_ERROR(runner.Record(step, found));
  return CommitAll(runner, {}, RemoveAtOnce(found).operations());
}

absl::Status RemoveSubtree(Runner& runner, const Step& step) {
  const Action& action = step.action;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(runner.tree(), action));
  if (!root) return absl::OkStatus();
  const auto unchanged = [&](const WalkedNode& item) {
    if (std::max(item.node.stat.czxid, item.node.stat.mzxid) <= action.judged_zxid)
      return absl::OkStatus();
    return runner.Refuse(refusal::kWrittenSince, item.path,
                         "It has been written since the plan was made.");
  };
  ZKCH_RETURN_IF_ERROR(unchanged({action.path, *root}));
  ZKCH_RETURN_IF_ERROR(runner.Record(step, {{action.path, *root}}));
  ZKCH_RETURN_IF_ERROR(RemoveHostsFirst(runner, step, unchanged));
  Purge purge(runner, step, Transaction().Check(action.path, root->stat.version));
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {}, {}, unchanged));
  return purge.Finish();
}

// Undoing.

Refusal WrittenSince(const Restoration& item) {
  const auto saved = item.nodes->find(item.root());
  const bool was_set = item.action->edit->type == Edit::Type::kSet && saved != item.nodes->end();
  return MakeRefusal(refusal::kWrittenSince, item.root(),
                     "It has been written since this run, perhaps by a later run or its undo. " +
                         (was_set ? "If you are sure, use zkch set. Its value before this run: " +
                                        Preview(saved->second.node.data)
                                  : std::string("If you are sure, use zkch rm.")));
}

// The inverse of a create or a set. Empty if nothing is to be taken back; nothing if someone has
// written since.
absl::StatusOr<std::optional<Transaction>> DraftInverse(TreeReader& tree,
                                                        const JournalContents& journal,
                                                        const Restoration& item) {
  const Action& action = *item.action;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(action.path));
  const auto saved = item.nodes->find(action.path);
  const Node* recorded = saved == item.nodes->end() ? nullptr : &saved->second.node;
  if (action.edit->type == Edit::Type::kCreate) {
    if (!node) return Transaction();
    if (!ShowsEdit(action, node) ||
        (recorded != nullptr && recorded->stat.czxid != node->stat.czxid))
      return std::nullopt;
    return Transaction().Remove(action.path, 0);
  }
  if (recorded == nullptr) return Transaction();
  if (ShowsEdit(action, node))
    return Transaction().Set(action.path, recorded->data, node->stat.version);
  if (!node || node->stat.czxid != action.czxid || node->data != recorded->data)
    return std::nullopt;
  const int32_t writes = node->stat.version - recorded->stat.version;
  if (writes == 0 || (writes == 2 && journal.undo_begun)) return Transaction();
  return std::nullopt;
}

absl::Status PlanInverse(UndoPlanner& planner, Restoration item) {
  ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> inverse,
                        DraftInverse(planner.tree(), planner.journal(), item));
  if (inverse && inverse->operations().empty()) return absl::OkStatus();
  const bool created = item.action->edit->type == Edit::Type::kCreate;
  if (inverse && created) {
    ZKCH_ASSIGN_OR_RETURN(const Names children, planner.tree().ListOne(item.root()));
    const auto goes_too = [&](const std::string& name) {
      return planner.IsAccepted(ChildPath(item.root(), name));
    };
    if (!std::ranges::all_of(children, goes_too)) inverse.reset();
  }
  if (!inverse) {
    planner.Refuse(item, WrittenSince(item));
  } else if (created) {
    planner.Accept(std::move(item), "Remove the node that the run created.");
  } else {
    planner.Accept(std::move(item),
                   "Set its value back to: " + Preview(inverse->operations().front().data));
  }
  return absl::OkStatus();
}

class EditNode : public ActionKind {
 public:
  EditNode()
      : ActionKind(
            "edit", Phase::kEdits, Batching::kOneAtATime,
            {true, "Undo restores nodes and values. It never takes a counter or a version back."}) {
  }

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kEdit)) {
      context.AskForNode(path, wanted);
      context.AskForNode(std::string(ParentPath(path)), wanted);
      if (context.plan.request.repair == Repair::kRemove && !context.plain.summaries.contains(path))
        wanted.summaries.push_back(path);
    }
  }

  void Guard(GuardContext& context) const override {
    const Request& request = context.plan.request;
    const PathSet& paths = context.targets.Of(Action::Type::kEdit);
    if (paths.empty() || !IsEdit(request.repair)) return;
    for (const std::string& path : paths) GuardEdit(context, path);
    const std::optional<std::string> place = PlaceAmongTrees(context.cluster, request);
    if (!place || !context.plan.status().ok()) return;
    const std::string& path = request.targets.front();
    const std::string risk =
        fmt::format("{}, and zkch cannot tell whether ClickHouse survives this edit.{}", *place,
                    EditDangers(context));
    if (!context.plan.actions.empty()) context.plan.actions.back().details.push_back(risk);
    context.needs.push_back(
        {Risk::kRawEdit, path, path, risk + ProperRemoval(context.cluster, request)});
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool begun) const override {
    if (!begun || action.edit->type != Edit::Type::kRemove) return false;
    ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(tree, action));
    return !gone;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool begun,
                                  const GuardContext& /*context*/) const override {
    if (action.edit->type == Edit::Type::kRemove) return IsGone(tree, action);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(action.path));
    return begun && ShowsEdit(action, node);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Step& step = steps.front();
    return step.action.edit->type == Edit::Type::kRemove ? RemoveSubtree(runner, step)
                                                         : WriteValue(runner, step);
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    if (item.action->edit->type == Edit::Type::kRemove)
      return PlanSubtreeRestore(planner, std::move(item));
    return PlanInverse(planner, std::move(item));
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    const Restoration& item = items.front();
    if (item.action->edit->type == Edit::Type::kRemove)
      return RestoreSubtree(runner, journal, item);
    ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> inverse,
                          DraftInverse(runner.tree(), journal, item));
    if (!inverse) return runner.Refuse(WrittenSince(item));
    return inverse->operations().empty() ? absl::OkStatus() : runner.Commit(*std::move(inverse), 1);
  }
};

}  // namespace

const ActionKind& EditKind() {
  static const EditNode kind;
  return kind;
}

}  // namespace zkch
