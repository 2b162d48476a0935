#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "check/replica_steps.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

// An entry of a log or queue that does not parse says nothing about who is alive.
bool FullyRead(const Cluster& cluster, const Table& table) {
  const std::string prefix = table.path + "/";
  auto gap = std::ranges::lower_bound(cluster.gaps, prefix, {}, &Gap::path);
  for (; gap != cluster.gaps.end() && gap->path.starts_with(prefix); ++gap) {
    const std::string_view directory = BaseName(ParentPath(gap->path));
    if (gap->may_hide_life || (directory != "log" && directory != "queue")) return false;
  }
  return true;
}

// A gap anywhere in a table or database blocks every removal in it.
std::optional<Refusal> FindGapObstacle(const Cluster& cluster, const std::string& owner) {
  const Gap* gap = cluster.FindGapIn(owner);
  if (gap == nullptr) return std::nullopt;
  return ExplainMisfit({gap->path, Misfit::Kind::kUnreadable}, owner);
}

std::optional<Refusal> FindReplicaObstacle(const Ownership& ownership, const Table& table,
                                           const Replica& replica) {
  if (auto gap = FindGapObstacle(ownership.cluster(), table.path)) return gap;
  if (auto obstacle = FindObstacle(ownership.cluster(), replica.path)) return obstacle;
  // A drop marks the replica lost, and each removal raises cversion past the number of children.
  const bool dropped = replica.lost || replica.stat.cversion > replica.stat.num_children;
  if (replica.host || dropped) return std::nullopt;
  return FindAgeObstacle(ownership, replica.path, replica.stat);
}

std::optional<Refusal> FindTableObstacle(const Ownership& ownership, const Table& table) {
  const Cluster& cluster = ownership.cluster();
  if (auto gap = FindGapObstacle(cluster, table.path)) return gap;
  if (auto own = FindOwnerObstacle(cluster, table.path, table.foreign_children)) return own;
  for (const Replica& replica : table.replicas) {
    if (auto obstacle = FindReplicaObstacle(ownership, table, replica)) return obstacle;
  }
  if (!table.replicas.empty() || table.marked_dropped) return std::nullopt;
  return FindAgeObstacle(ownership, table.path, table.stat);
}

std::optional<Refusal> FindDatabaseReplicaObstacle(const Ownership& ownership,
                                                   const Database& database,
                                                   const DatabaseReplica& replica) {
  const Cluster& cluster = ownership.cluster();
  if (auto gap = FindGapObstacle(cluster, database.path)) return gap;
  if (auto obstacle = FindObstacle(cluster, replica.path)) return obstacle;
  // The database would go with them, unless one of them has to stay.
  const auto stays = [&](const DatabaseReplica& other) {
    return other.active || ownership.VerdictOn(other).verdict != Verdict::kOrphan ||
           FindObstacle(cluster, other.path);
  };
  if (std::ranges::any_of(database.replicas, stays)) return std::nullopt;
  return FindOwnerObstacle(cluster, database.path, database.foreign_children);
}

std::string DescribeReplica(const Ownership& ownership, const Replica& replica) {
  std::string text = fmt::format(
      "{} lists {} and {}", replica.name,
      Count(static_cast<uint64_t>(replica.part_count()), "part"),
      Count(static_cast<uint64_t>(replica.queue_size()), "queue entry", "queue entries"));
  if (replica.lost) text += ", is marked lost";
  if (!replica.host) return text + ".";
  if (!replica.address) return text + ", and was never activated.";
  const int64_t written_ms = std::max(replica.last_write_ms, replica.host->mtime_ms);
  return fmt::format("{}, and last wrote {} ago.", text,
                     FormatAge(ownership.cluster().Age(written_ms)));
}

