#include "keeper/offline/stored_tree.h"

#include "keeper/file_limits.h"
#include "zkch/keeper/path.h"

namespace zkch {

StoredTree::Entry* StoredTree::Find(std::string_view path) {
  Entry* entry = &root_;
  while (path.size() > 1) {
    const std::string_view name = path.substr(1, path.find('/', 1) - 1);
    const auto child = entry->children.find(name);
    if (child == entry->children.end()) return nullptr;
    entry = &child->second;
    path.remove_prefix(1 + name.size());
  }
  return entry;
}

absl::Status StoredTree::Add(std::string_view path, Node node, NodeAcl acl) {
  ZKCH_RETURN_IF_ERROR(CheckTreeDepth(path));
  ZKCH_RETURN_IF_ERROR(ValidatePath(path));
  if (path == "/") {
    root_.node = std::move(node);
    root_.acl = std::move(acl);
    return absl::OkStatus();
  }
  Entry* parent = Find(ParentPath(path));
  if (parent == nullptr) return BadInput("{} has no parent", path);
  if (node.stat.ephemeral()) ephemerals_[node.stat.ephemeral_owner].emplace(path);
  const bool added =
      parent->children.emplace(BaseName(path), Entry{std::move(node), std::move(acl)}).second;
  return added ? absl::OkStatus() : BadInput("{} comes twice", path);
}

void StoredTree::Apply(const Txn& txn) {
  for (const TxnChange& change : txn.changes) {
    if (change.type == TxnChange::Type::kCreate) {
      Create(txn, change);
    } else if (change.type == TxnChange::Type::kDelete) {
      Delete(change.path, txn.zxid);
    } else if (Entry* entry = Find(change.path)) {
      NodeStat& stat = entry->node.stat;
      if (change.type == TxnChange::Type::kSetAcl) {
        stat.aversion = change.version;
        entry->acl = {change.acl};
        continue;
      }
      entry->node.data = change.data;
      stat.version = change.version;
      stat.mzxid = txn.zxid;
      stat.mtime_ms = txn.time_ms;
    }
  }
  if (txn.closes_session) CloseSession(txn);
}

void StoredTree::Create(const Txn& txn, const TxnChange& change) {
  Entry* parent = Find(ParentPath(change.path));
  if (parent == nullptr || change.path == "/") return;
  NodeStat& above = parent->node.stat;
  const int32_t creates = change.version != -1
                              ? change.version
                              : static_cast<int32_t>(static_cast<uint32_t>(above.cversion) + 1);
  if (creates > above.cversion) {
    above.cversion = creates;
    above.pzxid = txn.zxid;
  }
  const auto [child, added] = parent->children.try_emplace(std::string(BaseName(change.path)));
  if (added || !child->second.acl.known()) child->second.acl = {change.acl};
  if (!added) return;
  const int64_t owner = change.ephemeral ? txn.session : 0;
  child->second.node = {std::string(change.data),
                        {txn.zxid, txn.zxid, txn.zxid, txn.time_ms, txn.time_ms, owner}};
  if (owner != 0) ephemerals_[owner].emplace(change.path);
}

// Any children belong to a later node of this name, and the log will create them again.
void StoredTree::Delete(std::string_view path, int64_t zxid) {
  Entry* parent = Find(ParentPath(path));
  if (parent == nullptr) return;
  parent->node.stat.pzxid = std::max(parent->node.stat.pzxid, zxid);
  const auto child = parent->children.find(BaseName(path));
  if (child == parent->children.end()) return;
  const auto owned = ephemerals_.find(child->second.node.stat.ephemeral_owner);
  if (owned != ephemerals_.end()) owned->second.erase(std::string(path));
  parent->children.erase(child);
}

void StoredTree::CloseSession(const Txn& txn) {
  const auto owned = ephemerals_.extract(txn.session);
  if (owned.empty()) return;
  for (const std::string& path : owned.mapped()) {
    const Entry* entry = Find(path);
    if (entry != nullptr && entry->node.stat.ephemeral_owner == txn.session) Delete(path, txn.zxid);
  }
}

absl::Status StoredTree::MoveInto(MemoryTree& tree, const std::string& path, Entry& entry,
                                  uint64_t& moved, const Control& control) {
  int32_t& cversion = entry.node.stat.cversion;
  cversion = VisibleChildVersion(cversion, static_cast<int32_t>(entry.children.size()));
  ZKCH_RETURN_IF_ERROR(tree.Insert(path, std::move(entry.node), std::move(entry.acl)));
  if (++moved % 4096 == 0) ZKCH_RETURN_IF_ERROR(control.Checkpoint("indexing", moved));
  while (!entry.children.empty()) {
    const auto child = entry.children.extract(entry.children.begin());
    ZKCH_RETURN_IF_ERROR(
        MoveInto(tree, ChildPath(path, child.key()), child.mapped(), moved, control));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<MemoryTree>> StoredTree::Publish(const Control& control) && {
  auto tree = std::make_unique<MemoryTree>();
  tree->SetOrigin({ServerKind::kZooKeeper});
  uint64_t moved = 0;
  ZKCH_RETURN_IF_ERROR(MoveInto(*tree, "/", root_, moved, control));
  return tree;
}

}  // namespace zkch
