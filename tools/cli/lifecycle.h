// The flags that `lifecycle` and `report` share.
#pragma once

#include "cli/common.h"
#include "zkch/lifecycle.h"

namespace zkch::cli {

void DeclareQueryLogFlags(Command& command, Times logs, LifecycleOptions& options);
LifecycleOptions WithInventories(LifecycleOptions options, const Common& common);

}  // namespace zkch::cli
