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
  void Add(std::vector<std::string> cells);
  // A line under the last row, which does not widen any column.
  void Note(std::string text) { rows_.back().notes.push_back(std::move(text)); }

  // Has Add() write each full page of rows. A page that widens a column repeats the headings.
  void StreamTo(Lines& lines, size_t indent = 0) {
    stream_ = &lines;
    stream_indent_ = indent;
  }

  // Writes and forgets the rows that are not written yet.
  void WriteTo(Lines& lines, size_t indent = 0);

 private:
  struct Row {
    std::vector<std::string> cells;
    std::vector<std::string> notes;
  };

  std::vector<Heading> headings_;
  std::vector<Row> rows_;
  std::vector<size_t> widths_;  // Of the last page.
  Lines* stream_ = nullptr;
  size_t stream_indent_ = 0;
};

}  // namespace zkch
