// A Replicated database, as read from Keeper. Plain values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "zkch/cluster/ddl_queue.h"
#include "zkch/keeper/node.h"
#include "zkch/model/database.h"

namespace zkch {

struct DatabaseReplica {
  std::string path;
  std::string name;  // shard|replica
  NodeStat stat;
  std::optional<DatabaseReplicaId> id;  // Absent once its removal has begun.
  bool active = false;
  std::string active_uuid;
  std::optional<int64_t> log_ptr;
  int64_t log_ptr_mtime_ms = 0;

  // Filled by LoadDdlDetails: the first entry of the log that it has not run.
  std::optional<NodeStat> next_entry;
  // Likewise: it has given up an entry that kept failing, and asks for a recovery instead.
  bool gave_up = false;
};

struct Database {
  std::string path;
  NodeStat stat;
  std::optional<NodeStat> replicas_stat;
  std::vector<DatabaseReplica> replicas;  // Sorted by name.
  std::optional<int64_t> max_log_ptr;
  int32_t table_count = 0;

  // Filled by LoadDdlDetails. Definitions are by table name, and hold secrets.
  std::string name;  // Empty if Keeper does not say.
  std::map<std::string, std::string> definitions;

  // Children that ClickHouse does not make and that have children of their own, and as
  // replicas/NAME whatever is in `replicas` and is not named like a replica.
  std::vector<std::string> foreign_children;

  // Filled by LoadDatabaseLogs: the statements in its log, as tasks. Each lists the replicas that
  // have run it or have yet to, by the host ids of their servers.
  std::optional<DdlQueue> log;
  // Filled by LoadDdlDetails. A replica that is further behind than this must recover.
  std::optional<int64_t> logs_to_keep;
};

}  // namespace zkch
