// Why a replica is read-only or does not copy the log, in its server's words.
#include <fmt/format.h>

#include <utility>

#include "check/answers_pass.h"
#include "check/guesses.h"

namespace zkch {
namespace {

std::vector<std::string> ReplicaErrorsOf(const std::string& host, const ReplicaAnswers& answers) {
  std::vector<std::string> errors;
  if (answers.state->session_expired)
    errors.push_back(fmt::format("{} says that its session with Keeper has expired.", host));
  if (answers.error == nullptr) return errors;
  if (!answers.error->keeper_exception.empty()) {
    errors.push_back(fmt::format("{} cannot read its state in Keeper: {}", host,
                                 OneLineOf(answers.error->keeper_exception)));
  }
  if (!answers.error->queue_exception.empty()) {
    errors.push_back(fmt::format("{} last failed to load its queue with: {}", host,
                                 OneLineOf(answers.error->queue_exception)));
  }
  return errors;
}

void AdviseOnReplicaState(const std::string& host, const ReplicaAnswers& answers, bool has_error,
                          Finding& finding) {
  if (answers.state->session_expired) {
    // A restart without Keeper fails, and on an old release leaves the table detached.
    if (!finding.steps.empty()) {
      finding.otherwise.push_back({fmt::format("{} reaches Keeper, and stays read-only", host),
                                   std::exchange(finding.steps, {})});
    }
    finding.steps = {ManualStep(
        Effect::kChanges,
        fmt::format("Let {} reach Keeper again. The replica then comes back by itself.", host))};
    return;
  }
  RemedySteps restart = TakeAlternative(finding, guess::kNoError);
  if (has_error) {
    finding.steps.insert(
        finding.steps.begin(),
        ManualStep(Effect::kChanges, fmt::format("Remove the cause of that error on {}.", host)));
    return;
  }
  finding.evidence.push_back(
      fmt::format("{} has a session with Keeper, and its system tables show no error. Its log may "
                  "have one under the table's name.",
                  host));
  if (!restart.empty())
    finding.otherwise.push_back({"nobody holds this replica back on purpose", std::move(restart)});
}

}  // namespace

void ExplainReplicaState(DoctorFindings& findings, const Replica& replica,
                         const ReplicaAnswers& answers) {
  for (const char* kind : {"replica-read-only", "lost-replica", "replica-lag"}) {
    Finding* finding = findings.Get({kind, replica.path});
    if (finding == nullptr) continue;
    const std::string host = findings.ServerLabel(replica);
    const std::vector<std::string> errors = ReplicaErrorsOf(host, answers);
    finding->evidence.insert(finding->evidence.end(), errors.begin(), errors.end());
    // Without that list, an error may only be unknown. ClickHouse 18 keeps none.
    const AnswerGap* gap = answers.server->FindGap(Topic::kReplicaErrors);
    const bool told = answers.server->replica_errors || !errors.empty() ||
                      (gap != nullptr && gap->kind == AnswerGap::Kind::kTooOld);
    if (told && answers.server->running() && RemoveQuestion(*finding, host, "replicas"))
      AdviseOnReplicaState(host, answers, !errors.empty(), *finding);
  }
}

}  // namespace zkch
