// Some subtrees, for asking quickly whether a node is in one of them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/path.h"

namespace zkch {

class PathCover {
 public:
  PathCover() = default;
  explicit PathCover(const std::vector<std::string>& roots) : roots_(roots.begin(), roots.end()) {}

  void Add(std::string root) { roots_.insert(std::move(root)); }

  // Whether the path is at or under one of them.
  bool Covers(std::string_view path) const {
    if (roots_.empty()) return false;
    for (; path.size() > 1; path = ParentPath(path)) {
      if (roots_.contains(path)) return true;
    }
    return roots_.contains(path);
  }

 private:
  std::set<std::string, std::less<>> roots_;
};

}  // namespace zkch
