// The parts of an undo. Putting nodes back is as dangerous as removing them: a restored task runs
// again, and a restored log entry is obeyed by whatever table is there now.
#pragma once

#include "repair/runner.h"

namespace zkch {

struct Restoration {
  const Action* action;
  SavedNodes* nodes;
};

struct UndoWork {
  Plan plan;
  std::vector<Restoration> items;  // Tables and databases before their replicas.
};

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

// Whether the replica must come back as lost, and checks that keep the answer true.
struct PeerState {
  std::optional<std::string> healthy_peer;
  Transaction guard;
};
absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const JournalContents& journal,
                                    const std::string& replica);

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

// Only the order of a queue's entries matters, so high numbers are replaced and not counted up to.
void RenumberHighQueue(const Restoration& replica);

// The replicas among `all` that belong to the table or database.
std::vector<Restoration> ReplicasOf(const Restoration& owner, const std::vector<Restoration>& all);

// One attempt; see Runner.
absl::Status Restore(Runner& runner, JournalContents& journal, const Restoration& item,
                     const std::vector<Restoration>& all);

}  // namespace zkch
