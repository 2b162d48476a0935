// Rebuilds the tree from ZooKeeper's files: picks a snapshot, and replays the log over it.
#pragma once

#include "keeper/offline/data_files.h"
#include "keeper/offline/stop_point.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

struct Recovered {
  std::unique_ptr<MemoryTree> tree;
  std::vector<std::string> notes;  // What was read, and any doubt about the result.
};

// `files` has at least one snapshot.
absl::StatusOr<Recovered> Recover(const DataFiles& files, const std::optional<StopPoint>& stop,
                                  const Control& control);

}  // namespace zkch
