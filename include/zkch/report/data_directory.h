#pragma once

#include "zkch/repair/data_directory.h"
#include "zkch/report/format.h"

namespace zkch {

// What was written or would be, or what stops it. Unless `every_refusal`, text shows only the
// first of many alike.
std::string RenderDataDirectory(const DataDirectoryRestore& restore, Format format,
                                bool every_refusal = false);

}  // namespace zkch
