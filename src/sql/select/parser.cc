// The parser's tokens, stack and errors.
#include "sql/select/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"

namespace zkch::select_internal {
namespace {

// Words that end an expression or a table instead of naming it. Sorted.
constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"ALL",    "AND",      "ANTI",    "ANY",   "ARRAY",     "AS",     "ASOF", "BETWEEN",  "CROSS",
     "ELSE",   "EXCEPT",   "FETCH",   "FINAL", "FORMAT",    "FROM",   "FULL", "GLOBAL",   "GROUP",
     "HAVING", "ILIKE",    "IN",      "INNER", "INTERSECT", "INTO",   "IS",   "JOIN",     "LEFT",
     "LIKE",   "LIMIT",    "NATURAL", "NOT",   "OFFSET",    "ON",     "ONLY", "OR",       "ORDER",
     "PASTE",  "PREWHERE", "QUALIFY", "RIGHT", "SAMPLE",    "SELECT", "SEMI", "SETTINGS", "UNION",
     "USING",  "WHERE",    "WINDOW",  "WITH"});

}  // namespace

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (++parser.nesting_ > kMaxQueryNesting) {
    throw SyntaxError{parser.Peek().offset,
                      fmt::format("nested more than {} levels deep", kMaxQueryNesting)};
  }
}

Parser::Parser(std::string_view sql, std::pmr::memory_resource& arena) : sql_(sql), arena_(arena) {
  tokens_.reserve(std::min<size_t>(sql.size() / 3 + 2, 4096));
  stack_.reserve(32);
  Lexer lexer(sql);
  do {
    tokens_.push_back(lexer.NextSignificant());
    if (tokens_.size() > kMaxQueryTokens + 1) {
      throw SyntaxError{tokens_.back().offset, fmt::format("more than {} tokens", kMaxQueryTokens)};
    }
  } while (tokens_.back().kind != TokenKind::kEnd);
}

bool Parser::AtAny(std::initializer_list<std::string_view> spellings, size_t ahead) const {
  return std::any_of(spellings.begin(), spellings.end(),
                     [&](std::string_view spelling) { return At(spelling, ahead); });
}

bool Parser::AtReservedWord(size_t ahead) const {
  const Token& token = Peek(ahead);
  std::array<char, 9> upper{};
  if (token.kind != TokenKind::kWord || token.text.size() > upper.size()) return false;
  std::transform(token.text.begin(), token.text.end(), upper.begin(), absl::ascii_toupper);
  return std::binary_search(kReservedWords.begin(), kReservedWords.end(),
                            std::string_view(upper.data(), token.text.size()));
}

const Token& Parser::Advance() {
  const Token& token = Peek();
  if (token.kind == TokenKind::kEnd || token.kind == TokenKind::kError) Expected("more");
  ++next_;
  return token;
}

bool Parser::Take(std::string_view spelling) {
  if (!At(spelling)) return false;
  ++next_;
  return true;
}

bool Parser::Take(std::string_view first, std::string_view second) {
  if (!At(first) || !At(second, 1)) return false;
  next_ += 2;
  return true;
}

bool Parser::TakeAny(std::initializer_list<std::string_view> spellings) {
  if (!AtAny(spellings)) return false;
  ++next_;
  return true;
}

void Parser::Expect(std::string_view spelling) {
  if (Take(spelling)) return;
  Expected(absl::ascii_isalpha(spelling[0]) ? std::string(spelling)
                                            : fmt::format("'{}'", spelling));
}

void Parser::SkipBrackets(std::string_view open, std::string_view close) {
  Expect(open);
  for (size_t depth = 1; depth > 0; Advance()) {
    if (Peek().kind == TokenKind::kEnd) Expect(close);
    if (At(open)) ++depth;
    if (At(close)) --depth;
  }
}

std::string_view Parser::TakeName() {
  if (!Peek().IsName()) Expected("a name");
  return Unquoted(Advance());
}

std::string_view Parser::Unquoted(const Token& token) {
  if (token.kind == TokenKind::kWord) return token.text;
  const char quote = token.text[0];
  const std::string_view content = token.text.substr(1, token.text.size() - 2);
  const bool plain = (quote == '\'' || quote == '`' || quote == '"') &&
                     content.find(quote) == std::string_view::npos &&
                     content.find('\\') == std::string_view::npos;
  return plain ? content : Keep(Unquote(token));
}

std::string_view Parser::Keep(std::string_view text) {
  char* copy = static_cast<char*>(arena_.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

// A bare word or a number may be a password whose quotes were forgotten, so only keywords and
// punctuation are quoted.
void Parser::Expected(std::string_view what) const {
  const Token& token = Peek();
  std::string found;
  switch (token.kind) {
    case TokenKind::kError:
      if (token.text.starts_with("/*")) throw SyntaxError{token.offset, "unclosed comment"};
      throw SyntaxError{token.offset, QuotedContent(token).size() == token.text.size()
                                          ? "stray character"
                                          : "unclosed quote"};
    case TokenKind::kEnd:
      found = "the end";
      break;
    case TokenKind::kString:
      found = "a string";
      break;
    case TokenKind::kNumber:
      found = "a number";
      break;
    default:
      found = token.IsName() && !AtReservedWord() ? "a name" : fmt::format("'{}'", token.text);
  }
  throw SyntaxError{token.offset, fmt::format("expected {}, found {}", what, found)};
}

void Parser::Reduce(Mark mark, SyntaxKind kind, std::string_view text) {
  SyntaxNode node{.kind = kind, .text = text};
  node.begin = static_cast<uint32_t>(mark.offset);
  node.end = std::max(node.begin, static_cast<uint32_t>(tokens_[next_ - 1].end()));
  if (const size_t count = stack_.size() - mark.stack; count > 0) {
    auto* children = std::pmr::polymorphic_allocator<SyntaxNode>(&arena_).allocate(count);
    std::uninitialized_copy_n(stack_.data() + mark.stack, count, children);
    node.children = {children, count};
    stack_.resize(mark.stack);
  }
  for (const SyntaxNode& child : node.children) {
    node.height = std::max(node.height, static_cast<uint16_t>(child.height + 1));
  }
  if (node.height > kMaxQueryHeight) {
    throw SyntaxError{tokens_[next_ - 1].offset,
                      fmt::format("more than {} levels of operators", kMaxQueryHeight)};
  }
  stack_.push_back(node);
}

void Parser::Leaf(SyntaxKind kind, std::string_view text) {
  Reduce({stack_.size(), tokens_[next_ - 1].offset}, kind, text);
}

void Parser::Reopen() {
  const absl::Span<const SyntaxNode> children = stack_.back().children;
  stack_.pop_back();
  stack_.insert(stack_.end(), children.begin(), children.end());
}

SyntaxNode Parser::WholeExpression() {
  Aliased();
  if (Peek().kind != TokenKind::kEnd) Expected("the end of the expression");
  return stack_.back();
}

}  // namespace zkch::select_internal
