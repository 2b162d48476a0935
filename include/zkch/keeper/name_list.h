// The names of a node's children in one buffer. A million take a third of the memory that they
// would as strings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

class NameList {
 public:
  NameList() = default;
  // Both sort the names. They may take up to 4 GiB together.
  explicit NameList(const std::vector<std::string>& names);
  // `next` gives one name for each call, and `bytes` is the sum of their sizes.
  template <typename Next>
  NameList(size_t count, size_t bytes, Next next) {
    Reserve(count, bytes);
    for (size_t i = 0; i < count; ++i) Add(next());
    Sort();
  }

  size_t size() const { return places_.size(); }
  bool empty() const { return places_.empty(); }
  size_t bytes() const { return text_.size(); }
  // Valid until the list is moved or destroyed.
  std::string_view operator[](size_t index) const { return At(places_[index]); }

  bool operator==(const NameList& other) const;

 private:
  struct Place {
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  std::string_view At(Place place) const { return {text_.data() + place.offset, place.size}; }
  void Reserve(size_t count, size_t bytes);
  void Add(std::string_view name);
  void Sort();

  std::string text_;
  std::vector<Place> places_;
};

}  // namespace zkch
