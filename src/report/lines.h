// Text for a terminal, in which nothing from the tree can act as more than text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "report/output.h"

namespace zkch {

class Lines {
 public:
  // Keeps all text for Take().
  Lines() = default;
  // Passes the text on as it grows. Finish() passes the rest.
  explicit Lines(TextSink sink) : out_(std::move(sink)) {}

  // One line, whatever the arguments hold.
  template <typename... Args>
  void Add(size_t indent, fmt::format_string<Args...> format, Args&&... args) {
    const std::string line = Printable(fmt::format(format, std::forward<Args>(args)...));
    out_.text().append(indent, ' ').append(line).push_back('\n');
    after_text_ = indent > 0 || !line.empty();
    out_.FlushIfFull();
  }

  // A blank line, unless there is one already or nothing precedes it.
  void Break() {
    if (std::exchange(after_text_, false)) out_.text() += '\n';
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

  std::string Take() { return std::move(out_.text()); }
  absl::Status Finish() { return out_.Flush(); }
  const absl::Status& status() const { return out_.status(); }

 private:
  OutputBuffer out_;
  bool after_text_ = false;
};

}  // namespace zkch
