// ClickHouse Keeper's snapshot, versions 5 to 8: a header, ACLs, nodes in any order, and sessions.
// It has no checksum and no end mark, so every field is checked as far as it can be.
#pragma once

#include "base/input_stream.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

struct KeeperSnapshot {
  std::unique_ptr<MemoryTree> tree;
  int version = 0;
  uint64_t last_index = 0;  // Of the last Raft log entry that it includes.
  // The nodes whose parent is missing, each with the number of nodes below it. None is in the tree.
  std::map<std::string, uint64_t, std::less<>> parentless;
  uint64_t without_acl = 0;  // Nodes that name an ACL which the file lacks.
};

// Whether a file that starts so, once gzip or zstd is undone, seems to be one, of any version.
bool StartsKeeperSnapshot(std::string_view head);

// OutOfRange if the file is unfinished. InvalidArgument, with the offset, if it is damaged or of
// another version.
absl::StatusOr<KeeperSnapshot> ReadKeeperSnapshot(InputStream in, const Control& control);

}  // namespace zkch
