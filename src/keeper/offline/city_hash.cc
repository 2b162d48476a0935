#include "keeper/offline/city_hash.h"

#include <array>
#include <bit>
#include <utility>

#include "keeper/offline/little_endian.h"

namespace zkch {
namespace {

constexpr std::array<uint64_t, 4> kCityPrimes = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273,
                                                 0x9ae16a3b2f90404f, 0xc949d7c7509e6557};

uint64_t CityWord(std::string_view bytes, size_t offset) {
  return LittleEndianAt<uint64_t>(bytes, offset);
}

uint64_t CityShift(uint64_t value) { return value ^ value >> 47; }

uint64_t CityScramble(uint64_t value) { return CityShift(value * kCityPrimes[1]) * kCityPrimes[1]; }

uint64_t CityJoin(uint64_t low, uint64_t high) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return CityShift((high ^ CityShift((low ^ high) * kFactor)) * kFactor) * kFactor;
}

uint64_t CityUpTo16(std::string_view bytes) {
  const size_t size = bytes.size();
  if (size > 8) {
    const uint64_t last = CityWord(bytes, size - 8);
    return CityJoin(CityWord(bytes, 0), std::rotr(last + size, static_cast<int>(size))) ^ last;
  }
  if (size >= 4) {
    return CityJoin(size + (uint64_t{LittleEndianAt<uint32_t>(bytes)} << 3),
                    LittleEndianAt<uint32_t>(bytes, size - 4));
  }
  if (size == 0) return kCityPrimes[2];
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(bytes[at])}; };
  const uint64_t front = byte(0) + (byte(size / 2) << 8);
  const uint64_t back = size + (byte(size - 1) << 2);
  return CityShift(front * kCityPrimes[2] ^ back * kCityPrimes[3]) * kCityPrimes[2];
}

Hash128 CityUnder128(std::string_view bytes, Hash128 left) {
  const size_t size = bytes.size();
  Hash128 right;
  if (size <= 16) {
    left.low = CityScramble(left.low);
    right.low = left.high * kCityPrimes[1] + CityUpTo16(bytes);
    right.high = CityShift(left.low + (size >= 8 ? CityWord(bytes, 0) : right.low));
  } else {
    right.low = CityJoin(CityWord(bytes, size - 8) + kCityPrimes[1], left.low);
    right.high = CityJoin(left.high + size, right.low + CityWord(bytes, size - 16));
    left.low += right.high;
    const auto absorb = [&](Hash128& lane, size_t at) {
      lane.low = (lane.low ^ CityScramble(CityWord(bytes, at))) * kCityPrimes[1];
      lane.high ^= lane.low;
    };
    for (size_t at = 0; at + 16 < size; at += 16) {
      absorb(left, at);
      absorb(right, at + 8);
    }
  }
  const uint64_t lows = CityJoin(left.low, right.low);
  const uint64_t highs = CityJoin(right.high, left.high);
  return {lows ^ highs, CityJoin(highs, lows)};
}

// Takes in the 32 bytes at `at`.
Hash128 CityAbsorb32(std::string_view bytes, size_t at, Hash128 seed) {
  const uint64_t last = CityWord(bytes, at + 24);
  const uint64_t start = seed.low + CityWord(bytes, at);
  const uint64_t sum = start + CityWord(bytes, at + 8) + CityWord(bytes, at + 16);
  return {sum + last, std::rotr(seed.high + start + last, 21) + std::rotr(sum, 44) + start};
}

Hash128 CitySeeded(std::string_view bytes, Hash128 seed) {
  const size_t size = bytes.size();
  if (size < 128) return CityUnder128(bytes, seed);
  const auto stir = [](uint64_t value, int bits, size_t prime) {
    return std::rotr(value, bits) * kCityPrimes[prime];
  };
  uint64_t x = seed.low;
  uint64_t y = seed.high;
  uint64_t z = size * kCityPrimes[1];
  Hash128 front{stir(y ^ kCityPrimes[1], 49, 1) + CityWord(bytes, 0)};
  front.high = stir(front.low, 42, 1) + CityWord(bytes, 8);
  Hash128 back{stir(y + z, 35, 1) + x, stir(x + CityWord(bytes, 88), 53, 1)};
  const size_t tail = size % 128;
  for (size_t at = 0; at < size - tail; at += 64) {
    x = stir(x + y + front.low + CityWord(bytes, at + 16), 37, 1) ^ back.high;
    y = stir(y + front.high + CityWord(bytes, at + 48), 42, 1) ^ front.low;
    z = std::rotr(z ^ back.low, 33);
    front = CityAbsorb32(bytes, at, {front.high * kCityPrimes[1], x + back.low});
    back = CityAbsorb32(bytes, at + 32, {z + back.high, y});
    std::swap(x, z);
  }
  y += stir(back.low, 37, 0) + z;
  x += stir(front.low + z, 49, 0);
  for (size_t done = 32; done < tail + 32; done += 32) {
    y = stir(y - x, 42, 0) + front.high;
    back.low += CityWord(bytes, size - done + 16);
    x = stir(x, 49, 0) + back.low;
    back.low += front.low;
    front = CityAbsorb32(bytes, size - done, front);
  }
  x = CityJoin(x, front.low);
  y = CityJoin(y, back.low);
  return {CityJoin(x + front.high, back.high) + y, CityJoin(x + back.high, y + front.high)};
}

}  // namespace

Hash128 CityHash128(std::string_view bytes) {
  const size_t size = bytes.size();
  const uint64_t first = CityWord(bytes, 0);
  if (size >= 16) return CitySeeded(bytes.substr(16), {first ^ kCityPrimes[3], CityWord(bytes, 8)});
  return CitySeeded({},
                    {first ^ size * kCityPrimes[0], CityWord(bytes, size - 8) ^ kCityPrimes[1]});
}

}  // namespace zkch
