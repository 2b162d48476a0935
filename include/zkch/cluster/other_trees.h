// What ClickHouse keeps in Keeper beside replicated tables, databases and DDL queues.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/node.h"
#include "zkch/model/keeper_map.h"
#include "zkch/model/refresh_state.h"
#include "zkch/model/s3queue.h"

namespace zkch {

// One table on one server that uses a SharedTree. What the tree does not say is empty.
struct TreeUser {
  std::string path;  // Its node; in an S3Queue, the `registry` whose value lists it.
  std::string name;  // The name of that node; in an S3Queue, S3QueueEntry::text.
  NodeStat stat;     // Of `path`.
  std::string host;
  std::string table_uuid;
  std::string server_uuid;

  // The ephemeral node that shows it at work. An idle S3Queue table has none, and a KeeperMap table
  // never has one.
  std::string sign_of_life;
  NodeStat life_stat;

  bool active() const { return !sign_of_life.empty(); }
};

// A tree that tables on several servers share. The last of them to be dropped removes it.
struct SharedTree {
  enum class Engine : uint8_t { kS3Queue, kKafka, kKeeperMap };

  Engine engine = Engine::kS3Queue;
  std::string path;
  NodeStat stat;
  std::vector<TreeUser> users;
  // Of `registry`, `replicas` or `metadata/tables`. Nothing if that node is missing.
  std::optional<NodeStat> users_stat;
  bool being_dropped = false;  // It has ClickHouse's `dropped` node.
};

// "S3Queue", "Kafka", "KeeperMap"
std::string_view ToString(SharedTree::Engine engine);

// Keeps other readers from one file, or from one bucket of files.
struct S3QueueLock {
  std::string path;
  NodeStat stat;
  std::string host;  // Empty if the lock does not say.
  bool of_bucket = false;
};

struct FailedFile {
  std::string path;
  NodeStat stat;
  S3QueueFile value;
};

// Also an AzureQueue, whose tree is the same.
struct S3Queue : SharedTree {
  S3QueueMetadata metadata;
  uint64_t processed_files = 0;         // The children of `processed`, which are never listed.
  std::vector<std::string> last_files;  // In ordered mode: the last file read, of each bucket.
  std::vector<S3QueueLock> locks;
  // Files that were given up, and a few of them. A long list is only counted, retries included.
  uint64_t failed_files = 0;
  std::vector<FailedFile> some_failed;
};

struct KafkaOffset {
  std::string topic;
  int64_t partition = 0;
  int64_t next = 0;  // The offset of the next message to read.
};

// The tree of Kafka tables that keep their offsets in Keeper. Its users are its replicas.
struct KafkaTree : SharedTree {
  std::vector<KafkaOffset> offsets;  // Sorted by topic and partition.
};

struct KeeperMap : SharedTree {
  KeeperMapMetadata metadata;
  uint64_t rows = 0;  // The children of `data`, which are never listed.
};

// What coordinates one BACKUP or RESTORE ... ON CLUSTER. It holds none of the backup's data.
struct Backup {
  struct Host {
    std::string id;            // As in a DDL task. Empty for the initiator.
    std::string sign_of_life;  // Its ephemeral `alive` node, if it has one.
    bool finished = false;
  };

  std::string path;
  NodeStat stat;
  std::string uuid;
  bool restore = false;
  std::vector<Host> hosts;    // Those that have started, sorted.
  bool failed = false;        // A host has recorded an error.
  int64_t last_write_ms = 0;  // To the root, its children, or a child of `stage`.
};

// A refreshable materialized view of a Replicated database.
struct RefreshableView {
  std::string path;
  NodeStat stat;
  RefreshState state;
  std::vector<std::string> replicas;
  std::optional<std::string> running_on;  // The replica that is refreshing it now.
  std::optional<Node> paused;             // Its value is the reason.
};

// A directory of objects that belong to the whole cluster. They are never leftovers.
struct ObjectDirectory {
  enum class Kind : uint8_t {
    kSessions,
    kAccess,
    kFunctions,
    kNamedCollections,
    kWorkloads,
    kSeries,
  };

  std::string path;
  Kind kind = Kind::kSessions;
  uint64_t objects = 0;
};

// "sessions", "access", "functions", "named collections", "workloads", "series"
std::string_view ToString(ObjectDirectory::Kind kind);

}  // namespace zkch
