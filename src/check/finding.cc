#include "zkch/check/finding.h"

#include <algorithm>
#include <array>

namespace zkch {

std::string_view ToString(Severity severity) {
  return std::array{"info", "warning", "critical"}.at(static_cast<size_t>(severity));
}

std::string_view ToString(Verdict verdict) {
  return std::array{"suspect", "orphan", "owned"}.at(static_cast<size_t>(verdict));
}

bool Report::alarming() const {
  return std::ranges::any_of(findings,
                             [](const Finding& f) { return f.severity != Severity::kInfo; });
}

}  // namespace zkch
