// Whether a stuck mutation fails, is stopped, or only waits. Only one that fails is ever killed.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/answers_pass.h"
#include "check/guesses.h"
#include "check/mutation_steps.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// How one replica is getting on with the mutation.
struct MutationProgress {
  const Replica* replica;
  const ReplicaAnswers* answers;
  const MutationState* state;
  const QueueEntryState* entry;  // The most telling of those that mutate a part. May be null.
  std::string error;

  bool stopped() const {
    return entry != nullptr && ClassifyEntry(*entry) == EntryState::kMergesStopped;
  }
  bool fails_for_good() const {
    static const RE2 passing{std::string(kPassingErrors)};
    return !error.empty() && !RE2::PartialMatch(error, passing);
  }
};

std::optional<MutationProgress> ProgressOn(const Replica& replica, const ReplicaAnswers* answers,
                                           const MutationNode& node) {
  if (answers == nullptr || !replica.active) return std::nullopt;
  const auto state = std::ranges::find(answers->mutations, node.name, &MutationState::id);
  if (state == answers->mutations.end() || (*state)->parts_to_do == 0) return std::nullopt;
  MutationProgress progress{&replica, answers, *state, nullptr, (*state)->fail_reason};
  for (const QueueEntryState* entry : answers->queue) {
    if (entry->type != "MUTATE_PART") continue;
    if (progress.entry == nullptr || ClassifyEntry(*entry) < ClassifyEntry(*progress.entry))
      progress.entry = entry;
  }
  // ClickHouse 18 has the error only in the queue.
  if (MajorVersion(*answers->server) < 19 && progress.entry != nullptr &&
      ClassifyEntry(*progress.entry) == EntryState::kFails) {
    progress.error = progress.entry->exception;
  }
  return progress;
}

void DescribeProgress(const DoctorFindings& findings, const std::vector<MutationProgress>& all,
                      Finding& finding) {
  // Further on, an error has the server's own paths in it.
  constexpr size_t kTellingBytes = 100;
  std::set<std::string> told;
  for (const MutationProgress& progress : all) {
    const std::string host = findings.ServerLabel(*progress.replica);
    if (progress.error.empty()) {
      finding.evidence.push_back(fmt::format(
          "It has not failed on {}.{}", host,
          progress.entry != nullptr ? " " + DescribeEntryState(host, *progress.entry) : ""));
      continue;
    }
    const std::string& part = progress.state->failed_part;
    finding.evidence.push_back(fmt::format(
        "It fails on {}{}{}{}", host, part.empty() ? "" : " at the part " + part,
        progress.entry != nullptr
            ? ", after " + Count(static_cast<uint64_t>(progress.entry->tries), "try", "tries")
            : "",
        told.insert(progress.error.substr(0, kTellingBytes)).second
            ? ": " + OneLineOf(progress.error)
            : ", with the same error."));
  }
}

// Links it to part-not-on-disk if it waits for such a part.
bool BlameMissingPart(DoctorFindings& findings, const Table& table, const MutationNode& node,
                      Finding& finding) {
  for (const Replica& replica : table.replicas) {
    const Disagreement* found = FindDisagreement(findings.options().evidence, replica.path);
    if (found == nullptr) continue;
    for (const MissingPart& missing : found->not_on_disk) {
      const absl::StatusOr<PartName> part = ParsePartName(missing.name, *PartFormatOf(table));
      if (!missing.covered_by.empty() || !part.ok() || !Needs(*part, node.mutation)) continue;
      finding.evidence.push_back(fmt::format("Do not kill it: {} does not have {} on disk.",
                                             findings.ServerLabel(replica), missing.name));
      findings.Explain({finding.kind, finding.path}, {"part-not-on-disk", replica.path});
      return true;
    }
  }
  return false;
}

// The steps that end it stay, without the guesses around them.
void AdviseOnFailing(const MutationProgress& progress, Finding& finding) {
  TakeAlternative(finding, guess::kNoError);
  RemedySteps kill = TakeAlternative(finding, guess::kHasKillMutation);
  if (kill.empty()) return;
  if (MajorVersion(*progress.answers->server) >= 19) return Append(finding.steps, std::move(kill));
  finding.steps = {ManualStep(Effect::kChanges,
                              "This release has no KILL MUTATION. Remove the cause of the error, "
                              "such as by detaching the partition that it fails on.")};
}

void AdviseOnNotFailing(const DoctorFindings& findings, const Table& table,
                        const std::vector<MutationProgress>& all, Finding& finding) {
  finding.steps.clear();
  finding.otherwise.clear();
  for (const MutationProgress& progress : all) {
    const Replica& replica = *progress.replica;
    if (progress.stopped()) {
      AdviseResuming(table, replica, {SystemStep(findings, replica, "START MERGES")}, finding);
    } else if (!progress.error.empty()) {
      finding.steps.push_back(ManualStep(
          Effect::kChanges,
          fmt::format("Do not kill it: it goes on by itself once the cause of the error on {} is "
                      "removed.",
                      findings.ServerLabel(replica))));
    } else if (progress.entry == nullptr ||
               ClassifyEntry(*progress.entry) == EntryState::kUntried) {
      AdviseResuming(table, replica,
                     {SystemStep(findings, replica, "START MERGES",
                                 "Nothing has begun it: its merges or its queue may be stopped."),
                      SystemStep(findings, replica, "START REPLICATION QUEUES")},
                     finding);
    }
  }
  if (!finding.steps.empty() || !finding.otherwise.empty()) return;
  finding.steps = {
      ManualStep(Effect::kReads, "Do not kill it: it is only slow, or waits its turn.")};
}

void ExplainMutation(DoctorFindings& findings, const AnswerIndex& index, const Table& table,
                     const MutationNode& node, Finding& finding) {
  std::vector<MutationProgress> all;
  for (const Replica& replica : table.replicas) {
    if (auto progress = ProgressOn(replica, index.Of(replica), node))
      all.push_back(*std::move(progress));
  }
  DescribeProgress(findings, all, finding);
  if (finding.cause || BlameMissingPart(findings, table, node, finding)) return;
  std::erase_if(all, [](const MutationProgress& p) { return !p.answers->server->running(); });
  // The steps that end it are for one replica, so only that one's answer can confirm them. If it
  // fails only on others, the fault is with those servers or their parts.
  for (const MutationProgress& progress : all) {
    if (!RemoveQuestion(finding, findings.ServerLabel(*progress.replica), "mutations")) continue;
    if (progress.fails_for_good()) return AdviseOnFailing(progress, finding);
    std::erase_if(finding.evidence, [](const std::string& line) {
      return line.find(guess::kDataMayNotFit) != std::string::npos ||
             line == guess::kSharesItsError;
    });
    return AdviseOnNotFailing(findings, table, all, finding);
  }
}

}  // namespace

void ExplainMutations(DoctorFindings& findings, const AnswerIndex& index, const Table& table) {
  for (const MutationNode& node : *table.mutations) {
    if (Finding* finding =
            findings.Get({"mutation-stuck", ChildPath(table.path, "mutations/" + node.name)})) {
      ExplainMutation(findings, index, table, node, *finding);
    }
  }
}

}  // namespace zkch
