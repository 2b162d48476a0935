// Why a replica does not work down its queue, in its server's words.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/answers_pass.h"
#include "check/queue_sample.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kEntriesDescribed = 3;

// The version of the ALTER that the entry is postponed for.
std::optional<int64_t> AwaitedAlter(const QueueEntryState& entry) {
  static const RE2 reason(R"(another alter (\d+) must be executed before)");
  int64_t version = 0;
  if (!RE2::PartialMatch(entry.postpone_reason, reason, &version)) return std::nullopt;
  return version;
}

bool KeeperHasAlter(const Table& table, const Replica& replica, int64_t version) {
  return OmitsMoreThanFetches(replica) ||
         std::ranges::any_of(*replica.queue,
                             [&](const LogNode& n) { return n.entry.alter_version == version; }) ||
         std::ranges::any_of(*table.mutations, [&](const MutationNode& node) {
           return node.mutation.alter_version == version && node.name > *replica.mutation_pointer;
         });
}

bool HasWorkThatRemovesRows(const Table& table, const Replica& replica) {
  static const RE2 removal(R"(\b(DELETE|DROP COLUMN|CLEAR COLUMN|TTL|_row_exists)\b)", RE2::Latin1);
  const auto removes = [](const LogNode& node) {
    using enum LogEntryType;
    const LogEntryType type = node.entry.type;
    return type == kDrop || type == kDetach || type == kReplaceRange || type == kClearColumn ||
           node.entry.merge_type != 1;
  };
  return std::ranges::any_of(*replica.queue, removes) ||
         std::ranges::any_of(*table.mutations, [&](const MutationNode& node) {
           return node.name > *replica.mutation_pointer &&
                  RE2::PartialMatch(node.mutation.commands, removal);
         });
}

RemedyStep MendErrorStep(const std::string& host) {
  return ManualStep(Effect::kChanges,
                    fmt::format("Remove the cause of that error on {}. The server keeps trying by "
                                "itself. Do not remove the entry.",
                                host));
}

// Replaces all that the finding advises.
void AdviseOnEntry(const DoctorFindings& findings, const Table& table, const Replica& replica,
                   const QueueEntryState& entry, Finding& finding) {
  finding.steps.clear();
  finding.otherwise.clear();
  const auto wait = [&](std::string text) {
    finding.steps = {ManualStep(Effect::kReads, std::move(text))};
  };
  switch (ClassifyEntry(entry)) {
    case EntryState::kFails:
      finding.steps = {MendErrorStep(findings.ServerLabel(replica))};
      return;
    case EntryState::kMergesStopped:
      return AdviseResuming(table, replica, {SystemStep(findings, replica, "START MERGES")},
                            finding);
    case EntryState::kFetchesStopped:
      finding.steps = {SystemStep(findings, replica, "START FETCHES")};
      return;
    case EntryState::kWaitsForAlter:
      if (KeeperHasAlter(table, replica, *AwaitedAlter(entry)))
        return wait("Wait for the earlier ALTER, or mend what holds it up.");
      finding.evidence.emplace_back(
          "Keeper has nothing left of that earlier ALTER: only the server's memory holds it.");
      return AdviseResuming(table, replica,
                            {SystemStep(findings, replica, "RESTART REPLICA",
                                        "This makes it read its queue from Keeper again.")},
                            finding);
    case EntryState::kRunning:
      return wait("It is only slow: let it run.");
    case EntryState::kPostponed:
      return wait("It starts by itself once that reason has passed.");
    case EntryState::kUntried:
      return AdviseResuming(
          table, replica,
          {SystemStep(findings, replica, "START REPLICATION QUEUES",
                      "Its queue is stopped, unless other tables keep all its threads busy.")},
          finding);
  }
}

// Links the finding to part-not-registered if the entry fetches such a part.
bool BlameUnregisteredPart(DoctorFindings& findings, const Replica& replica,
                           const QueueEntryState& entry, const Finding& finding) {
  const Disagreement* found = FindDisagreement(findings.options().evidence, replica.path);
  if (found == nullptr || !std::ranges::binary_search(found->not_registered, entry.part))
    return false;
  findings.Explain({finding.kind, finding.path}, {"part-not-registered", replica.path});
  return true;
}

