// Prometheus text. The metrics are listed in docs/monitoring.md. Pure functions.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/keeper/ensemble.h"

namespace zkch {

// The metrics about a scan itself. They are all there is to say of one that failed.
std::string RenderScanMetrics(bool success, absl::Time start, absl::Time end);

// `report` is the diagnosis of `cluster` under `check`, whose paths narrow only the findings. Only
// the `top` longest logs and queues get series of their own, so that thousands of tables do not
// become thousands of series.
std::string RenderMetrics(const Report& report, const Cluster& cluster,
                          const CheckOptions& check = {}, size_t top = 20);

// Empty if there are no members. A figure that a member did not give has no series.
std::string RenderEnsembleMetrics(const EnsembleState& ensemble);

}  // namespace zkch
