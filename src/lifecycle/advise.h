// Turns a tally of the log into advice.
#pragma once

#include "lifecycle/query_log.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"
#include "zkch/lifecycle/advice.h"

namespace zkch::lifecycle {

// Finds what is wrong with the options before a scan is spent on them.
absl::Status CheckLifecycleOptions(const LifecycleOptions& options);

// `cluster` is a scan of `tree`, to which the details that are needed are added.
absl::StatusOr<Lifecycle> Advise(TreeReader& tree, Cluster& cluster,
                                 const LifecycleOptions& options, const Control& control,
                                 const LogStreams& streams = {});

}  // namespace zkch::lifecycle
