// Mutations that do not finish.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/guesses.h"
#include "check/mutation_steps.h"
#include "zkch/keeper/path.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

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

// The merge in the replica's queue that the mutation has to wait for.
const LogNode* MergeInTheWay(const Waiter& waiter) {
  const std::set<std::string_view> waiting(waiter.parts.begin(), waiter.parts.end());
  for (const LogNode& queued : *waiter.replica->queue) {
    const auto needed = [&](const std::string& part) { return waiting.contains(part); };
    if (queued.entry.type == LogEntryType::kMerge &&
        std::ranges::any_of(queued.entry.source_parts, needed)) {
      return &queued;
    }
  }
  return nullptr;
}

// The later mutations that the replica runs in one step with this one. An error may be theirs.
std::vector<const MutationNode*> RunTogether(const Table& table, const MutationNode& node,
                                             const Waiter& waiter) {
  const std::set<std::string_view> waiting(waiter.parts.begin(), waiter.parts.end());
  std::map<std::string, int64_t> target;
  for (const LogNode& queued : *waiter.replica->queue) {
    const absl::StatusOr<PartName> result =
        ParsePartName(queued.entry.new_part, *PartFormatOf(table));
    if (queued.entry.type != LogEntryType::kMutate || !result.ok() ||
        !std::ranges::any_of(queued.entry.source_parts,
                             [&](const auto& part) { return waiting.contains(part); })) {
      continue;
    }
    target[result->partition_id] = std::max(target[result->partition_id], result->DataVersion());
  }
  std::vector<const MutationNode*> together;
  for (const MutationNode& later : *table.mutations) {
    const auto reached = [&](const auto& block) {
      const auto found = target.find(block.first);
      return found != target.end() && block.second <= found->second;
    };
    if (later.name > node.name && std::ranges::any_of(later.mutation.block_numbers, reached))
      together.push_back(&later);
  }
  return together;
}

void AddStuckMutation(DoctorFindings& findings, const Table& table, const MutationNode& node,
                      const std::vector<Waiter>& waiters) {
  Finding& finding = findings.Add(
      "mutation-stuck", MutationPath(table, node), Severity::kWarning, kReplicationHeading,
      fmt::format("A mutation of {} is unfinished after {}: {}", TableLabel(table),
                  findings.Age(node.stat.ctime_ms), CommandsOf(node)));
  std::vector<const Waiter*> live;
  for (const Waiter& waiter : waiters) {
    finding.evidence.push_back(fmt::format("It waits for {}{}: {}.",
                                           waiter.replica->active ? "" : "the inactive ",
                                           waiter.replica->name, JoinSome(waiter.parts)));
    if (waiter.replica->active && waiter.replica->address) live.push_back(&waiter);
  }
  std::vector<std::string> behind;
  for (const MutationNode& later : *table.mutations) {
    if (later.name > node.name) behind.push_back(later.name);
  }
  if (!behind.empty()) finding.evidence.push_back(fmt::format("Behind it: {}.", JoinSome(behind)));
  if (live.empty()) {
    finding.cause = findings.AbsenceOf(*waiters.front().replica);
    return;
  }
  const Waiter& waiter = *live.front();
  const Replica& replica = *waiter.replica;
  const auto held = [&](const std::string& part) {
    return std::ranges::binary_search(*replica.parts, part);
  };
  if (std::ranges::none_of(waiter.parts, held)) {
    finding.evidence.emplace_back("Do not kill it: those parts have yet to be fetched.");
    finding.cause = findings.Find(table.path, {"part-unavailable"})
                        .value_or(FindingId{"replica-lag", replica.path});
    return;
  }
  if (const LogNode* merge = MergeInTheWay(waiter)) {
    finding.evidence.push_back("Do not kill it: it waits for the merge into " +
                               merge->entry.new_part + ".");
    finding.cause = {"merge-stuck", ChildPath(replica.path + "/queue", merge->name)};
    if (IsStuckMerge(findings.cluster(), findings.options(), *merge)) return;
    finding.steps = {ManualStep(Effect::kReads, "Wait for that merge.")};
    return;
  }
  if (replica.omitted) {
    findings.AskToCheckAllEntries(
        finding, table, "Do not kill it yet: it may wait for an entry that was not checked.");
    return;
  }
  findings.AskServer(finding, replica, "* FROM system.mutations", "NOT is_done");
  AdviseOnEnding(findings, {table, node, replica, waiter.parts, RunTogether(table, node, waiter)},
                 finding);
  Alternative resume{fmt::format("{}, and nobody has stopped merges on purpose", guess::kNoError)};
  for (const Waiter* stopped : live) {
    resume.steps.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(*stopped->replica),
                                   "SYSTEM START MERGES " + SqlNameOf(*stopped->replica)));
  }
  finding.otherwise.push_back(std::move(resume));
}

}  // namespace

bool Needs(const PartName& part, const Mutation& mutation) {
  const auto block = mutation.block_numbers.find(part.partition_id);
  return block != mutation.block_numbers.end() && part.DataVersion() < block->second;
}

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
