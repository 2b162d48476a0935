// What data a table would lose with some of its replicas.
#pragma once

#include "check/ownership.h"
#include "zkch/cluster/scan.h"

namespace zkch {

using ReplicaList = std::vector<const Replica*>;

struct Coverage {
  // The surviving replicas that the answer rests on. Empty if there is no healthy one.
  ReplicaList peers;
  // Parts that no peer covers and no logged drop discards. Sorted; they point into the table.
  std::vector<std::string_view> lost_parts;
  // Replicas would remain, but none that they could clone from.
  bool strands_others = false;
  // What must be loaded before the answer is final. Until then it overstates the loss.
  std::optional<DetailRequest> needs;
  // Parts that a peer has only as smaller or unmutated ones; and the entries and mutations that
  // show it, which must still be there when a replica goes.
  size_t proven_parts = 0;
  std::vector<NodeRef> grounds;
};

// Whether any lock bears the table's key, so that its data may be shared in object storage.
bool HasZeroCopyLocks(const Cluster& cluster, const Table& table);

// "a, b and 7 more". `unlisted` counts further parts that are not among `parts`.
std::string SomeParts(const std::vector<std::string_view>& parts, size_t limit,
                      size_t unlisted = 0);

// A replica that is lost, or is an orphan itself, does not count as holding anything.
Coverage CoverageWithout(const Ownership& ownership, const Table& table,
                         const ReplicaList& removed);

}  // namespace zkch
