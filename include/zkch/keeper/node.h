// What a server stores for one node.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace zkch {

struct NodeStat {
  int64_t czxid = 0;  // Identifies the node: one created anew has another.
  int64_t mzxid = 0;
  int64_t pzxid = 0;  // No child was created later than this.
  int64_t ctime_ms = 0;
  int64_t mtime_ms = 0;
  int64_t ephemeral_owner = 0;
  int32_t version = 0;
  int32_t cversion = 0;
  int32_t aversion = 0;
  int32_t num_children = 0;
  // The sequence counter itself, or -1. No server tells it, but a Keeper's snapshot does.
  int64_t stored_sequence = -1;

  // Keeper marks container nodes, which no session owns, with the lowest value.
  bool ephemeral() const { return ephemeral_owner != 0 && ephemeral_owner != INT64_MIN; }

  bool has_stored_sequence() const { return stored_sequence >= 0; }

  // The number that the next sequential child gets. Exact on ZooKeeper, and where it is stored.
  // Otherwise, on Keeper, it is too high if children were set, and too low after a conversion.
  int64_t next_sequence() const {
    if (has_stored_sequence()) return stored_sequence;
    return (int64_t{static_cast<uint32_t>(cversion)} + num_children) / 2;
  }

  bool operator==(const NodeStat&) const = default;
};

struct Node {
  std::string data;
  NodeStat stat;

  bool operator==(const Node&) const = default;
};

struct AclEntry {
  int32_t permissions = 0;
  std::string scheme;
  std::string id;

  bool operator==(const AclEntry&) const = default;
};

// Empty means that anyone may do anything.
using Acl = std::vector<AclEntry>;

}  // namespace zkch
