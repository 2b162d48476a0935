// Splits ClickHouse SQL into tokens.
//
//   for (const Token& token : Tokenize("DROP TABLE `a b` -- why")) {
//     if (token.IsName()) names.push_back(Unquote(token));
//   }
//
// Any bytes are accepted: what is not SQL becomes a kError token. Tokens point into the text, which
// must outlive them. The functions are thread-safe; one Lexer is not.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

enum class TokenKind {
  kWord,              // A keyword or a bare identifier.
  kQuotedIdentifier,  // `a` or "a"
  kString,            // 'a', x'61', b'1100001' or $tag$a$tag$
  kNumber,            // Without a sign.
  kOperator,          // Brackets, commas and dots too.
  kWhitespace,
  kComment,
  kError,  // A stray character, or an unclosed quote or comment with all that follows it.
  kEnd,    // Empty, at the end of the text.
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view text;  // As written, with its quotes.
  size_t offset = 0;      // In bytes from the start of the text.

  size_t end() const { return offset + text.size(); }
  // Whether this is the given operator, or the given bare word in any case.
  bool Is(std::string_view spelling) const;
  bool IsName() const { return kind == TokenKind::kWord || kind == TokenKind::kQuotedIdentifier; }
};

class Lexer {
 public:
  explicit Lexer(std::string_view sql, size_t offset = 0) : sql_(sql), offset_(offset) {}

  // Every byte is in exactly one token. After the last, kEnd repeats.
  Token Next();
  // Skips whitespace and comments.
  Token NextSignificant();

 private:
  std::string_view sql_;
  size_t offset_;
  bool after_operand_ = false;
  bool after_dot_ = false;
};

// All tokens but whitespace, comments and kEnd.
std::vector<Token> Tokenize(std::string_view sql);

// The part of a token's text between its quotes, still escaped; all of it if it has none. For an
// unclosed quote, what follows the quote.
std::string_view QuotedContent(const Token& token);

// The value of a string or quoted identifier. Any other token's text is returned unchanged.
std::string Unquote(const Token& token);

}  // namespace zkch
