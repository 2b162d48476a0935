// Text for a terminal, in which nothing from the tree can act as more than text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/text.h"

namespace zkch {

class Lines {
 public:
  // One line, whatever the arguments hold.
  template <typename... Args>
  void Add(size_t indent, fmt::format_string<Args...> format, Args&&... args) {
    text_.append(indent, ' ').append(Printable(fmt::format(format, std::forward<Args>(args)...)));
    text_ += '\n';
  }

  // A blank line, unless there is one already or nothing precedes it.
  void Break() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  }

  // A heading, then each item's path and reason. Nothing if there are no items.
  template <typename T>
  void AddReasons(std::string_view heading, const std::vector<T>& items, size_t limit = SIZE_MAX) {
    if (items.empty()) return;
    Break();
    Add(0, "{}", heading);
    for (size_t i = 0; i < std::min(items.size(), limit); ++i) {
      if (i == 0 || items[i].path != items[i - 1].path) Add(2, "{}", items[i].path);
      Add(4, "{}", items[i].reason);
    }
    if (items.size() > limit)
      Add(2, "... and {} more (--verbose lists them)", items.size() - limit);
  }

  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

}  // namespace zkch
