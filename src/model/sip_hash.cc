#include "model/sip_hash.h"

#include <bit>

namespace zkch {

std::array<uint8_t, 16> ClickHouseSipHash(std::string text) {
  std::array<uint64_t, 4> v{0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
                            0x7465646279746573};
  const auto mix = [&](size_t a, size_t b, int bits) {
    v[a] += v[b];
    v[b] = std::rotl(v[b], bits) ^ v[a];
  };
  const auto rounds = [&](int count) {
    while (count-- > 0) {
      mix(0, 1, 13);
      v[0] = std::rotl(v[0], 32);
      mix(2, 3, 16);
      mix(0, 3, 21);
      mix(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  const auto length = static_cast<char>(text.size());
  text.resize(text.size() / 8 * 8 + 7);
  text += length;
  for (size_t at = 0; at < text.size(); at += 8) {
    uint64_t word = 0;
    for (size_t i = 0; i < 8; ++i) word |= uint64_t{static_cast<uint8_t>(text[at + i])} << (8 * i);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  rounds(4);
  std::array<uint8_t, 16> hash{};
  for (size_t i = 0; i < hash.size(); ++i)
    hash[i] = static_cast<uint8_t>((v[i / 8 * 2] ^ v[i / 8 * 2 + 1]) >> (i % 8 * 8));
  return hash;
}

}  // namespace zkch
