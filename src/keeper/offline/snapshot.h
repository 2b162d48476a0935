// ZooKeeper's snapshot: a header, sessions, ACLs, nodes and a checksum, then optional trailers
// with checksums of their own.
#pragma once

#include "base/input_stream.h"
#include "keeper/offline/stored_tree.h"

namespace zkch {

inline constexpr std::string_view kSnapshotMagic = "ZKSN";
// Stands for an open node, and is not in the table of ACLs.
inline constexpr int64_t kOpenAclId = -1;
// For the database's id in the header, which no server reads: "zkch" in ASCII.
inline constexpr int64_t kWrittenByZkch = 0x7a6b6368;

struct Snapshot {
  StoredTree tree;
  // The latest that any node shows. A deletion can be later and leave no trace.
  int64_t newest_zxid = 0;
  int64_t newest_time_ms = 0;
  // The last transaction that was complete when the last node had been written. Zero if the file
  // does not say, as before ZooKeeper 3.6.
  int64_t end_zxid = 0;
};

// OutOfRange if the file is unfinished. InvalidArgument, with the offset, if it is damaged.
absl::StatusOr<Snapshot> ReadSnapshot(InputStream& in, const Control& control = {});

// Gets each node with its Stat as stored. An error ends the reading.
using SnapshotVisitor = std::function<absl::Status(std::string_view path, Node node, NodeAcl acl)>;

// Fails as ReadSnapshot does, and keeps no node.
absl::Status StreamSnapshot(InputStream& in, const SnapshotVisitor& visit, const Control& control);

}  // namespace zkch
