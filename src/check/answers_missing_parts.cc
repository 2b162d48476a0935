// Parts that Keeper lists and the server lacks. A replica that starts fetches them.
#include <fmt/format.h>

#include "base/text.h"
#include "check/answers_pass.h"
#include "check/answers_peer_parts.h"
#include "check/guesses.h"

namespace zkch {
namespace {

// Of two records that overlap, the one whose part is not on disk goes.
void SettleIntersections(DoctorFindings& findings, const Replica& replica,
                         const Disagreement& found) {
  Finding* finding = findings.Get({"intersecting-parts", replica.path});
  if (finding == nullptr) return;
  const std::string host = findings.ServerLabel(replica);
  RemedySteps removals;
  for (const MissingPart& part : found.not_on_disk)
    Append(removals, TakeAlternative(*finding, guess::LacksPart(host, part.name)));
  TakeAlternative(*finding, guess::kLacks);
  RemoveQuestion(*finding, host, "parts");
  if (removals.empty()) return;
  finding->evidence.emplace_back("Its server does not have all of these on disk.");
  finding->steps = std::move(removals);
  finding->otherwise.clear();
}

void AddNotOnDisk(DoctorFindings& findings, const Table& table, const Replica& replica,
                  const ReplicaAnswers& answers, const Disagreement& found) {
  // A server that has just started is still loading its outdated parts.
  const bool settled =
      absl::Seconds(answers.server->facts.uptime_s) >= findings.options().stuck_after;
  const PeerParts peers(findings.options().evidence, table, replica);
  Names covered;
  Names fetchable;
  Names nowhere;
  for (const MissingPart& part : found.not_on_disk) {
    if (part.covered_by.empty()) {
      const bool served = peers.Serving(*ParsePartName(part.name, *PartFormatOf(table))) != nullptr;
      (served ? fetchable : nowhere).push_back(part.name);
    } else if (settled) {
      covered.push_back(fmt::format("{} (in {})", part.name, part.covered_by));
    }
  }
  const size_t count = covered.size() + fetchable.size() + nowhere.size();
  if (count == 0) return;
  const std::string host = findings.ServerLabel(replica);
  Finding& finding =
      findings.Add("part-not-on-disk", replica.path,
                   nowhere.empty() ? Severity::kWarning : Severity::kCritical, kReplicationHeading,
                   fmt::format("Keeper lists {} for replica {} of {} that {} does not have.",
                               Count(count, "part"), replica.name, TableLabel(table), host));
  if (!covered.empty()) {
    finding.evidence.push_back(
        fmt::format("Other parts on its disk hold the rows of {}.", JoinSome(covered)));
    finding.steps.push_back(
        ZkchStep(findings.options(), Effect::kChanges,
                 WithEvidence(findings.options(), {"zkch", "fix", replica.path + "/parts"})));
  }
  if (!fetchable.empty()) {
    finding.evidence.push_back(
        fmt::format("Queries there miss the rows of {}, which a peer has.", JoinSome(fetchable)));
  }
  if (!nowhere.empty()) {
    finding.evidence.push_back(fmt::format(
        "No live replica has {}. Unless an absent one has, ClickHouse gives those rows up after "
        "the restart; a copy in `detached` or in a backup can still be attached.",
        JoinSome(nowhere)));
  }
  if (count == covered.size()) return;
  finding.evidence.emplace_back("Merges and mutations that need them wait for ever.");
  finding.steps.push_back(SystemStep(
      findings, replica, "RESTART REPLICA",
      "It then fetches what it lacks. Do not remove those records: it would never fetch them."));
}

}  // namespace

void CheckPartRecords(DoctorFindings& findings, const Table& table, const Replica& replica,
                      const ReplicaAnswers& answers) {
  const Disagreement* found = FindDisagreement(findings.options().evidence, replica.path);
  if (found == nullptr || !PartFormatOf(table)) return;
  if (!found->not_on_disk.empty()) {
    AddNotOnDisk(findings, table, replica, answers, *found);
    SettleIntersections(findings, replica, *found);
  }
  if (!found->not_registered.empty())
    AddNotRegistered(findings, table, replica, answers, found->not_registered);
}

}  // namespace zkch
