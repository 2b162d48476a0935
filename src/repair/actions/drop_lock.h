// A table's `dropped` mark and its `dropped/lock`, which keep a CREATE out while the table is not
// whole.
#pragma once

#include "repair/batch.h"

namespace zkch {

struct DropLock {
  std::string table;
  int64_t czxid = 0;             // Of the table.
  std::optional<Node> replicas;  // Its empty directory of replicas, if it has one. That is removed.
  Transaction guard;             // Once the lock is taken: proves that it is still held.
};

// Marks each table as dropped and takes its lock, as ClickHouse does. Commits `batch` on the way.
absl::Status TakeDropLocks(Runner& runner, std::vector<DropLock>& locks, Batch& batch);

// After a failure that ends the run. A caller may keep its session for long, and the locks would
// block CREATE meanwhile.
void ReleaseDropLocks(Runner& runner, const std::vector<DropLock>& locks,
                      const absl::Status& failure);

}  // namespace zkch
