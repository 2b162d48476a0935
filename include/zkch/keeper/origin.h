// What is known of a tree beside its nodes, which matters when it is copied.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "zkch/keeper/node.h"

namespace zkch {

// Only on ZooKeeper does a node's Stat give its sequence counter exactly.
enum class ServerKind : uint8_t { kUnknown, kZooKeeper, kKeeper };

struct TreeOrigin {
  ServerKind server = ServerKind::kUnknown;
  // A dump may hold only part of a tree. What lies outside that part is unknown, not absent.
  std::string root = "/";
  std::vector<std::string> excluded;

  // Of a Keeper's snapshot, or a dump of one: the changelog entries that are known to lie beyond
  // it, and the first of the nodes that it lacks although it has children of theirs.
  uint64_t entries_behind = 0;
  std::vector<std::string> missing_parents;
};

// A node's ACL, and how well it is known. The id of a digest entry is a password's hash: never
// print it.
struct NodeAcl {
  enum class State : uint8_t {
    kRead,
    kAssumed,      // Not read; see AclReading::kSample.
    kHidden,       // The server withheld it, or the hashes in it. The node is not open.
    kNotRecorded,  // The source does not say.
  };

  Acl entries;
  State state = State::kRead;

  bool known() const { return state == State::kRead || state == State::kAssumed; }
  bool operator==(const NodeAcl&) const = default;
};

// A server gives one ACL to a request, so reading all takes many times as long as the values.
enum class AclReading : uint8_t {
  // Reads those of the first 10,000 nodes, of each node whose ACL was ever changed or whose name is
  // of a new kind, and a sample of the rest. While all of these agree, the others are assumed to
  // be the same. Once two differ, every ACL is read.
  kSample,
  kAll,
  kNone,
};

}  // namespace zkch
