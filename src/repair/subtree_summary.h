// What a guard must know of a subtree that has no layout.
#pragma once

#include "zkch/cluster/cluster.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"

namespace zkch {

struct SubtreeSummary {
  uint64_t nodes = 0;
  int64_t newest_zxid = 0;       // Of any creation or change in it.
  int64_t counter_steps = 0;     // That an undo would have to take.
  std::optional<Misfit> misfit;  // The first node that is ephemeral, unwritable or unreadable.
};

// In bounded memory.
absl::StatusOr<SubtreeSummary> Summarize(TreeReader& tree, const std::string& root,
                                         const Control& control);

}  // namespace zkch
