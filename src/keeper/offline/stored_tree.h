// The tree as ZooKeeper stores it, while a snapshot is read and the log is replayed over it.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "keeper/offline/txn.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

// The cversion that clients see, from the stored count of creates.
inline int32_t VisibleChildVersion(int32_t creates, int32_t children) {
  return static_cast<int32_t>(2 * static_cast<uint32_t>(creates) - static_cast<uint32_t>(children));
}

// Here a node's cversion counts only the children created, and not those deleted.
class StoredTree {
 public:
  // Adds a node of a snapshot. InvalidArgument if it is there already or has no parent.
  absl::Status Add(std::string_view path, Node node, NodeAcl acl = {});

  // A snapshot is written while transactions go on, so it may hold this one's effects or those
  // of later ones. What does not fit is passed over; replaying the rest puts it right.
  void Apply(const Txn& txn);

  // The tree as clients see it. Frees each node as it goes.
  absl::StatusOr<std::unique_ptr<MemoryTree>> Publish(const Control& control) &&;

 private:
  struct Entry {
    Node node;
    NodeAcl acl;
    std::map<std::string, Entry, std::less<>> children;
  };

  Entry* Find(std::string_view path);
  void Create(const Txn& txn, const TxnChange& change);
  void Delete(std::string_view path, int64_t zxid);
  void CloseSession(const Txn& txn);
  static absl::Status MoveInto(MemoryTree& tree, const std::string& path, Entry& entry,
                               uint64_t& moved, const Control& control);

  Entry root_;
  // By session. May name nodes that have gone with an ancestor.
  std::map<int64_t, std::set<std::string, std::less<>>> ephemerals_;
};

}  // namespace zkch
