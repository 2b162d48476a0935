#include "zkch/check/finding.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"

namespace zkch {

std::string_view ToString(Severity severity) {
  return std::array{"info", "warning", "critical"}.at(static_cast<size_t>(severity));
}

std::string_view ToString(Verdict verdict) {
  return std::array{"suspect", "orphan", "owned"}.at(static_cast<size_t>(verdict));
}

std::string_view ToString(RemedyStep::Type type) {
  return std::array{"zkch", "sql", "manual"}.at(static_cast<size_t>(type));
}

std::string_view ToString(RemedyStep::Effect effect) {
  return std::array{"reads", "changes", "loses-data"}.at(static_cast<size_t>(effect));
}

absl::Status Report::status() const try {
  if (!contradictions.empty()) {
    const Refusal& first = contradictions.front();
    return Error(absl::StatusCode::kFailedPrecondition, "the tree contradicts the evidence: {}: {}",
                 first.path, first.reason);
  }
  if (complete()) return absl::OkStatus();
  return Error(absl::StatusCode::kDataLoss, "{} could not be read, first {}: {}",
               Count(gaps.size(), "node"), gaps.front().path, gaps.front().reason);
} catch (...) {
  return CaughtException();
}

bool Report::alarming() const {
  return std::ranges::any_of(findings,
                             [](const Finding& f) { return f.severity != Severity::kInfo; });
}

}  // namespace zkch
