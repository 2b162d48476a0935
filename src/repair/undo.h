// The parts of an undo. Putting nodes back is as dangerous as removing them: a restored task runs
// again, and a restored log entry is obeyed by whatever table is there now.
#pragma once

#include "repair/runner.h"

namespace zkch {

struct Restoration {
  const Action* action;
  SavedNodes* nodes;
};

// What comes back together: a table or database with its replicas, or one other action.
struct UndoGroup {
  std::optional<Restoration> owner;  // The table or database, if it is restored too.
  std::vector<Restoration> members;
  bool planned_as_lost = false;
};

struct UndoWork {
  Plan plan;
  std::vector<UndoGroup> groups;
};

inline bool IsOwnerAction(const Action& action) {
  return action.type == Action::Type::kDropTable || action.type == Action::Type::kDropDatabase;
}

inline bool IsReplicaAction(const Action& action) {
  return action.type == Action::Type::kDropReplica ||
         action.type == Action::Type::kDropDatabaseReplica;
}

// Only reads. The result points into `journal`.
absl::StatusOr<UndoWork> PrepareUndo(TreeReader& tree, JournalContents& journal);

// What is at a path where the run removed a node.
struct Occupant {
  std::optional<Node> node;
  bool ours = false;  // It is the original, or an undo of this journal made it.

  bool foreign() const { return node && !ours; }
};
absl::StatusOr<Occupant> FindOccupant(TreeReader& tree, const JournalContents& journal,
                                      const std::string& path, int64_t original_czxid);

// Why the replica cannot go back into what is now at its table's or database's path, if so.
absl::StatusOr<std::optional<Refusal>> CheckOwner(TreeReader& tree, const JournalContents& journal,
                                                  const Action& replica);

// Drops the locks that are in place, and those whose part is released. Returns the latter.
absl::StatusOr<std::vector<Refusal>> KeepRestorableLocks(TreeReader& tree, SavedNodes& locks);

// Whether replicas must come back as lost, and checks that keep the answer true.
struct PeerState {
  std::optional<std::string> healthy_peer;
  Transaction guard;
};
absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const std::string& directory);

// A node created anew counts from zero, but ClickHouse needs some counts to go on from where they
// were.
struct Counter {
  enum class Kind : uint8_t { kSequence, kVersion };

  Kind kind;
  std::string path;
  int64_t target = 0;
};
inline constexpr int64_t kMaxCounterSteps = 1'000'000;

// `replicas` are those restored with a table.
std::vector<Counter> CountersFor(const Restoration& item, const std::vector<Restoration>& replicas);
absl::Status Advance(Runner& runner, const Counter& counter, const Transaction& guard);

// Whether the node was never removed, and so has kept its counts.
absl::StatusOr<bool> IsOriginal(TreeReader& tree, const SavedNodes& nodes, const std::string& path);

// Only the order of a queue's entries matters, so high numbers are replaced and not counted up to.
absl::Status RenumberHighQueue(TreeReader& tree, const Restoration& replica);

// One attempt; see Runner.
absl::Status Restore(Runner& runner, JournalContents& journal, const UndoGroup& group);

}  // namespace zkch
