#include "zkch/cluster/cluster.h"

#include <algorithm>
#include <array>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

template <typename T>
const T* FindByPath(const std::vector<T>& items, std::string_view path) {
  const auto found = std::ranges::lower_bound(items, path, std::less<>(), &T::path);
  return found != items.end() && found->path == path ? &*found : nullptr;
}

}  // namespace

std::optional<LoggedDrop> DropOf(const LogEntry& entry, PartNameFormat format) {
  std::optional<PartName> range = DropRange(entry, format);
  const bool detaches = entry.type == LogEntryType::kDetach;
  if (!range || (!detaches && !entry.not_understood.empty())) return std::nullopt;
  return LoggedDrop{*std::move(range), detaches};
}

void Table::DropDetails() {
  for (Replica& replica : replicas) {
    replica.parts.reset();
    replica.queue.reset();
    replica.schema.reset();
    replica.mutation_pointer.reset();
    replica.part_stats.clear();
    replica.part_columns.clear();
    replica.packed_parts.reset();
    replica.queue_drops.reset();
    replica.omitted.reset();
  }
  log.reset();
  log_names.reset();
  mutations.reset();
  mutations_stat.reset();
  schema.reset();
  quorums.reset();
  block_numbers.reset();
  log_is_partial = false;
  oldest_log_entry.reset();
  log_drops.reset();
}

size_t Table::active_replicas() const {
  return static_cast<size_t>(std::ranges::count(replicas, true, &Replica::active));
}

std::string Table::name() const {
  const Replica* best = nullptr;
  for (const Replica& replica : replicas) {
    if (replica.address && (best == nullptr || (replica.active && !best->active))) best = &replica;
  }
  return best == nullptr ? "" : best->address->database + "." + best->address->table;
}

bool DdlTask::tombstone() const {
  return std::ranges::count(children, "finished") > 0 &&
         std::ranges::count(children, "active") == 0;
}

bool DdlTask::unrecordable() const {
  return std::ranges::count(children, "active") > 0 &&
         std::ranges::count(children, "finished") == 0;
}

const TaskShard* DdlTask::FindShardOf(std::string_view host) const {
  const auto found = std::ranges::find_if(
      shards, [&](const TaskShard& shard) { return std::ranges::count(shard.hosts, host) > 0; });
  return found == shards.end() ? nullptr : &*found;
}

const TaskResult* DdlTask::FindResult(std::string_view host) const {
  const auto found = std::ranges::lower_bound(finished, host, std::less<>(), &TaskResult::host);
  return found != finished.end() && found->host == host ? &*found : nullptr;
}

