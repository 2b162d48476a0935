// The values of Refusal::code. They are stable; docs/safety.md explains each. A refusal that a
// waiver would lift has the name of its risk instead, such as "data-loss".
#pragma once

#include <string_view>

namespace zkch::refusal {

// Something is alive.
inline constexpr std::string_view kReplicaActive = "replica-active";
inline constexpr std::string_view kServerAlive = "server-alive";
inline constexpr std::string_view kClaimed = "claimed";
inline constexpr std::string_view kEphemeralNode = "ephemeral-node";
inline constexpr std::string_view kTaskExecuting = "task-executing";
inline constexpr std::string_view kLockHeld = "lock-held";
inline constexpr std::string_view kLockInUse = "lock-in-use";
inline constexpr std::string_view kNewPart = "new-part";

// It is not zkch's to remove or change.
inline constexpr std::string_view kForeignNode = "foreign-node";
inline constexpr std::string_view kNotRecognised = "not-recognised";
inline constexpr std::string_view kNotUnderstood = "not-understood";
inline constexpr std::string_view kNotEmpty = "not-empty";
inline constexpr std::string_view kUnreadable = "unreadable";
inline constexpr std::string_view kUnwritableName = "unwritable-name";
inline constexpr std::string_view kExcluded = "excluded";
inline constexpr std::string_view kTooYoung = "too-young";
inline constexpr std::string_view kUncertainOwner = "uncertain-owner";
inline constexpr std::string_view kDatabaseLog = "database-log";
inline constexpr std::string_view kHalfDropped = "half-dropped";
inline constexpr std::string_view kTombstone = "tombstone";
inline constexpr std::string_view kNotOwed = "not-owed";
inline constexpr std::string_view kOwedByOthers = "owed-by-others";
inline constexpr std::string_view kProtectedNode = "protected-node";
inline constexpr std::string_view kNodeExists = "node-exists";

// It is not safe to fix.
inline constexpr std::string_view kAlterPending = "alter-pending";
inline constexpr std::string_view kSchemaDiffers = "schema-differs";
inline constexpr std::string_view kLogInUse = "log-in-use";
inline constexpr std::string_view kEntryMatters = "entry-matters";
inline constexpr std::string_view kPartNotCovered = "part-not-covered";

// The tree is not the one that the plan or the journal speaks of.
inline constexpr std::string_view kOtherEnsemble = "other-ensemble";
inline constexpr std::string_view kMembersDisagree = "members-disagree";
inline constexpr std::string_view kTreeChanged = "tree-changed";
inline constexpr std::string_view kCreatedAnew = "created-anew";
inline constexpr std::string_view kWrittenSince = "written-since";
inline constexpr std::string_view kNotAnsweredAgain = "not-answered-again";

// Restore.
inline constexpr std::string_view kHalfRestored = "half-restored";
inline constexpr std::string_view kAclDenies = "acl-denies";
inline constexpr std::string_view kCopyDiffers = "copy-differs";

// Undo.
inline constexpr std::string_view kAlreadyUndone = "already-undone";
inline constexpr std::string_view kNothingToUndo = "nothing-to-undo";
inline constexpr std::string_view kNeverUndone = "never-undone";
inline constexpr std::string_view kOwnerGone = "owner-gone";
inline constexpr std::string_view kJournalIncomplete = "journal-incomplete";
inline constexpr std::string_view kCounterTooHigh = "counter-too-high";
inline constexpr std::string_view kPartReleased = "part-released";

}  // namespace zkch::refusal
