#include "check/restoring.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/coverage.h"
#include "check/restarts.h"
#include "check/table_sql.h"

namespace zkch {
namespace {

std::string SqlNameOf(const RestoredReplica& replica) {
  return SqlIdentifier(replica.database) + "." + SqlIdentifier(replica.table);
}

std::vector<std::string> PartsLackedBy(const Replica& replica, const Table& table,
                                       PartNameFormat format) {
  const PartIndex held(*replica.parts, format);
  std::set<std::string> lacked;
  for (const Replica& other : table.replicas) {
    for (const std::string& name : *other.parts) {
      const absl::StatusOr<PartName> part = ParsePartName(name, format);
      if (!part.ok() || held.FindContaining(*part) == nullptr) lacked.insert(name);
    }
  }
  return {lacked.begin(), lacked.end()};
}

bool HasUnfinishedMutation(const Table& table, const Replica& replica) {
  return !table.mutations->empty() && *replica.mutation_pointer < table.mutations->back().name;
}

}  // namespace

RemedySteps RestoreSteps(const CheckOptions& options, const std::string& path,
                         const std::vector<RestoredReplica>& replicas,
                         const std::vector<RestoredReplica>& peers) {
  RemedySteps steps;
  for (const RestoredReplica& replica : replicas) {
    const bool defines = peers.empty() && steps.empty() && replicas.size() > 1;
    // Until it restarts, a table may not know that its nodes are gone, and refuses to be restored.
    steps.push_back(SqlStep(
        Effect::kChanges, replica.host, "SYSTEM RESTART REPLICA " + SqlNameOf(replica),
        defines ? fmt::format("{} goes first: it is the fullest, and the first replica restored "
                              "defines the data.",
                              replica.host)
                : ""));
    steps.push_back(
        SqlStep(Effect::kChanges, replica.host, "SYSTEM RESTORE REPLICA " + SqlNameOf(replica)));
  }
  for (size_t i = peers.empty() ? 1 : 0; i < replicas.size(); ++i) {
    steps.push_back(SqlStep(
        Effect::kReads, replicas[i].host,
        fmt::format("SELECT name FROM system.detached_parts WHERE database = {} AND table = {}",
                    SqlString(replicas[i].database), SqlString(replicas[i].table)),
        "Rows that only this server had stay in these parts; so do old copies of other rows."));
  }
  constexpr const char* kWhy =
      "Check the schema versions: a restore can leave them wrong, and every ALTER then fails with "
      "error 517.";
  if (path.find('{') != std::string::npos) {
    steps.push_back(ZkchStep(options, Effect::kReads, {"zkch", "doctor"}, kWhy));
    return steps;
  }
  steps.push_back(ZkchStep(options, Effect::kChanges, {"zkch", "fix", path + "/replicas"}, kWhy));
  for (const auto* list : {&replicas, &peers}) {
    for (const RestoredReplica& replica : *list) {
      // One that clones a peer may have to catch up with its schema.
      if (list == &replicas && (!peers.empty() || &replica != &replicas.front()))
        Append(steps, StepsBeforeRestart(replica.host, {replica.database, replica.table}));
      steps.push_back(
          SqlStep(Effect::kChanges, replica.host, "SYSTEM RESTART REPLICA " + SqlNameOf(replica)));
    }
  }
  return steps;
}

FullestReplica FindFullest(const Ownership& ownership, const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  FullestReplica fullest;
  for (const Replica& replica : table.replicas) {
    if (!format || !replica.address || ownership.VerdictOn(replica).verdict == Verdict::kOrphan)
      continue;
    std::vector<std::string> lacked = PartsLackedBy(replica, table, *format);
    if (fullest.replica == nullptr || lacked.size() < fullest.uncovered.size())
      fullest = {&replica, std::move(lacked)};
  }
  return fullest;
}

bool AdviseRebuilding(const DoctorFindings& findings, const Table& table,
                      std::vector<std::string> conditions, Finding& finding) {
  const FullestReplica fullest = FindFullest(findings.ownership(), table);
  // RESTORE REPLICA is newer than `metadata_version`, and would drop shared objects' counts.
  if (fullest.replica == nullptr || !fullest.replica->schema->version ||
      HasZeroCopyLocks(findings.cluster(), table)) {
    finding.steps.push_back(ManualStep(
        Effect::kChanges,
        "Create a table of the same schema at a new path, fill it from the fullest replica with "
        "ATTACH PARTITION ... FROM, and swap their names. Never copy the nodes: that resets "
        "counters and versions, and inserts then fail or vanish."));
    return false;
  }
  std::vector<RestoredReplica> replicas;
  std::vector<const Replica*> attached;
  std::vector<std::string> silent;
  for (const Replica& replica : table.replicas) {
    if (!replica.address || findings.ownership().VerdictOn(replica).verdict == Verdict::kOrphan)
      continue;
    const RestoredReplica restored{findings.ServerLabel(replica), replica.address->database,
                                   replica.address->table};
    replicas.insert(&replica == fullest.replica ? replicas.begin() : replicas.end(), restored);
    attached.push_back(&replica);
    if (!findings.Reachable(replica)) silent.push_back(restored.host);
  }
  if (!silent.empty() || !findings.Reachable(*fullest.replica)) {
    finding.steps.push_back(ManualStep(
        Effect::kChanges,
        fmt::format("The table must be made anew in Keeper, which takes every server that has it. "
                    "Start {}. If it is running, let zkch see that with --clickhouse URL.",
                    silent.empty() ? findings.ServerLabel(*fullest.replica) : Join(silent))));
    return false;
  }
  if (!fullest.uncovered.empty()) {
    finding.evidence.push_back(fmt::format("The fullest replica, {}, lacks: {}.",
                                           fullest.replica->name, Join(fullest.uncovered)));
    conditions.push_back(fmt::format("the parts that {} lacks may be set aside in `detached`",
                                     fullest.replica->name));
  }
  if (HasUnfinishedMutation(table, *fullest.replica))
    conditions.emplace_back("its unfinished mutations may be dropped");

  RemedySteps steps;
  const auto on_each = [&](const auto& statement) {
    for (const Replica* replica : attached) {
      steps.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(*replica),
                              statement(findings.cluster(), *replica)));
    }
  };
  on_each(DetachSql);
  steps.push_back(ZkchStep(
      findings.options(), fullest.uncovered.empty() ? Effect::kChanges : Effect::kLosesData,
      {"zkch", "drop-table", table.path, "--accept", "data-loss=" + table.path, "--accept",
       "owner-alive=" + table.path},
      "This removes only Keeper's record of the parts, which the restore reads from disk again."));
  on_each(AttachSql);
  Append(steps, RestoreSteps(findings.options(), table.path, replicas));
  if (conditions.empty()) {
    Append(finding.steps, std::move(steps));
    return true;
  }
  finding.otherwise.push_back({Join(conditions, ", and "), std::move(steps)});
  return false;
}

}  // namespace zkch
