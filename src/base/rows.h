// Reads what ClickHouse exports: JSONEachRow, or TSV or CSV with a line of names.
#pragma once

#include <map>

#include "base/file.h"

namespace zkch {

// By column name, which for TSV and CSV is put in lower case. Numbers are given as their text, and
// NULL as empty.
using Row = std::map<std::string, std::string, std::less<>>;

// Streams the rows, undoes gzip, and tells the format from the first line.
class RowReader {
 public:
  static absl::StatusOr<RowReader> Open(const std::string& path,
                                        size_t max_row_bytes = size_t{16} << 20);

  RowReader(std::string path, LineReader lines, size_t max_row_bytes)
      : path_(std::move(path)), lines_(std::move(lines)), max_row_bytes_(max_row_bytes) {}

  // Nothing at the end. InvalidArgument, with the line, for a bad row; reading may go on after it.
  absl::StatusOr<std::optional<Row>> Next();

  // Whether the last error was the file's rather than a row's, so that reading cannot go on.
  bool broken() const { return broken_; }

  // Of the last row, good or bad: where it starts, and how it is written.
  uint64_t line() const { return line_; }
  const std::string& text() const { return text_; }
  // Empty for JSON, and until Next has been called.
  const std::vector<std::string>& names() const { return names_; }

  absl::Status Problem(std::string_view what) const;

 private:
  absl::StatusOr<std::optional<std::string_view>> NextLine();
  absl::Status ReadNames(std::string_view line);
  absl::StatusOr<std::vector<std::string>> SplitFields(std::string_view line);
  absl::StatusOr<std::vector<std::string>> SplitCsv(std::string_view line);

  std::string path_;
  LineReader lines_;
  size_t max_row_bytes_;
  bool quoted_ = false;  // As CSV is, rather than escaped as TSV is.
  bool broken_ = false;
  uint64_t line_ = 1;
  std::string text_;
  std::vector<std::string> names_;
  char separator_ = 0;
};

}  // namespace zkch
