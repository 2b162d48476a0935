// What data a table would lose with some of its replicas.
#pragma once

#include "check/judge.h"
#include "zkch/cluster/scan.h"

namespace zkch {

using ReplicaList = std::vector<const Replica*>;

struct Coverage {
  // The surviving replicas that the answer rests on. Empty if there is no healthy one.
  ReplicaList peers;
  // Parts that no peer covers and no logged drop discards. Sorted.
  std::vector<std::string> lost_parts;
  // Replicas would remain, but none that they could clone from.
  bool strands_others = false;
  // What must be loaded before the answer is final. Until then it overstates the loss.
  std::optional<DetailRequest> needs;
};

// A replica that is lost, or is an orphan itself, does not count as holding anything.
Coverage CoverageWithout(const Judge& judge, const Table& table, const ReplicaList& removed);

}  // namespace zkch
