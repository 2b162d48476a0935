// What a node's Stat shows of its sequence counter.
//
// On ZooKeeper it gives the counter. On Keeper it does not: clickhouse-keeper-converter copies the
// counter into cversion, where ZooKeeper shows about twice that. On either, every create raises
// both the counter and cversion.
#pragma once

#include <algorithm>
#include <cstdint>

#include "zkch/keeper/writer.h"

namespace zkch {

// Whether next_sequence() can be relied on. False also if the kind of server is not known.
inline bool ShowsExactCounters(TreeReader& tree) {
  auto* writer = dynamic_cast<TreeWriter*>(&tree);
  if (writer == nullptr) return false;
  const absl::StatusOr<TreeOrigin> origin = writer->Origin();
  return origin.ok() && origin->server == ServerKind::kZooKeeper;
}

// The most that the counter can be, unless it has passed 2^31: cversion may then have wrapped.
inline int64_t CounterAtMost(const NodeStat& stat, bool exact) {
  if (exact || stat.has_stored_sequence()) return stat.next_sequence();
  return std::max<int64_t>(static_cast<uint32_t>(stat.cversion), stat.next_sequence());
}

// Whether the counter is certain to give out `used` again.
inline bool CounterIsNotPast(const NodeStat& stat, bool exact, int64_t used) {
  const bool may_have_wrapped = !exact && !stat.has_stored_sequence() && used >= INT32_MAX;
  return !may_have_wrapped && CounterAtMost(stat, exact) <= used;
}

}  // namespace zkch
