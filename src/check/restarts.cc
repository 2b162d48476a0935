#include "check/restarts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/schema_versions.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

void GuardRestartsIn(const DoctorFindings& findings, RemedySteps& steps) {
  RemedySteps guarded;
  for (RemedyStep& step : steps) {
    if (const auto risky = findings.risky_restarts.find({step.host, step.sql});
        risky != findings.risky_restarts.end()) {
      RemedySteps before = StepsBeforeRestart(step.host, risky->second);
      if (guarded.empty() || guarded.back().sql != before.back().sql)
        Append(guarded, std::move(before));
    }
    guarded.push_back(std::move(step));
  }
  steps = std::move(guarded);
}

}  // namespace

RemedySteps StepsBeforeRestart(const std::string& host, const ObjectName& table) {
  return {
      SqlStep(Effect::kChanges, host,
              fmt::format("SYSTEM STOP REPLICATION QUEUES {}.{}", SqlIdentifier(table.database),
                          SqlIdentifier(table.table)),
              "A restart during an ALTER leaves the table read-only, so stop its queue. The "
              "restart starts it again."),
      SqlStep(Effect::kReads, host,
              fmt::format("SELECT throwIf(count() > 0, 'An ALTER is running. Repeat this, then "
                          "go on.') FROM system.replication_queue WHERE database = {} AND table "
                          "= {} AND type = 'ALTER_METADATA' AND is_currently_executing AND "
                          "(SELECT sleep(0.2)) = 0",
                          SqlString(table.database), SqlString(table.table)),
              "If this fails with error 395, repeat it.")};
}

void NoteAltersToCome(DoctorFindings& findings, const Table& table) {
  // Its steps may send another ALTER, which they do not wait for.
  const bool stuck_alter = std::ranges::any_of(*table.mutations, [&](const MutationNode& node) {
    return ChangesSchema(node) &&
           findings.Find(ChildPath(table.path, "mutations/" + node.name), {"mutation-stuck"});
  });
  for (const Replica& replica : table.replicas) {
    // ClickHouse 18 has no ALTER in its queue.
    if (!replica.address || !replica.schema->version) continue;
    if (!stuck_alter && CompareSchemas(table, replica) != SchemaState::kAlterPending) continue;
    findings.risky_restarts.emplace(
        std::pair(findings.ServerLabel(replica), "SYSTEM RESTART REPLICA " + SqlNameOf(replica)),
        ObjectName{replica.address->database, replica.address->table});
  }
}

void GuardRestarts(DoctorFindings& findings) {
  if (findings.risky_restarts.empty()) return;
  for (Finding& finding : findings.all()) {
    GuardRestartsIn(findings, finding.steps);
    for (Alternative& alternative : finding.otherwise) GuardRestartsIn(findings, alternative.steps);
  }
}

}  // namespace zkch
