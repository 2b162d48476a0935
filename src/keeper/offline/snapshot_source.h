#pragma once

#include "base/input_stream.h"
#include "zkch/keeper/tree_source.h"

namespace zkch {

// Streams one snapshot as it is, without a log. Reads it once first, to count children.
absl::StatusOr<std::unique_ptr<TreeSource>> OpenSnapshotSource(RereadableFile file,
                                                               const Control& control);

}  // namespace zkch
