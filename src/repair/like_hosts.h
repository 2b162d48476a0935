#pragma once

#include "check/ownership.h"
#include "zkch/repair/plan.h"

namespace zkch {

// Says in the plan what drop-host leaves under names that only resemble those of `named`, and
// gives the command that would take that too.
void ReportLeftUnderLikeNames(const Ownership& ownership, const std::set<const Server*>& named,
                              Plan& plan);

}  // namespace zkch
