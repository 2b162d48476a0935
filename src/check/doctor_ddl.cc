#include "check/doctor_ddl.h"

#include <fmt/format.h>

namespace zkch {

void CheckDatabaseLag(DoctorFindings& findings, const Database& database) {
  for (const DatabaseReplica& replica : database.replicas) {
    if (!replica.active || !replica.log_ptr || !database.max_log_ptr) continue;
    // If the entry that it needs is gone from the log, it has waited since its own last one.
    const int64_t since =
        replica.next_entry ? replica.next_entry->ctime_ms : replica.log_ptr_mtime_ms;
    if (*replica.log_ptr >= *database.max_log_ptr || !findings.Stuck(since)) continue;
    const Server* server = findings.ownership().servers().Of(replica);
    Finding& finding =
        findings.Add("replica-lag", replica.path, Severity::kWarning, kReplicationHeading,
                     fmt::format("Replica {} of a Replicated database is live, but {} behind.",
                                 replica.name, findings.Age(since)));
    finding.evidence = {fmt::format("It has run the log up to entry {} of {}.", *replica.log_ptr,
                                    *database.max_log_ptr)};
    finding.remedy = {fmt::format(
        "A database replica records no errors in Keeper. Look for DDLWorker in the log of {}.",
        server != nullptr ? server->label() : "its server")};
  }
}

void CheckDdl(DoctorFindings& findings) {
  const Cluster& cluster = findings.cluster();
  for (const Database& database : cluster.databases) CheckDatabaseLag(findings, database);
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    CheckDdlResults(findings, queue);
    CheckDdlProgress(findings, queue);
    CheckQueueCounter(findings, queue);
  }
}

}  // namespace zkch
