#include "zkch/sql/statement.h"

#include <algorithm>
#include <initializer_list>

#include "zkch/sql/lexer.h"

namespace zkch {
namespace {

class StatementReader {
 public:
  explicit StatementReader(std::string_view sql) : sql_(sql), tokens_(Tokenize(sql)) {}

  Statement Run() {
    if (Peek().kind != TokenKind::kWord) return {};
    statement_.verb = UpperWord(tokens_[next_++]);
    ReadObject();
    if (IsAny(statement_.object, {"TABLE", "VIEW", "DICTIONARY", "DATABASE"})) ReadTargets();
    ReadClauses();
    return std::move(statement_);
  }

 private:
  static bool IsAny(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  }

  static std::string UpperWord(const Token& token) {
    std::string word(token.kind == TokenKind::kWord ? token.text : "");
    for (char& c : word) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return word;
  }

  Token Peek(size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : Token();
  }

  bool Accept(std::initializer_list<std::string_view> words) {
    size_t ahead = 0;
    if (!std::ranges::all_of(words, [&](auto word) { return Peek(ahead++).Is(word); }))
      return false;
    next_ += words.size();
    return true;
  }

  void ReadObject() {
    if (IsAny(statement_.verb, {"SYSTEM", "GRANT", "REVOKE", "KILL", "SELECT", "WITH"})) return;
    while (Accept({"OR", "REPLACE"}) || Accept({"TEMPORARY"}) || Accept({"MATERIALIZED"})) {
    }
    const std::string word = UpperWord(Peek());
    if (Accept({"NAMED", "COLLECTION"})) {
      statement_.object = "NAMED COLLECTION";
    } else if (IsAny(word, {"TABLE", "TABLES", "VIEW", "DICTIONARY", "DATABASE", "USER", "ROLE",
                            "FUNCTION"})) {
      statement_.object = word == "TABLES" ? "TABLE" : word;
      ++next_;
    } else if (statement_.verb == "TRUNCATE") {
      statement_.object = "TABLE";
    }
  }

  void ReadTargets() {
    Accept({"IF", "NOT", "EXISTS"}) || Accept({"IF", "EXISTS"});
    const bool pairs = IsAny(statement_.verb, {"RENAME", "EXCHANGE"});
    while (Peek().IsName()) {
      std::string name = Unquote(tokens_[next_++]);
      if (Peek(1).IsName() && Accept({"."})) name += "." + Unquote(tokens_[next_++]);
      statement_.targets.push_back(std::move(name));
      if (!Accept({","}) && !(pairs && (Accept({"TO"}) || Accept({"AND"})))) break;
    }
  }

  void ReadClauses() {
    for (int depth = 0; next_ < tokens_.size();) {
      if (depth == 0 && statement_.cluster.empty() && Accept({"ON", "CLUSTER"})) {
        statement_.cluster = Unquote(Peek());
      } else if (depth == 0 && statement_.engine.empty() &&
                 (Accept({"ENGINE", "="}) || Accept({"ENGINE"}))) {
        statement_.engine = Unquote(Peek());
        if (Peek(1).Is("(")) ReadArguments(next_ + 2);
      }
      depth += Peek().Is("(") ? 1 : Peek().Is(")") ? -1 : 0;
      ++next_;
    }
  }

  void ReadArguments(size_t start) {
    int depth = 0;
    for (size_t i = start; i < tokens_.size() && depth >= 0; ++i) {
      const Token& token = tokens_[i];
      depth += token.Is("(") || token.Is("[") ? 1 : token.Is(")") || token.Is("]") ? -1 : 0;
      if (depth >= 0 && (depth > 0 || !token.Is(","))) continue;
      const Token& first = tokens_[start];
      if (i == start + 1 && first.kind == TokenKind::kString) {
        statement_.engine_args.push_back(Unquote(first));
      } else if (i > start) {
        statement_.engine_args.emplace_back(
            sql_.substr(first.offset, tokens_[i - 1].end() - first.offset));
      }
      start = i + 1;
    }
  }

  const std::string_view sql_;
  const std::vector<Token> tokens_;
  size_t next_ = 0;
  Statement statement_;
};

}  // namespace

Statement Summarize(std::string_view sql) { return StatementReader(sql).Run(); }

}  // namespace zkch
