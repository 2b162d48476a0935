// Writes a ZooKeeper snapshot, node by node. snapshot.h describes the layout.
#pragma once

#include <map>

#include "base/file.h"
#include "keeper/offline/snapshot.h"

namespace zkch {

// The ACLs that a snapshot's nodes refer to. It comes before them in the file.
class AclTable {
 public:
  AclTable();

  void Add(const Acl& acl);
  // Nothing if it was never added.
  std::optional<int64_t> IdOf(const Acl& acl) const;
  void AppendTo(std::string& out) const;

 private:
  std::map<std::string, int64_t> ids_;  // By the ACL's bytes.
};

// ZooKeeper loads a node of any name, but no client can then name it.
bool ZooKeeperAllowsName(std::string_view name);

// Add the root first, and each node after its parent; then Finish. `file` and `acls` must outlive
// it. The snapshot has no sessions, so no node may be ephemeral.
class SnapshotWriter {
 public:
  SnapshotWriter(File& file, const AclTable& acls);

  // The Stat's cversion is as ZooKeeper stores it: the number of the next sequential child.
  absl::Status Add(std::string_view path, const Node& node, const Acl& acl);
  // Adds ZooKeeper's own nodes and the checksum.
  absl::Status Finish();

  // What Add appends for a node.
  static uint64_t BytesOf(std::string_view path, const Node& node) {
    return 76 + path.size() + node.data.size();
  }

 private:
  absl::Status Flush();

  File& file_;
  const AclTable& acls_;
  std::string out_;
  uint32_t checksum_ = Adler32({});
};

}  // namespace zkch
