// Trees from files, for when there is no server to ask. docs/offline.md has the rules and limits.
#pragma once

#include <functional>
#include <memory>

#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

struct OfflineOptions {
  std::string log_dir;  // Where the transaction log is, if apart from the snapshots.
  // The last transaction to replay: a zxid such as 0x1a00000004, or a time such as
  // "2025-03-01 12:00:05", which is in UTC unless it has an offset. Empty for all.
  std::string at;

  // Told, before a successful load returns, which snapshot was used and of any doubt about the
  // result.
  std::function<void(const std::string& note)> on_note;
};

// Loads the whole tree into memory. `path` is a dump, a ZooKeeper data directory or one snapshot
// file, or "-" for standard input; nothing is written to it. The tree's Now() is the time of the
// last transaction replayed. InvalidArgument, with the file and the place in it, if the files are
// damaged or incomplete.
absl::StatusOr<std::unique_ptr<MemoryTree>> LoadOffline(const std::string& path,
                                                        const OfflineOptions& options = {},
                                                        const Control& control = {});

}  // namespace zkch
