#pragma once

#include "base/status.h"
#include "base/text.h"
#include "zkch/check/finding.h"

namespace zkch {

// OK if the findings are all there are.
inline absl::Status Conclusiveness(const Report& report) {
  if (!report.contradictions.empty()) {
    const Refusal& first = report.contradictions.front();
    return Error(absl::StatusCode::kFailedPrecondition, "the tree contradicts the evidence: {}: {}",
                 first.path, first.reason);
  }
  if (report.complete()) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "{} could not be read, first {}: {}",
               Count(report.gaps.size(), "node"), report.gaps.front().path,
               report.gaps.front().reason);
}

}  // namespace zkch
