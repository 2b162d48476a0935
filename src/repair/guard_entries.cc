// Guards for entries of a replica's queue.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/part_index.h"
#include "repair/guards.h"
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

std::optional<std::string> WhyNotStopped(const Replica& replica) {
  if (replica.half_dropped()) return "The replica is half dropped; drop-replica finishes that.";
  if (!replica.active) return std::nullopt;
  const std::string table = replica.address ? SqlIdentifier(replica.address->database) + "." +
                                                  SqlIdentifier(replica.address->table)
                                            : "...";
  return fmt::format(
      "The replica is active, and runs its queue from memory. On {0}, run DETACH TABLE {1} first, "
      "and ATTACH TABLE {1} afterwards.",
      replica.address ? replica.address->host : "its server", table);
}

}  // namespace

void GuardEntries(const Judge& judge, const Targets& targets, Plan& plan) {
  const Cluster& cluster = judge.cluster();
  const Replica* replica = cluster.FindReplica(plan.request.queue);
  if (plan.request.repair != Repair::kRemoveQueueEntries || replica == nullptr) return;
  const Table& table = *cluster.FindTable(OwnerPath(replica->path));
  if (BlockOnGap(cluster, table.path, plan)) return;
  if (const std::optional<std::string> reason = WhyNotStopped(*replica)) {
    return plan.refusals.push_back({replica->path, *reason});
  }

  const std::optional<PartNameFormat> format = PartFormatOf(table);
  PartsByReplica held;
  for (const Replica& each : table.replicas) {
    if (format) held.emplace_back(each.name, PartIndex(*each.parts, *format));
  }
  std::map<std::string, const LogNode*> entries;
  std::vector<Need> needs;
  for (const LogNode& node : *replica->queue) {
    const std::string path = replica->path + "/queue/" + node.name;
    if (!targets.entries.contains(path)) continue;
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
                replica->path,
                replica->stat.czxid,
                {{replica->path + "/host", replica->host->czxid, replica->host->version}}};
  action.summary =
      fmt::format("Remove {} of replica {}. Undo does not put them back.",
                  Count(entries.size(), "queue entry", "queue entries"), replica->name);
  for (const auto& [path, node] : entries) {
    action.nodes.push_back(path);
    action.judged_zxid = std::max(action.judged_zxid, node->stat.czxid);
    action.details.push_back(fmt::format("{}: {}, age {}", node->name, EntryLabel(node->entry),
                                         FormatAge(cluster.Age(node->stat.ctime_ms))));
  }
  plan.actions.push_back(std::move(action));
}

}  // namespace zkch
