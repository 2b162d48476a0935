// A run never removes anything on the strength of what a server said when the plan was made.
#pragma once

#include "zkch/repair/plan.h"

namespace zkch {

// Gives a plan's request `answers` in place of its own, whose inventories can then only claim.
void RenewAnswers(const std::vector<ServerAnswers>& answers, Request& request);

// If a renewed plan is refused, also says which servers did not answer again.
void ExplainOldAnswers(Plan& plan);

}  // namespace zkch
