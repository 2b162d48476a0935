// A queue of ON CLUSTER queries, as read from Keeper. Plain values. Hosts are named by their
// escaped ids, as in the tree; ParseHostId decodes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/node.h"
#include "zkch/model/ddl_entry.h"

namespace zkch {

// Starts the message of a result that zkch records in place of a gone host.
inline constexpr std::string_view kMarkedFinishedPrefix = "Not run: marked as finished by zkch";

struct TaskResult {
  std::string host;
  NodeStat stat;
  std::optional<DdlStatus> status;  // Absent if the value could not be parsed.

  bool written_by_zkch() const {
    return status && status->message.starts_with(kMarkedFinishedPrefix);
  }
};

struct TaskExecutor {
  std::string host;
  NodeStat stat;
  std::string server_uuid;
};

// For a query that one replica of each shard runs.
struct TaskShard {
  std::string name;
  int64_t tries = 0;
  bool executed = false;
  // The host that ran it, with or without an error. The others then record success either way.
  std::string executed_by;
  std::optional<std::string> locked_by;  // The host that is running it now.
  std::vector<std::string> hosts;        // Those of the task's hosts that are in this shard.
};

struct DdlTask {
  std::string path;
  std::string name;
  NodeStat stat;
  std::vector<std::string> children;

  // Absent if the value could not be parsed. The query holds secrets: print it through
  // MaskSecrets.
  std::optional<DdlEntry> entry;

  std::vector<TaskExecutor> executing;
  std::vector<TaskResult> finished;  // Sorted by host. A failure counts as finished.

  // Filled by LoadDdlDetails, for tasks that have not succeeded everywhere.
  std::vector<TaskShard> shards;

  // Its removal was begun: no host can start it, and those that owe it wait for it to go.
  bool tombstone() const;
  // It has `active` and no `finished`: a host runs it, cannot record that, and runs it again.
  bool unrecordable() const;
  bool understood() const { return entry && entry->not_understood.empty(); }
  const TaskResult* FindResult(std::string_view host) const;
  const TaskShard* FindShardOf(std::string_view host) const;

  // The listed hosts that have no result.
  std::vector<std::string> OwedBy() const;
  std::optional<int64_t> newest_result_ms() const;
};

struct DdlQueue {
  std::string path;
  std::vector<DdlTask> tasks;  // Sorted by name.

  // It is the log of a Replicated database, whose entries are never removed or marked. Among
  // Cluster::queues, that is one whose database was not recognised.
  bool database_log = false;
};

// A server's node beside the queue, on releases since late 2024.
struct HostRegistration {
  std::string path;
  std::string host;
  NodeStat stat;
  bool active = false;
  std::string server_uuid;
};

}  // namespace zkch
