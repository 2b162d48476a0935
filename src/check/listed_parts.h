// A replica's part names, in whichever form they were loaded.
#pragma once

#include "zkch/cluster/table.h"

namespace zkch {

// Sorted. Points into the replica, which must have `parts` or `packed_parts`.
class ListedParts {
 public:
  static bool AreLoaded(const Replica& replica) { return replica.parts || replica.packed_parts; }

  explicit ListedParts(const Replica& replica) : replica_(replica) {}

  size_t size() const {
    return replica_.parts ? replica_.parts->size() : replica_.packed_parts->size();
  }
  std::string_view operator[](size_t index) const {
    return replica_.parts ? std::string_view((*replica_.parts)[index])
                          : (*replica_.packed_parts)[index];
  }

  // The index of the first name that is not less than `name`.
  size_t LowerBound(std::string_view name) const {
    size_t low = 0;
    for (size_t high = size(); low < high;) {
      const size_t middle = low + (high - low) / 2;
      if ((*this)[middle] < name) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  // Says whether a name is listed. Give it names in their order, and all calls take one pass.
  auto Finder() const {
    return [*this, next = size_t{0}](std::string_view name) mutable {
      while (next < size() && (*this)[next] < name) ++next;
      return next < size() && (*this)[next] == name;
    };
  }

 private:
  const Replica& replica_;
};

}  // namespace zkch
