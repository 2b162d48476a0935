// Reads the tokens after one word, and finds the secrets that the word announces.
#include "sql/secret_rules.h"

namespace zkch {
namespace {

class ClauseReader {
 public:
  ClauseReader(std::string_view text, size_t offset) : text_(text), lexer_(text, offset) {
    Advance();
  }

  const ClauseReading& reading() const { return reading_; }
  const SecretRanges& found() const { return found_; }

  // name(...)
  void ReadCall(std::string_view name, bool in_table_definition) {
    if (!token_.Is("(")) return;
    const size_t start = token_.end();
    std::vector<Token> tokens;
    if (ReadBrackets(tokens)) {
      const auto inside = absl::MakeConstSpan(tokens).subspan(1, tokens.size() - 2);
      FindSecretArguments({name, inside, in_table_definition}, found_);
    } else {
      // Cut short or missing a quote: the places of the arguments cannot be trusted.
      found_.push_back({start, text_.size()});
    }
  }

  // name = value, or name 'value' as in a dictionary's source.
  void ReadAssignment(NameSecrecy secrecy, size_t name_end) {
    if (token_.Is("=") || token_.Is("==")) {
      const size_t equals_end = token_.end();
      Advance();
      // name=value without quotes or spaces is a parameter in a URL or connection string.
      const bool parameter = !IsQuotedToken(token_) && token_.offset == equals_end;
      const bool is_switch =
          secrecy == NameSecrecy::kIfText &&
          (token_.kind == TokenKind::kNumber || token_.Is("true") || token_.Is("false"));
      const bool is_name = token_.IsName();
      const std::vector<Token> value = ReadValue();
      const bool is_call = is_name && value.size() > 1 && value[1].Is("(");
      if (is_call || !(parameter || is_switch)) HideExpression(value, found_);
    } else if (secrecy == NameSecrecy::kAlways && token_.offset > name_end &&
               token_.text.starts_with('\'')) {
      HideExpression(ReadValue(), found_);
    }
  }

  // IDENTIFIED [WITH method] BY 'secret' [SALT 'salt'] [, method BY 'secret']...
  void ReadAuthentication() {
    if (!token_.Is("by") && !token_.Is("with")) return;
    while (!AtStatementEnd()) {
      const bool announces = token_.Is("by") || token_.Is("salt");
      Advance();
      if (announces && !token_.Is("key")) HideExpression(ReadValue(), found_);
    }
  }

  // NAMED COLLECTION name AS key = value, ... Any key may hold a secret.
  void ReadNamedCollection() {
    if (!token_.Is("collection")) return;
    while (!AtStatementEnd()) {
      if (Advance().Is("=")) HideExpression(ReadValue(), found_);
    }
  }

 private:
  // Returns the token that it leaves. A stray backslash ends the reading.
  Token Advance() {
    const Token left = token_;
    if (reading_.needs_unescape) return left;
    token_ = lexer_.NextSignificant();
    reading_.end = token_.end();
    reading_.saw_string |= token_.text.starts_with('\'');
    if (token_.text == "\\") {
      reading_.needs_unescape = true;
      token_ = {};
    }
    return left;
  }

  bool AtEnd() const { return token_.kind == TokenKind::kEnd; }
  bool AtStatementEnd() const { return AtEnd() || token_.Is(";"); }

  // Appends a bracket and all up to its partner. False if there is none.
  bool ReadBrackets(std::vector<Token>& tokens) {
    int depth = 0;
    do {
      if (AtEnd()) return false;
      depth += BracketChange(token_);
      tokens.push_back(Advance());
    } while (depth > 0);
    return true;
  }

  // Literals, names and calls, joined by operators.
  std::vector<Token> ReadValue() {
    std::vector<Token> tokens;
    bool wants_operand = true;
    while (!AtStatementEnd() && !token_.Is(",") && BracketChange(token_) >= 0) {
      const bool is_operator = token_.kind == TokenKind::kOperator;
      if (!wants_operand && !token_.Is("||") && !(token_.Is("(") && tokens.back().IsName())) break;
      if (BracketChange(token_) > 0) {
        ReadBrackets(tokens);
        wants_operand = false;
      } else {
        tokens.push_back(Advance());
        wants_operand = is_operator;
      }
    }
    return tokens;
  }

  std::string_view text_;
  Lexer lexer_;
  Token token_;
  ClauseReading reading_;
  SecretRanges found_;
};

}  // namespace

ClauseReading FindSecretsAfter(std::string_view text, const Token& word, bool in_table_definition,
                               SecretRanges& found) {
  const NameSecrecy secrecy = SecrecyOfName(word.text);
  const bool callable = MayTakeSecrets(word.text);
  if (secrecy == NameSecrecy::kNone && !callable && !word.Is("identified") && !word.Is("named")) {
    return {.end = word.end()};
  }
  // The word may be the end of a quoted name, as in `mysql`(...).
  size_t after = word.end();
  if (word.offset > 0 && after < text.size() && text[after] == text[word.offset - 1] &&
      IsOneOf(text.substr(after, 1), {"`", "\"", "'"})) {
    ++after;
  }
  ClauseReader reader(text, after);
  if (callable) {
    reader.ReadCall(word.text, in_table_definition);
  } else if (secrecy != NameSecrecy::kNone) {
    reader.ReadAssignment(secrecy, after);
  } else if (word.Is("identified")) {
    reader.ReadAuthentication();
  } else {
    reader.ReadNamedCollection();
  }
  if (!reader.reading().needs_unescape) {
    found.insert(found.end(), reader.found().begin(), reader.found().end());
  }
  return reader.reading();
}

}  // namespace zkch
