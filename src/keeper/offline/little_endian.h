// Numbers as ClickHouse writes them to files.
#pragma once

#include <cstdint>
#include <string_view>

namespace zkch {

// The number at `offset`. Bytes past the end count as zero.
template <typename Int>
Int LittleEndianAt(std::string_view bytes, size_t offset = 0) {
  uint64_t value = 0;
  for (size_t i = 0; i < sizeof(Int) && offset + i < bytes.size(); ++i) {
    value |= uint64_t{static_cast<uint8_t>(bytes[offset + i])} << 8 * i;
  }
  return static_cast<Int>(value);
}

}  // namespace zkch
