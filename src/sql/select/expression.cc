// Operators, names and literals.
#include <array>

#include "sql/select/parser.h"

namespace zkch::select_internal {
namespace {

// How tightly operators bind, as in ClickHouse.
enum Binding : int {
  kLambdaLevel = 1,
  kTernaryLevel,
  kOrLevel,
  kAndLevel,
  kNotLevel,
  kIsLevel,
  kBetweenLevel,
  kCompareLevel,
  kConcatLevel,
  kSumLevel,
  kProductLevel,
  kSignLevel,
};

struct BinaryOperator {
  std::string_view spelling;
  std::string_view function;
  int level;
  bool chains = false;  // Takes any number of operands.
};

constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"AND", "and", kAndLevel, true},
    {"=", "equals", kCompareLevel},
    {">=", "greaterOrEquals", kCompareLevel},
    {"<=", "lessOrEquals", kCompareLevel},
    {"<", "less", kCompareLevel},
    {">", "greater", kCompareLevel},
    {"OR", "or", kOrLevel, true},
    {"+", "plus", kSumLevel},
    {"-", "minus", kSumLevel},
    {"*", "multiply", kProductLevel},
    {"/", "divide", kProductLevel},
    {"%", "modulo", kProductLevel},
    {"==", "equals", kCompareLevel},
    {"!=", "notEquals", kCompareLevel},
    {"<>", "notEquals", kCompareLevel},
    {"<=>", "isNotDistinctFrom", kCompareLevel},
    {"||", "concat", kConcatLevel, true},
    {"MOD", "modulo", kProductLevel},
    {"DIV", "intDiv", kProductLevel},
});

}  // namespace

void Parser::Expression(int weakest) {
  const Nested nested(*this);
  const Mark left = Here();
  Prefix();
  while (Infix(left, weakest)) continue;
}

void Parser::Aliased(bool bare_alias) {
  Expression();
  Alias(bare_alias);
}

void Parser::Alias(bool bare_alias) {
  const bool bare = bare_alias && Peek().IsName() && !AtReservedWord() &&
                    !(At("LOCAL") && AtReservedWord(1) && !At("FROM", 1));
  if (!bare && !Take("AS")) return;
  // (a AS b) AS c keeps both names.
  if (!stack_.back().alias.empty()) Call(AtTop(), "identity");
  stack_.back().alias = Peek().kind == TokenKind::kString ? Unquoted(Advance()) : TakeName();
}

void Parser::List(bool bare_alias) {
  do {
    Aliased(bare_alias);
  } while (Take(","));
}

bool Parser::Infix(Mark left, int weakest) {
  if (At(",") || At(")")) return false;
  for (const BinaryOperator& op : kBinaryOperators) {
    if (!At(op.spelling)) continue;
    if (op.level < weakest) return false;
    Advance();
    if (op.level == kCompareLevel) {
      Comparison(left, op.function);
      return true;
    }
    do {
      Expression(op.level + 1);
    } while (op.chains && Take(op.spelling));
    Call(left, op.function);
    return true;
  }
  if (weakest <= kTernaryLevel && Take("?")) {
    Expression(kTernaryLevel);
    Expect(":");
    Expression(kTernaryLevel);
    Call(left, "if");
    return true;
  }
  if (weakest <= kLambdaLevel && At("->")) {
    Lambda(left);
    return true;
  }
  return Peek().kind == TokenKind::kWord && WordInfix(left, weakest);
}

