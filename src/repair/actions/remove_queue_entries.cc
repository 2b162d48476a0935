// Removes entries of an inactive replica's queue.
#include <algorithm>

#include "base/text.h"
#include "check/obstacles.h"
#include "check/part_index.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

std::string EntryLabel(const LogEntry& entry) {
  const std::string& part = entry.new_part.empty() ? entry.drop_range : entry.new_part;
  return std::string(TypeName(entry.type)) + (part.empty() ? "" : " " + part);
}

// The parts of each replica, dead and lost ones included: the data may yet come from them.
using PartsByReplica = std::vector<std::pair<std::string, PartIndex>>;

// Nothing if the entry can never be done, so that dropping it changes no outcome.
std::optional<std::string> WhyItMatters(const LogEntry& entry, std::optional<PartNameFormat> format,
                                        const PartsByReplica& held) {
  if (entry.type != LogEntryType::kGet && entry.type != LogEntryType::kMerge &&
      entry.type != LogEntryType::kMutate) {
    return "It is not a fetch, merge or mutation, and its peers have carried it out or will.";
  }
  if (!format || !entry.not_understood.empty()) return "It is not understood in full.";
  const absl::StatusOr<PartName> part = ParsePartName(entry.new_part, *format);
  if (!part.ok()) return "Its part's name is not understood.";
  for (const auto& [replica, index] : held) {
    if (const PartName* found = index.FindIntersecting(*part)) {
      return fmt::format("Replica {} has data that it concerns, in {}.", replica, ToString(*found));
    }
  }
  return std::nullopt;
}

std::optional<Refusal> WhyNotStopped(const Replica& replica) {
  if (replica.half_dropped()) {
    return MakeRefusal(refusal::kHalfDropped, replica.path,
                       "The replica is half dropped; drop-replica finishes that.");
  }
  if (!replica.active) return std::nullopt;
  const std::string table = replica.address ? SqlIdentifier(replica.address->database) + "." +
                                                  SqlIdentifier(replica.address->table)
                                            : "...";
  return MakeRefusal(refusal::kReplicaActive, replica.path,
                     fmt::format("The replica is active, and runs its queue from memory. On {0}, "
                                 "run DETACH TABLE {1} first, "
                                 "and ATTACH TABLE {1} afterwards.",
                                 replica.address ? replica.address->host : "its server", table));
}

void GuardEntries(GuardContext& context, const Replica& replica) {
  const Cluster& cluster = context.cluster;
  const Targets& targets = context.targets;
  Plan& plan = context.plan;
  const Table& table = *cluster.FindTable(OwnerPath(replica.path));
  if (BlockOnGap(cluster, table.path, plan) || !context.Passes(WhyNotStopped(replica))) return;

  const std::optional<PartNameFormat> format = PartFormatOf(table);
  PartsByReplica held;
  for (const Replica& each : table.replicas) {
    if (format) held.emplace_back(each.name, PartIndex(*each.parts, *format));
  }
  std::map<std::string, const LogNode*> entries;
  std::vector<Need> needs;
  for (const LogNode& node : *replica.queue) {
    const std::string path = replica.path + "/queue/" + node.name;
    if (!targets.Of(Action::Type::kRemoveQueueEntries).contains(path)) continue;
    if (!context.Passes(FindObstacle(cluster, path))) continue;
    entries[path] = &node;
    if (const std::optional<std::string> reason = WhyItMatters(node.entry, format, held)) {
      needs.push_back({Risk::kDivergence, table.path, path,
                       fmt::format("Without `{}` this replica would differ from its peers. {}",
                                   EntryLabel(node.entry), *reason)});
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
  for (const auto& [path, node] : entries) {
    action.nodes.push_back(path);
    action.judged_zxid = std::max(action.judged_zxid, node->stat.czxid);
    action.details.push_back(fmt::format("{}: {}, age {}", node->name, EntryLabel(node->entry),
                                         FormatAge(cluster.Age(node->stat.ctime_ms))));
  }
  plan.actions.push_back(std::move(action));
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

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    const Request& request = context.plan.request;
    const Replica* replica = context.cluster.FindReplica(request.queue);
    if (request.repair == Repair::kRemoveQueueEntries && replica != nullptr)
      GuardEntries(context, *replica);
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
