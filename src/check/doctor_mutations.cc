// Mutations that do not finish.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/sql/secrets.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

bool Needs(const PartName& part, const Mutation& mutation) {
  const auto block = mutation.block_numbers.find(part.partition_id);
  return block != mutation.block_numbers.end() && part.DataVersion() < block->second;
}

std::string MutationPath(const Table& table, const MutationNode& node) {
  return ChildPath(table.path, "mutations/" + node.name);
}

// The parts that a replica has or is still to fetch.
std::vector<PartName> PartsToMutate(const Replica& replica, PartNameFormat format) {
  Replica future{.parts = replica.parts};
  for (const LogNode& node : *replica.queue) {
    if (node.entry.type == LogEntryType::kGet) future.parts->push_back(node.entry.new_part);
  }
  return CurrentParts(future, format);
}

struct Waiter {
  const Replica* replica;
  std::vector<std::string> parts;
};

// Why the mutation itself may not be what fails on this replica. Empty if nothing suggests so.
std::string OtherSuspect(const Table& table, const MutationNode& node, const Waiter& waiter) {
  for (const LogNode& queued : *waiter.replica->queue) {
    const LogEntry& entry = queued.entry;
    if (std::ranges::find_first_of(entry.source_parts, waiter.parts) == entry.source_parts.end()) {
      continue;
    }
    if (entry.type == LogEntryType::kMerge) return "it waits for the merge into " + entry.new_part;
    const absl::StatusOr<PartName> result = ParsePartName(entry.new_part, *PartFormatOf(table));
    if (entry.type != LogEntryType::kMutate || !result.ok()) continue;
    const auto block = node.mutation.block_numbers.find(result->partition_id);
    if (block != node.mutation.block_numbers.end() && result->DataVersion() > block->second) {
      return "it runs in one step with later mutations, and the error may be theirs";
    }
  }
  return "";
}

void AdviseOnEnding(Finding& finding, const Table& table, const MutationNode& node,
                    const Waiter& waiter) {
  const ReplicaAddress& address = *waiter.replica->address;
  const std::string this_table = fmt::format("database = {} AND table = {}",
                                             SqlString(address.database), SqlString(address.table));
  std::vector<std::string>& remedy = finding.remedy;
  if (const std::string suspect = OtherSuspect(table, node, waiter); !suspect.empty()) {
    remedy.push_back(fmt::format("Do not kill this mutation: {}.", suspect));
    return;
  }
  if (node.mutation.alter_version.value_or(-1) < 0) {
    remedy.emplace_back(
        "If its error shows that it can never succeed, end it (not in ClickHouse 18). The parts "
        "that it has changed stay changed, and the others stay as they were:");
    remedy.push_back(
        fmt::format("KILL MUTATION WHERE {} AND mutation_id = {} AND latest_fail_reason != ''",
                    this_table, SqlString(node.name)));
    return;
  }
  remedy.emplace_back(
      "Do not kill it as it stands: its ALTER has already changed the schema, and parts that it "
      "has not converted may stay unreadable.");
  const auto does = [&](std::string_view command) {
    return node.mutation.commands.find(command) != std::string::npos;
  };
  if (!does("MODIFY COLUMN") || does("RENAME COLUMN") || does("DROP COLUMN")) return;
  remedy.emplace_back(
      "If the data does not fit the new type, first change the type back, with MODIFY COLUMN and "
      "SETTINGS alter_sync = 0. Only then kill this mutation. To see the old type, run:");
  remedy.push_back(fmt::format(
      "SELECT DISTINCT column, type FROM system.parts_columns WHERE {} AND active", this_table));
}

void AddStuckMutation(DoctorFindings& findings, const Table& table, const MutationNode& node,
                      const std::vector<Waiter>& waiters) {
  const auto live =
      std::ranges::find_if(waiters, [](const Waiter& w) { return w.replica->active; });
  Finding& finding = findings.Add(
      "mutation-stuck", MutationPath(table, node), Severity::kWarning, kReplicationHeading,
      fmt::format("A mutation of {} is unfinished after {}: {}", TableLabel(table),
                  findings.Age(node.stat.ctime_ms), CommandsOf(node)));
  for (const Waiter& waiter : waiters) {
    finding.evidence.push_back(fmt::format("It waits for {}{}: {}.",
                                           waiter.replica->active ? "" : "the inactive ",
                                           waiter.replica->name, JoinSome(waiter.parts)));
  }
  std::vector<std::string> behind;
  for (const MutationNode& later : *table.mutations) {
    if (later.name > node.name) behind.push_back(later.name);
  }
  if (!behind.empty()) finding.evidence.push_back(fmt::format("Behind it: {}.", JoinSome(behind)));
  if (live == waiters.end()) {
    finding.cause = findings.AbsenceOf(*waiters.front().replica);
    return;
  }
  const Replica& replica = *live->replica;
  const auto held = [&](const std::string& part) {
    return std::ranges::binary_search(*replica.parts, part);
  };
  if (std::ranges::none_of(live->parts, held))
    finding.cause = findings.Find(table.path, {"part-unavailable"});
  if (finding.cause) return;
  findings.AskServer(finding, replica, "* FROM system.mutations",
                     "mutation_id = " + SqlString(node.name));
  if (replica.address) AdviseOnEnding(finding, table, node, *live);
}

}  // namespace

std::string CommandsOf(const MutationNode& node) {
  return MaskSecrets(Trim(node.mutation.commands));
}

void CheckMutations(DoctorFindings& findings, const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  if (!format || table.active_replicas() == 0) return;
  std::map<const Replica*, std::vector<PartName>> parts;
  bool reported = false;
  for (const MutationNode& node : *table.mutations) {
    if (!findings.Stuck(node.stat.ctime_ms)) break;
    std::vector<Waiter> waiters;
    for (const Replica& replica : table.replicas) {
      if (!replica.host || replica.lost || *replica.mutation_pointer >= node.name) continue;
      if (!parts.contains(&replica)) parts[&replica] = PartsToMutate(replica, *format);
      Waiter waiter{&replica};
      for (const PartName& part : parts[&replica]) {
        if (Needs(part, node.mutation)) waiter.parts.push_back(ToString(part));
      }
      if (!waiter.parts.empty()) waiters.push_back(std::move(waiter));
    }
    // One that waits only for the absent holds back nothing on the live, so look further.
    const bool on_live =
        std::ranges::any_of(waiters, [](const Waiter& w) { return w.replica->active; });
    if (waiters.empty() || (reported && !on_live)) continue;
    AddStuckMutation(findings, table, node, waiters);
    if (on_live) return;
    reported = true;
  }
}

std::optional<FindingId> MutationBehind(const DoctorFindings& findings, const Table& table,
                                        const LogEntry& entry, PartNameFormat format) {
  if (entry.type != LogEntryType::kMutate || entry.source_parts.empty()) return std::nullopt;
  const absl::StatusOr<PartName> source = ParsePartName(entry.source_parts[0], format);
  for (const MutationNode& node : *table.mutations) {
    if (!source.ok() || !Needs(*source, node.mutation)) continue;
    if (auto id = findings.Find(MutationPath(table, node), {"mutation-stuck"})) return id;
  }
  return std::nullopt;
}

}  // namespace zkch
