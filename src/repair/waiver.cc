#include "zkch/repair/waiver.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// In the order of Risk.
std::vector<std::string> RiskNames() {
  return {"data-loss",  "owner-alive", "zero-copy", "skipped-ddl",
          "divergence", "raw-edit",    "stale-dump"};
}

}  // namespace

absl::StatusOr<Waiver> ParseWaiver(std::string_view text) try {
  const std::vector<std::string> names = RiskNames();
  const size_t equals = text.find('=');
  const auto name = std::ranges::find(names, text.substr(0, equals));
  if (name == names.end()) {
    return BadInput("'{}' is not a risk; the risks are {}", text.substr(0, equals), Join(names));
  }
  Waiver waiver{static_cast<Risk>(name - names.begin())};
  if (equals != std::string_view::npos) {
    ZKCH_ASSIGN_OR_RETURN(waiver.path, NormalizePath(text.substr(equals + 1)));
  }
  return waiver;
} catch (...) {
  return CaughtException();
}

std::string ToString(const Waiver& waiver) {
  const std::string name = RiskNames().at(static_cast<size_t>(waiver.risk));
  return waiver.path.empty() ? name : name + "=" + waiver.path;
}

}  // namespace zkch
