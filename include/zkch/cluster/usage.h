// What fills a tree.
#pragma once

#include "zkch/cluster/scan.h"

namespace zkch {

struct UsageRow {
  std::string name;  // A path, or a kind.
  uint64_t nodes = 0;
  uint64_t bytes = 0;  // Of paths and values. A server adds overhead of its own to each node.
};

// Rows come heaviest first, by the larger of their shares of nodes and of bytes.
struct Usage {
  UsageRow total;
  // Subtrees at any depth, without those that are little more than one of their children.
  std::vector<UsageRow> subtrees;
  std::vector<UsageRow> tables;
  // parts, blocks, log, queue, mutations, block numbers, other table nodes, DDL queue, databases,
  // zero-copy locks, S3Queue, Kafka offsets, KeeperMap, backups, refreshable views, the kinds of
  // ObjectDirectory, other.
  std::vector<UsageRow> kinds;
  size_t table_count = 0;
  std::vector<Gap> gaps;
};

// Reads every node under `options.root` once, in bounded memory. `top` limits subtrees and tables.
// NotFound if the root does not exist; otherwise fails as Scan does.
absl::StatusOr<Usage> MeasureUsage(TreeReader& tree, const ScanOptions& options = {},
                                   size_t top = 10, const Control& control = {});

}  // namespace zkch
