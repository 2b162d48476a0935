// A tree that can be changed: a server, or a tree in memory.
#pragma once

#include "zkch/keeper/origin.h"
#include "zkch/keeper/reader.h"
#include "zkch/keeper/transaction.h"

namespace zkch {

struct SessionInfo {
  int64_t id = 0;
  absl::Duration timeout;  // How long its ephemeral nodes may outlive a lost connection.
};

// Thread-safe. Reads see every transaction that this object reported as applied.
class TreeWriter : public TreeReader {
 public:
  // Sends the transactions in order, without waiting for each reply, and never sends one twice.
  // A failure does not hold back those behind it, so each must carry its own guards.
  virtual std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions) = 0;

  virtual std::vector<absl::StatusOr<Acl>> ReadAcl(Paths paths) = 0;

  // Connects again if need be, and waits until reads show all that the ensemble has committed.
  virtual absl::StatusOr<SessionInfo> Sync() = 0;

  // Which server holds the tree, going by that server's own nodes, or where it was read from.
  virtual absl::StatusOr<TreeOrigin> Origin();

  CommitResult CommitOne(const Transaction& transaction) {
    return Commit({&transaction, 1}).front();
  }
};

}  // namespace zkch
