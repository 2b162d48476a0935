// Removes entries of an inactive replica's queue.
#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/dead_entries.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "check/table_sql.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

std::optional<Refusal> WhyNotStopped(const Cluster& cluster, const Replica& replica) {
  if (replica.half_dropped()) {
    return MakeRefusal(refusal::kHalfDropped, replica.path,
                       "The replica is half dropped; drop-replica finishes that.");
  }
  if (!replica.active) return std::nullopt;
  return MakeRefusal(refusal::kReplicaActive, replica.path,
                     fmt::format("The replica is active, and runs its queue from memory. On {}, "
                                 "run {} first, and {} afterwards.",
                                 replica.address ? replica.address->host : "its server",
                                 DetachSql(cluster, replica), AttachSql(cluster, replica)));
}

void SelectDeadEntries(const Ownership& ownership, const Replica& replica, EntryJudge& judge,
                       Targets& targets, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  const CheckOptions& options = ownership.options();
  const std::string queue = replica.path + "/queue";
  for (const LogNode& node : *replica.queue) {
    const std::string path = ChildPath(queue, node.name);
    if (!options.Covers(path)) continue;
    const auto is_named = [&](const std::string& given) {
      return std::ranges::count(options.paths, given) > 0;
    };
    // A young entry of a live replica may only be newer than the lists of parts.
    if (replica.active && cluster.Age(node.stat.ctime_ms) < options.stuck_after &&
        !is_named(path) && !is_named(queue)) {
      continue;
    }
    const EntryVerdict verdict = judge.VerdictOn(replica, node.entry);
    if (verdict.dead() && !replica.active) {
      targets.Add(Action::Type::kRemoveQueueEntries, path);
    } else if (verdict.dead()) {
      plan.skipped.push_back(
          MakeRefusal(refusal::kReplicaActive, path,
                      fmt::format("`{}` can never run. {} {}", EntryLabel(node.entry),
                                  verdict.reason, WhyNotStopped(cluster, replica)->reason)));
    } else if (verdict.state != EntryVerdict::State::kMayRun || is_named(path)) {
      plan.skipped.push_back(
          MakeRefusal(refusal::kEntryMatters, path,
                      FormatMessage("`{}` stays. {} {} removes it with --accept divergence.",
                                    EntryLabel(node.entry), verdict.reason,
                                    FlagOr("zkch-rmtask --replica", "remove-queue-entries"))));
    }
  }
}

// A replica that is rid of an entry may plan a merge that clashes with a peer's copy of it.
void NoteCopiesThatStay(GuardContext& context, const Table& table, const PathSet& parts) {
  const PathSet& removed = context.targets.Of(Action::Type::kRemoveQueueEntries);
  for (const Replica& peer : table.replicas) {
    const auto stays = [&](const LogNode& node) {
      return parts.contains(node.entry.new_part) &&
             !removed.contains(peer.path + "/queue/" + node.name);
    };
    if (peer.lost || std::ranges::none_of(*peer.queue, stays)) continue;
    std::string note = fmt::format(
        "{} has the same entries. Remove them there too before the table is attached again.",
        peer.path);
    if (std::ranges::count(context.plan.notes, note) == 0)
      context.plan.notes.push_back(std::move(note));
  }
}

