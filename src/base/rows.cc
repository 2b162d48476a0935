#include "base/rows.h"

#include "base/json.h"
#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

constexpr size_t kMaxRowBytes = size_t{16} << 20;

std::string UnescapeTsv(std::string_view field) {
  constexpr std::string_view kLetters = "bfnrt0";
  constexpr std::string_view kBytes("\b\f\n\r\t\0", 6);
  std::string text;
  if (field == "\\N") return text;
  for (size_t i = 0; i < field.size(); ++i) {
    const bool escaped = field[i] == '\\' && i + 1 < field.size();
    if (escaped) ++i;
    const size_t letter = escaped ? kLetters.find(field[i]) : std::string_view::npos;
    text += letter == std::string_view::npos ? field[i] : kBytes[letter];
  }
  return text;
}

absl::StatusOr<Row> ParseJsonRow(std::string_view line) {
  ZKCH_ASSIGN_OR_RETURN(const json::object object, ParseJsonObject(line));
  Row row;
  for (const auto& field : object) {
    const json::value& value = field.value();
    row[field.key()] = value.is_string() ? std::string(value.get_string())
                       : value.is_null() ? ""
                                         : json::serialize(value);
  }
  return row;
}

}  // namespace

absl::StatusOr<RowReader> RowReader::Open(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  return RowReader(LineReader(std::move(file), kMaxRowBytes));
}

absl::StatusOr<std::vector<std::string>> RowReader::SplitCsv(std::string_view line) {
  std::vector<std::string> fields(1);
  for (bool quoted = false;;) {
    for (size_t i = 0; i < line.size(); ++i) {
      if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
        fields.back() += line[i++];
      } else if (line[i] == '"') {
        quoted = !quoted;
      } else if (line[i] == separator_ && !quoted) {
        fields.emplace_back();
      } else {
        fields.back() += line[i];
      }
    }
    if (!quoted) return fields;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<std::string_view> next, lines_.Next());
    if (!next || fields.back().size() > kMaxRowBytes)
      return Problem("a quoted field is not closed");
    fields.back() += '\n';
    line = *next;
  }
}

absl::StatusOr<std::vector<std::string>> RowReader::SplitFields(std::string_view line) {
  if (separator_ != '\t') return SplitCsv(line);
  std::vector<std::string> fields;
  for (const std::string_view field : Split(line, '\t')) fields.push_back(UnescapeTsv(field));
  return fields;
}

absl::StatusOr<std::optional<Row>> RowReader::Next() {
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<std::string_view> line, lines_.Next());
    if (!line) return std::nullopt;
    if (Trim(*line).empty()) continue;
    if (names_.empty() && (separator_ == '{' || Trim(*line).starts_with('{'))) {
      separator_ = '{';
      absl::StatusOr<Row> row = ParseJsonRow(*line);
      if (!row.ok()) return Problem(Message(row.status()));
      return *std::move(row);
    }
    if (names_.empty()) {
      // Spreadsheets in some locales save CSV with semicolons.
      const size_t first = line->find_first_of("\t,;");
      separator_ = first == std::string_view::npos ? '\t' : (*line)[first];
      ZKCH_ASSIGN_OR_RETURN(names_, SplitFields(*line));
      continue;
    }
    ZKCH_ASSIGN_OR_RETURN(std::vector<std::string> fields, SplitFields(*line));
    if (fields.size() != names_.size()) {
      return Problem(fmt::format("the row has {}, and the first line {}",
                                 Count(fields.size(), "field"), names_.size()));
    }
    Row row;
    for (size_t i = 0; i < fields.size(); ++i) row[Lower(Trim(names_[i]))] = std::move(fields[i]);
    return row;
  }
}

}  // namespace zkch