bool Parser::WordInfix(Mark left, int weakest) {
  const size_t site = Peek().offset;
  const bool global = At("GLOBAL");
  const bool negated = At("NOT", global ? 1 : 0);
  const size_t verb = (global ? 1 : 0) + (negated ? 1 : 0);
  const auto take = [&](std::string_view word, int level) {
    if (level < weakest || !At(word, verb)) return false;
    next_ += verb + 1;
    return true;
  };
  if (take("IN", kCompareLevel)) {
    Expression(kCompareLevel + 1);
    if (!global && IsQuery(stack_.back())) local_sites_.push_back({site, stack_.back()});
    Call(left, global ? (negated ? "globalNotIn" : "globalIn") : (negated ? "notIn" : "in"));
    return true;
  }
  if (global) return false;
  if (take("BETWEEN", kBetweenLevel)) {
    Expression(kBetweenLevel + 1);
    Expect("AND");
    Expression(kBetweenLevel + 1);
    Call(left, "between");
  } else if (const bool like = At("LIKE", verb), ilike = At("ILIKE", verb);
             take("LIKE", kCompareLevel) || take("ILIKE", kCompareLevel) ||
             take("REGEXP", kCompareLevel)) {
    Expression(kCompareLevel + 1);
    if (Peek(1).kind == TokenKind::kString && Take("ESCAPE")) Primary();
    Call(left, like ? "like" : ilike ? "ilike" : "match");
  } else if (!negated && take("IS", kIsLevel)) {
    Is(left);
  } else if (At("TIME", 1) && At("ZONE", 2) && take("AT", kSignLevel)) {
    next_ += 2;
    Expression(kSignLevel + 1);
    Call(left, "toTimeZone");
  } else {
    return false;
  }
  if (negated) Call(left, "not");
  return true;
}

void Parser::Comparison(Mark left, std::string_view name) {
  if (!AtAny({"ANY", "ALL", "SOME"}) || !At("(", 1) || !AtAny({"SELECT", "WITH"}, 2)) {
    Expression(kCompareLevel + 1);
    return Call(left, name);
  }
  const bool all = At("ALL");
  const Mark quantifier = Here();
  Advance();
  Parenthesized();
  if (name == (all ? "notEquals" : "equals")) return Call(left, all ? "notIn" : "in");
  Call(quantifier, all ? "allOf" : "anyOf");
  Call(left, name);
}

void Parser::Is(Mark left) {
  const bool negated = Take("NOT");
  if (Take("DISTINCT", "FROM")) {
    Expression(kIsLevel + 1);
    return Call(left, negated ? "isNotDistinctFrom" : "isDistinctFrom");
  }
  if (TakeAny({"NULL", "UNKNOWN"})) return Call(left, negated ? "isNotNull" : "isNull");
  if (!AtAny({"TRUE", "FALSE"})) Expected("NULL");
  Primary();
  Call(left, negated ? "isDistinctFrom" : "isNotDistinctFrom");
}

void Parser::Lambda(Mark left) {
  if (stack_.back().kind == SyntaxKind::kCall && stack_.back().text == "tuple") Reopen();
  for (size_t i = left.stack; i < stack_.size(); ++i) {
    if (stack_[i].kind != SyntaxKind::kName) {
      throw SyntaxError{stack_[i].begin, "expected the name of a lambda's parameter"};
    }
  }
  Expect("->");
  Expression();
  Reduce(left, SyntaxKind::kLambda, "");
}

void Parser::Prefix() {
  const Mark start = Here();
  if (Take("NOT")) {
    Expression(kNotLevel);
    Call(start, "not");
  } else if (Take("-")) {
    Expression(kSignLevel);
    Call(start, "negate");
  } else if (Take("+")) {
    Expression(kSignLevel);
  } else {
    Primary();
    Postfix(start);
  }
}

void Parser::Postfix(Mark start) {
  while (Peek().kind == TokenKind::kOperator) {
    if (Take("[")) {
      if (!At("]")) Aliased();
      Expect("]");
      Call(start, "arrayElement");
    } else if (Take("::")) {
      TypeName();
      Call(start, "CAST");
    } else if (Take(".", "*")) {
      Reduce(start, SyntaxKind::kAsterisk, "untuple");
    } else if (Take(".")) {
      TakeAny({":", "^", "@"});  // The typed paths and sub-objects of JSON.
      if (Peek().kind == TokenKind::kNumber) {
        Leaf(SyntaxKind::kNumber, Advance().text);
      } else {
        Leaf(SyntaxKind::kString, TakeName());
      }
      Call(start, "tupleElement");
    } else {
      return;
    }
  }
}