std::vector<std::string> DdlTask::OwedBy() const {
  std::vector<std::string> hosts;
  if (!entry) return hosts;
  for (const std::string& host : entry->hosts) {
    if (FindResult(host) == nullptr && std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  return hosts;
}

std::optional<int64_t> DdlTask::newest_result_ms() const {
  std::optional<int64_t> newest;
  for (const TaskResult& result : finished) newest = std::max(newest, {result.stat.mtime_ms});
  return newest;
}

bool Cluster::Scanned(std::string_view path) const {
  return IsAtOrUnder(path, root) && std::ranges::none_of(excluded, [&](const std::string& other) {
           return IsAtOrUnder(path, other);
         });
}

bool Cluster::empty() const {
  return tables.empty() && queues.empty() && databases.empty() && registrations.empty() &&
         stray_replicas.empty() && lock_counts.empty() && empty_uuid_nodes.empty() &&
         other_residents.empty();
}

const Gap* Cluster::FindGapIn(std::string_view subtree) const {
  if (const Gap* gap = FindByPath(gaps, subtree)) return gap;
  const std::string prefix = ChildPath(subtree, "");
  const auto below = std::ranges::lower_bound(gaps, prefix, {}, &Gap::path);
  return below != gaps.end() && below->path.starts_with(prefix) ? &*below : nullptr;
}

const Gap* Cluster::FindGapHidingLife() const {
  const auto found = std::ranges::find(gaps, true, &Gap::may_hide_life);
  return found == gaps.end() ? nullptr : &*found;
}

const Table* Cluster::FindTable(std::string_view path) const { return FindByPath(tables, path); }

const Replica* Cluster::FindReplica(std::string_view path) const {
  const Table* table = FindTable(OwnerPath(path));
  return table == nullptr ? nullptr : FindByPath(table->replicas, path);
}

const DdlQueue* Cluster::FindQueue(std::string_view path) const { return FindByPath(queues, path); }

const DdlTask* Cluster::FindTask(std::string_view path) const {
  const DdlQueue* queue = FindQueue(ParentPath(path));
  return queue == nullptr ? nullptr : FindByPath(queue->tasks, path);
}

const Database* Cluster::FindDatabase(std::string_view path) const {
  return FindByPath(databases, path);
}

const DatabaseReplica* Cluster::FindDatabaseReplica(std::string_view path) const {
  const Database* database = FindDatabase(OwnerPath(path));
  return database == nullptr ? nullptr : FindByPath(database->replicas, path);
}

const ZeroCopyLock* Cluster::FindIdleLock(std::string_view path) const {
  return FindByPath(idle_locks, path);
}

const S3Queue* Cluster::FindS3Queue(std::string_view path) const {
  return FindByPath(s3queues, path);
}

const KafkaTree* Cluster::FindKafkaTree(std::string_view path) const {
  return FindByPath(kafka_trees, path);
}

const KeeperMap* Cluster::FindKeeperMap(std::string_view path) const {
  return FindByPath(keeper_maps, path);
}

const Backup* Cluster::FindBackup(std::string_view path) const { return FindByPath(backups, path); }

const RefreshableView* Cluster::FindRefreshableView(std::string_view path) const {
  return FindByPath(refreshable_views, path);
}

const SharedTree* Cluster::FindSharedTree(std::string_view path) const {
  if (const SharedTree* queue = FindS3Queue(path)) return queue;
  if (const SharedTree* kafka = FindKafkaTree(path)) return kafka;
  return FindKeeperMap(path);
}

std::vector<const SharedTree*> SharedTrees(const Cluster& cluster) {
  std::vector<const SharedTree*> trees;
  trees.reserve(cluster.s3queues.size() + cluster.kafka_trees.size() + cluster.keeper_maps.size());
  for (const SharedTree& tree : cluster.s3queues) trees.push_back(&tree);
  for (const SharedTree& tree : cluster.kafka_trees) trees.push_back(&tree);
  for (const SharedTree& tree : cluster.keeper_maps) trees.push_back(&tree);
  return trees;
}

std::string_view ToString(SharedTree::Engine engine) {
  constexpr std::array<std::string_view, 3> kNames{"S3Queue", "Kafka", "KeeperMap"};
  return kNames.at(static_cast<size_t>(engine));
}

std::string_view ToString(ObjectDirectory::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames{"sessions",          "access",    "functions",
                                                   "named collections", "workloads", "series"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view OwnerPath(std::string_view replica_path) {
  return ParentPath(ParentPath(replica_path));
}

std::vector<const Table*> TablesNamed(const Cluster& cluster, std::string_view name) {
  if (const Table* table = cluster.FindTable(name)) return {table};
  const auto bears_name = [&](const Replica& replica) {
    return replica.address && (replica.address->table == name ||
                               replica.address->database + "." + replica.address->table == name);
  };
  std::vector<const Table*> tables;
  for (const Table& table : cluster.tables) {
    if (std::ranges::any_of(table.replicas, bears_name)) tables.push_back(&table);
  }
  return tables;
}

std::vector<const DdlQueue*> QueuesAndLogs(const Cluster& cluster) {
  std::vector<const DdlQueue*> queues;
  queues.reserve(cluster.queues.size() + cluster.databases.size());
  for (const DdlQueue& queue : cluster.queues) queues.push_back(&queue);
  for (const Database& database : cluster.databases) {
    if (database.log) queues.push_back(&*database.log);
  }
  return queues;
}

std::multimap<std::string_view, const Table*> TablesByLockKey(const Cluster& cluster) {
  std::multimap<std::string_view, const Table*> tables;
  for (const Table& table : cluster.tables) {
    for (const std::string* key : {&table.shared_id, &table.path}) {
      if (cluster.lock_counts.contains(*key)) tables.emplace(*key, &table);
    }
  }
  return tables;
}

}  // namespace zkch
