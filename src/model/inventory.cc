#include "zkch/model/inventory.h"

#include <algorithm>
#include <array>

namespace zkch {
namespace {

constexpr std::array<std::string_view, 3> kItemStates{"attached", "detached", "dropped"};

}  // namespace

std::string_view ToString(InventoryItem::State state) {
  return kItemStates.at(static_cast<size_t>(state));
}

std::optional<InventoryItem::State> ParseItemState(std::string_view text) {
  const auto* found = std::ranges::find(kItemStates, text);
  if (found == kItemStates.end()) return std::nullopt;
  return static_cast<InventoryItem::State>(found - kItemStates.begin());
}

bool MatchesMacros(std::string_view pattern, std::string_view text) {
  for (bool anchored = true;; anchored = false) {
    const size_t open = pattern.find('{');
    const size_t close = pattern.find('}', open);
    if (close == std::string_view::npos)
      return anchored ? text == pattern : text.ends_with(pattern);
    const size_t at = text.find(pattern.substr(0, open));
    if (at == std::string_view::npos || (anchored && at != 0)) return false;
    text.remove_prefix(at + open);
    pattern.remove_prefix(close + 1);
  }
}

}  // namespace zkch
