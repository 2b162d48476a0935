#include "report/grid.h"

#include <algorithm>

namespace zkch {
namespace {

// One long cell moves the rest of its own row, not of all.
constexpr size_t kWidestColumn = 72;
constexpr size_t kRowsOfPage = 10'000;

// In characters, once escaped.
size_t CellWidth(std::string_view cell) {
  return static_cast<size_t>(
      std::ranges::count_if(Printable(cell), [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

void Grid::Add(std::vector<std::string> cells) {
  if (stream_ != nullptr && rows_.size() == kRowsOfPage) WriteTo(*stream_, stream_indent_);
  rows_.push_back({std::move(cells)});
}

void Grid::WriteTo(Lines& lines, size_t indent) {
  Row titles;
  std::vector<size_t> widths;
  for (size_t i = 0; i < headings_.size(); ++i) {
    size_t width = widths_.empty() ? 0 : widths_[i];
    for (const Row& row : rows_) width = std::max(width, CellWidth(row.cells.at(i)));
    if (width > 0) width = std::max(width, CellWidth(headings_[i].title));
    widths.push_back(std::min(width, kWidestColumn));
    titles.cells.push_back(headings_[i].title);
  }
  const auto write = [&](const Row& row) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - std::min(widths[i], CellWidth(row.cells[i])), ' ');
      line += headings_[i].right ? padding + row.cells[i] : row.cells[i] + padding;
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) lines.Add(indent, "{}", line);
    for (const std::string& note : row.notes) lines.Add(indent + 4, "{}", note);
  };
  if (widths != widths_) write(titles);
  for (const Row& row : rows_) write(row);
  rows_.clear();
  widths_ = std::move(widths);
}

}  // namespace zkch
