#include "base/rows.h"

#include "base/input_stream.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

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
  // ClickHouse writes the bytes of a string as they are.
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  unsigned char space[4096];
  json::monotonic_resource memory(space);
  boost::system::error_code error;
  const json::value parsed = json::parse(line, error, &memory, options);
  if (error) return BadInput("not valid JSON ({})", error.message());
  if (!parsed.is_object()) return BadInput("not a JSON object");
  Row row;
  for (const auto& field : parsed.get_object()) {
    const json::value& value = field.value();
    row[field.key()] = value.is_string() ? std::string(value.get_string())
                       : value.is_null() ? ""
                                         : json::serialize(value);
  }
  return row;
}

}  // namespace

absl::StatusOr<RowReader> RowReader::Open(const std::string& path, size_t max_row_bytes) {
  ZKCH_ASSIGN_OR_RETURN(InputStream stream, InputStream::Open(path));
  LineReader::Source source =
      std::bind_front(&InputStream::Read, std::make_shared<InputStream>(std::move(stream)));
  return RowReader(path, LineReader(path, std::move(source), max_row_bytes), max_row_bytes);
}

absl::Status RowReader::Problem(std::string_view what) const {
  return BadInput("{}, line {}: {}", path_, line_, what);
}

absl::StatusOr<std::optional<std::string_view>> RowReader::NextLine() {
  absl::StatusOr<std::optional<std::string_view>> line = lines_.Next();
  // A compressed file that is cut short is bad input like any other.
  if (absl::IsOutOfRange(line.status())) line = BadInput("{}", Message(line.status()));
  broken_ = !line.ok();
  return line;
}

absl::Status RowReader::ReadNames(std::string_view line) {
  // Spreadsheets in some locales save CSV with semicolons.
  const size_t first = line.find_first_of("\t,;");
  separator_ = first == std::string_view::npos ? '\t' : line[first];
  quoted_ = separator_ != '\t' || line.starts_with('"');
  absl::StatusOr<std::vector<std::string>> names = SplitFields(line);
  broken_ = !names.ok();
  ZKCH_ASSIGN_OR_RETURN(names_, std::move(names));
  for (std::string& name : names_) name = Lower(Trim(name));
  return absl::OkStatus();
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
    ZKCH_ASSIGN_OR_RETURN(const std::optional<std::string_view> next, NextLine());
    if (next) text_.append("\n").append(*next);
    if (!next || text_.size() > max_row_bytes_) return Problem("a quoted field is not closed");
    fields.back() += '\n';
    line = *next;
  }
}

absl::StatusOr<std::vector<std::string>> RowReader::SplitFields(std::string_view line) {
  if (quoted_) return SplitCsv(line);
  std::vector<std::string> fields;
  for (const std::string_view field : Split(line, '\t')) fields.push_back(UnescapeTsv(field));
  return fields;
}

absl::StatusOr<std::optional<Row>> RowReader::Next() {
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<std::string_view> line, NextLine());
    if (!line) return std::nullopt;
    // A spreadsheet writes an empty row as separators alone.
    if (line->find_first_not_of(" \t\r,;") == std::string_view::npos) continue;
    line_ = lines_.number();
    text_ = *line;
    if (names_.empty() && (separator_ == '{' || Trim(*line).starts_with('{'))) {
      separator_ = '{';
      absl::StatusOr<Row> row = ParseJsonRow(*line);
      if (!row.ok()) return Problem(Message(row.status()));
      return *std::move(row);
    }
    if (names_.empty()) {
      ZKCH_RETURN_IF_ERROR(ReadNames(*line));
      continue;
    }
    ZKCH_ASSIGN_OR_RETURN(std::vector<std::string> fields, SplitFields(*line));
    if (fields.size() != names_.size()) {
      return Problem(fmt::format("the row has {}, and the first line {}",
                                 Count(fields.size(), "field"), names_.size()));
    }
    Row row;
    for (size_t i = 0; i < fields.size(); ++i) row[names_[i]] = std::move(fields[i]);
    return row;
  }
}

}  // namespace zkch
