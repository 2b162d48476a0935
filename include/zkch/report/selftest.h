#pragma once

#include <string>

#include "zkch/repair/selftest.h"
#include "zkch/report/format.h"

namespace zkch {

// A table that can be pasted into a bug report: it names no host, unless an error does.
std::string RenderSelftest(const SelftestReport& report, Format format);

}  // namespace zkch
