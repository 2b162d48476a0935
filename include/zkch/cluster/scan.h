// Finds ClickHouse's trees by their shape, wherever they sit, and loads them.
#pragma once

#include "zkch/cluster/cluster.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"

namespace zkch {

struct ScanOptions {
  // Where ClickHouse's trees are. Signs of life are sought in all of it, and nowhere else.
  std::string root = "/";
  // Subtrees that are not ClickHouse's. They are not read.
  std::vector<std::string> exclude;
};

// Reads a fixed number of nodes for each table and replica, whatever they hold. A node that cannot
// be read or parsed becomes a gap in the result. Fails with Unavailable if the server is lost, and
// as `control` says.
absl::StatusOr<Cluster> Scan(TreeReader& tree, const ScanOptions& options = {},
                             const Control& control = {});

// Unavailable if a complete scan found nothing of ClickHouse's: "all is well" would be a lie when
// the server, the chroot or the root is the wrong one.
absl::Status RequireClickHouse(const Cluster& cluster, const ScanOptions& options);

// The large parts of one table, which a scan only counts.
struct DetailRequest {
  std::string table;
  bool parts = false;
  bool log = false;
  std::vector<std::string> queues;  // Names of replicas.
  bool log_names = false;
  bool mutations = false;
  bool schemas = false;
  bool quorums = false;
  bool block_numbers = false;
  // Lists the deduplication hashes where there are many, so that Cluster::large_nodes has them.
  bool hash_sizes = false;
  std::vector<std::pair<std::string, std::string>> part_stats;  // Names of replica and part.

  // For these two `table` may be empty.
  // Tables, databases, replicas and tasks to read whole, for Cluster::inspections.
  std::vector<std::string> inspect;
  // Adds the zero-copy locks outside the scan's root to Cluster::lock_counts.
  bool locks_outside_root = false;

  // For `log` and `log_names`: see Table::log_is_partial.
  bool sample_long_log = false;

  // For Replica::packed_parts, Table::log_drops and, by the replicas' names, Replica::queue_drops.
  bool packed_parts = false;
  bool log_drops = false;
  std::vector<std::string> queue_drops;
};

// Adds the details to `cluster`, with any new gaps. After a failure some may be missing.
absl::Status LoadDetails(TreeReader& tree, const std::vector<DetailRequest>& requests,
                         Cluster& cluster, const Control& control = {});

// Sets the `log` of each Replicated database: the entries that some replica has yet to run, or all.
absl::Status LoadDatabaseLogs(TreeReader& tree, bool all, Cluster& cluster,
                              const Control& control = {});

// Adds the shards of DDL tasks, and the definitions and pending entries of Replicated databases.
absl::Status LoadDdlDetails(TreeReader& tree, Cluster& cluster, const Control& control = {});

}  // namespace zkch
