#include "zkch/check/finding.h"

#include <array>

namespace zkch {

std::string_view ToString(Severity severity) {
  return std::array{"info", "warning", "critical"}.at(static_cast<size_t>(severity));
}

std::string_view ToString(Verdict verdict) {
  return std::array{"suspect", "orphan", "owned"}.at(static_cast<size_t>(verdict));
}

}  // namespace zkch
