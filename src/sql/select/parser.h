// A recursive-descent parser that never backtracks, so that its time is linear in the text.
//
// Finished nodes wait on a stack until their parent takes them into the arena.
#pragma once

#include <absl/strings/ascii.h>

#include <initializer_list>
#include <memory_resource>
#include <vector>

#include "sql/select/units.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/select.h"

namespace zkch::select_internal {

// Unwinds to the public functions, which turn it into a status.
struct SyntaxError {
  size_t offset;
  std::string message;
};

inline bool IsQuery(const SyntaxNode& node) {
  return node.kind == SyntaxKind::kSelect || node.kind == SyntaxKind::kSetOperation;
}

// A JOIN or IN that lacks GLOBAL.
struct LocalSite {
  size_t offset;     // Where the word would go.
  SyntaxNode right;  // A kTable or a subquery.
};

class Parser {
 public:
  Parser(std::string_view sql, std::pmr::memory_resource& arena);

  SyntaxNode WholeQuery();
  SyntaxNode WholeExpression();

  // In no order.
  const std::vector<LocalSite>& local_sites() const { return local_sites_; }

 private:
  // Where a node starts: on the stack and in the text.
  struct Mark {
    size_t stack;
    size_t offset;
  };

  class Nested {
   public:
    explicit Nested(Parser& parser);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.nesting_; }

   private:
    Parser& parser_;
  };

  // parser.cc. Spellings are given in upper case.
  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool At(std::string_view spelling, size_t ahead = 0) const {
    const Token& token = Peek(ahead);
    if (token.text.size() != spelling.size()) return false;
    for (size_t i = 0; i < spelling.size(); ++i) {
      if (absl::ascii_toupper(token.text[i]) != spelling[i]) return false;
    }
    return true;
  }
  bool AtAny(std::initializer_list<std::string_view> spellings, size_t ahead = 0) const;
  bool AtReservedWord(size_t ahead = 0) const;
  const Token& Advance();
  bool Take(std::string_view spelling);
  bool Take(std::string_view first, std::string_view second);
  bool TakeAny(std::initializer_list<std::string_view> spellings);
  void Expect(std::string_view spelling);
  void SkipBrackets(std::string_view open, std::string_view close);
  std::string_view TakeName();
  std::string_view Unquoted(const Token& token);
  std::string_view Keep(std::string_view text);
  [[noreturn]] void Expected(std::string_view what) const;

  Mark Here() const { return {stack_.size(), Peek().offset}; }
  Mark AtTop() const { return {stack_.size() - 1, stack_.back().begin}; }
  // Replaces all that was pushed since `mark` with their parent.
  void Reduce(Mark mark, SyntaxKind kind, std::string_view text);
  void Call(Mark mark, std::string_view name) { Reduce(mark, SyntaxKind::kCall, name); }
  void Clause(Mark mark, std::string_view name) { Reduce(mark, SyntaxKind::kClause, name); }
  void Leaf(SyntaxKind kind, std::string_view text);  // Of the token just taken.
  // Replaces the top node with its children.
  void Reopen();

  // expression.cc. Each pushes one node, and a list one for each item.
  void Expression(int weakest = 0);
  void Aliased(bool bare_alias = false);
  void Alias(bool bare_alias);
  void List(bool bare_alias = false);
  bool Infix(Mark left, int weakest);
  bool WordInfix(Mark left, int weakest);
  void Comparison(Mark left, std::string_view name);
  void Is(Mark left);
  void Lambda(Mark left);
  void Prefix();
  void Postfix(Mark start);
  void Primary();
  void Parenthesized();
  void Braces();
  void NameOrCall();
  void Transformers();

  // calls.cc
  bool SpecialForm();
  void Case();
  bool Interval();
  void IntervalList(Mark start, std::string_view text);
  void IntervalFields(Mark start, std::string_view text, Unit first, Unit last);
  void Cast();
  void TypeName();
  void Function(Mark start, std::string_view name);
  void Arguments();
  void Window();

  // query.cc
  bool AtQuery() const;
  bool AtSetOperator() const { return AtAny({"UNION", "EXCEPT", "INTERSECT"}); }
  void Query();
  void SetOperation(Mark first);
  void QueryOperand();
  void Select();
  void InsertHead();
  void With();
  void SelectList();
  void From();
  bool Join();
  void Table();
  bool TableInBrackets();
  void ColumnNames();
  void Filter(std::string_view keyword);
  void GroupBy();
  void OrderBy();
  void Limits();
  void Settings();
  void Output(bool insert);

  std::string_view sql_;
  std::pmr::memory_resource& arena_;
  std::vector<Token> tokens_;  // The last is kEnd.
  size_t next_ = 0;
  size_t nesting_ = 0;
  std::vector<SyntaxNode> stack_;
  std::vector<LocalSite> local_sites_;
};

// Parses as ParseSelect does. The sites live as long as the tree.
absl::StatusOr<SyntaxTree> ParseWithSites(std::string_view sql, std::vector<LocalSite>& sites);
std::string InsertGlobal(std::string_view sql, std::vector<LocalSite> sites);

}  // namespace zkch::select_internal
