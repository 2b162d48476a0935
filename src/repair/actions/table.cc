// One row for each type of action. A type without one does not compile.
#include "repair/action_kind.h"

namespace zkch {

const ActionKind& DropDatabaseReplicaKind();
const ActionKind& DropReplicaKind();
const ActionKind& DropTableKind();
const ActionKind& DropDatabaseKind();
const ActionKind& RemoveLocksKind();
const ActionKind& RemoveQueueEntriesKind();
const ActionKind& RemoveTombstoneKind();
const ActionKind& RemoveTaskKind();
const ActionKind& MarkFinishedKind();
const ActionKind& RemoveEmptyNodeKind();
const ActionKind& RestoreKind();
const ActionKind& EditKind();
const ActionKind& SetSchemaVersionKind();
const ActionKind& AdvanceCounterKind();
const ActionKind& TrimLogKind();
const ActionKind& RestoreTreeKind();
const ActionKind& RemoveRestoredKind();
const ActionKind& RemovePartRecordKind();
const ActionKind& RemoveFileLocksKind();
const ActionKind& UnregisterTablesKind();
const ActionKind& RemoveTableEntryKind();
const ActionKind& DropS3QueueKind();
const ActionKind& DropKafkaTreeKind();
const ActionKind& DropKeeperMapKind();
const ActionKind& RemoveBackupKind();

namespace {

const ActionKind* FindKind(Action::Type type) {
  using enum Action::Type;
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
  // clang-format off
  switch (type) {
    case kDropDatabaseReplica: return &DropDatabaseReplicaKind();
    case kDropReplica:         return &DropReplicaKind();
    case kDropTable:           return &DropTableKind();
    case kDropDatabase:        return &DropDatabaseKind();
    case kRemoveLocks:         return &RemoveLocksKind();
    case kRemoveQueueEntries:  return &RemoveQueueEntriesKind();
    case kRemoveTombstone:     return &RemoveTombstoneKind();
    case kRemoveTask:          return &RemoveTaskKind();
    case kMarkFinished:        return &MarkFinishedKind();
    case kRemoveEmptyNode:     return &RemoveEmptyNodeKind();
    case kRestore:             return &RestoreKind();
    case kEdit:                return &EditKind();
    case kSetSchemaVersion:    return &SetSchemaVersionKind();
    case kAdvanceCounter:      return &AdvanceCounterKind();
    case kTrimLog:             return &TrimLogKind();
    case kRestoreTree:         return &RestoreTreeKind();
    case kRemoveRestored:      return &RemoveRestoredKind();
    case kRemovePartRecord:    return &RemovePartRecordKind();
    case kRemoveFileLocks:     return &RemoveFileLocksKind();
    case kUnregisterTables:    return &UnregisterTablesKind();
    case kRemoveTableEntry:    return &RemoveTableEntryKind();
    case kDropS3Queue:         return &DropS3QueueKind();
    case kDropKafkaTree:       return &DropKafkaTreeKind();
    case kDropKeeperMap:       return &DropKeeperMapKind();
    case kRemoveBackup:        return &RemoveBackupKind();
  }
    // clang-format on
#pragma GCC diagnostic pop
  return nullptr;
}

}  // namespace

const ActionKind& KindOf(Action::Type type) {
  const ActionKind* kind = FindKind(type);
  if (kind == nullptr) throw std::out_of_range("the type of an action is not known");
  return *kind;
}

const std::vector<Action::Type>& AllActionTypes() {
  static const std::vector<Action::Type> all = [] {
    std::vector<Action::Type> types;
    while (FindKind(static_cast<Action::Type>(types.size())) != nullptr) {
      types.push_back(static_cast<Action::Type>(types.size()));
    }
    return types;
  }();
  return all;
}

std::string_view ToString(Action::Type type) { return KindOf(type).name; }

}  // namespace zkch
