// What a repair would do, and what that rests on. Plain values, without secrets but for those in a
// value that is to be written.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/repair/request.h"

namespace zkch {

// A node that must still be as it was seen.
struct Premise {
  std::string path;
  int64_t czxid = 0;
  int32_t version = -1;  // -1 for any.
};

// One change to the node at an action's path. The action's premises hold the czxid and version that
// the node, or its parent, must still have.
struct Edit {
  enum class Type : uint8_t { kCreate, kSet, kRemove };

  Type type = Type::kSet;
  std::string value;

  bool operator==(const Edit&) const = default;
};

struct Action {
  enum class Type : uint8_t {
    kDropDatabaseReplica,
    kDropReplica,
    kDropTable,
    kDropDatabase,
    kRemoveLocks,
    kRemoveQueueEntries,
    kRemoveTombstone,
    kRemoveTask,
    kMarkFinished,
    kRemoveEmptyNode,
    kRestore,  // Only in the plan of an undo.
    kEdit,
    kSetSchemaVersion,
    kAdvanceCounter,
    kTrimLog,
    kRestoreTree,
    kRemoveRestored,  // Only in the plan of an undo.
    kRemovePartRecord,
    kRemoveFileLocks,
    kUnregisterTables,
    kRemoveTableEntry,
    kDropS3Queue,
    kDropKafkaTree,
    kDropKeeperMap,
    kRemoveBackup,
  };

  Type type = Type::kDropReplica;
  std::string path;
  int64_t czxid = 0;
  std::vector<Premise> premises;

  // Parts, locks and entries created after this were not judged, and stop the run.
  int64_t judged_zxid = 0;

  std::vector<std::string> hosts;       // Ids of those that never run the task, or are marked.
  std::vector<std::string> nodes;       // Paths of locks, entries, or a restore's absent parents.
  std::vector<std::string> tables;      // That share the locks.
  std::vector<std::string> lost_parts;  // Given up with the replica.

  std::string summary;
  std::vector<std::string> details;

  // `lost_parts` holds the first kMaxListedParts, and this counts the rest.
  static constexpr size_t kMaxListedParts = 100'000;
  int64_t unlisted_lost_parts = 0;

  std::optional<Edit> edit;

  // The schema version to set, the lowest block number that a counter may give next, or the number
  // of the first log entry that stays.
  int64_t target = 0;

  // Entries of an S3Queue's registry, as it has them: those to remove, or, for its locks, the
  // tables that must not have begun to read again.
  std::vector<std::string> entries;

  // Of a whole S3Queue, Kafka or KeeperMap tree: what would be lost or read again, as a sentence.
  std::string loss;
};

// "drop-replica", "remove-task", ...
std::string_view ToString(Action::Type type);

// Tells ensembles apart by a node that the plan keeps. Addresses can change or be reused.
struct EnsembleIdentity {
  std::string chroot;
  std::string path = "/";
  int64_t czxid = 0;
  int64_t ctime_ms = 0;
};

// A statement that must follow a plan. zkch never runs it.
struct FollowUp {
  std::string host;  // HOST:TCP_PORT
  std::string sql;

  auto operator<=>(const FollowUp&) const = default;
};

struct Plan {
  Request request;
  EnsembleIdentity ensemble;
  int64_t created_ms = 0;
  std::vector<Action> actions;  // In the order in which they run.

  // Any of these stops the whole plan.
  std::vector<Refusal> refusals;
  std::vector<Gap> blockers;  // Unreadable nodes that an action depends on.

  std::vector<Refusal> skipped;  // Picked by a selector, and left alone.
  std::vector<Gap> gaps;         // Unreadable nodes in which a selector may have missed something.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<NextStep> next;  // Ways past the refusals.
  std::vector<FollowUp> sql;   // To run afterwards. Sorted by server.

  // OK if it may be applied. Otherwise Unavailable for blockers, FailedPrecondition for refusals.
  absl::Status status() const;
};

// The format is in docs/file-formats.md.
std::string PlanToJson(const Plan& plan);
// InvalidArgument if the text is not a plan, or was edited or damaged.
absl::StatusOr<Plan> PlanFromJson(std::string_view text);

// Writes a file of mode 0600. A failure leaves what was at `path` before. Replaces only a plan.
absl::Status SavePlan(const Plan& plan, const std::string& path);
absl::StatusOr<Plan> LoadPlan(const std::string& path);

}  // namespace zkch
