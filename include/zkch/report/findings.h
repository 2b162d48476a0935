#pragma once

#include "zkch/check/finding.h"
#include "zkch/report/format.h"
#include "zkch/report/sink.h"

namespace zkch {

// Text groups findings by cause and, unless `every_finding`, shows only the first of many alike.
// It ends with the next command to run. JSON always lists all. Warnings are in the JSON only.
std::string RenderReport(const Report& report, Format format, bool every_finding = false);

// The same, piece by piece.
absl::Status WriteReport(const Report& report, Format format, bool every_finding,
                         const TextSink& sink);

}  // namespace zkch