void ExplainLag(DoctorFindings& findings, const Table& table, const Replica& replica,
                const ReplicaAnswers& answers, const std::vector<const QueueEntryState*>& stuck) {
  Finding* finding = findings.Get({"replica-lag", replica.path});
  if (finding == nullptr || finding->cause || stuck.empty()) return;
  const std::string host = findings.ServerLabel(replica);
  for (size_t i = 0; i < std::min(stuck.size(), kEntriesDescribed); ++i)
    finding->evidence.push_back(DescribeEntryState(host, *stuck[i]));
  if (!answers.server->running() || !RemoveQuestion(*finding, host, "replication_queue")) return;
  if (!BlameUnregisteredPart(findings, replica, *stuck.front(), *finding))
    AdviseOnEntry(findings, table, replica, *stuck.front(), *finding);
}

void ExplainUnavailableParts(DoctorFindings& findings, const Table& table, const Replica& replica,
                             const ReplicaAnswers& answers,
                             const std::vector<const QueueEntryState*>& stuck) {
  Finding* finding = findings.Get({"part-unavailable", table.path});
  const auto fetch = std::ranges::find(stuck, "GET_PART", &QueueEntryState::type);
  if (finding == nullptr || fetch == stuck.end()) return;
  const std::string host = findings.ServerLabel(replica);
  finding->evidence.push_back(DescribeEntryState(host, **fetch));
  if (!answers.server->running() || !RemoveQuestion(*finding, host, "replication_queue")) return;
  // Its alternatives are about rows, and stay. A stopped replica cannot give a part up.
  Finding advice;
  if (ClassifyEntry(**fetch) != EntryState::kFails)
    AdviseOnEntry(findings, table, replica, **fetch, advice);
  Append(finding->steps, std::move(advice.steps));
  std::ranges::move(advice.otherwise, std::back_inserter(finding->otherwise));
  if (!finding->steps.empty()) return;
  finding->steps = {ManualStep(Effect::kReads,
                               "Look for those parts in the replicas' `detached` folders and in "
                               "backups: their rows are nowhere else.")};
}

void ExplainAlterInMemory(DoctorFindings& findings, const Table& table, const Replica& replica,
                          const QueueEntryState& entry) {
  const std::string host = findings.ServerLabel(replica);
  const std::string summary =
      fmt::format("{} holds an ALTER of {} only in its memory: Keeper no longer has {}.", host,
                  TableLabel(table), entry.node);
  Finding* finding = findings.Get({"metadata-mismatch", replica.path});
  if (finding == nullptr) finding = findings.Get({"replica-lag", replica.path});
  if (finding == nullptr) {
    if (!findings.Stuck(entry.created_ms)) return;
    finding = &findings.Add("replica-lag", replica.path, Severity::kWarning, kReplicationHeading,
                            summary);
  } else if (finding->kind == "metadata-mismatch") {
    finding->summary = summary;
  } else {
    finding->evidence.push_back(summary);
  }
  finding->evidence.push_back(DescribeEntryState(host, entry));
  finding->evidence.emplace_back("A restart before it has run would make the server forget it.");
  finding->cause.reset();
  AdviseOnEntry(findings, table, replica, entry, *finding);
}

void AddMutationInMemory(DoctorFindings& findings, const Table& table, const Replica& replica,
                         const MutationState& mutation) {
  const FindingId id{"mutation-stuck", ChildPath(table.path, "mutations/" + mutation.id)};
  Finding* finding = findings.Get(id);
  if (finding == nullptr) {
    finding =
        &findings.Add(id.kind, id.path, Severity::kWarning, kReplicationHeading,
                      fmt::format("A mutation of {} is unfinished after {}: {}", TableLabel(table),
                                  findings.Age(mutation.created_ms), OneLineOf(mutation.command)));
  }
  finding->evidence.push_back(
      fmt::format("Only the memory of {} holds it up: Keeper leaves it nothing to do there.",
                  findings.ServerLabel(replica)));
  AdviseResuming(table, replica,
                 {SystemStep(findings, replica, "RESTART REPLICA",
                             "This makes it read its parts and mutations from Keeper again.")},
                 *finding);
}

}  // namespace

