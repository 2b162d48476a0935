#include "model/value_scanner.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "zkch/model/escape.h"

namespace zkch {

void ValueScanner::Fail(std::string_view cause) {
  if (!ok()) return;
  const std::string_view read = text_.substr(0, text_.size() - rest_.size());
  status_ = BadInput(
      "bad {}: {} {}", what_, cause,
      rest_.empty() ? "at the end of the value"
                    : fmt::format("on line {}", std::count(read.begin(), read.end(), '\n') + 1));
  rest_ = {};
}

bool ValueScanner::Accept(std::string_view literal) {
  if (!rest_.starts_with(literal)) return false;
  rest_.remove_prefix(literal.size());
  return true;
}

bool ValueScanner::Once(std::string_view literal) {
  if (!rest_.starts_with(literal) || std::count(seen_.begin(), seen_.end(), literal) > 0) {
    return false;
  }
  seen_.push_back(Bytes(literal.size()));
  return true;
}

void ValueScanner::Expect(std::string_view literal) {
  if (!Accept(literal)) Fail(fmt::format("expected \"{}\"", Printable(literal)));
}

void ValueScanner::Require(std::string_view literal) {
  if (std::count(seen_.begin(), seen_.end(), literal) == 0) {
    Fail(fmt::format("expected \"{}\"", literal));
  }
}

ValueScanner& ValueScanner::Key(std::string_view key) {
  while (!rest_.starts_with(key) && AtField()) SetAsideLine();
  Expect(key);
  return *this;
}

int ValueScanner::Version(std::string_view key, int newest) {
  Expect(key);
  const int version = NumberLine<int>();
  if (version < 1) Fail("the version is below 1");
  if (!ok()) return 0;
  newer_ = version > newest;
  return version;
}

std::string_view ValueScanner::Until(std::string_view stops) {
  const size_t end = stops.size() == 1 ? rest_.find(stops[0]) : rest_.find_first_of(stops);
  return Bytes(std::min(end, rest_.size()));
}

std::string_view ValueScanner::Bytes(size_t count) {
  if (count > rest_.size()) Fail(fmt::format("expected {} more bytes", count));
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(bytes.size());
  return bytes;
}

std::string ValueScanner::Escaped(std::string_view stops) {
  size_t end = 0;
  while (end < rest_.size() && stops.find(rest_[end]) == std::string_view::npos) {
    end += rest_[end] == '\\' ? 2 : 1;
  }
  if (end > rest_.size()) Fail("an escape is cut short");
  return UnescapeValue(Bytes(end));
}

std::string ValueScanner::Quoted(char quote) {
  const std::string_view mark(&quote, 1);
  Expect(mark);
  std::string text = Escaped(mark);
  Expect(mark);
  return text;
}

std::vector<std::string> ValueScanner::QuotedItems() {
  std::vector<std::string> items = {Quoted()};
  while (Accept(",")) items.push_back(Quoted());
  items.shrink_to_fit();  // A long DDL queue keeps a list for each task.
  return items;
}

std::string ValueScanner::Line() { return EndLine(std::string(Until("\n"))); }

std::string ValueScanner::EscapedLine() { return EndLine(Escaped("\n")); }

std::string ValueScanner::UuidLine() {
  const std::string_view uuid = Until("\n");
  if (!IsUuid(uuid)) Fail("expected a UUID");
  return EndLine(std::string(uuid));
}

std::vector<std::string> ValueScanner::ListLine() {
  Expect("[");
  std::vector<std::string> items;
  if (!rest_.starts_with(']')) items = QuotedItems();
  Expect("]\n");
  return items;
}

bool ValueScanner::BoolLine() {
  const bool value = Accept("1");
  if (!value && !Accept("0")) Fail("expected 0 or 1");
  return EndLine(value);
}

bool ValueScanner::AtField() const {
  size_t end = 0;
  while (end < rest_.size() &&
         (absl::ascii_isalnum(rest_[end]) || rest_[end] == '_' || rest_[end] == ' ')) {
    ++end;
  }
  return end > 0 && rest_.substr(end).starts_with(": ");
}

void ValueScanner::SetAsideLines() {
  while (more()) SetAsideLine();
}

std::string JoinQuoted(const std::vector<std::string>& items) {
  std::string out;
  for (const std::string& item : items) {
    out.append(out.empty() ? "'" : ",'").append(EscapeValue(item)).append("'");
  }
  return out;
}

std::string Respell(const Spelling& spelling, std::string usual) {
  if (!spelling.original.empty() && usual == spelling.usual) return spelling.original;
  return usual;
}

}  // namespace zkch
