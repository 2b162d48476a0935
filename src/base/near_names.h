#pragma once

#include <set>
#include <string>
#include <string_view>

namespace zkch {

// A sentence that offers the known names close to `wanted`, or some of them if none is close.
std::string SuggestNames(std::string_view wanted, const std::set<std::string>& known);

}  // namespace zkch