void AddHalfDroppedTable(const Ownership& ownership, const Table& table, Leftovers& out) {
  Finding finding{std::string(kHalfDroppedTable), table.path, Severity::kWarning, Verdict::kOrphan,
                  "The table's last replica is gone, but its nodes remain."};
  if (table.replicas_stat) {
    finding.evidence = {"`replicas` is empty. A CREATE at this path must match the old schema."};
  } else if (table.marked_dropped) {
    finding.evidence = {"It is marked `dropped`, and nobody holds `dropped/lock`."};
  } else {
    finding.evidence = {"It has neither `replicas` nor `dropped`, so a CREATE at this path fails."};
  }
  std::vector<std::string> words{"zkch", "drop-table", table.path};
  if (HasZeroCopyLocks(ownership.cluster(), table)) {
    words.insert(words.end(), {"--accept", "zero-copy=" + table.path});
    finding.otherwise = {{"no server still has its data in object storage",
                          {ZkchStep(ownership.options(), Effect::kChanges, words)}}};
  } else {
    finding.steps = {ZkchStep(ownership.options(), Effect::kChanges, words)};
  }
  finding.group = kUnfinishedHeading;
  HoldBack(ownership, FindTableObstacle(ownership, table), finding, out);
  out.findings.push_back(std::move(finding));
}

void AddReplicaFinding(Finding finding, Leftovers& out) {
  if (finding.verdict == Verdict::kOwned) finding.severity = Severity::kInfo;
  out.findings.push_back(std::move(finding));
}

void AddAbandonedTable(const Ownership& ownership, const Table& table, Leftovers& out) {
  Finding finding{std::string(kAbandonedTable), table.path, Severity::kWarning, Verdict::kOrphan};
  std::vector<const Server*> servers;
  std::vector<std::string> names;
  for (const Replica& replica : table.replicas) {
    const OwnerVerdict owner_verdict = ownership.VerdictOn(replica);
    names.push_back(replica.name);
    servers.push_back(ownership.servers().Of(replica));
    finding.evidence.push_back(DescribeReplica(ownership, replica) + " " + owner_verdict.reason);
    ownership.membership().Remark(servers.back(), finding);
    if (owner_verdict.verdict == Verdict::kSuspect) {
      AdviseOnSuspect(ownership, table, replica, finding, out);
    } else if (owner_verdict.verdict == Verdict::kOwned) {
      AdviseOnOwned(ownership, owner_verdict, servers.back(), finding);
    }
    if (finding.verdict != Verdict::kOwned && owner_verdict.verdict != Verdict::kOrphan) {
      finding.verdict = owner_verdict.verdict;
    }
  }
  finding.summary =
      fmt::format("No replica of {} is active ({}).", TableLabel(table), JoinSome(names));
  HoldBack(ownership, FindTableObstacle(ownership, table), finding, out);
  if (finding.verdict == Verdict::kOrphan) {
    AdviseOnOrphans(ownership, table, OrphanReplicas(ownership, table), finding);
  }
  finding.group = ServerHeading(ownership, servers);
  AddReplicaFinding(std::move(finding), out);
}

void AddInactiveReplica(const Ownership& ownership, const Table& table, const Replica& replica,
                        Leftovers& out) {
  const OwnerVerdict owner_verdict = ownership.VerdictOn(replica);
  const Server* server = ownership.servers().Of(replica);
  Finding finding{std::string(replica.host ? kInactiveReplica : kHalfDroppedReplica), replica.path,
                  Severity::kWarning, owner_verdict.verdict};
  if (replica.host) {
    finding.summary =
        fmt::format("Replica {} of {} is inactive, while {} of {} replicas {} active.",
                    replica.name, TableLabel(table), table.active_replicas(), table.replicas.size(),
                    table.active_replicas() == 1 ? "is" : "are");
    finding.group = ServerHeading(ownership, {server});
  } else {
    finding.summary = fmt::format(
        "Replica {} of {} is half dropped, which keeps its peers from trimming the log.",
        replica.name, TableLabel(table));
    finding.group = kUnfinishedHeading;
  }
  finding.evidence = {DescribeReplica(ownership, replica), owner_verdict.reason};
  ownership.membership().Remark(server, finding);
  HoldBack(ownership, FindReplicaObstacle(ownership, table, replica), finding, out);
  if (finding.verdict == Verdict::kOrphan) {
    AdviseOnOrphans(ownership, table, {&replica}, finding);
  } else if (owner_verdict.verdict == Verdict::kSuspect) {
    AdviseOnSuspect(ownership, table, replica, finding, out);
  } else if (owner_verdict.verdict == Verdict::kOwned) {
    AdviseOnOwned(ownership, owner_verdict, server, finding);
  }
  AddReplicaFinding(std::move(finding), out);
}

