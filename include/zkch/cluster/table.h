// A ReplicatedMergeTree table and its replicas, as read from Keeper. Plain values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "zkch/keeper/name_list.h"
#include "zkch/keeper/node.h"
#include "zkch/model/log_entry.h"
#include "zkch/model/mutation.h"
#include "zkch/model/part_header.h"
#include "zkch/model/quorum.h"
#include "zkch/model/replica_address.h"
#include "zkch/model/table_metadata.h"

namespace zkch {

// A child of a table's log or of a replica's queue.
struct LogNode {
  std::string name;
  NodeStat stat;
  LogEntry entry;
};

// What an entry of a log or queue takes out of the table.
struct LoggedDrop {
  PartName range;
  bool detaches = false;  // The parts are kept, in `detached`.
};

// Nothing if it takes out nothing, or would discard parts and is not understood in full.
std::optional<LoggedDrop> DropOf(const LogEntry& entry, PartNameFormat format);

// The entries of a long queue that the doctor has read and not kept.
struct OmittedEntries {
  uint64_t count = 0;
  uint64_t young = 0;  // Those under CheckOptions::stuck_after.
  bool only_fetches = true;
};

struct MutationNode {
  std::string name;
  NodeStat stat;
  Mutation mutation;
};

struct QuorumNode {
  std::string path;
  NodeStat stat;
  QuorumStatus status;
};

// The values of `metadata` and `columns`, unparsed. Empty if the node is absent.
struct Schema {
  Node metadata;
  Node columns;
  std::optional<int64_t> version;  // A replica's `metadata_version`, since ClickHouse 20.4.
};

struct Replica {
  std::string path;
  std::string name;
  NodeStat stat;

  bool active = false;
  // Every activation raises its version. Absent once a drop has begun.
  std::optional<NodeStat> host;
  // Absent until the first activation.
  std::optional<ReplicaAddress> address;
  // Of the server that holds it now, and of the one that created it. Empty if not known.
  std::string active_uuid;
  std::string creator_uuid;
  std::string table_uuid;  // On the server that created it.

  bool lost = false;
  std::optional<NodeStat> is_lost;
  std::optional<int64_t> log_pointer;
  std::optional<NodeStat> parts_stat;
  std::optional<NodeStat> queue_stat;

  // Filled by LoadDetails.
  std::optional<std::vector<std::string>> parts;
  std::optional<std::vector<LogNode>> queue;
  std::optional<Schema> schema;
  std::optional<std::string> mutation_pointer;  // The last finished one. Loaded with mutations.
  std::map<std::string, std::optional<NodeStat>> part_stats;

  // The newest change to a node that only its server writes. Exact only if it is inactive.
  int64_t last_write_ms = 0;

  // For the parts in `part_stats` that have a header: the hash of their columns.
  std::map<std::string, PartHash> part_columns;

  // Smaller forms of `parts` and `queue`, which suffice to tell what a removal would lose.
  std::optional<NameList> packed_parts;
  std::optional<std::vector<LoggedDrop>> queue_drops;
  // Only inside Client::DiagnoseByTable: what `queue` lacks.
  std::optional<OmittedEntries> omitted;

  bool half_dropped() const { return !host && !active; }
  int32_t part_count() const { return parts_stat ? parts_stat->num_children : 0; }
  int32_t queue_size() const { return queue_stat ? queue_stat->num_children : 0; }
};

struct Table {
  std::string path;
  NodeStat stat;
  std::vector<std::string> children;

  std::optional<TableMetadata> metadata;
  std::optional<NodeStat> metadata_stat;
  std::optional<NodeStat> log_stat;
  std::string shared_id;  // The key of its zero-copy locks. May be empty.

  // Adding a replica raises its version.
  std::optional<NodeStat> replicas_stat;
  std::vector<Replica> replicas;  // Sorted by name.

  bool marked_dropped = false;
  bool being_dropped = false;  // A live session holds dropped/lock.

  // Children that ClickHouse does not make and that have children of their own.
  std::vector<std::string> foreign_children;

  // Filled by LoadDetails.
  std::optional<std::vector<LogNode>> log;
  std::optional<std::vector<std::string>> log_names;
  std::optional<std::vector<MutationNode>> mutations;
  std::optional<NodeStat> mutations_stat;
  std::optional<Schema> schema;
  std::optional<std::vector<QuorumNode>> quorums;
  std::optional<std::map<std::string, NodeStat>> block_numbers;  // By partition id.

  // With DetailRequest::sample_long_log, a log of more entries than this is not listed. `log` and
  // `log_names` then hold only its newest entries, and the next ones of each replica.
  static constexpr int32_t kMaxListedLogEntries = 20'000;
  bool log_is_partial = false;
  // Loaded with `log_names`, if there are more than ClickHouse 18 always keeps.
  static constexpr int32_t kOrdinaryLogEntries = 100;
  std::optional<NodeStat> oldest_log_entry;
  // Set with `block_numbers`: the server is, or may be, a Keeper, whose Stat only bounds a counter.
  bool on_keeper = false;

  // A smaller form of `log`, as Replica::queue_drops is.
  std::optional<std::vector<LoggedDrop>> log_drops;

  size_t active_replicas() const;

  // Frees all that LoadDetails has filled in, here and in the replicas.
  void DropDetails();

  // "database.table" as its replicas call it, preferring an active one. Empty if none says.
  std::string name() const;
};

}  // namespace zkch
