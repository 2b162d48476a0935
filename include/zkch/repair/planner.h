// Turns a request into a plan. Only reads. Prefer Client::MakePlan, which also checks that the
// given servers are one ensemble.
#pragma once

#include "zkch/repair/plan.h"

namespace zkch {

// Scans, picks what the request means, and runs every guard on it. A guard's objection is part of
// the plan, not an error: see Plan::status().
//
// Fails with InvalidArgument or NotFound if the request is malformed or names something that does
// not exist, and as Scan does.
absl::StatusOr<Plan> MakePlan(TreeReader& tree, const Request& request,
                              const Control& control = {});

}  // namespace zkch
