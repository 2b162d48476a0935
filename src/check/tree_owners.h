// Weighs the evidence against the trees of S3Queue, Kafka, KeeperMap and backups. The doctor and
// the planners share these verdicts.
//
// An entry is an orphan only if a statement names it, or its own server's inventory lacks it:
//
//   --gone-host      its server's UUID; or, in an S3Queue, its machine's exact name
//   --gone-replica   GoneName of the entry, or of a tree that has no entries
//   an inventory     that has its server's UUID
//
// A like name, or the UUID of a replica's creator, only protects.
#pragma once

#include <memory>

#include "check/ownership.h"

namespace zkch {

struct UserVerdict {
  Verdict verdict = Verdict::kSuspect;  // kOwned if it is active, or an inventory claims it.
  std::string reason;                   // A sentence.
  bool cleared = false;                 // An orphan because its server's inventory lacks it.
  // A node that shows that its server is, or may be, alive. An orphan that has one and is not
  // `cleared` rests on --gone-replica alone.
  std::string server_life;
  // The --gone-host that makes it an orphan, if one does.
  std::optional<ServerName> gone_host;
  const InventoryItem* item = nullptr;  // The table that claims it.
  bool unlisted = false;  // A suspect that its server's inventory lacks, which is not proof.
  // A suspect of whose server nothing is known, so that nothing speaks for or against it.
  bool unplaced = false;
  bool held = false;  // A suspect that would be an orphan, but for a claim on its tree or a gap.
};

struct TreeVerdict {
  // kOrphan: every user is one, and no inventory has a table that may use the tree.
  Verdict verdict = Verdict::kSuspect;
  std::string reason;
  std::vector<UserVerdict> users;  // One for each of SharedTree::users.
};

struct LockVerdict {
  enum class State : uint8_t {
    kInUse,      // It is ephemeral, or younger than `stuck_after`.
    kMayBeHeld,  // A reader on its machine has been at work since before it was taken.
    kUnproven,   // No reader shows that it holds it, but one still may.
    kStale,      // Each reader that can have taken it is gone, or was restarted since.
  };

  State state = State::kInUse;
  std::string reason;
};

struct BackupVerdict {
  Verdict verdict = Verdict::kSuspect;  // kOwned while a participant lives.
  std::string reason;
};

// Takes time in proportion to the cluster, so make one for all trees. `ownership` must outlive it.
// A gap in a tree, or one that may hide life, leaves no orphan. What a tree holds is not judged
// here: inspect it, and ask FindObstacle.
class TreeOwners {
 public:
  explicit TreeOwners(const Ownership& ownership);
  ~TreeOwners();

  TreeVerdict VerdictOn(const SharedTree& tree) const;
  // One for each of S3Queue::locks.
  std::vector<LockVerdict> VerdictsOnLocks(const S3Queue& queue) const;
  BackupVerdict VerdictOn(const Backup& backup) const;

  // Statements that an active or claimed entry disproves. Ownership::Contradictions has them too.
  std::vector<Refusal> Contradictions() const;

 private:
  class Judge;
  std::unique_ptr<const Judge> judge_;
};

// The value of --gone-replica that names this entry alone: a Kafka replica's name; otherwise the
// table's UUID, followed by the server's if that is known, and by @MACHINE if need be.
std::string GoneName(const SharedTree& tree, const TreeUser& user);
// All the values that name it. Some may name other entries too.
std::vector<std::string> GoneNames(const SharedTree& tree, const TreeUser& user);
// The name of a tree without entries: its whole path, which no replica can have.
std::string GoneName(const SharedTree& tree);

// WithEvidence for a command on `path`, without the --gone-replica that name nothing there, which
// the command would warn of. `tree` is the one at or above `path`, or null.
std::vector<std::string> WithEvidenceOn(const CheckOptions& options, const SharedTree* tree,
                                        const std::string& path, std::vector<std::string> argv);

// Whether an entry or a lock of some tree has this host name or server UUID.
bool OtherTreesName(const Cluster& cluster, const ServerName& name);

// "table 8619d5e8-... on ch-3", "replica r2"
std::string UserLabel(const SharedTree& tree, const TreeUser& user);

// What removing the whole tree loses, or makes a new table read again: a sentence. Empty if
// nothing.
std::string LossOf(const Cluster& cluster, const SharedTree& tree);

}  // namespace zkch
