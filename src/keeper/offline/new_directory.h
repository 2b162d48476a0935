// Makes a ZooKeeper data directory that is either whole or not there.
#pragma once

#include <functional>

#include "base/file.h"
#include "keeper/offline/data_files.h"

namespace zkch {

// What `directory` holds, apart from lost+found and what a killed run left. Empty if it does not
// exist. InvalidArgument if it is no directory, or if its parent is missing.
absl::StatusOr<std::vector<std::string>> EntriesInTheWay(const std::string& directory);

// A zxid that is above `highest`, and above all that the ensemble gave out in that epoch.
absl::StatusOr<int64_t> ZxidOfNextEpoch(int64_t highest);

// `write` fills the snapshot, which has no name until then, so a failure or a kill leaves nothing
// of it. version-2 appears at once, with the snapshot and the epoch files.
// FailedPrecondition if the directory is not empty.
absl::Status CreateDataDirectory(const std::string& directory, int64_t zxid,
                                 const std::function<absl::Status(File& snapshot)>& write);

// Whether these files were made so, and no server has run on them: then they lack no log.
bool IsUnusedDataDirectory(const DataFiles& files);

}  // namespace zkch
