#pragma once

#include "zkch/lifecycle/advice.h"
#include "zkch/report/format.h"

namespace zkch {

// Text folds long lists unless `verbose` is set; JSON never does.
std::string RenderLifecycle(const Lifecycle& lifecycle, Format format, bool verbose = false);

}  // namespace zkch
