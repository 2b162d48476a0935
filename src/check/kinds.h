// Every kind of finding that the doctor reports. The tests require a drill and a row in
// docs/findings.md for each.
#pragma once

#include <absl/types/span.h>

#include <string_view>

namespace zkch {

absl::Span<const std::string_view> FindingKinds();

}  // namespace zkch
