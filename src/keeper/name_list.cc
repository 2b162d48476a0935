#include "zkch/keeper/name_list.h"

#include <algorithm>
#include <new>

namespace zkch {

NameList::NameList(const std::vector<std::string>& names) {
  size_t bytes = 0;
  for (const std::string& name : names) bytes += name.size();
  Reserve(names.size(), bytes);
  for (const std::string& name : names) Add(name);
  Sort();
}

bool NameList::operator==(const NameList& other) const {
  return std::ranges::equal(places_, other.places_,
                            [&](Place a, Place b) { return At(a) == other.At(b); });
}

void NameList::Reserve(size_t count, size_t bytes) {
  if (bytes > UINT32_MAX) throw std::bad_alloc();
  text_.reserve(bytes);
  places_.reserve(count);
}

void NameList::Add(std::string_view name) {
  places_.push_back({static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(name.size())});
  text_ += name;
}

void NameList::Sort() {
  const auto before = [this](Place a, Place b) { return At(a) < At(b); };
  if (!std::is_sorted(places_.begin(), places_.end(), before))
    std::sort(places_.begin(), places_.end(), before);
}

}  // namespace zkch
