// Renderers are pure. Their text is safe on a terminal, and their JSON is valid whatever the tree
// holds.
#pragma once

#include <cstdint>

namespace zkch {

enum class Format : uint8_t { kText, kJson };

}  // namespace zkch
