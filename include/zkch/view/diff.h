// What differs between two states of a cluster, in ClickHouse's terms. Values are compared, never
// versions or counters, so it cannot prove a copy: zkch/view/exact_diff.h does.
#pragma once

#include "zkch/cluster/scan.h"

namespace zkch {

// Secrets are already masked.
struct Difference {
  std::string kind;  // "replica-added", "parts-changed", ... docs/views.md lists them.
  std::string path;
  std::string owner;  // The path of its table, database or DDL queue.
  std::string name;   // The owner's name, if it has one.
  std::string summary;
  // The parts, schema lines or results that only the first state has, and only the second.
  std::vector<std::string> removed;
  std::vector<std::string> added;
};

struct ClusterDiff {
  absl::Time before;
  absl::Time after;
  std::vector<Difference> differences;  // Sorted by owner.
  // Of both sides. What lies in one is not compared: unreadable is not absent.
  std::vector<Gap> gaps;
  std::vector<std::string> not_compared;  // Each ends the sentence "Not compared: ...".

  // The rest is from DiffExactly.
  bool exact = false;
  uint64_t nodes_compared = 0;  // That both sides have.
  uint64_t unlisted = 0;        // Differences past the limit for their kind.
};

// A scan with the details that DiffClusters compares. A tree with nothing of ClickHouse's is
// valid here. Fails as Scan does.
absl::StatusOr<Cluster> ScanForDiff(TreeReader& tree, const ScanOptions& options = {},
                                    const Control& control = {});

// Pure. Compares only the details that both sides have.
ClusterDiff DiffClusters(const Cluster& before, const Cluster& after);

}  // namespace zkch
