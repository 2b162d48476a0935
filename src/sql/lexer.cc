#include "zkch/sql/lexer.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "sql/escapes.h"

namespace zkch {
namespace {

struct Lexeme {
  TokenKind kind;
  size_t size;
};

struct Quotes {
  TokenKind kind;
  std::string_view open;
  std::string_view close;

  // Heredocs and typographic quotes take their content literally.
  bool HasEscapes() const { return open.size() == 1; }
};

constexpr std::array<Quotes, 9> kFixedQuotes = {{
    {TokenKind::kString, "'", "'"},
    {TokenKind::kQuotedIdentifier, "`", "`"},
    {TokenKind::kQuotedIdentifier, "\"", "\""},
    {TokenKind::kString, "x'", "'"},
    {TokenKind::kString, "X'", "'"},
    {TokenKind::kString, "b'", "'"},
    {TokenKind::kString, "B'", "'"},
    {TokenKind::kString, "\u2018", "\u2019"},
    {TokenKind::kQuotedIdentifier, "\u201c", "\u201d"},
}};

template <typename Predicate>
size_t SkipWhile(std::string_view text, size_t from, Predicate matches) {
  while (from < text.size() && matches(text[from])) ++from;
  return from;
}

std::optional<Quotes> OpeningQuotes(std::string_view text) {
  for (const Quotes& quotes : kFixedQuotes) {
    if (text.starts_with(quotes.open[0]) && text.starts_with(quotes.open)) return quotes;
  }
  if (!text.starts_with('$')) return std::nullopt;
  const size_t tag_end = SkipWhile(text, 1, IsSqlWordChar);
  if (!text.substr(tag_end).starts_with('$')) return std::nullopt;
  const std::string_view tag = text.substr(0, tag_end + 1);
  return Quotes{TokenKind::kString, tag, tag};
}

Lexeme ScanQuoted(std::string_view text, const Quotes& quotes) {
  for (size_t i = quotes.open.size(); i < text.size(); ++i) {
    if (quotes.HasEscapes() && text[i] == '\\') {
      ++i;
    } else if (text[i] == quotes.close[0] && text.substr(i).starts_with(quotes.close)) {
      if (!quotes.HasEscapes() || !text.substr(i + 1).starts_with(quotes.close)) {
        return {quotes.kind, i + quotes.close.size()};
      }
      ++i;
    }
  }
  return {TokenKind::kError, text.size()};
}

Lexeme ScanBlockComment(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "/*") {
      ++depth;
      ++i;
    } else if (pair == "*/") {
      if (--depth == 0) return {TokenKind::kComment, i + 2};
      ++i;
    }
  }
  return {TokenKind::kError, text.size()};
}

size_t WhitespaceSize(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    char32_t c = 0;
    const size_t length = DecodeUtf8(text.substr(size), c);
    const bool space = c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xa0 ||
                       c == 0x180e || (c >= 0x2000 && c <= 0x200d) || c == 0x2028 || c == 0x2029 ||
                       c == 0x202f || c == 0x205f || c == 0x2060 || c == 0x3000 || c == 0xfeff;
    if (length == 0 || !space) break;
    size += length;
  }
  return size;
}

// Digits, which single underscores may separate.
size_t SkipDigits(std::string_view text, size_t from, bool hex) {
  const auto is_digit = hex ? absl::ascii_isxdigit : absl::ascii_isdigit;
  size_t end = SkipWhile(text, from, is_digit);
  while (end > from && end + 1 < text.size() && text[end] == '_' && is_digit(text[end + 1])) {
    end = SkipWhile(text, end + 1, is_digit);
  }
  return end;
}

Lexeme ScanNumber(std::string_view text, bool tuple_index) {
  const auto lower_at = [&](size_t i) {
    return i < text.size() ? absl::ascii_tolower(text[i]) : '\0';
  };
  const bool hex = text[0] == '0' && lower_at(1) == 'x' && absl::ascii_isxdigit(lower_at(2));
  const bool binary = text[0] == '0' && lower_at(1) == 'b' && absl::ascii_isdigit(lower_at(2));
  size_t end = SkipDigits(text, hex || binary ? 2 : 0, hex);
  if (!tuple_index) {
    if (lower_at(end) == '.') end = SkipDigits(text, end + 1, hex);
    if (lower_at(end) == (hex ? 'p' : 'e')) {
      const size_t digits = end + (lower_at(end + 1) == '-' || lower_at(end + 1) == '+' ? 2 : 1);
      if (absl::ascii_isdigit(lower_at(digits))) end = SkipDigits(text, digits, false);
    }
  }
  // An identifier may start with digits, as in db.2020_events.
  if (IsSqlWordChar(lower_at(end)) && text[0] != '.') {
    return {TokenKind::kWord, SkipWhile(text, 0, IsSqlWordChar)};
  }
  return {TokenKind::kNumber, end};
}

