#include "zkch/keeper/offline.h"

#include "base/status.h"
#include "zkch/keeper/dump.h"

namespace zkch {

absl::StatusOr<std::unique_ptr<MemoryTree>> LoadOffline(const std::string& path,
                                                        const OfflineOptions& options,
                                                        const Control& control) {
  if (!options.log_dir.empty() || !options.at.empty())
    return BadInput("a dump has no log to replay");
  return LoadDump(path, control);
}

}  // namespace zkch
