// How a Keeper's snapshot falls short of the tree, in the words that the doctor and restores share.
#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "zkch/keeper/origin.h"

namespace zkch {

// Each is a sentence, or empty if there is no such flaw.
inline std::string DescribeStaleness(const TreeOrigin& origin) {
  if (origin.entries_behind == 0) return "";
  return fmt::format("The snapshot lacks what Keeper did after it, in {}.",
                     Count(origin.entries_behind, "changelog entry", "changelog entries"));
}

inline std::string DescribeMissingParents(const TreeOrigin& origin) {
  if (origin.missing_parents.empty()) return "";
  return fmt::format("The snapshot is damaged: it lacks {}, so the nodes below are left out.",
                     JoinSome(origin.missing_parents));
}

}  // namespace zkch
