// A tree in memory that behaves as ZooKeeper does. It backs dumps, and stands in for a server in
// tests. It stores ACLs without enforcing them, and has no watches.
#pragma once

#include <map>
#include <mutex>

#include "zkch/keeper/writer.h"

namespace zkch {

// Thread-safe. Starts with only a root.
class MemoryTree : public TreeWriter {
 public:
  MemoryTree() = default;

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override;
  std::vector<absl::StatusOr<Names>> List(Paths paths) override;
  absl::Time Now() const override;
  std::string chroot() const override;
  std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions) override;
  std::vector<absl::StatusOr<Acl>> ReadAcl(Paths paths) override;
  absl::StatusOr<SessionInfo> Sync() override;
  absl::StatusOr<TreeOrigin> Origin() override;

  // Unlike ReadAcl, it tells an open node from one whose ACL the tree's file did not hold.
  NodeAcl RecordedAcl(const std::string& path);

  // Places a node with the given stat, leaving its parent's versions alone. The child count is
  // derived. AlreadyExists if the path is taken (the root may be placed), NotFound without a
  // parent.
  absl::Status Insert(const std::string& path, Node node);
  absl::Status Insert(const std::string& path, Node node, NodeAcl acl);
  void SetChildVersion(const std::string& path, int32_t cversion);

  // Makes reads of the node fail with `error` from now on.
  void SetUnreadable(const std::string& path, absl::Status error);

  // Stops the clock at `now`.
  void SetNow(absl::Time now);
  void SetChroot(std::string chroot);
  void SetOrigin(TreeOrigin origin);

  // Commits on behalf of another session, which then owns the ephemeral nodes that it creates.
  CommitResult CommitAs(int64_t session, const Transaction& transaction);

  // Removes the session's ephemeral nodes. If it is the current session, a new one begins.
  void ExpireSession(int64_t session);

 private:
  struct Entry {
    Node node;
    NodeAcl acl;
    absl::Status error;
    std::map<std::string, Entry, std::less<>> children;
  };
  struct Change;

  Entry* Lookup(std::string_view path);
  absl::StatusOr<const Entry*> Readable(const std::string& path);
  CommitResult Apply(const Transaction& transaction);
  CommitResult::Outcome Apply(const Operation& operation, std::vector<Change>& changes);

  mutable std::mutex mutex_;
  Entry root_;
  std::optional<absl::Time> now_;
  std::string chroot_;
  TreeOrigin origin_;
  int64_t zxid_ = 0;
  int64_t session_ = 0x7a6b0001;
};

}  // namespace zkch
