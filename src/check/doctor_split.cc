// A table whose replicas were created apart, each with its own {uuid}, and never replicate.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/creating.h"
#include "check/restoring.h"

namespace zkch {
namespace {

using ServerSet = std::set<const Server*>;

ServerSet ServersOf(const Ownership& ownership, const Table& table) {
  ServerSet servers;
  for (const Replica& replica : table.replicas) {
    if (replica.active) servers.insert(ownership.servers().Of(replica));
  }
  return servers;
}

bool ShareAServer(const ServerSet& a, const ServerSet& b) {
  return std::ranges::any_of(a, [&](const Server* server) { return b.contains(server); });
}

// Clusters that share a Keeper may have tables of one name. Their DDL tasks tell them apart.
bool InOtherClusters(const std::set<ServerSet>& clusters, const ServerSet& a, const ServerSet& b) {
  bool knows_a = false;
  bool knows_b = false;
  for (const ServerSet& cluster : clusters) {
    if (ShareAServer(a, cluster) && ShareAServer(b, cluster)) return false;
    knows_a |= ShareAServer(a, cluster);
    knows_b |= ShareAServer(b, cluster);
  }
  return knows_a && knows_b;
}

std::set<ServerSet> ClustersInTasks(const Ownership& ownership) {
  std::set<std::vector<std::string>> host_lists;
  for (const DdlQueue& queue : ownership.cluster().queues) {
    for (const DdlTask& task : queue.tasks) {
      if (task.entry) host_lists.insert(task.entry->hosts);
    }
  }
  std::set<ServerSet> clusters;
  for (const std::vector<std::string>& hosts : host_lists) {
    ServerSet servers;
    for (const std::string& host : hosts) servers.insert(ownership.servers().OfTaskHost(host));
    clusters.insert(std::move(servers));
  }
  return clusters;
}

// The stray's servers join the main table, and bring their rows. Empty if that cannot be spelled
// out.
RemedySteps JoinSteps(const DoctorFindings& findings, const Table& main, const Table& stray) {
  if (!main.schema || !stray.block_numbers ||
      main.schema->columns.data != stray.schema->columns.data)
    return {};
  const FullestReplica fullest = FindFullest(findings.ownership(), stray);
  if (fullest.replica == nullptr || !fullest.uncovered.empty()) return {};
  const auto name_with = [](const Replica& replica, const char* suffix) {
    return SqlIdentifier(replica.address->database) + "." +
           SqlIdentifier(replica.address->table + suffix);
  };
  RemedySteps steps;
  for (const Replica& replica : stray.replicas) {
    const ReplicaCreation creation = CreationOf(findings.ownership(), main, replica, "_joined");
    if (!creation.complete || std::ranges::count(main.replicas, replica.name, &Replica::name) > 0)
      return {};
    steps.push_back(creation.steps.back());
    steps.push_back(
        SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}", SqlNameOf(replica),
                            name_with(replica, "_split"), name_with(replica, "_joined"))));
  }
  const Replica& donor = *fullest.replica;
  std::set<std::string> partitions;
  for (const PartName& part : CurrentParts(donor, *PartFormatOf(stray)))
    partitions.insert(part.partition_id);
  for (const std::string& partition : partitions) {
    steps.push_back(
        SqlStep(Effect::kChanges, findings.ServerLabel(donor),
                fmt::format("ALTER TABLE {} ATTACH PARTITION ID {} FROM {}", SqlNameOf(donor),
                            SqlString(partition), name_with(donor, "_split"))));
  }
  steps.push_back(ManualStep(
      Effect::kReads,
      fmt::format("{} keeps the old rows. Drop it once the counts are right, and check that "
                  "materialized views read the joined table.",
                  name_with(donor, "_split"))));
  return steps;
}

void AddSplit(DoctorFindings& findings, const Table& main, const Table& stray) {
  const auto describe = [&](const Table& table) {
    std::vector<std::string> hosts;
    hosts.reserve(table.replicas.size());
    for (const Replica& replica : table.replicas) hosts.push_back(findings.ServerLabel(replica));
    return fmt::format("{} is on {}.", table.path, Join(hosts));
  };
  Finding& finding = findings.Add(
      "split-table", stray.path, Severity::kWarning, kReplicationHeading,
      fmt::format("One shard of {} lives at two paths, so its servers hold different rows and do "
                  "not replicate them.",
                  TableLabel(stray)));
  finding.evidence = {describe(main), describe(stray),
                      "A CREATE without ON CLUSTER gives {uuid} a new value on each server."};
  finding.steps = {ZkchStep(findings.options(), Effect::kReads, {"zkch", "schema", main.path},
                            "Check that they are meant to be one table, and not two shards with "
                            "one {shard} macro, or two clusters.")};
  RemedySteps steps = JoinSteps(findings, main, stray);
  if (steps.empty()) {
    steps = {ManualStep(Effect::kChanges,
                        fmt::format("On the servers of {}, create a table at {}, copy the rows "
                                    "into it, and swap the two names.",
                                    stray.path, main.path))};
  }
  finding.otherwise = {{"they are one table, and no row was inserted into both", std::move(steps)}};
}

// Pairs of a main table and a stray one.
std::vector<std::pair<const Table*, const Table*>> FindSplits(const Ownership& ownership) {
  static const RE2 kUuid("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
  std::map<std::pair<std::string, std::string>, std::vector<const Table*>> alike;
  for (const Table& table : ownership.cluster().tables) {
    std::string pattern = table.path;
    if (table.active_replicas() == 0 || table.name().empty() ||
        RE2::GlobalReplace(&pattern, kUuid, "{uuid}") == 0) {
      continue;
    }
    // With no shard in the path, each shard needs a UUID of its own.
    if (pattern == ownership.options().tables_root + "/{uuid}") continue;
    alike[{table.name(), pattern}].push_back(&table);
  }
  std::erase_if(alike, [](const auto& group) { return group.second.size() < 2; });
  std::vector<std::pair<const Table*, const Table*>> splits;
  if (alike.empty()) return splits;
  const std::set<ServerSet> clusters = ClustersInTasks(ownership);
  for (auto& [key, tables] : alike) {
    std::ranges::stable_sort(tables, std::greater<>(), [](const Table* table) {
      return std::pair(table->replicas.size(), -table->stat.czxid);
    });
    for (size_t i = 1; i < tables.size(); ++i) {
      const ServerSet own = ServersOf(ownership, *tables[i]);
      const auto main = std::find_if(
          tables.begin(), tables.begin() + static_cast<ptrdiff_t>(i), [&](const Table* table) {
            const ServerSet theirs = ServersOf(ownership, *table);
            return !ShareAServer(own, theirs) && !InOtherClusters(clusters, own, theirs);
          });
      if (*main != tables[i]) splits.emplace_back(*main, tables[i]);
    }
  }
  return splits;
}

}  // namespace

void CheckSplitTables(DoctorFindings& findings) {
  for (const auto& [main, stray] : FindSplits(findings.ownership()))
    AddSplit(findings, *main, *stray);
}

std::set<const Table*> SplitTables(const Ownership& ownership) {
  std::set<const Table*> tables;
  for (const auto& [main, stray] : FindSplits(ownership)) tables.insert({main, stray});
  return tables;
}

}  // namespace zkch
