// One HTML page about a cluster, which loads nothing and hides the secrets in queries and errors.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/usage.h"

namespace zkch {

// `report` is the diagnosis of `cluster` under `check`. If `usage` is an error, the page shows that
// in its place. A pure function.
std::string RenderHtml(const Report& report, const Cluster& cluster,
                       const absl::StatusOr<Usage>& usage, const CheckOptions& check = {});

}  // namespace zkch
