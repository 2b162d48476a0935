// ClickHouse Keeper's changelogs. Their entries are requests and not outcomes, and nothing marks
// which were committed, so they are only counted.
#pragma once

#include "keeper/offline/data_files.h"
#include "zkch/keeper/control.h"

namespace zkch {

struct ChangelogEnd {
  // Of the last entry, which may replace later ones that were written before it. 0 without any.
  uint64_t last_index = 0;
  // Why there may be more entries, or fewer in the files than the indexes say.
  std::vector<std::string> doubts;
};

// `logs` are sorted, and the number of each is the index that it starts with. Those that end
// before the entry `after` are not read. Fails only if `control` says so.
absl::StatusOr<ChangelogEnd> FindChangelogEnd(const std::vector<DataFile>& logs, uint64_t after,
                                              const Control& control);

}  // namespace zkch
