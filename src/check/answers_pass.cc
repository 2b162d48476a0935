#include "check/answers_pass.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace zkch {

void ApplyAnswers(DoctorFindings& findings) {
  if (findings.options().evidence.answers.empty()) return;
  const AnswerIndex index(findings.options().evidence);
  for (const Table& table : findings.cluster().tables) {
    std::vector<std::pair<const Replica*, const ReplicaAnswers*>> answered;
    for (const Replica& replica : table.replicas) {
      if (const ReplicaAnswers* answers = index.Of(replica))
        answered.emplace_back(&replica, answers);
    }
    const bool loaded = table.block_numbers && findings.cluster().FindGapIn(table.path) == nullptr;
    if (loaded) {
      for (const auto& [replica, answers] : answered)
        CheckPartRecords(findings, table, *replica, *answers);
      ExplainMutations(findings, index, table);
    }
    for (const auto& [replica, answers] : answered) {
      if (loaded) {
        ExplainQueue(findings, table, *replica, *answers);
        CheckWorkInMemory(findings, table, *replica, *answers);
      }
      ExplainReplicaState(findings, *replica, *answers);
    }
  }
  ExplainTasks(findings, index);
  CheckWaitingAlters(findings, index);
  CheckSchemaDrift(findings, index);
  WithholdUnsafeRestarts(findings);
}

bool AnswerNeeds::NeedsDetailsOf(const Table& table) const {
  return std::ranges::any_of(table.replicas, [&](const Replica& replica) {
    const ReplicaAnswers* answers = index_.Of(replica);
    if (answers == nullptr) return false;
    return !answers->queue.empty() || !answers->mutations.empty() ||
           alters_.contains({answers->server, {answers->state->database, answers->state->table}}) ||
           FindDisagreement(evidence_, replica.path) != nullptr ||
           !AgreesInAll(CompareWithServer(table, replica, *answers));
  });
}

bool RemoveQuestion(Finding& finding, std::string_view host, std::string_view system_table) {
  const std::string from = fmt::format(" FROM system.{} ", system_table);
  const auto found = std::ranges::find_if(finding.steps, [&](const RemedyStep& step) {
    return step.effect == Effect::kReads && step.host == host &&
           step.sql.find(from) != std::string::npos;
  });
  if (found == finding.steps.end()) return false;
  finding.steps.erase(found);
  return true;
}

RemedySteps TakeAlternative(Finding& finding, std::string_view words) {
  RemedySteps steps;
  const auto meant = [&](const Alternative& alternative) {
    return alternative.when.find(words) != std::string::npos;
  };
  for (const Alternative& alternative : finding.otherwise) {
    if (meant(alternative)) Append(steps, alternative.steps);
  }
  std::erase_if(finding.otherwise, meant);
  return steps;
}

std::string OneLineOf(std::string_view text) {
  static const RE2 blanks(R"(\s+)", RE2::Latin1);
  size_t limit = 600;
  std::string line(Trim(text));
  RE2::GlobalReplace(&line, blanks, " ");
  if (line.size() <= limit) return line;
  // Not inside a UTF-8 sequence.
  while (limit > 0 && (static_cast<unsigned char>(line[limit]) & 0xC0) == 0x80) --limit;
  return line.substr(0, limit) + "...";
}

RemedyStep SystemStep(const DoctorFindings& findings, const Replica& replica, std::string_view verb,
                      std::string why) {
  return SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                 fmt::format("SYSTEM {} {}", verb, SqlNameOf(replica)), std::move(why));
}

}  // namespace zkch
