// Trees from files, for when there is no server to ask.
#pragma once

#include <memory>

#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

struct OfflineOptions {
  std::string log_dir;  // Where the transaction log is, if apart from the snapshots.
  std::string at;       // A zxid or a time at which the replay stops.
};

// Loads the whole tree into memory.
absl::StatusOr<std::unique_ptr<MemoryTree>> LoadOffline(const std::string& path,
                                                        const OfflineOptions& options = {},
                                                        const Control& control = {});

}  // namespace zkch
