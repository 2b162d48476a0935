// Random choices that are the same with every compiler and standard library. Throw at most once
// among one call's arguments: compilers evaluate them in different orders.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace zkch::test::generated {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  // Both ends are included.
  int Between(int low, int high) {
    return low + static_cast<int>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool Percent(int chance) { return Between(0, 99) < chance; }

  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices.at(engine_() % choices.size());
  }

  std::string Uuid() {
    return fmt::format("{:08x}-1111-4222-8333-444455556666", engine_() & 0xffffffff);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace zkch::test::generated
