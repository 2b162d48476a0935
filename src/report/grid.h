// Rows of text in aligned columns.
#pragma once

#include "report/lines.h"

namespace zkch {

class Grid {
 public:
  struct Heading {
    Heading(const char* title, bool right = false) : title(title), right(right) {}  // NOLINT
    explicit Heading(std::string title) : title(std::move(title)) {}

    std::string title;
    bool right = false;
  };
  static constexpr bool kRight = true;

  // If no heading has a title, there is no line of headings.
  explicit Grid(std::vector<Heading> headings) : headings_(std::move(headings)) {}

  // A cell for each heading. A column whose cells are all empty is left out.
  void Add(std::vector<std::string> cells) { rows_.push_back({std::move(cells)}); }
  // A line under the last row, which does not widen any column.
  void Note(std::string text) { rows_.back().notes.push_back(std::move(text)); }

  void WriteTo(Lines& lines, size_t indent = 0) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::vector<std::string> notes;
  };

  std::vector<Heading> headings_;
  std::vector<Row> rows_;
};

}  // namespace zkch
