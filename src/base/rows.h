// Reads what ClickHouse exports: JSONEachRow, or TSV or CSV with a line of names.
#pragma once

#include <map>

#include "base/file.h"

namespace zkch {

// By column name, which for TSV and CSV is put in lower case. Numbers are given as their text, and
// NULL as empty.
using Row = std::map<std::string, std::string, std::less<>>;

// Streams the rows, and tells the format from the first line.
class RowReader {
 public:
  static absl::StatusOr<RowReader> Open(const std::string& path);

  // Nothing at the end. InvalidArgument, with the line, for a bad row; reading may go on after it.
  absl::StatusOr<std::optional<Row>> Next();

  absl::Status Problem(std::string_view what) const { return lines_.Problem(what); }

 private:
  explicit RowReader(LineReader lines) : lines_(std::move(lines)) {}

  absl::StatusOr<std::vector<std::string>> SplitFields(std::string_view line);
  absl::StatusOr<std::vector<std::string>> SplitCsv(std::string_view line);

  LineReader lines_;
  std::vector<std::string> names_;
  char separator_ = 0;
};

}  // namespace zkch
