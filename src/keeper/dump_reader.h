#pragma once

#include "base/input_stream.h"
#include "zkch/keeper/dump.h"

namespace zkch {

// LoadDump, for a file that is open already.
absl::StatusOr<std::unique_ptr<MemoryTree>> ReadDump(InputStream& in, const Control& control);

}  // namespace zkch
