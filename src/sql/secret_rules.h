// The rules that MaskSecrets applies. Each adds the byte ranges to hide, which may overlap.
#pragma once

#include <absl/types/span.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "zkch/sql/lexer.h"

namespace zkch {

struct SecretRange {
  size_t begin = 0;
  size_t end = 0;
};
using SecretRanges = std::vector<SecretRange>;

inline bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// True of unclosed quotes too.
inline bool IsQuotedToken(const Token& token) {
  return QuotedContent(token).size() != token.text.size();
}

// A token without its quotes.
inline SecretRange ContentRange(const Token& token) {
  const std::string_view content = QuotedContent(token);
  const size_t begin = token.offset + static_cast<size_t>(content.data() - token.text.data());
  return {begin, begin + content.size()};
}

// secrets.cc: all rules together.

SecretRanges FindSecrets(std::string_view text);
// Puts [HIDDEN] in the place of each range.
std::string ReplaceRanges(std::string_view text, SecretRanges ranges);

// secret_text.cc: names, URLs and connection strings.

enum class NameSecrecy {
  kNone,
  kIfText,  // Like "key": a number given to it is a switch or a size.
  kAlways,
};
NameSecrecy SecrecyOfName(std::string_view name);

enum class TextExtent {
  kLiteral,     // The whole content of a string literal.
  kCutLiteral,  // The start of one.
  kProse,       // Anything else; a space ends a value.
};
void FindSecretsInText(std::string_view text, SecretRange where, TextExtent extent,
                       SecretRanges& found);

// secret_calls.cc: arguments of engines and functions.

struct SqlCall {
  std::string_view name;
  absl::Span<const Token> inside;  // All that is between the parentheses.
  bool in_table_definition = false;
};
bool MayTakeSecrets(std::string_view function);
void FindSecretArguments(const SqlCall& call, SecretRanges& found);

// Hides an expression; of a single literal, only the content.
void HideExpression(absl::Span<const Token> tokens, SecretRanges& found);
// +1 for an opening bracket, -1 for a closing one.
int BracketChange(const Token& token);

// secret_clauses.cc: what follows one word.

struct ClauseReading {
  size_t end = 0;               // How far the text was read.
  bool saw_string = false;      // In plain single quotes, so the text is not escaped here.
  bool needs_unescape = false;  // A backslash stood outside quotes; nothing was added.
};
ClauseReading FindSecretsAfter(std::string_view text, const Token& word, bool in_table_definition,
                               SecretRanges& found);

}  // namespace zkch
