// Clusters in which one thing has grown out of hand, as a dump or on a server.
#pragma once

#include <functional>
#include <string>

#include "fill.h"

namespace zkch::bench {

// Hosts ch-1, ch-2 and so on, three to a shard, of which ch-3 is inactive. All is three hours old.
struct SickTree {
  size_t tables = 1;
  size_t hosts = 3;
  size_t parts = 10;  // Of each replica.
  size_t log = 10;    // Entries of each table.
  size_t locks = 0;   // Zero-copy locks of each table.
  size_t tasks = 0;   // ON CLUSTER tasks, all of which wait for ch-3.

  // These apply to the first table only, kFirstSickTable.
  size_t big_parts = 0;   // Replaces `parts`.
  size_t mutations = 0;   // Each has yet to change every part.
  size_t live_queue = 0;  // Fetches that ch-2 waits for, of parts that no replica has.
  size_t dead_queue = 0;  // Fetches queued for ch-3.
  size_t unique = 0;      // Parts that only ch-3 has.
  size_t big_log = 0;     // Replaces `log`.
  size_t blocks = 0;      // Deduplication hashes.
};

struct SickNode {
  std::string path;
  std::string data;
  size_t cversion = 0;
  size_t session = 0;
};

// All below the root, parents first.
void ForEachSickNode(const SickTree& tree, const std::function<void(const SickNode&)>& visit);

inline constexpr char kFirstSickTable[] = "/clickhouse/tables/01/db/t0";

// Writes a dump to `file`, and the inventory of ch-1 to `file`.inv. Returns the number of nodes.
size_t WriteSickDump(const SickTree& tree, const std::string& file);

// Creates /clickhouse on a server. Returns the number of nodes.
size_t FillSickTree(const SickTree& tree, Filler& filler);

}  // namespace zkch::bench
