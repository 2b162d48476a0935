// Function calls, and the forms that SQL spells with keywords.
#include <algorithm>

#include "sql/select/parser.h"
#include "sql/select/units.h"

namespace zkch::select_internal {

bool Parser::SpecialForm() {
  const Mark start = Here();
  if (At(".", 1)) return false;
  if (Take("NULL")) {
    Leaf(SyntaxKind::kNull, "NULL");
  } else if (const bool truth = At("TRUE"); TakeAny({"TRUE", "FALSE"})) {
    Leaf(SyntaxKind::kNumber, truth ? "1" : "0");
  } else if (At("CASE") && !AtAny({",", ")", "=", "FROM", "AS"}, 1)) {
    Case();
  } else if (At("CAST") && At("(", 1)) {
    Cast();
  } else if (Peek(1).kind == TokenKind::kString && AtAny({"DATE", "TIMESTAMP"})) {
    const bool date = Advance().Is("DATE");
    Primary();
    Call(start, date ? "toDate" : "toDateTime");
  } else if (At("EXTRACT") && At("(", 1) && At("FROM", 3)) {
    const std::optional<Unit> unit = ParseUnit(Peek(2).text);
    next_ += 4;
    Aliased();
    Expect(")");
    Call(start, unit ? NamesOf(*unit).extractor : "extractField");
  } else {
    return At("INTERVAL") && Interval();
  }
  return true;
}

void Parser::Case() {
  const Mark start = Here();
  Expect("CASE");
  const bool has_subject = !At("WHEN");
  if (has_subject) Aliased();
  do {
    Expect("WHEN");
    Aliased();
    Expect("THEN");
    Aliased();
  } while (At("WHEN"));
  if (Take("ELSE")) {
    Aliased();
  } else {
    Leaf(SyntaxKind::kNull, "NULL");
  }
  Expect("END");
  Call(start, has_subject ? "caseWithExpression" : "multiIf");
}

// False if the word is a column's name.
bool Parser::Interval() {
  const Mark start = Here();
  const Token& amount = Peek(1);
  const bool is_operand = amount.kind == TokenKind::kOperator
                              ? AtAny({"(", "{"}, 1) || (AtAny({"-", "+"}, 1) &&
                                                         (At("(", 2) || ParseUnit(Peek(3).text)))
                              : amount.kind != TokenKind::kEnd && !AtReservedWord(1) &&
                                    !AtAny({"ASC", "DESC", "THEN", "END", "WHEN"}, 1);
  if (!is_operand) return false;
  Advance();
  if (amount.kind == TokenKind::kString) {
    const std::optional<Unit> first = ParseUnit(Peek(1).text);
    const std::optional<Unit> last = At("TO", 2) ? ParseUnit(Peek(3).text) : std::nullopt;
    if (!first) {
      IntervalList(start, Unquoted(Advance()));
      return true;
    }
    if (last) {
      const std::string_view text = Unquoted(Advance());
      next_ += 3;
      IntervalFields(start, text, *first, *last);
      return true;
    }
  }
  Expression();
  const std::optional<Unit> unit = ParseUnit(Peek().text);
  if (!unit) Expected("a unit such as DAY");
  Advance();
  Call(start, NamesOf(*unit).interval);
  return true;
}

// '1 DAY 2 HOUR'. Several intervals make a tuple, as in ClickHouse.
void Parser::IntervalList(Mark start, std::string_view text) {
  std::vector<std::string_view> words = Split(Trim(text), ' ');
  std::erase(words, "");
  bool understood = !words.empty() && words.size() % 2 == 0;
  for (size_t i = 1; understood && i < words.size(); i += 2)
    understood = ParseUnit(words[i]).has_value();
  if (!understood) {
    Leaf(SyntaxKind::kString, text);
    return Call(start, "toIntervals");
  }
  for (size_t i = 0; i < words.size(); i += 2) {
    Leaf(SyntaxKind::kString, words[i]);
    Call({stack_.size() - 1, start.offset}, NamesOf(*ParseUnit(words[i + 1])).interval);
  }
  if (words.size() > 2) Call(start, "tuple");
}

// '2:15' HOUR TO MINUTE. A sign holds for every field.
void Parser::IntervalFields(Mark start, std::string_view text, Unit first, Unit last) {
  constexpr std::array kFields{Unit::kYear, Unit::kMonth,  Unit::kDay,
                               Unit::kHour, Unit::kMinute, Unit::kSecond};
  const std::string sign = text.starts_with('-') ? "-" : "";
  std::string numbers(text.substr(sign.size()));
  std::ranges::replace_if(
      numbers, [](char c) { return c == '-' || c == ':'; }, ' ');
  const std::vector<std::string_view> amounts = Split(numbers, ' ');
  const auto* field = std::ranges::find(kFields, first);
  const auto* end = std::find(field, kFields.end(), last);
  if (end == kFields.end() || end - field + 1 != std::ssize(amounts))
    throw SyntaxError{start.offset, "the interval's text does not fit its units"};
  for (const std::string_view amount : amounts) {
    Leaf(SyntaxKind::kString, Keep(sign + std::string(amount)));
    Call({stack_.size() - 1, start.offset}, NamesOf(*field++).interval);
  }
  Call(start, "tuple");
}

void Parser::Cast() {
  const Mark start = Here();
  next_ += 2;
  Expression();
  if (At("AS") && AtAny({"AS", ","}, 2)) Alias(false);
  if (Take(",")) {
    Aliased();
  } else {
    Expect("AS");
    TypeName();
    while (Peek().kind == TokenKind::kWord) Advance();  // As in DOUBLE PRECISION.
    SyntaxNode& type = stack_.back();
    type.end = static_cast<uint32_t>(tokens_[next_ - 1].end());
    type.text = sql_.substr(type.begin, type.end - type.begin);
  }
  Expect(")");
  Call(start, "CAST");
}

void Parser::TypeName() {
  const Mark start = Here();
  if (!Peek().IsName()) Expected("a type");
  Advance();
  if (At("(")) SkipBrackets("(", ")");
  Reduce(start, SyntaxKind::kString,
         sql_.substr(start.offset, tokens_[next_ - 1].end() - start.offset));
}

void Parser::Function(Mark start, std::string_view name) {
  const auto named = [&](std::initializer_list<std::string_view> names) {
    return std::any_of(names.begin(), names.end(), [&](std::string_view other) {
      return other.size() == name.size() && EqualsIgnoreCase(other, name);
    });
  };
  const size_t sites = local_sites_.size();
  Arguments();
  const size_t count = stack_.size() - start.stack;
  if (count >= 3 && named({"dateAdd", "date_add", "dateSub", "date_sub", "dateDiff", "date_diff",
                           "timestampAdd", "timestamp_add", "timestampSub", "timestamp_sub",
                           "timestampDiff", "timestamp_diff"})) {
    SyntaxNode& unit = stack_[start.stack];
    if (unit.kind == SyntaxKind::kName && unit.children.empty() && ParseUnit(unit.text)) {
      unit.kind = SyntaxKind::kString;
    }
  } else if (count == 1 && named({"position"}) && stack_.back().kind == SyntaxKind::kCall &&
             stack_.back().text == "in" && stack_.back().children.size() == 2) {
    // POSITION(needle IN haystack) holds no IN operator.
    if (IsQuery(stack_.back().children[1]) && local_sites_.size() > sites) local_sites_.pop_back();
    Reopen();
    std::swap(stack_[start.stack], stack_.back());
  }
  if (At("(")) {
    Clause(start, "PARAMETERS");
    const SyntaxNode parameters = stack_.back();
    stack_.pop_back();
    Arguments();
    stack_.push_back(parameters);
  }
  while (Peek().kind == TokenKind::kWord) {
    const Mark clause = Here();
    if (Take("FILTER", "(")) {
      Expect("WHERE");
      Aliased();
      Expect(")");
      Clause(clause, "FILTER");
    } else if (At("OVER") && (At("(", 1) || (Peek(1).IsName() && !AtReservedWord(1)))) {
      Advance();
      Window();
      Clause(clause, "OVER");
    } else if (!Take("RESPECT", "NULLS") && !Take("IGNORE", "NULLS")) {
      break;
    }
  }
  Call(start, name);
}

// The keywords of SUBSTRING, TRIM and OVERLAY separate arguments as commas do.
void Parser::Arguments() {
  const bool trim = tokens_[next_ - 1].Is("TRIM");
  Expect("(");
  if (trim && TakeAny({"BOTH", "LEADING", "TRAILING"})) Take("FROM");
  if (AtAny({"DISTINCT", "ALL"}) && !AtAny({",", ")"}, 1)) Advance();
  while (!At(")")) {
    if (AtQuery()) {
      Query();
    } else if (At("SETTINGS") && At("=", 2)) {
      Settings();
    } else {
      Aliased();
      if (IsQuery(stack_.back()) && AtSetOperator()) SetOperation(AtTop());
    }
    if (!TakeAny({",", "FROM", "FOR", "PLACING", "ELSE"})) break;
  }
  if (At("ORDER")) OrderBy();
  Expect(")");
}

// Pushes the name of the window that it builds on, if any, and then its clauses.
void Parser::Window() {
  if (!Take("(")) return Leaf(SyntaxKind::kString, TakeName());
  if (Peek().IsName() && !AtAny({"PARTITION", "ORDER", "ROWS", "RANGE", "GROUPS"})) {
    Leaf(SyntaxKind::kString, TakeName());
  }
  if (const Mark start = Here(); Take("PARTITION", "BY")) {
    List();
    Clause(start, "PARTITION BY");
  }
  if (At("ORDER")) OrderBy();
  if (const Mark start = Here(); TakeAny({"ROWS", "RANGE", "GROUPS"})) {
    const bool between = Take("BETWEEN");
    for (int bound = 0; bound < (between ? 2 : 1); ++bound) {
      if (bound == 1) Expect("AND");
      if (Take("CURRENT", "ROW")) continue;
      if (!Take("UNBOUNDED")) Expression();
      if (!TakeAny({"PRECEDING", "FOLLOWING"})) Expected("PRECEDING or FOLLOWING");
    }
    Clause(start, "FRAME");
  }
  Expect(")");
}

}  // namespace zkch::select_internal
