#pragma once

#include "zkch/cluster/usage.h"
#include "zkch/report/format.h"

namespace zkch {

std::string RenderUsage(const Usage& usage, Format format);

// 512 B, 3.4 KiB, 1.2 GiB
std::string FormatBytes(uint64_t bytes);

}  // namespace zkch