void GuardEntries(GuardContext& context, const Replica& replica) {
  const Cluster& cluster = context.cluster;
  const Targets& targets = context.targets;
  Plan& plan = context.plan;
  const Table& table = *cluster.FindTable(OwnerPath(replica.path));
  if (BlockOnGap(cluster, table.path, plan) || !context.Passes(WhyNotStopped(cluster, replica)))
    return;

  EntryJudge judge(table);
  std::map<std::string, const LogNode*> entries;
  std::vector<Need> needs;
  for (const LogNode& node : *replica.queue) {
    const std::string path = replica.path + "/queue/" + node.name;
    if (!targets.Of(Action::Type::kRemoveQueueEntries).contains(path)) continue;
    if (!context.Passes(FindObstacle(cluster, path))) continue;
    entries[path] = &node;
    if (const EntryVerdict verdict = judge.VerdictOn(replica, node.entry); !verdict.dead()) {
      needs.push_back({Risk::kDivergence, table.path, path,
                       fmt::format("Without `{}` this replica would differ from its peers. {}",
                                   EntryLabel(node.entry), verdict.reason)});
    }
  }
  for (Refusal& refusal : UnmetNeeds(needs, plan)) {
    entries.erase(refusal.path);
    (targets.picked ? plan.skipped : plan.refusals).push_back(std::move(refusal));
  }
  if (entries.empty()) return;

  Action action{Action::Type::kRemoveQueueEntries,
                replica.path,
                replica.stat.czxid,
                {{replica.path + "/host", replica.host->czxid, replica.host->version}}};
  action.summary = fmt::format("Remove {} of replica {}.",
                               Count(entries.size(), "queue entry", "queue entries"), replica.name);
  PathSet parts;
  for (const auto& [path, node] : entries) {
    const EntryVerdict verdict = judge.VerdictOn(replica, node->entry);
    if (verdict.dead()) parts.insert(node->entry.new_part);
    action.nodes.push_back(path);
    action.judged_zxid = std::max(action.judged_zxid, node->stat.czxid);
    action.details.push_back(fmt::format("{}: {}, age {}. {}", node->name, EntryLabel(node->entry),
                                         FormatAge(cluster.Age(node->stat.ctime_ms)),
                                         verdict.reason));
  }
  plan.actions.push_back(std::move(action));
  NoteCopiesThatStay(context, table, parts);
  if (plan.request.repair != Repair::kFix) return;
  // The tables of a Replicated database come back together.
  const FollowUp attach{SqlHostOf(context.ownership, replica), AttachSql(cluster, replica)};
  if (!attach.sql.starts_with("ATTACH DATABASE") || std::ranges::count(plan.sql, attach) == 0) {
    context.FollowWith(replica, attach.sql);
  }
}

class RemoveQueueEntries : public ActionKind {
 public:
  RemoveQueueEntries()
      : ActionKind("remove-queue-entries", Phase::kQueueEntries, Batching::kOneAtATime,
                   {false, "Undo cannot put back queue entries."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void SelectFixes(const Ownership& ownership, const Table& table, Targets& targets,
                   Plan& plan) const override {
    std::optional<EntryJudge> judge;
    for (const Replica& replica : table.replicas) {
      // A lost replica throws its queue away when it returns.
      if (!replica.host || replica.lost || replica.queue->empty()) continue;
      if (!judge) judge.emplace(table);
      SelectDeadEntries(ownership, replica, *judge, targets, plan);
    }
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    const Request& request = context.plan.request;
    PathSet replicas;
    if (request.repair == Repair::kRemoveQueueEntries) replicas.insert(request.queue);
    for (const std::string& entry : context.targets.Of(Action::Type::kRemoveQueueEntries)) {
      replicas.emplace(ParentPath(ParentPath(entry)));
    }
    for (const std::string& path : replicas) {
      const Replica* replica = context.cluster.FindReplica(path);
      if (replica != nullptr && replica->queue) GuardEntries(context, *replica);
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    const auto absent = [](const absl::StatusOr<Node>& node) {
      return absl::IsNotFound(node.status());
    };
    if (std::ranges::all_of(tree.Read(action.nodes), absent)) return true;
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Action& action = steps.front().action;
    const std::string active_path = action.path + "/is_active";
    const std::string directory(ParentPath(action.path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, runner.tree().Find(directory));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> active, runner.tree().Find(active_path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(runner.tree(), action));
    if (!root || !replicas) return absl::OkStatus();
    if (active)
      return runner.Refuse(refusal::kReplicaActive, active_path, "The replica has become active.");
    ZKCH_ASSIGN_OR_RETURN(Transaction guard, GuardPremises(runner, runner.tree(), action));
    // A replacement may reach the same version of `host`, but its joining raises this one.
    guard.Check(directory, replicas->stat.version).CheckAbsent(active_path);
    Batch batch(runner);
    ZKCH_RETURN_IF_ERROR(RemoveListed(runner, steps.front(), runner.tree(), guard, batch));
    return batch.Commit();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    for (const std::string& entry : item.action->details) {
      planner.Skip(refusal::kNeverUndone, item.root() + "/queue",
                   "Queue entries are never restored. " + entry);
    }
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }
};

}  // namespace

const ActionKind& RemoveQueueEntriesKind() {
  static const RemoveQueueEntries kind;
  return kind;
}

}  // namespace zkch