Lexeme ScanWord(std::string_view text) {
  return {TokenKind::kWord,
          SkipWhile(text, 0, [](char c) { return IsSqlWordChar(c) || c == '$'; })};
}

Lexeme ScanLexeme(std::string_view text, bool after_operand, bool after_dot) {
  if (text.empty()) return {TokenKind::kEnd, 0};
  // Most tokens are told by their first two bytes.
  const char second = text.size() > 1 ? text[1] : ' ';
  if (absl::ascii_isalpha(text[0]) && second != '\'') return ScanWord(text);
  if (text[0] == ' ' && absl::ascii_isgraph(second)) return {TokenKind::kWhitespace, 1};
  if (text[0] == '(' || text[0] == ')' || text[0] == ',') return {TokenKind::kOperator, 1};
  if (const size_t size = WhitespaceSize(text); size > 0) return {TokenKind::kWhitespace, size};
  if (const std::optional<Quotes> quotes = OpeningQuotes(text)) return ScanQuoted(text, *quotes);
  if (text.starts_with("/*")) return ScanBlockComment(text);
  for (const std::string_view start : {"--", "//", "# ", "#!"}) {
    if (text[0] == start[0] && second == start[1] && text.size() > 1) {
      return {TokenKind::kComment, std::min(text.find('\n'), text.size())};
    }
  }
  const bool fraction =
      text[0] == '.' && !after_operand && text.size() > 1 && absl::ascii_isdigit(text[1]);
  if (fraction || absl::ascii_isdigit(text[0])) return ScanNumber(text, after_dot && !fraction);
  if (IsSqlWordChar(text[0]) || text[0] == '$') return ScanWord(text);
  for (const std::string_view symbol : {"<=>", "<=", ">=", "<>", "!=", "==", "->", "::", "||"}) {
    if (text[0] == symbol[0] && text.starts_with(symbol))
      return {TokenKind::kOperator, symbol.size()};
  }
  if (std::string_view("()[]{},;.+-*/%=<>?:^|@").find(text[0]) != std::string_view::npos) {
    return {TokenKind::kOperator, 1};
  }
  char32_t ignored = 0;
  return {TokenKind::kError, std::max<size_t>(DecodeUtf8(text, ignored), 1)};
}

// The bytes of x'..' or b'..', whose first byte may be written short.
std::optional<std::string> DecodeDigitString(std::string_view digits, bool hex) {
  const size_t width = hex ? 2 : 8;
  std::string bytes;
  while (!digits.empty()) {
    const size_t size = (digits.size() - 1) % width + 1;
    const std::optional<uint8_t> byte = ParseInt<uint8_t>(digits.substr(0, size), hex ? 16 : 2);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
    digits.remove_prefix(size);
  }
  return bytes;
}

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kOperator) &&
         text.size() == spelling.size() && EqualsIgnoreCase(text, spelling);
}

Token Lexer::Next() {
  offset_ = std::min(offset_, sql_.size());
  const Lexeme lexeme = ScanLexeme(sql_.substr(offset_), after_operand_, after_dot_);
  const Token token{lexeme.kind, sql_.substr(offset_, lexeme.size), offset_};
  offset_ = token.end();
  const char symbol = token.text.size() == 1 ? token.text[0] : '\0';
  after_operand_ =
      token.IsName() || token.kind == TokenKind::kNumber || symbol == ')' || symbol == ']';
  after_dot_ = symbol == '.';
  return token;
}

Token Lexer::NextSignificant() {
  Token token = Next();
  while (token.kind == TokenKind::kWhitespace || token.kind == TokenKind::kComment) token = Next();
  return token;
}

std::vector<Token> Tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  Lexer lexer(sql);
  for (Token token; (token = lexer.NextSignificant()).kind != TokenKind::kEnd;) {
    tokens.push_back(token);
  }
  return tokens;
}

std::string_view QuotedContent(const Token& token) {
  const std::optional<Quotes> quotes = OpeningQuotes(token.text);
  if (!quotes) return token.text;
  const std::string_view rest = token.text.substr(quotes->open.size());
  if (token.kind == TokenKind::kError) return rest;
  return rest.substr(0, rest.size() - quotes->close.size());
}

std::string Unquote(const Token& token) {
  const std::optional<Quotes> quotes = OpeningQuotes(token.text);
  if (!quotes || token.kind == TokenKind::kError) return std::string(token.text);
  const std::string_view content = QuotedContent(token);
  if (const char base = absl::ascii_tolower(token.text[0]); base == 'x' || base == 'b') {
    return DecodeDigitString(content, base == 'x').value_or(std::string(content));
  }
  if (!quotes->HasEscapes()) return std::string(content);
  std::string value;
  for (size_t i = 0; i < content.size();) {
    if (content[i] == '\\') {
      i += DecodeSqlEscape(content.substr(i), value);
    } else {
      value += content[i];
      i += content[i] == quotes->close[0] ? 2 : 1;
    }
  }
  return value;
}

}  // namespace zkch
