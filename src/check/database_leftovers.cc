// Replicated databases that have no replica left.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

// One of the database's tables that has an active replica.
const Table* FindActiveTableOf(const Cluster& cluster, const Database& database) {
  std::set<std::string, std::less<>> uuids;
  for (const auto& [name, sql] : database.definitions) uuids.insert(Summarize(sql).uuid);
  uuids.erase("");
  if (uuids.empty()) return nullptr;
  for (const Table& table : cluster.tables) {
    const bool in_path = std::ranges::any_of(
        Split(table.path, '/'), [&](std::string_view name) { return uuids.contains(name); });
    for (const Replica& replica : table.replicas) {
      if (replica.active && (in_path || uuids.contains(replica.table_uuid))) return &table;
    }
  }
  return nullptr;
}

std::optional<Refusal> FindRemainsObstacle(const Ownership& ownership, const Database& database) {
  const Cluster& cluster = ownership.cluster();
  if (const Gap* gap = cluster.FindGapIn(database.path))
    return ExplainMisfit({gap->path, Misfit::Kind::kUnreadable}, database.path);
  if (auto own = FindOwnerObstacle(cluster, database.path, database.foreign_children)) return own;
  if (const Gap* gap = cluster.FindGapHidingLife(); gap != nullptr && database.table_count > 0) {
    return MakeRefusal(
        refusal::kUnreadable, gap->path,
        fmt::format("One of its tables may be active in {}: {}.", gap->path, gap->reason));
  }
  return FindAgeObstacle(ownership, database.path, database.stat);
}

void AdviseOnRemains(const CheckOptions& options, const Database& database, Finding& finding) {
  std::vector<std::string> clean = WithEvidence(options, {"zkch", "clean", database.path});
  if (!database.replicas_stat || database.table_count == 0) {
    finding.steps = {ZkchStep(options, Effect::kChanges, std::move(clean))};
    return;
  }
  clean.insert(clean.end(), {"--accept", "data-loss=" + database.path});
  finding.otherwise = {
      {"the database is still wanted",
       {ManualStep(Effect::kChanges,
                   "Create it at this path on a server, which then makes its tables anew.")}},
      {"nobody needs the definitions of its tables",
       {ZkchStep(options, Effect::kChanges, std::move(clean))}}};
}

void AddHalfDroppedDatabase(const Ownership& ownership, const Database& database, Leftovers& out) {
  Finding finding{std::string(kHalfDroppedDatabase), database.path, Severity::kWarning,
                  Verdict::kOrphan,
                  fmt::format("The last replica of {} is gone, but its nodes remain.",
                              database.name.empty() ? "a Replicated database"
                                                    : "the Replicated database " + database.name)};
  finding.evidence = {database.replicas_stat
                          ? "`replicas` is empty. A CREATE DATABASE at this path would join it."
                          : "It has no `replicas`, so a CREATE DATABASE at this path fails."};
  if (database.table_count > 0) {
    finding.evidence.push_back(
        fmt::format("It holds the definitions of {}.",
                    Count(static_cast<uint64_t>(database.table_count), "table")));
  }
  finding.group = kUnfinishedHeading;
  if (const std::optional<Refusal> user = FindDatabaseUser(ownership, database)) {
    // Not `owned`, which is left out of reports: a database that has lost its replicas is broken.
    finding.verdict = Verdict::kSuspect;
    finding.evidence.push_back(user->reason);
    finding.otherwise = {
        {"the server that has the database no longer needs it or its rows",
         {ManualStep(Effect::kLosesData, "Drop the database there, then run zkch doctor again.")}},
        {"it is still needed",
         {ManualStep(Effect::kReads,
                     "Leave these nodes alone. Its DDL fails until its replicas are registered "
                     "again, or its tables are moved to a new database.")}}};
    out.obstacles.emplace(database.path, *user);
  } else if (!HoldBack(ownership, FindRemainsObstacle(ownership, database), finding, out)) {
    AdviseOnRemains(ownership.options(), database, finding);
  }
  out.findings.push_back(std::move(finding));
}

}  // namespace

std::optional<Refusal> FindDatabaseUser(const Ownership& ownership, const Database& database) {
  if (!database.replicas.empty()) return std::nullopt;
  if (const OwnerVerdict* listed = ownership.claims().Find(database.path))
    return MakeRefusal(refusal::kClaimed, database.path, listed->reason);
  const Table* table = FindActiveTableOf(ownership.cluster(), database);
  if (table == nullptr) return std::nullopt;
  return MakeRefusal(refusal::kReplicaActive, database.path,
                     fmt::format("A server still has it: {}, at {}, has an active replica.",
                                 TableLabel(*table), table->path));
}

void FindDatabaseLeftovers(const Ownership& ownership, Leftovers& out) {
  const Cluster& cluster = ownership.cluster();
  for (const Database& database : cluster.databases) {
    // An unreadable `replicas` would look like an absent one.
    if (database.replicas.empty() && cluster.FindGapIn(database.path + "/replicas") == nullptr)
      AddHalfDroppedDatabase(ownership, database, out);
  }
}

}  // namespace zkch
