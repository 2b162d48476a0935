#include "config/element.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace zkch {

bool ConfigElement::HasContent() const { return !children.empty() || !Trim(text).empty(); }

const ConfigElement* ConfigElement::Child(std::string_view child_name) const {
  const auto found = std::ranges::find(children, child_name, &ConfigElement::name);
  return found == children.end() ? nullptr : &*found;
}

std::string ConfigElement::Place() const {
  return line == 0 ? *file : fmt::format("{}, line {}", *file, line);
}

absl::Status ConfigElement::Fault(std::string_view what) const {
  return BadInput("{}: <{}> {}", Place(), name, what);
}

absl::Status ConfigBudget::Spend(const ConfigElement& element, size_t depth) {
  if (depth > kMaxConfigDepth) {
    return BadInput("{}: nested deeper than the limit of {} levels", element.Place(),
                    kMaxConfigDepth);
  }
  elements_ += 1 + element.attributes.size();
  bytes_ += element.name.size() + element.text.size();
  for (const auto& [name, value] : element.attributes) bytes_ += name.size() + value.size();
  if (elements_ <= kMaxConfigElements && bytes_ <= kMaxConfigText) return absl::OkStatus();
  return BadInput(
      "{}: with aliases and includes expanded, the configuration is beyond the limit of {} "
      "elements or {} bytes",
      element.Place(), kMaxConfigElements, kMaxConfigText);
}

}  // namespace zkch
