// Restores a tree as the files of a ZooKeeper server, which can hold any counter at no cost.
#pragma once

#include "zkch/keeper/control.h"
#include "zkch/repair/plan.h"

namespace zkch {

struct DataDirectoryRestore {
  // The request, and its refusals, notes and warnings. It has no actions.
  Plan plan;
  std::string directory;
  uint64_t nodes = 0;
  uint64_t tables = 0;
  uint64_t bytes = 0;  // About.
  int64_t zxid = 0;    // The snapshot's, which is above all in the tree.
  bool written = false;
  std::vector<std::string> next;  // How to start servers on it.
};

// `request` is one for Repair::kRestore, and is refused and waived as on a server. So is a
// directory that is not empty, and a name that ZooKeeper forbids. Writes only if `apply` is set
// and nothing is refused; the snapshot is then read back and compared with the source. After an
// error the directory is as it was.
absl::StatusOr<DataDirectoryRestore> RestoreToDataDirectory(const Request& request,
                                                            const std::string& directory,
                                                            bool apply,
                                                            const Control& control = {});

}  // namespace zkch
