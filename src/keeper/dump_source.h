#pragma once

#include "base/input_stream.h"
#include "zkch/keeper/tree_source.h"

namespace zkch {

// Reads the dump once to check it, and again for each pass.
absl::StatusOr<std::unique_ptr<TreeSource>> OpenDumpSource(RereadableFile file,
                                                           const Control& control);

}  // namespace zkch