EntryState ClassifyEntry(const QueueEntryState& entry) {
  static const RE2 merges("merges and mutations are cancelled|Cancelled (merging|mutating) parts");
  static const RE2 fetches("fetches are cancelled|Fetching of part was cancelled");
  const auto says = [&](const RE2& words) {
    return !entry.executing && (RE2::PartialMatch(entry.postpone_reason, words) ||
                                RE2::PartialMatch(entry.exception, words));
  };
  // The server keeps the last exception, even that of a stop which has ended.
  if (!entry.exception.empty() && !RE2::PartialMatch(entry.exception, merges) &&
      !RE2::PartialMatch(entry.exception, fetches)) {
    return EntryState::kFails;
  }
  if (says(merges)) return EntryState::kMergesStopped;
  if (says(fetches)) return EntryState::kFetchesStopped;
  if (entry.executing) return EntryState::kRunning;
  if (AwaitedAlter(entry)) return EntryState::kWaitsForAlter;
  return entry.postpone_reason.empty() ? EntryState::kUntried : EntryState::kPostponed;
}

std::string DescribeEntryState(const std::string& host, const QueueEntryState& entry) {
  std::string text =
      fmt::format("On {}, {}{}{} ", host, entry.type, entry.part.empty() ? "" : " ", entry.part);
  const std::string tries = Count(static_cast<uint64_t>(entry.tries), "time");
  if (entry.executing) {
    text += fmt::format("is running, and has been tried {}.", tries);
  } else {
    text += entry.tries == 0 ? "has never been tried." : fmt::format("has been tried {}.", tries);
  }
  if (!entry.exception.empty()) text += " Its last error: " + OneLineOf(entry.exception);
  if (!entry.postpone_reason.empty() && !entry.executing) {
    text += fmt::format(" It was postponed {}: {}",
                        Count(static_cast<uint64_t>(entry.times_postponed), "time"),
                        OneLineOf(entry.postpone_reason));
  }
  return text;
}

void AdviseResuming(const Table& table, const Replica& replica, RemedySteps steps,
                    Finding& finding) {
  if (!HasWorkThatRemovesRows(table, replica)) return Append(finding.steps, std::move(steps));
  finding.otherwise.push_back(
      {fmt::format("nobody holds {} back on purpose, to save what its pending work removes",
                   replica.name),
       std::move(steps)});
}

void ExplainQueue(DoctorFindings& findings, const Table& table, const Replica& replica,
                  const ReplicaAnswers& answers) {
  if (answers.queue.empty()) return;
  std::set<std::string_view> old_nodes;
  for (const LogNode& node : *replica.queue) {
    if (findings.Stuck(node.stat.ctime_ms)) old_nodes.insert(node.name);
  }
  const std::string host = findings.ServerLabel(replica);
  std::vector<const QueueEntryState*> stuck;
  for (const QueueEntryState* entry : answers.queue) {
    if (!old_nodes.contains(entry->node) && !(replica.omitted && findings.Stuck(entry->created_ms)))
      continue;
    // What mutation-stuck says of these is not repeated.
    if (entry->type != "MUTATE_PART") stuck.push_back(entry);
    Finding* merge = findings.Get({"merge-stuck", ChildPath(replica.path + "/queue", entry->node)});
    if (merge == nullptr) continue;
    merge->evidence.push_back(DescribeEntryState(host, *entry));
    if (answers.server->running() && RemoveQuestion(*merge, host, "replication_queue"))
      AdviseOnEntry(findings, table, replica, *entry, *merge);
  }
  std::ranges::stable_sort(stuck, {},
                           [](const QueueEntryState* entry) { return ClassifyEntry(*entry); });
  ExplainLag(findings, table, replica, answers, stuck);
  ExplainUnavailableParts(findings, table, replica, answers, stuck);
}

void CheckWorkInMemory(DoctorFindings& findings, const Table& table, const Replica& replica,
                       const ReplicaAnswers& answers) {
  const Disagreement* found = FindDisagreement(findings.options().evidence, replica.path);
  if (found == nullptr) return;
  for (const QueueEntryState* entry : answers.queue) {
    if (std::ranges::binary_search(found->alters, entry->node))
      return ExplainAlterInMemory(findings, table, replica, *entry);
  }
  for (const MutationState* mutation : answers.mutations) {
    if (std::ranges::binary_search(found->mutations, mutation->id) &&
        findings.Stuck(mutation->created_ms)) {
      return AddMutationInMemory(findings, table, replica, *mutation);
    }
  }
}

}  // namespace zkch
