// Replicas whose schema is not the table's.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

void AddLinesOnlyIn(std::string_view owner, const std::string& text, const std::string& other,
                    std::vector<std::string>& evidence) {
  const std::vector<std::string_view> theirs = Split(other, '\n');
  for (const std::string_view line : Split(text, '\n')) {
    if (line.empty() || line.ends_with(" columns:") || std::ranges::count(theirs, line) > 0)
      continue;
    std::string shown = MaskSecrets(line);
    std::ranges::replace(shown, '\t', ' ');
    evidence.push_back(fmt::format("Only the {} has: {}", owner, shown));
  }
}

bool HasAlterPending(const DoctorFindings& findings, const Table& table, const Replica& replica) {
  const auto is_alter = [](const LogNode& node) { return node.entry.type == LogEntryType::kAlter; };
  if (std::ranges::any_of(*replica.queue, is_alter)) return true;
  if (replica.schema->version) return IsBehindLog(table, replica);
  // Before 20.4 an ALTER leaves no entry: replicas notice it by themselves, and that takes time.
  const Schema& shared = *table.schema;
  const bool altered = shared.metadata.stat.version > 0 || shared.columns.stat.version > 0;
  return altered &&
         !findings.Stuck(std::max(shared.metadata.stat.mtime_ms, shared.columns.stat.mtime_ms));
}

std::vector<std::string> SetSchemaVersion(const DoctorFindings& findings, const Table& table,
                                          const Replica& replica) {
  return {
      "The schemas are equal, so no data has to move. Do not drop the table. Give the replica the "
      "table's schema version (a dry run until you add --apply):",
      Command(findings.options(), "zkch",
              {"set", replica.path + "/metadata_version",
               std::to_string(table.schema->metadata.stat.version), "--accept", "raw-edit"}),
      fmt::format("Then, on {}, run:", findings.ServerLabel(replica)),
      "SYSTEM RESTART REPLICA " + SqlNameOf(replica)};
}

std::vector<std::string> CompareDefinitions(const DoctorFindings& findings, const Table& table,
                                            const Replica& replica) {
  return {fmt::format("Do not restart this replica, which may come back read-only. Do not drop it, "
                      "which loses the rows that no other replica has. Never set the table's "
                      "`metadata` node. To see which side is wrong, run this on {}:",
                      findings.ServerLabel(replica)),
          "SHOW CREATE TABLE " + SqlNameOf(replica),
          "and compare it with the table's schema in Keeper:",
          Command(findings.options(), "zkch", {"schema", table.path})};
}

}  // namespace

void CheckSchemas(DoctorFindings& findings, const Table& table) {
  const Schema& shared = *table.schema;
  for (const Replica& replica : table.replicas) {
    // An inactive replica catches up when it returns.
    if (!replica.active || replica.lost || HasAlterPending(findings, table, replica)) continue;
    const Schema& own = *replica.schema;
    std::vector<std::string> evidence;
    if (own.version && *own.version != shared.metadata.stat.version) {
      evidence.push_back(fmt::format("It has schema version {}, and the table {}.", *own.version,
                                     shared.metadata.stat.version));
    }
    bool only_version_differs = true;
    for (const auto member : {&Schema::metadata, &Schema::columns}) {
      const std::string& ours = (own.*member).data;
      const std::string& theirs = (shared.*member).data;
      if (ours.empty() || ours == theirs) continue;
      only_version_differs = false;
      const size_t before = evidence.size();
      AddLinesOnlyIn("table", theirs, ours, evidence);
      AddLinesOnlyIn("replica", ours, theirs, evidence);
      if (evidence.size() == before) evidence.emplace_back("The same lines are in another order.");
    }
    if (evidence.empty()) continue;
    Finding& finding =
        findings.Add("metadata-mismatch", replica.path, Severity::kWarning, kReplicationHeading,
                     fmt::format("The schema of replica {} differs from that of {}, and no ALTER "
                                 "is pending. ALTERs sent to it will fail.",
                                 replica.name, TableLabel(table)));
    finding.evidence = std::move(evidence);
    finding.remedy = only_version_differs ? SetSchemaVersion(findings, table, replica)
                                          : CompareDefinitions(findings, table, replica);
  }
}

}  // namespace zkch
