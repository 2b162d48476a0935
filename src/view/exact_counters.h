// Whether a node's sequence counter is the same in two trees. Pure.
#pragma once

#include <optional>
#include <string>

#include "restore/survey.h"

namespace zkch {

struct CounterSide {
  const Survey& survey;
  bool keeper = false;  // Its Stats give only bounds.
  NodeStat stat;
};

// How the counters differ, or nothing if they agree or do not matter.
std::optional<std::string> CompareCounters(const std::string& path, const CounterSide& a,
                                           const CounterSide& b, bool restored);

}  // namespace zkch
