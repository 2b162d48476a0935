// Looks inside what a plan would remove, where a scan does not.
#pragma once

#include "zkch/repair/plan.h"

namespace zkch {

inline constexpr const char* kEphemeralReason =
    "It is ephemeral, so a live session owns it. No waiver covers that.";
inline constexpr const char* kForeignInReplicaReason =
    "ClickHouse does not put this below a replica.";

// Refuses for what the executor would stop at half way: a live session's node, or a directory that
// is not ClickHouse's. Also for anything that the request excludes.
absl::Status GuardContents(TreeReader& tree, const Control& control, Plan& plan);

}  // namespace zkch
