// Loads DDL tasks, and the logs of Replicated databases as tasks.
#include <algorithm>
#include <deque>
#include <set>

#include "base/host_port.h"
#include "base/text.h"
#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "keeper/patience.h"
#include "zkch/cluster/scan.h"
#include "zkch/keeper/path.h"
#include "zkch/model/escape.h"
#include "zkch/model/host_id.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// No set of tables has this digest. A replica writes it to force its own recovery.
constexpr std::string_view kRecoveryDigest = "42";

void LoadStatuses(Fetcher& fetcher, DdlTask& task) {
  // A host moves from `active` to `finished`, so in this order it cannot be missed in both.
  if (HasChild(task.children, "active")) {
    fetcher.ReadChildren(task.path + "/active", [&](const std::string& host, const Node& node) {
      task.executing.push_back({host, node.stat, ServerUuidOf(node.data).value_or("")});
    });
  }
  if (HasChild(task.children, "finished")) {
    fetcher.ReadChildren(task.path + "/finished", [&](const std::string& host, const Node& node) {
      const std::string path = task.path + "/finished/" + host;
      task.finished.push_back({host, node.stat, fetcher.Parsed(path, ParseDdlStatus(node.data))});
    });
  }
}

// A log's entries name replicas, and a queue's tasks name servers. This gives the first the names
// of the second. A replica keeps its own name if it has no server, or shares one with another.
class ReplicaHosts {
 public:
  explicit ReplicaHosts(const Database& database) {
    std::set<std::string> taken;
    for (const DatabaseReplica& replica : database.replicas) {
      if (!replica.id) continue;
      const std::string host = ToString(HostId{replica.id->host, replica.id->port});
      hosts_[replica.name] = taken.insert(host).second ? host : replica.name;
    }
  }

  std::string Of(const std::string& replica) const {
    const auto found = hosts_.find(replica);
    return found == hosts_.end() ? replica : found->second;
  }

  Names InShard(const std::string& shard) const {
    Names hosts;
    const std::string prefix = shard + "|";
    for (auto item = hosts_.lower_bound(prefix);
         item != hosts_.end() && item->first.starts_with(prefix); ++item) {
      hosts.push_back(item->second);
    }
    return hosts;
  }

 private:
  std::map<std::string, std::string> hosts_;
};

// The last entry that the replica has run. Nothing if it runs none: one that is being removed has
// stopped, and a new one copies the definitions instead.
std::optional<int64_t> PlaceInLog(const DatabaseReplica& replica) {
  return replica.id && replica.log_ptr > 0 ? replica.log_ptr : std::nullopt;
}

void LoadLogEntries(Fetcher& fetcher, bool all, Database& database) {
  int64_t run_by_all = all ? 0 : database.max_log_ptr.value_or(0);
  for (const DatabaseReplica& replica : database.replicas)
    run_by_all = std::min(run_by_all, PlaceInLog(replica).value_or(run_by_all));
  DdlQueue& log = database.log.emplace(DdlQueue{ChildPath(database.path, "log"), {}, true});
  fetcher.List(log.path, [&fetcher, &log, run_by_all](const Names& names) {
    for (const std::string& name : names) {
      if (IsTaskName(name) && SequenceNumber(name) > run_by_all)
        log.tasks.push_back({ChildPath(log.path, name)});
    }
    for (DdlTask& task : log.tasks) LoadTask(fetcher, task);
  });
}

void NameHostsOfEntry(const Database& database, const ReplicaHosts& hosts, DdlTask& task) {
  for (TaskExecutor& executor : task.executing) executor.host = hosts.Of(executor.host);
  for (TaskResult& result : task.finished) result.host = hosts.Of(result.host);
  std::ranges::sort(task.finished, {}, &TaskResult::host);
  if (!task.entry) return;
  if (const auto id = ParseDatabaseReplicaId(task.entry->initiator); id.ok() && !id->dropped)
    task.entry->initiator = ToString(HostId{id->host, id->port});
  task.entry->hosts.clear();
  const std::optional<int64_t> number = SequenceNumber(task.name);
  for (const DatabaseReplica& replica : database.replicas) {
    const std::optional<int64_t> place = PlaceInLog(replica);
    std::string host = hosts.Of(replica.name);
    if ((place && place < number) || task.FindResult(host) != nullptr)
      task.entry->hosts.push_back(std::move(host));
  }
}

void KeepStatements(const Database& database, DdlQueue& log) {
  DropVanished(log.tasks);
  // Replicas pass over an entry that failed on its initiator, and one that only announces a
  // replica.
  std::erase_if(log.tasks, [](const DdlTask& task) {
    return (!HasChild(task.children, "committed") && !HasChild(task.children, "try")) ||
           (task.entry && task.entry->query.empty());
  });
  const ReplicaHosts hosts(database);
  for (DdlTask& task : log.tasks) NameHostsOfEntry(database, hosts, task);
}

