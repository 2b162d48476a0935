#pragma once

#include "zkch/report/format.h"
#include "zkch/sql/ranges.h"

namespace zkch {

std::string RenderRanges(const QueryRanges& ranges, Format format);

}  // namespace zkch
