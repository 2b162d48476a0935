// Removes, and puts back, the whole tree of an S3Queue, a Kafka table, a KeeperMap or a backup.
//
// 1. Pin. An ephemeral child keeps the root from being replaced, which no transaction could check.
// 2. A small tree goes in one transaction. Otherwise that transaction removes the list of its
// users,
//    which fails if one has joined or woken, and takes ClickHouse's lock.
// 3. The rows, files or offsets go in batches. Each checks the lock, and that the list is not back.
// 4. The frame, which is what a CREATE makes, goes last and at once. Until then a scan knows the
//    tree, and a CREATE can finish the drop or use what is left.
//
// An undo goes the same way backwards.
#pragma once

#include "cluster/layout.h"
#include "repair/action_kind.h"

namespace zkch {

// Paths are relative to the root, and empty where ClickHouse has no such node.
struct DropProtocol {
  const Place& (*layout)();
  std::string_view what;          // "the KeeperMap"
  std::string_view users;         // Without it nothing can join the tree unnoticed.
  std::string_view mark;          // Tells the next CREATE to finish the drop.
  std::string_view lock;          // Ephemeral.
  std::string_view lock_version;  // Is set by whoever takes the lock.
  std::string_view frame;  // A directory whose children belong to the frame, as the root's do.
};

class WholeTreeRemoval : public ActionKind {
 public:
  WholeTreeRemoval(std::string_view name, Action::Type type, DropProtocol protocol)
      : ActionKind(name, Phase::kTrees, Batching::kOneAtATime, {true, ""}),
        type_(type),
        protocol_(protocol) {}

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override;
  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool begun) const override;
  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool begun,
                                  const GuardContext& context) const override;
  absl::Status Run(Runner& runner, Steps steps) const override;
  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override;
  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override;

 protected:
  // The action for a tree that has been inspected; or nothing, with an objection.
  std::optional<Action> GuardContents(GuardContext& context, const std::string& path,
                                      const NodeStat& stat) const;

  Action::Type type() const { return type_; }
  const DropProtocol& protocol() const { return protocol_; }

 private:
  const Action::Type type_;
  const DropProtocol protocol_;
};

// A protocol's paths in one tree, and the ephemeral nodes that one attempt holds there.
class TreeHold {
 public:
  TreeHold(Runner& runner, const DropProtocol& protocol, std::string root);

  const std::string root;
  const std::string users;
  const std::string mark;
  const std::string lock;
  const std::string lock_version;
  const std::string pin;

  bool InFrame(std::string_view path) const;

  // Waits for the lock or pin of a killed run to expire, and refuses if it does not.
  absl::Status AwaitOthers();
  // Afterwards the root that is read is the one that transactions with the pin will meet.
  absl::Status Pin();
  // Adds to `change` what trades the pin for the mark and the lock.
  absl::Status TakeLock(const Acl& acl, Transaction& change);
  // Proves that the lock is still held, and that nothing has joined.
  Transaction Guard() const;
  // Gives up the pin and the lock, unless the attempt is to be repeated. Returns `status`.
  absl::Status Release(absl::Status status);

 private:
  Runner& runner_;
  const std::string frame_;
};

}  // namespace zkch