// A shard of a cluster is named by its replicas: "ch-1:9000,ch-2:9000".
Names HostsInShardName(std::string_view shard) {
  Names hosts;
  for (const std::string_view address : Split(shard, ',')) {
    const absl::StatusOr<HostPort> parsed = ParseHostPort(address);
    if (parsed.ok() && parsed->port)
      hosts.push_back(ToString(HostId{UnescapeFileName(parsed->host), *parsed->port}));
  }
  return hosts;
}

void LoadShard(Fetcher& fetcher, const std::string& path, const ReplicaHosts* replicas,
               TaskShard& shard) {
  shard.name = BaseName(path);
  shard.hosts = replicas != nullptr ? replicas->InShard(shard.name) : HostsInShardName(shard.name);
  const auto host_in = [replicas](const Node& node) {
    return replicas != nullptr ? replicas->Of(node.data) : node.data;
  };
  // In the order in which a replica writes them, so that a try is never missed in all three.
  fetcher.Read(path + "/tries_to_execute",
               [&shard](const Node& node) { shard.tries = ParseInt(node.data).value_or(0); });
  fetcher.Read(path + "/lock",
               [&shard, host_in](const Node& node) { shard.locked_by = host_in(node); });
  fetcher.Read(path + "/executed", [&shard, host_in](const Node& node) {
    shard.executed = true;
    shard.executed_by = host_in(node);
  });
}

// `replicas` is null for a task of a DDL queue.
void LoadShards(Fetcher& fetcher, const ReplicaHosts* replicas, DdlTask& task) {
  const auto failed = [](const TaskResult& result) {
    return !result.status || result.status->code != 0;
  };
  if (!HasChild(task.children, "shards") ||
      (task.OwedBy().empty() && std::ranges::none_of(task.finished, failed))) {
    return;
  }
  fetcher.List(task.path + "/shards", [&fetcher, &task, replicas](const Names& names) {
    task.shards.assign(names.size(), {});
    for (size_t i = 0; i < names.size(); ++i)
      LoadShard(fetcher, task.path + "/shards/" + names[i], replicas, task.shards[i]);
  });
}

void LoadDatabaseDetails(Fetcher& fetcher, Database& database) {
  LoadDefinitions(fetcher, database);
  fetcher.Read(ChildPath(database.path, "logs_to_keep"),
               [&](const Node& node) { database.logs_to_keep = ParseInt(node.data); });
  for (DatabaseReplica& replica : database.replicas) {
    if (!replica.active) {
      fetcher.Read(replica.path + "/digest",
                   [&](const Node& node) { replica.gave_up = node.data == kRecoveryDigest; });
    }
    if (!replica.log_ptr || !database.max_log_ptr || *replica.log_ptr >= *database.max_log_ptr)
      continue;
    fetcher.Read(ChildPath(database.path, "log/" + SequenceName("query-", *replica.log_ptr + 1)),
                 [&](const Node& node) { replica.next_entry = node.stat; });
  }
}

}  // namespace

void LoadTask(Fetcher& fetcher, DdlTask& task) {
  fetcher.Read(task.path, [&](const Node& node) {
    task.stat = node.stat;
    task.entry = fetcher.Parsed(task.path, ParseDdlEntry(node.data));
    fetcher.List(task.path, [&](Names& names) {
      task.name = BaseName(task.path);
      task.children = std::move(names);
      LoadStatuses(fetcher, task);
    });
  });
}

absl::Status LoadDatabaseLogs(TreeReader& tree, bool all, Cluster& cluster,
                              const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    Fetcher fetcher(tree, cluster, control);
    for (Database& database : cluster.databases) LoadLogEntries(fetcher, all, database);
    ZKCH_RETURN_IF_ERROR(fetcher.Run());
    for (Database& database : cluster.databases) {
      if (database.log) KeepStatements(database, *database.log);
    }
    return absl::OkStatus();
  });
}

absl::Status LoadDdlDetails(TreeReader& tree, Cluster& cluster, const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    if (std::ranges::any_of(cluster.databases, [](const Database& one) { return !one.log; }))
      ZKCH_RETURN_IF_ERROR(LoadDatabaseLogs(tree, /*all=*/false, cluster, control));
    Fetcher fetcher(tree, cluster, control);
    for (DdlQueue& queue : cluster.queues) {
      for (DdlTask& task : queue.tasks) LoadShards(fetcher, nullptr, task);
    }
    std::deque<ReplicaHosts> replicas;
    for (Database& database : cluster.databases) {
      LoadDatabaseDetails(fetcher, database);
      if (!database.log) continue;
      const ReplicaHosts& hosts = replicas.emplace_back(database);
      for (DdlTask& task : database.log->tasks) LoadShards(fetcher, &hosts, task);
    }
    return fetcher.Run();
  });
}

}  // namespace zkch
