// ClickHouse's sipHash128 is SipHash-2-4 with a zero key, and an output that no library has: the
// 64-bit variant's final state, folded to two words.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace zkch {

// The lowest byte comes first.
std::array<uint8_t, 16> ClickHouseSipHash(std::string text);

}  // namespace zkch
