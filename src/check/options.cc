#include "zkch/check/options.h"

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {

bool CheckOptions::Covers(std::string_view path) const {
  return paths.empty() || std::ranges::any_of(paths, [&](const std::string& root) {
           return IsAtOrUnder(path, root);
         });
}

bool CheckOptions::AsksAbout(std::string_view path) const {
  const auto inside = [&](const std::string& given) { return IsAtOrUnder(given, path); };
  return Covers(path) || std::ranges::any_of(paths, inside);
}

}  // namespace zkch
