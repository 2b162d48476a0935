#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// The known names that are close to `wanted`, the closest first. Ports and letter case are ignored.
std::vector<std::string> NearNames(std::string_view wanted, const std::set<std::string>& known);

// A sentence that offers the known names close to `wanted`, or some of them if none is close.
std::string SuggestNames(std::string_view wanted, const std::set<std::string>& known);

}  // namespace zkch
