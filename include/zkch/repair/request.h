// What an operator asks to have changed. A plain value. Setting a member that the repair does not
// use is an error.
#pragma once

#include <memory>

#include "zkch/check/options.h"
#include "zkch/cluster/scan.h"
#include "zkch/model/log_entry.h"
#include "zkch/repair/waiver.h"

namespace zkch {

enum class Repair : uint8_t {
  kClean,               // Every orphan at or under `check.paths`.
  kDropReplica,         // The table or database replicas at `targets`.
  kDropTable,           // The tables, remains or empty nodes at `targets`.
  kDropHost,            // All that belongs to `hosts`, at or under `check.paths`.
  kRemoveTasks,         // The DDL tasks named in `targets`, or those that `select` picks.
  kMarkFinished,        // A failure for each of `hosts` in those tasks, or in all that it owes.
  kRemoveQueueEntries,  // Entries of the replica at `queue`, named in `targets` or picked.
  kSet,                 // Gives the one node in `targets` the `value`.
  kCreate,              // Creates it with the `value`; with `recursive`, its missing parents too.
  kRemove,              // Removes it; with `recursive`, all below it too.
  kFix,                 // Every safe remedy for the tables at, under or around `check.paths`.
  kRestore,             // Creates what `source` has at or under `targets`, or all of it.
};

struct SurveyedSource;

// What a restore reads: anything that LoadOffline takes.
struct RestoreSource {
  std::string path;
  std::string log_dir;  // These two as in OfflineOptions.
  std::string at;

  // Set in a plan. A run takes only a source that has the same nodes.
  std::string checksum;
  // Keeps the source open while a copy of the plan lives, so that a run need not check it again.
  std::shared_ptr<SurveyedSource> opened;
};

// The kinds are alternatives; `older_than` narrows them, or alone picks by age. What is picked
// and may not be removed is skipped, whereas a named target that may not be removed stops the plan.
struct Selector {
  bool finished = false;
  bool abandoned = false;
  bool tombstones = false;
  std::vector<LogEntryType> types;
  std::optional<absl::Duration> older_than;

  bool picks_tasks() const { return finished || abandoned || tombstones; }
  bool empty() const { return !picks_tasks() && types.empty() && !older_than; }
};

struct Request {
  Repair repair = Repair::kClean;

  // Naming a replica, a table or a host states that it is gone.
  std::vector<std::string> targets;
  std::vector<ServerName> hosts;
  // The DDL queue, needed where there are several; or the replica whose entries are meant.
  std::string queue;
  Selector select;

  ScanOptions scan;
  CheckOptions check;
  std::vector<Waiver> waivers;

  static constexpr size_t kMaxValueBytes = 1'000'000;  // Servers take requests of up to 1 MiB.
  std::string value;
  bool recursive = false;

  RestoreSource source;
};

// "clean", "drop-replica", ...
std::string_view ToString(Repair repair);

}  // namespace zkch
