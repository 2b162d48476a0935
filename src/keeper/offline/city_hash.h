// The 128-bit CityHash of version 1.0.2, by Geoff Pike and Jyrki Alakuijala. ClickHouse fixed its
// file formats on that version; the libraries that distributions carry give other results.
#pragma once

#include <cstdint>
#include <string_view>

namespace zkch {

struct Hash128 {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Hash128&) const = default;
};

// `bytes` has at least 8 of them, as every compressed block does.
Hash128 CityHash128(std::string_view bytes);

}  // namespace zkch
