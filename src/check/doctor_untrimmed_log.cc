// Logs that ClickHouse no longer trims.
#include <fmt/format.h>

#include "check/doctor_checks.h"
#include "check/log_trimming.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"

namespace zkch {

void CheckUntrimmedLog(DoctorFindings& findings, const Table& table) {
  // Only a live replica trims. But a log that is too long to list may be why none is alive.
  if ((table.active_replicas() == 0 && !table.log_is_partial) ||
      !TrimmingHasStopped(findings.cluster(), findings.options(), table)) {
    return;
  }
  const std::string path = ChildPath(table.path, "log");
  Finding& finding = findings.Add(
      "log-untrimmed", path, Severity::kWarning, kLimitsHeading,
      fmt::format("The log of {} keeps {}{} entries that no replica needs.", TableLabel(table),
                  table.log_is_partial ? "about " : "", UnneededLogEntries(table).entries));
  finding.evidence = {
      table.log_is_partial
          ? fmt::format("It has {} entries, so zkch read only its newest, by number.",
                        table.log_stat->num_children)
          : fmt::format("The oldest is {} old.", findings.Age(table.oldest_log_entry->ctime_ms)),
      "A leader trims the log every few minutes. That stops if no replica is a leader, after "
      "SYSTEM STOP CLEANUP, or once the log is too long to list; a high "
      "min_replicated_logs_to_keep looks the same."};
  finding.steps = {ZkchStep(findings.options(), Effect::kChanges, {"zkch", "fix", path})};
  for (const Replica& replica : table.replicas) {
    if (!replica.active || !findings.Reachable(replica)) continue;
    findings.AskServer(finding, replica, "is_leader FROM system.replicas");
    finding.steps.back().text.clear();
  }
  if (finding.steps.size() > 1) {
    finding.steps[1].text = "So that it does not grow again, check that a replica is a leader.";
  }
}

}  // namespace zkch
