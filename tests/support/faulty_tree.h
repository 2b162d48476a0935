// A view of a tree in memory that has its own session, and fails when told to.
#pragma once

#include <functional>

#include "zkch/keeper/memory_tree.h"

namespace zkch::test {

enum class Fault : uint8_t {
  kNone,
  kLostRequest,  // The transaction is not applied, and the session ends.
  kLostReply,    // It is applied, and the session ends.
  kCrashBefore,  // As the two above, but every later call fails too.
  kCrashAfter,
};

class FaultyTree : public TreeWriter {
 public:
  // Called before each transaction with its number, from 0. It may change the tree.
  using Hook = std::function<Fault(size_t step, const Transaction& transaction)>;

  explicit FaultyTree(MemoryTree& tree, Hook hook = {});

  size_t steps() const { return steps_; }
  // The number of paths read and listed.
  size_t reads() const { return reads_; }

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override;
  std::vector<absl::StatusOr<Names>> List(Paths paths) override;
  std::vector<absl::StatusOr<Acl>> ReadAcl(Paths paths) override;
  std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions) override;
  absl::StatusOr<SessionInfo> Sync() override;
  absl::StatusOr<TreeOrigin> Origin() override { return tree_.Origin(); }
  absl::Time Now() const override { return tree_.Now(); }
  std::string chroot() const override { return tree_.chroot(); }

 private:
  MemoryTree& tree_;
  Hook hook_;
  int64_t session_;
  size_t steps_ = 0;
  size_t reads_ = 0;
  bool crashed_ = false;
};

}  // namespace zkch::test
