// One HTML page about a cluster, which loads nothing and hides the secrets in queries and errors.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/usage.h"
#include "zkch/lifecycle/advice.h"

namespace zkch {

// `report` is the diagnosis of `cluster` under `check`. If `usage` is an error, the page shows that
// in its place. `lifecycle`, if not null, gets a section. A pure function.
std::string RenderHtml(const Report& report, const Cluster& cluster,
                       const absl::StatusOr<Usage>& usage, const CheckOptions& check = {},
                       const Lifecycle* lifecycle = nullptr);

}  // namespace zkch
