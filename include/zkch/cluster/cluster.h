// All that a scan found. A plain value, which holds no connection.
#pragma once

#include <absl/time/time.h>

#include <map>

#include "zkch/cluster/database.h"
#include "zkch/cluster/ddl_queue.h"
#include "zkch/cluster/other_trees.h"
#include "zkch/cluster/table.h"

namespace zkch {

// A persistent leaf that counts one replica's use of data in object storage.
struct ZeroCopyLock {
  std::string path;
  std::string replica;
  // The shared id of its tables; or, in the old layout below a table, that table's path.
  std::string key;
  NodeStat stat;
};

struct NodeRef {
  std::string path;
  NodeStat stat;
};

struct LargeNode {
  std::string path;
  uint64_t bytes = 0;
  bool children = false;  // The size is that of its list of children, not of its value.
};

// Something that the scan could not read or make sense of.
struct Gap {
  std::string path;
  std::string reason;
  bool may_hide_life = false;  // A sign of life may be in it.
};

// A node that keeps the tree around it from being removed.
struct Misfit {
  enum class Kind : uint8_t {
    kForeign,     // ClickHouse makes no such node in that place.
    kEphemeral,   // A live session owns it.
    kUnwritable,  // Its name has control characters, or is not UTF-8.
    kUnreadable,
  };

  std::string path;
  Kind kind = Kind::kForeign;
};

// What reading all of a table, database, replica or task has shown. Replicas count apart from their
// table or database.
struct Inspection {
  std::optional<Misfit> misfit;  // The first that was met.
  int64_t counter_steps = 0;     // The sum of the sequence counters that ClickHouse relies on.
  int64_t last_zxid = 0;         // Of the last change to a value, or to a list below the root.
};

// Every list is sorted by path.
struct Cluster {
  absl::Time now;
  std::string root = "/";
  std::vector<std::string> excluded;

  std::vector<Table> tables;
  std::vector<DdlQueue> queues;
  std::vector<Database> databases;
  std::vector<HostRegistration> registrations;

  // Active replicas whose table is too damaged to recognise. They count as signs of life.
  std::vector<Replica> stray_replicas;

  // Locks that name no active replica, and the number of all locks by key.
  std::vector<ZeroCopyLock> idle_locks;
  std::map<std::string, uint64_t> lock_counts;

  // Childless, valueless nodes named by a UUID, outside any recognised tree.
  std::vector<NodeRef> empty_uuid_nodes;

  // Roots of ClickHouse's other users of Keeper, such as KeeperMap and S3Queue.
  std::vector<std::string> other_residents;

  // The values and lists of at least kLargeNodeBytes among those that were read. Not sorted.
  static constexpr uint64_t kLargeNodeBytes = uint64_t{64} << 10;
  std::vector<LargeNode> large_nodes;

  std::vector<Gap> gaps;
  // Values of a newer format, used as far as they were understood.
  std::vector<Gap> not_understood;

  // Filled by LoadDetails, by the path of what was read.
  std::map<std::string, Inspection, std::less<>> inspections;
  // Set once LoadDetails has looked for locks outside `root`: the places where it could not.
  std::optional<std::vector<Gap>> lock_search_gaps;

  // The roots of these five are in `other_residents` too.
  std::vector<S3Queue> s3queues;
  std::vector<KafkaTree> kafka_trees;
  std::vector<KeeperMap> keeper_maps;
  std::vector<Backup> backups;
  std::vector<RefreshableView> refreshable_views;
  std::vector<ObjectDirectory> object_directories;

  bool complete() const { return gaps.empty(); }
  // Whether the scan took in `path`.
  bool Scanned(std::string_view path) const;
  // Whether nothing of ClickHouse's was found.
  bool empty() const;

  // All return null if there is none, and otherwise point into this object.
  const Gap* FindGapIn(std::string_view subtree) const;
  const Gap* FindGapHidingLife() const;
  const Table* FindTable(std::string_view path) const;
  const Replica* FindReplica(std::string_view path) const;
  const DdlQueue* FindQueue(std::string_view path) const;
  const DdlTask* FindTask(std::string_view path) const;
  const Database* FindDatabase(std::string_view path) const;
  const DatabaseReplica* FindDatabaseReplica(std::string_view path) const;
  const ZeroCopyLock* FindIdleLock(std::string_view path) const;
  const S3Queue* FindS3Queue(std::string_view path) const;
  const KafkaTree* FindKafkaTree(std::string_view path) const;
  const KeeperMap* FindKeeperMap(std::string_view path) const;
  const SharedTree* FindSharedTree(std::string_view path) const;  // Any of those three.
  const Backup* FindBackup(std::string_view path) const;
  const RefreshableView* FindRefreshableView(std::string_view path) const;

  absl::Duration Age(int64_t time_ms) const { return now - absl::FromUnixMillis(time_ms); }
};

// The table or database that the replica at `replica_path` belongs to.
std::string_view OwnerPath(std::string_view replica_path);

// The table at this path; or all whose replicas call themselves "database.table", one for each
// shard. A name without a database matches in any. Points into `cluster`.
std::vector<const Table*> TablesNamed(const Cluster& cluster, std::string_view name);

// The DDL queues, then the logs of Replicated databases that are loaded. Points into `cluster`.
std::vector<const DdlQueue*> QueuesAndLogs(const Cluster& cluster);

// The S3Queues, then the Kafka trees, then the KeeperMaps. Points into `cluster`.
std::vector<const SharedTree*> SharedTrees(const Cluster& cluster);

// The tables that share each key of ZeroCopyLock. Points into `cluster`.
std::multimap<std::string_view, const Table*> TablesByLockKey(const Cluster& cluster);

}  // namespace zkch
