// The parts that the undos of several actions share. Putting nodes back is as dangerous as removing
// them: a restored task runs again, and a restored log entry is obeyed by whatever table is there
// now.
#pragma once

#include "repair/batch.h"
#include "repair/targets.h"

namespace zkch {

// An action of the journal, with the nodes that it recorded.
struct Restoration {
  const Action* action;
  SavedNodes* nodes;
  bool done = false;            // The journal says that the action was finished.
  bool exact_counters = false;  // The Stats of the nodes give their counters, as on ZooKeeper.

  // Set by the action's PlanUndo.
  bool is_replica = false;  // It goes back only into the table or database that it came from.
  bool at_once = false;     // All of it comes back in one transaction.
  bool as_lost = false;
  // Of a table or database: the replicas that come back after it.
  std::vector<Restoration> replicas;

  const std::string& root() const { return action->path; }
};
using Restorations = absl::Span<const Restoration>;

// What is at a path where the run removed a node.
struct Occupant {
  std::optional<Node> node;
  bool ours = false;  // It is the original, or an undo of this journal made it.

  bool foreign() const { return node && !ours; }
};
absl::StatusOr<Occupant> FindOccupant(TreeReader& tree, const JournalContents& journal,
                                      const Restoration& item);

// Why the replica cannot go back into what is now at its table's or database's path, if so.
absl::StatusOr<std::optional<Refusal>> CheckOwner(TreeReader& tree, const JournalContents& journal,
                                                  const Action& replica);
// What CheckOwner and FindOccupant read for a replica.
void WantReplicaAndOwner(const Action& replica, ReadAhead& reads);

// Whether replicas must come back as lost, and checks that keep the answer true.
struct PeerState {
  std::optional<std::string> healthy_peer;
  Transaction guard;
};
absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const std::string& directory);

// The node's own ACL, or that of the nearest saved node above it, or else `outer`.
const Acl& SavedAcl(const SavedNodes& nodes, std::string_view path, const Acl& outer);

// A server takes a replica without `is_lost` for a healthy one, and would clone from it.
void CreateLostMark(Transaction& create, const Restoration& replica, const Acl& replica_acl);

// Puts back one subtree, in stages that each may share a batch with those of others.
class Restorer {
 public:
  // Adds to the end of the transaction that creates the root. It is given the root's ACL.
  using Extension = std::function<void(Transaction&, const Acl&)>;

  Restorer(Runner& runner, JournalContents& journal, const Restoration& item)
      : runner_(runner), journal_(journal), item_(item) {}

  const Restoration& item() const { return item_; }
  const Acl& AclFor(std::string_view path) const {
    return SavedAcl(*item_.nodes, path, outer_acl_);
  }

  // The transaction that creates the root, or nothing if it is there. With `at_once` it creates
  // all.
  absl::StatusOr<std::optional<Transaction>> DraftRoot(TreeReader& tree,
                                                       const Extension& extend = {});
  // After that is committed: checks whose the root is, and journals it.
  absl::StatusOr<Node> ConfirmRoot(TreeReader& tree);
  // Both, for one subtree alone.
  absl::StatusOr<Node> EnsureRoot(const Extension& extend = {});

  // Creates the saved nodes below the root that are absent, but for those at `except`. With
  // `all_absent` it does not look.
  absl::Status CreateMissing(Batch& batch, const Transaction& guard, const PathSet& except,
                             bool all_absent = false);

  // Journals that the node is about to be created, or, with its czxid, that it was.
  void NoteRecreated(const std::string& path, std::optional<int64_t> czxid);

 private:
  absl::Status EnsureParent(const std::string& path);
  absl::Status TakeBack();

  Runner& runner_;
  JournalContents& journal_;
  const Restoration& item_;
  Acl outer_acl_;  // Of the node above the root, where the root has none saved.
  Names drafted_;  // What DraftRoot creates.
};

}  // namespace zkch
