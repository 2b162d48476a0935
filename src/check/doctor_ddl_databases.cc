// Replicas of Replicated databases that have left their log, or fallen behind in it.
#include <fmt/format.h>

#include <algorithm>

#include "check/doctor_ddl_checks.h"
#include "check/leftovers.h"
#include "zkch/keeper/path.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

// Empty if the replica can go on where it stopped.
std::string WhyItRecovers(const Database& database, const DatabaseReplica& replica) {
  if (replica.gave_up)
    return "Its `digest` is 42, which it writes when one entry has failed ten times in a row.";
  if (replica.log_ptr == 0) return "It is new, and has not yet copied the database's tables.";
  if (replica.log_ptr && database.logs_to_keep && database.max_log_ptr &&
      *database.max_log_ptr - *replica.log_ptr > *database.logs_to_keep) {
    return fmt::format("It is further behind than the {} entries that the log keeps.",
                       *database.logs_to_keep);
  }
  return "";
}

std::string PlaceInDatabaseLog(const Database& database, const DatabaseReplica& replica) {
  return fmt::format("It has run the log up to entry {} of {}.", replica.log_ptr.value_or(0),
                     database.max_log_ptr.value_or(0));
}

// The finding about the first entry that the host owes.
std::optional<FindingId> EntryInTheWay(const DoctorFindings& findings, const Database& database,
                                       const std::string& host) {
  if (!database.log) return std::nullopt;
  const auto first = std::ranges::find_if(database.log->tasks, [&](const DdlTask& task) {
    return task.entry && task.FindResult(host) == nullptr &&
           std::ranges::count(task.entry->hosts, host) > 0;
  });
  if (first == database.log->tasks.end()) return std::nullopt;
  return findings.Find(first->path, {"ddl-retries-exhausted", "ddl-blocked", "ddl-unclaimed"});
}

}  // namespace

RemedySteps MendDatabaseEntry(const Ownership& ownership, const std::string& host) {
  return {AskForErrors(ownership, host),
          ManualStep(Effect::kChanges,
                     fmt::format("Remove the cause of the error that repeats on {}; its log has it "
                                 "under DDLWorker. The replica tries again every 5 s by itself.",
                                 DisplayHost(host)))};
}

std::optional<FindingId> DatabaseReplicaTrouble(const DoctorFindings& findings, const DdlQueue& log,
                                                const std::string& host) {
  const Database* database = findings.cluster().FindDatabase(ParentPath(log.path));
  if (database == nullptr) return std::nullopt;
  for (const DatabaseReplica& replica : database->replicas) {
    if (replica.active || !replica.id) continue;
    if (host == replica.name || host == ToString(HostId{replica.id->host, replica.id->port}))
      return findings.Find(replica.path, {"database-recovering", kInactiveDatabaseReplica});
  }
  return std::nullopt;
}

void CheckDatabaseRecovery(DoctorFindings& findings, const Database& database) {
  for (const DatabaseReplica& replica : database.replicas) {
    const Server* server = findings.ownership().servers().Of(replica);
    if (replica.active || !replica.id || findings.cluster().FindGapIn(replica.path) != nullptr ||
        !findings.ownership().IsRunning(server)) {
      continue;
    }
    std::string reason = WhyItRecovers(database, replica);
    // A server that lacks the database recovers nothing.
    if (reason.empty() || findings.ownership().VerdictOn(replica).verdict == Verdict::kOrphan)
      continue;
    const bool joining = replica.log_ptr == 0 && !findings.Stuck(replica.stat.ctime_ms);
    Finding& finding = findings.Add(
        "database-recovering", replica.path, joining ? Severity::kInfo : Severity::kWarning,
        kDatabaseHeading,
        fmt::format("Replica {} on {} runs no DDL until it has recovered from the definitions in "
                    "Keeper.",
                    replica.name, server->label()));
    finding.evidence = {
        std::move(reason), PlaceInDatabaseLog(database, replica),
        "Recovery moves a table that differs from Keeper's into a database whose name ends in "
        "_broken_tables or _broken_replicated_tables. Do not drop those unread."};
    findings.Explain({std::string(kInactiveDatabaseReplica), replica.path},
                     {finding.kind, finding.path});
    if (joining) continue;
    finding.steps = {
        ManualStep(Effect::kReads, "Recovery needs no help, unless it fails and so does not end.")};
    Append(finding.steps, MendDatabaseEntry(findings.ownership(),
                                            ToString(HostId{replica.id->host, replica.id->port})));
  }
}

void CheckDatabaseLag(DoctorFindings& findings, const Database& database) {
  for (const DatabaseReplica& replica : database.replicas) {
    if (!replica.active || !replica.id || !replica.log_ptr || !database.max_log_ptr) continue;
    // If the entry that it needs is gone from the log, it has waited since its own last one.
    const int64_t since =
        replica.next_entry ? replica.next_entry->ctime_ms : replica.log_ptr_mtime_ms;
    if (*replica.log_ptr >= *database.max_log_ptr || !findings.Stuck(since)) continue;
    const std::string host = ToString(HostId{replica.id->host, replica.id->port});
    Finding& finding =
        findings.Add("replica-lag", replica.path, Severity::kWarning, kDatabaseHeading,
                     fmt::format("Replica {} of a Replicated database is live, but {} behind.",
                                 replica.name, findings.Age(since)));
    finding.evidence = {PlaceInDatabaseLog(database, replica)};
    finding.cause = EntryInTheWay(findings, database, host);
    if (!finding.cause) finding.steps = MendDatabaseEntry(findings.ownership(), host);
  }
}

}  // namespace zkch