void AddDatabaseReplica(const Ownership& ownership, const Database& database,
                        const DatabaseReplica& replica, Leftovers& out) {
  const OwnerVerdict owner_verdict = ownership.VerdictOn(replica);
  const Server* server = ownership.servers().Of(replica);
  Finding finding{std::string(kInactiveDatabaseReplica), replica.path, Severity::kWarning,
                  owner_verdict.verdict,
                  fmt::format("Replica {} of a Replicated database is inactive.", replica.name)};
  if (!replica.id) finding.evidence.emplace_back("It is marked DROPPED: its removal was begun.");
  if (replica.log_ptr && database.max_log_ptr) {
    finding.evidence.push_back(fmt::format("It has run the log up to entry {} of {}.",
                                           *replica.log_ptr, *database.max_log_ptr));
  }
  finding.evidence.push_back(owner_verdict.reason);
  HoldBack(ownership, FindDatabaseReplicaObstacle(ownership, database, replica), finding, out);
  if (finding.verdict == Verdict::kOrphan) {
    AdviseOnOrphan(ownership, database, replica, finding);
  } else if (owner_verdict.verdict == Verdict::kSuspect) {
    AdviseOnSuspect(ownership, replica, finding, out);
  } else if (owner_verdict.verdict == Verdict::kOwned) {
    AdviseOnOwned(ownership, owner_verdict, server, finding);
  }
  if (owner_verdict.verdict != Verdict::kOrphan && ownership.IsRunning(server) &&
      !database.name.empty()) {
    finding.otherwise.push_back(
        {fmt::format("the database is detached on {}, and wanted there", server->label()),
         {SqlStep(Effect::kChanges, server->label(),
                  "ATTACH DATABASE " + SqlIdentifier(database.name))}});
  }
  finding.group = ServerHeading(ownership, {server});
  AddReplicaFinding(std::move(finding), out);
}

}  // namespace

std::optional<Refusal> FindAgeObstacle(const Ownership& ownership, const std::string& path,
                                       const NodeStat& stat) {
  const absl::Duration age = ownership.cluster().Age(stat.ctime_ms);
  if (age >= ownership.options().min_age || ownership.options().min_age <= absl::ZeroDuration()) {
    return std::nullopt;
  }
  return MakeRefusal(
      refusal::kTooYoung, path,
      FormatMessage("{} is {} old, under --min-age {}: its CREATE may not have finished.", path,
                    FormatAge(age), FormatAge(ownership.options().min_age)));
}

ReplicaList OrphanReplicas(const Ownership& ownership, const Table& table) {
  ReplicaList orphans;
  for (const Replica& replica : table.replicas) {
    if (!replica.active && ownership.VerdictOn(replica).verdict == Verdict::kOrphan)
      orphans.push_back(&replica);
  }
  return orphans;
}

std::vector<const DatabaseReplica*> OrphanReplicas(const Ownership& ownership,
                                                   const Database& database) {
  std::vector<const DatabaseReplica*> orphans;
  for (const DatabaseReplica& replica : database.replicas) {
    if (!replica.active && ownership.VerdictOn(replica).verdict == Verdict::kOrphan)
      orphans.push_back(&replica);
  }
  return orphans;
}

void FindTableLeftovers(const Ownership& ownership, const Table& table, Leftovers& out) {
  // An unreadable `is_active` or `host` would look like an absent one.
  if (table.being_dropped || !FullyRead(ownership.cluster(), table)) return;
  if (table.replicas.empty()) {
    AddHalfDroppedTable(ownership, table, out);
  } else if (table.active_replicas() == 0) {
    AddAbandonedTable(ownership, table, out);
  } else {
    for (const Replica& replica : table.replicas) {
      if (!replica.active) AddInactiveReplica(ownership, table, replica, out);
    }
  }
}

void FindDatabaseReplicaLeftovers(const Ownership& ownership, Leftovers& out) {
  const Cluster& cluster = ownership.cluster();
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      if (replica.active || cluster.FindGapIn(replica.path) != nullptr) continue;
      AddDatabaseReplica(ownership, database, replica, out);
    }
  }
}

}  // namespace zkch
