// The families of leftovers. Each adds its findings, whatever paths the options name.
#pragma once

#include "check/coverage.h"
#include "check/obstacles.h"

namespace zkch {

inline constexpr std::string_view kInactiveReplica = "inactive-replica";
inline constexpr std::string_view kAbandonedTable = "abandoned-table";
inline constexpr std::string_view kHalfDroppedReplica = "half-dropped-replica";
inline constexpr std::string_view kHalfDroppedTable = "half-dropped-table";
inline constexpr std::string_view kInactiveDatabaseReplica = "inactive-database-replica";
inline constexpr std::string_view kHalfDroppedDatabase = "half-dropped-database";
inline constexpr std::string_view kAbandonedTask = "abandoned-task";
inline constexpr std::string_view kTaskTombstone = "task-tombstone";
inline constexpr std::string_view kEmptyParent = "empty-parent";
inline constexpr std::string_view kStaleLock = "stale-zero-copy-lock";
inline constexpr std::string_view kAbandonedS3Queue = "abandoned-s3queue";
inline constexpr std::string_view kAbandonedKeeperMap = "abandoned-keeper-map";
inline constexpr std::string_view kInactiveKafkaReplica = "inactive-kafka-replica";
inline constexpr std::string_view kAbandonedBackup = "abandoned-backup";

inline constexpr std::string_view kUnfinishedHeading = "Removals that were begun and not finished";

struct Leftovers {
  std::vector<Finding> findings;
  // For each suspect's path, the evidence that would settle it: flags with their values.
  std::multimap<std::string, std::pair<std::string, std::string>> wanted;
  // Why a suspect that has no owner cannot be removed, by its path.
  std::map<std::string, Refusal> obstacles;
  // Set beforehand: abandoned tasks that are alike are only counted from this many on.
  size_t listed_tasks = SIZE_MAX;
  // Trees with tables of which nothing is known, either way. They are not findings.
  std::vector<std::string> unjudged;
};

// Makes an orphan a suspect if there is an obstacle, and says whether it did.
bool HoldBack(const Ownership& ownership, const std::optional<Refusal>& obstacle, Finding& finding,
              Leftovers& out);

// What is half made looks like what is half dropped.
std::optional<Refusal> FindAgeObstacle(const Ownership& ownership, const std::string& path,
                                       const NodeStat& stat);

// What must be loaded before the verdicts of FindLeftovers are final. Repeat until it is empty.
std::vector<DetailRequest> DetailsForLeftovers(const Ownership& ownership);
// Its two parts: what to read whole, which adds little to the cluster; and one table's details.
std::optional<DetailRequest> DetailsOfWholeTrees(const Ownership& ownership);
std::optional<DetailRequest> DetailsOfOrphans(const Ownership& ownership, const Table& table);

void FindTableLeftovers(const Ownership& ownership, const Table& table, Leftovers& out);
void FindDatabaseReplicaLeftovers(const Ownership& ownership, Leftovers& out);
void FindDatabaseLeftovers(const Ownership& ownership, Leftovers& out);
void FindTaskLeftovers(const Ownership& ownership, Leftovers& out);
void FindNodeLeftovers(const Ownership& ownership, Leftovers& out);
void FindTreeLeftovers(const Ownership& ownership, Leftovers& out);
// The orphans among those, which must be read whole before their verdicts are final.
std::vector<std::string> TreesToInspect(const Ownership& ownership);

// Whether it is old enough for kAbandonedTask, and only hosts without a sign of life owe it.
bool IsAbandoned(const Ownership& ownership, const DdlTask& task);

// Why a server may still have this database, which has no replicas, attached or detached.
std::optional<Refusal> FindDatabaseUser(const Ownership& ownership, const Database& database);

// All of them, sorted, and only those at or under the options' paths.
Leftovers FindLeftovers(const Ownership& ownership);

// Those of all families but the tables'.
Leftovers LeftoversOutsideTables(const Ownership& ownership, size_t listed_tasks = SIZE_MAX);

// The report of FindOrphans, without its findings and its next steps.
Report BeginReport(const Ownership& ownership);
// Adds the next steps, and what could not be judged. It reads only the kind, the path and the
// verdict of each finding.
void AddWhatIsOpen(const Ownership& ownership, Leftovers leftovers, Report& report);

// The inactive replicas that the evidence makes orphans.
ReplicaList OrphanReplicas(const Ownership& ownership, const Table& table);
std::vector<const DatabaseReplica*> OrphanReplicas(const Ownership& ownership,
                                                   const Database& database);

}  // namespace zkch
