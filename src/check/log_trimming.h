// Which entries of a table's log no replica needs, by the rule of ClickHouse's own clean-up. The
// doctor and `zkch fix` share it.
#pragma once

#include "zkch/check/options.h"
#include "zkch/cluster/cluster.h"

namespace zkch {

// ClickHouse's min_replicated_logs_to_keep.
inline constexpr size_t kNewestLogEntriesKept = 10;

struct LogTrim {
  int64_t keep_from = 0;  // The number of the first entry that stays.
  int64_t entries = 0;    // Those before it. An estimate if the log is too long to list.
};

// Whether the replica's place in the log does not count: it will clone a peer when it returns.
inline bool IgnoredByTrimming(const Replica& replica) {
  return replica.lost && replica.host && !replica.active;
}

// Needs the log's names. Unlike ClickHouse, it marks no replica as lost.
LogTrim UnneededLogEntries(const Table& table);

// Whether they are so many and so old that ClickHouse's clean-up must have stopped.
bool TrimmingHasStopped(const Cluster& cluster, const CheckOptions& options, const Table& table);

}  // namespace zkch
