#pragma once

#include "zkch/cluster/scan.h"

namespace zkch {

// Checks paths that narrow a result. One that is mistyped or not scanned would narrow it to
// nothing.
absl::Status CheckNarrowing(TreeReader& tree, Paths paths, const ScanOptions& options);

}  // namespace zkch
