// ZooKeeper's serialisation: big-endian integers, and strings that start with their length.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace zkch {

class JuteWriter {
 public:
  explicit JuteWriter(std::string& out) : out_(out) {}

  JuteWriter& Byte(uint8_t value) { return Put(value); }
  JuteWriter& Int(int32_t value) { return Put(static_cast<uint32_t>(value)); }
  JuteWriter& Long(int64_t value) { return Put(static_cast<uint64_t>(value)); }
  // One string, given in two pieces.
  JuteWriter& String(std::string_view first, std::string_view second = {}) {
    Int(static_cast<int32_t>(first.size() + second.size()));
    out_.append(first).append(second);
    return *this;
  }

 private:
  template <typename T>
  JuteWriter& Put(T value) {
    for (size_t i = sizeof(T); i-- > 0;) out_.push_back(static_cast<char>(value >> (8 * i)));
    return *this;
  }

  std::string& out_;
};

// Never reads past its input. After the first failure every value is zero or empty, so a caller
// reads a whole record and checks ok() once.
class JuteReader {
 public:
  explicit JuteReader(std::string_view bytes) : rest_(bytes) {}

  uint8_t Byte() { return Get<uint8_t>(); }
  int32_t Int() { return static_cast<int32_t>(Get<uint32_t>()); }
  int64_t Long() { return static_cast<int64_t>(Get<uint64_t>()); }
  // A null string is empty.
  std::string_view String() {
    const int32_t size = Int();
    return size == -1 ? std::string_view() : Bytes(static_cast<uint32_t>(size));
  }
  // The length of a list whose items take at least `item_bytes` each, so it is safe to reserve.
  size_t Count(size_t item_bytes) {
    const int32_t count = Int();
    if (count < -1 || (count > 0 && static_cast<size_t>(count) > rest_.size() / item_bytes)) Fail();
    return ok_ && count > 0 ? static_cast<size_t>(count) : 0;
  }

  bool ok() const { return ok_; }
  size_t left() const { return rest_.size(); }

 private:
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view Bytes(size_t size) {
    if (size > rest_.size()) Fail();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  template <typename T>
  T Get() {
    const std::string_view bytes = Bytes(sizeof(T));
    if (bytes.size() != sizeof(T)) return 0;
    T value = 0;
    for (size_t i = 0; i < sizeof(T); ++i) {
      value = static_cast<T>(value << 8 | static_cast<uint8_t>(bytes[i]));
    }
    return value;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace zkch
