// Statements and their clauses.
#include "sql/select/parser.h"

namespace zkch::select_internal {

SyntaxNode Parser::WholeQuery() {
  const Mark start = Here();
  const bool insert = At("INSERT");
  if (insert) InsertHead();
  Query();
  const Mark query = AtTop();
  const SyntaxNode whole = stack_.back();
  Reopen();
  Output(insert);
  Reduce(query, whole.kind, whole.text);
  if (insert) Reduce(start, SyntaxKind::kInsert, "INSERT");
  while (Take(";")) continue;
  if (Peek().kind != TokenKind::kEnd) Expected("the end of the query");
  return stack_.back();
}

void Parser::InsertHead() {
  Expect("INSERT");
  Expect("INTO");
  const Mark start = Here();
  Take("TABLE");
  if (Take("FUNCTION")) {
    const Mark call = Here();
    const std::string_view name = TakeName();
    Arguments();
    Call(call, name);
    if (Take("PARTITION", "BY")) Expression();
  } else {
    do {
      if (At("{")) {
        Braces();
      } else {
        Leaf(SyntaxKind::kName, TakeName());
      }
    } while (Take("."));
  }
  if (At("(") && !AtAny({"SELECT", "WITH", "("}, 1)) SkipBrackets("(", ")");
  Clause(start, "INTO");
  if (At("SETTINGS")) Settings();
}

void Parser::Output(bool insert) {
  while (true) {
    if (Take("INTO", "OUTFILE")) {
      Advance();
      while (TakeAny({"AND", "STDOUT", "APPEND", "TRUNCATE"})) continue;
      if (Take("COMPRESSION")) Advance();
      if (Take("LEVEL")) Advance();
    } else if (Take("FORMAT")) {
      TakeName();
      if (insert && !At("SETTINGS")) next_ = tokens_.size() - 1;  // The rows for input() follow.
    } else if (At("SETTINGS")) {
      Settings();
    } else {
      return;
    }
  }
}

bool Parser::AtQuery() const {
  if (At("SELECT")) return true;
  // Either may be a column's name.
  return AtAny({"WITH", "FROM"}) &&
         (Peek(1).kind != TokenKind::kOperator || AtAny({"(", "[", "{", "-"}, 1)) &&
         !AtAny({"AS", "IN", "IS", "AND", "OR", "BETWEEN", "LIKE"}, 1);
}

void Parser::Query() {
  const Nested nested(*this);
  const Mark first = Here();
  QueryOperand();
  if (AtSetOperator()) SetOperation(first);
}

void Parser::SetOperation(Mark first) {
  std::string_view name;
  while (AtSetOperator()) {
    const std::string_view op = At("UNION") ? "UNION" : At("EXCEPT") ? "EXCEPT" : "INTERSECT";
    name = name.empty() || name == op ? op : "MIXED";
    Advance();
    TakeAny({"ALL", "DISTINCT"});
    QueryOperand();
  }
  Reduce(first, SyntaxKind::kSetOperation, name);
}

void Parser::QueryOperand() {
  if (!Take("(")) return Select();
  Query();
  Expect(")");
}

void Parser::Select() {
  const Mark start = Here();
  if (At("WITH")) With();
  if (At("INSERT") && nesting_ == 1 && stack_.size() > start.stack) InsertHead();
  const bool from_first = At("FROM");
  if (from_first) From();
  SelectList();
  if (!from_first && At("FROM")) From();
  Filter("PREWHERE");
  Filter("WHERE");
  GroupBy();
  Filter("HAVING");
  if (const Mark clause = Here(); Take("WINDOW")) {
    do {
      const Mark window = Here();
      const std::string_view name = TakeName();
      Expect("AS");
      Window();
      Clause(window, name);
    } while (Take(","));
    Clause(clause, "WINDOW");
  }
  Filter("QUALIFY");
  if (At("ORDER")) OrderBy();
  Limits();
  if (At("SETTINGS")) Settings();
  Reduce(start, SyntaxKind::kSelect, "SELECT");
}

void Parser::With() {
  const Mark start = Here();
  Expect("WITH");
  if (At("RECURSIVE") && Peek(1).IsName() && !At("AS", 1)) {
    Advance();
    Leaf(SyntaxKind::kClause, "RECURSIVE");
  }
  do {
    if (At("SELECT")) break;
    size_t as = 1;
    if (At("(", 1)) {
      for (as = 2; Peek(as).IsName() && At(",", as + 1);) as += 2;
      as = At(")", as + 1) ? as + 2 : 0;
    }
    const bool query_follows = At("(", as + 1) || (At("MATERIALIZED", as + 1) && At("(", as + 2));
    if (!Peek().IsName() || !At("AS", as) || !query_follows) {
      Aliased();
      continue;
    }
    const Mark item = Here();
    const std::string_view name = TakeName();
    if (At("(")) ColumnNames();
    Expect("AS");
    Take("MATERIALIZED");
    QueryOperand();
    std::swap(stack_[item.stack], stack_.back());
    Reduce(item, SyntaxKind::kNamedQuery, name);
  } while (Take(","));
  Clause(start, "WITH");
}

void Parser::SelectList() {
  const size_t offset = Peek().offset;
  Expect("SELECT");
  if (const Mark start = Here(); Take("DISTINCT", "ON")) {
    Expect("(");
    List();
    Expect(")");
    Clause(start, "DISTINCT ON");
  } else if (Take("DISTINCT")) {
    Clause(start, "DISTINCT");
  } else if (!AtAny({",", "FROM", "AS"}, 1)) {
    Take("ALL");
  }
  const bool number_follows = Peek(1).kind == TokenKind::kNumber ||
                              (At("(", 1) && Peek(2).kind == TokenKind::kNumber && At(")", 3));
  if (const Mark start = Here(); number_follows && Take("TOP")) {
    Primary();
    Take("WITH", "TIES");
    Clause(start, "TOP");
  }
  const Mark start{stack_.size(), offset};
  do {
    Aliased(true);
    // The list may end in a comma.
  } while (Take(",") && !(At("FROM") && AtQuery() && !At("FROM", 1)));
  Clause(start, "SELECT");
}

void Parser::From() {
  const Mark start = Here();
  Expect("FROM");
  Table();
  while (true) {
    const Mark item = Here();
    if (AtAny({"LEFT", "INNER"}) && At("ARRAY", 1)) Advance();
    if (Take("ARRAY", "JOIN")) {
      List();
      Clause(item, "ARRAY JOIN");
    } else if (Take(",")) {
      Table();
      Reduce(item, SyntaxKind::kJoin, ",");
    } else if (!Join()) {
      break;
    }
  }
  Clause(start, "FROM");
}

bool Parser::Join() {
  const Mark start = Here();
  const bool placed = AtAny({"GLOBAL", "LOCAL"});
  std::string keywords;
  while (AtAny({"GLOBAL", "LOCAL", "NATURAL", "ANY", "ALL", "ASOF", "SEMI", "ANTI", "ONLY", "INNER",
                "LEFT", "RIGHT", "FULL", "CROSS", "PASTE", "OUTER"})) {
    for (const char c : Advance().text) keywords += absl::ascii_toupper(c);
    keywords += ' ';
  }
  if (keywords.empty() && !At("JOIN")) return false;
  Expect("JOIN");
  Table();
  if (!placed) local_sites_.push_back({start.offset, stack_.back()});
  if (const Mark clause = Here(); Take("USING")) {
    const bool bracketed = Take("(");
    if (!At(")")) List();
    if (bracketed) Expect(")");
    Clause(clause, "USING");
  } else {
    Filter("ON");
  }
  Reduce(start, SyntaxKind::kJoin, Keep(keywords + "JOIN"));
  return true;
}

void Parser::Table() {
  const Nested nested(*this);
  const Mark start = Here();
  if (At("(")) {
    if (!TableInBrackets()) QueryOperand();
  } else if (At("{") || (At(".", 1) && At("{", 2))) {
    do {
      if (At("{")) {
        SkipBrackets("{", "}");
      } else {
        TakeName();
      }
    } while (Take("."));
    Reduce(start, SyntaxKind::kPlaceholder, "");
  } else if (Peek().kind == TokenKind::kString) {
    Leaf(SyntaxKind::kName, Unquoted(Advance()));
  } else {
    if (!Peek().IsName() || AtAny({"WHERE", "JOIN", "SELECT"})) Expected("a table");
    NameOrCall();
  }
  Alias(true);
  if (At("(")) ColumnNames();
  if (Take("FINAL")) Leaf(SyntaxKind::kClause, "FINAL");
  if (const Mark clause = Here(); Take("SAMPLE")) {
    Expression();
    if (Take("OFFSET")) Expression();
    Clause(clause, "SAMPLE");
  }
  const std::string_view alias = std::exchange(stack_[start.stack].alias, {});
  Reduce(start, SyntaxKind::kTable, "");
  stack_.back().alias = alias;
}

// (VALUES ...) and (EXPLAIN ...), which ClickHouse turns into table functions too.
bool Parser::TableInBrackets() {
  const Mark start = Here();
  if (At("EXPLAIN", 1)) {
    SkipBrackets("(", ")");
    Call(start, "viewExplain");
    return true;
  }
  if (!Take("(", "VALUES")) return false;
  List();
  Expect(")");
  Call(start, "values");
  return true;
}

void Parser::ColumnNames() {
  const Mark start = Here();
  Expect("(");
  do {
    Leaf(SyntaxKind::kString, TakeName());
  } while (Take(","));
  Expect(")");
  Clause(start, "COLUMNS");
}

void Parser::Filter(std::string_view keyword) {
  const Mark start = Here();
  if (!Take(keyword)) return;
  Aliased();
  Clause(start, keyword);
}

void Parser::GroupBy() {
  if (const Mark start = Here(); Take("GROUP", "BY")) {
    const std::string_view name = Take("GROUPING", "SETS")       ? "GROUPING SETS"
                                  : At("(", 1) && Take("ROLLUP") ? "ROLLUP"
                                  : At("(", 1) && Take("CUBE")   ? "CUBE"
                                                                 : "GROUP BY";
    List();
    Clause(start, name);
  }
  for (Mark start = Here(); Take("WITH"); start = Here()) {
    const std::string_view name = At("TOTALS") ? "TOTALS" : At("CUBE") ? "CUBE" : "ROLLUP";
    if (!Take(name)) Expected("TOTALS, ROLLUP or CUBE");
    Clause(start, name);
  }
}

// Each expression is followed by its clauses: DESC, WITH FILL.
void Parser::OrderBy() {
  const Mark start = Here();
  Expect("ORDER");
  Expect("BY");
  do {
    Aliased();
    if (TakeAny({"DESC", "DESCENDING"})) Leaf(SyntaxKind::kClause, "DESC");
    TakeAny({"ASC", "ASCENDING"});
    if (Take("NULLS") && !TakeAny({"FIRST", "LAST"})) Expected("FIRST or LAST");
    if (Take("COLLATE")) Advance();
    if (const Mark fill = Here(); Take("WITH", "FILL")) {
      while (TakeAny({"FROM", "TO", "STEP", "STALENESS"})) Expression();
      Clause(fill, "WITH FILL");
    }
  } while (Take(","));
  if (const Mark clause = Here(); Take("INTERPOLATE")) {
    if (Take("(")) {
      while (!At(")")) {
        Expression();
        if (!TakeAny({",", "AS"})) break;
      }
      Expect(")");
    }
    Clause(clause, "INTERPOLATE");
  }
  Clause(start, "ORDER BY");
}

// LIMIT BY holds its counts in a LIMIT clause, and then its keys.
void Parser::Limits() {
  for (Mark start = Here(); AtAny({"LIMIT", "OFFSET", "FETCH"}); start = Here()) {
    const std::string_view name = At("LIMIT") ? "LIMIT" : At("OFFSET") ? "OFFSET" : "FETCH";
    Advance();
    if (name == "FETCH" && !TakeAny({"FIRST", "NEXT"})) Expected("FIRST or NEXT");
    Aliased();
    if (name == "LIMIT" && TakeAny({",", "OFFSET"})) Aliased();
    TakeAny({"ROW", "ROWS"});
    if (!Take("WITH", "TIES")) Take("ONLY");
    Clause(start, name);
    if (Take("BY")) {
      List();
      Clause(start, "LIMIT BY");
    }
  }
}

// Each setting is a clause of its name, which holds the value if there is one.
void Parser::Settings() {
  const Mark start = Here();
  Expect("SETTINGS");
  do {
    const Mark setting = Here();
    const std::string_view name = TakeName();
    while (Take(".")) TakeName();
    if (Take("=")) Expression();
    Clause(setting, name);
  } while (Take(","));
  Clause(start, "SETTINGS");
}

}  // namespace zkch::select_internal