void Parser::Primary() {
  const Mark start = Here();
  const Token& token = Peek();
  if (token.kind == TokenKind::kNumber) return Leaf(SyntaxKind::kNumber, Advance().text);
  if (token.kind == TokenKind::kString) return Leaf(SyntaxKind::kString, Unquoted(Advance()));
  if (token.IsName()) {
    if (token.kind != TokenKind::kWord || !SpecialForm()) NameOrCall();
  } else if (At("(")) {
    Parenthesized();
  } else if (Take("[")) {
    while (!At("]")) {
      Aliased();
      if (!Take(",")) break;
    }
    Expect("]");
    Call(start, "array");
  } else if (Take("*")) {
    Transformers();
    Reduce(start, SyntaxKind::kAsterisk, "*");
  } else if (At("{")) {
    Braces();
  } else if (Take("@", "@")) {
    Leaf(SyntaxKind::kString, TakeName());
    Call(start, "globalVariable");
  } else {
    Expected("an expression");
  }
}

void Parser::Parenthesized() {
  const Mark start = Here();
  Expect("(");
  if (AtQuery()) {
    Query();
    return Expect(")");
  }
  bool tuple = At(")");
  while (!At(")")) {
    Aliased();
    if (!tuple && IsQuery(stack_.back()) && AtSetOperator()) SetOperation(AtTop());
    if (!Take(",")) break;
    tuple = true;
  }
  Expect(")");
  if (tuple) Call(start, "tuple");
}

// {name:Type}, or a map as settings spell it.
void Parser::Braces() {
  const Mark start = Here();
  if (Peek(1).IsName()) {
    const std::string_view name = Unquoted(Peek(1));
    SkipBrackets("{", "}");
    return Reduce(start, SyntaxKind::kPlaceholder, name);
  }
  Expect("{");
  while (!At("}")) {
    Expression();
    Expect(":");
    Expression();
    if (!Take(",")) break;
  }
  Expect("}");
  Call(start, "map");
}

void Parser::NameOrCall() {
  const Mark start = Here();
  // A column may be named like a keyword, but "SELECT FROM t" is not such a column with an alias.
  const bool operand_follows =
      Peek(1).kind == TokenKind::kEnd || (Peek(1).IsName() && !AtReservedWord(1));
  if (At("SELECT") || (At("FROM") && At("(", 1)) ||
      (operand_follows && AtAny({"FROM", "WHERE", "AND", "OR", "JOIN", "UNION"})) || At("BY", 1)) {
    if (AtReservedWord()) Expected("an expression");
  }
  std::string_view name = TakeName();
  while (At(".") && (Peek(1).IsName() || At("*", 1))) {
    Leaf(SyntaxKind::kName, name);
    Advance();
    if (Take("*")) {
      Transformers();
      return Reduce(start, SyntaxKind::kAsterisk, "*");
    }
    name = TakeName();
  }
  if (!At("(")) return Reduce(start, SyntaxKind::kName, name);
  if (tokens_[next_ - 1].Is("COLUMNS")) {
    const Mark matcher = Here();
    Arguments();
    Clause(matcher, "COLUMNS");
    Transformers();
    return Reduce(start, SyntaxKind::kAsterisk, "COLUMNS");
  }
  if (stack_.size() == start.stack) return Function(start, name);
  // A parameterized view, as in db.view(x = 1).
  Clause(start, "DATABASE");
  const SyntaxNode database = stack_.back();
  stack_.pop_back();
  Arguments();
  stack_.push_back(database);
  Call(start, name);
}

void Parser::Transformers() {
  while (true) {
    const Mark start = Here();
    const bool except = At("EXCEPT") && !AtAny({"SELECT", "ALL", "DISTINCT", "WITH"}, 1) &&
                        !(At("(", 1) && AtAny({"SELECT", "WITH", "("}, 2));
    const std::string_view name = except          ? "EXCEPT"
                                  : At("REPLACE") ? "REPLACE"
                                  : At("APPLY")   ? "APPLY"
                                  : At("LIKE")    ? "LIKE"
                                  : At("ILIKE")   ? "ILIKE"
                                                  : "";
    if (name.empty()) return;
    Advance();
    Take("STRICT");
    if (Take("(")) {
      List();
      Expect(")");
    } else if (name == "REPLACE") {
      Aliased();
    } else {
      Expression();
    }
    Clause(start, name);
  }
}

}  // namespace zkch::select_internal
