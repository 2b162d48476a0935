#include "lifecycle/reading_part.h"

#include <algorithm>
#include <utility>

#include "lifecycle/definition.h"

namespace zkch::lifecycle {
namespace {

bool IsAnyOf(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// ALTER, DELETE and UPDATE need no old rows of their own table, but may consult or copy others.
ReadingPart InChange(std::string_view sql) {
  Lexer lexer(sql);
  Token previous = lexer.NextSignificant();
  if (previous.Is("DELETE")) lexer.NextSignificant();
  bool moves = false;
  for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
       previous = std::exchange(token, lexer.NextSignificant())) {
    moves |= token.Is("MOVE");
    if (moves && previous.Is("TO") && token.Is("TABLE")) return {.unanalysed = sql};
    if (token.Is("SELECT") || (token.Is("WITH") && previous.Is("(")))
      return {.unanalysed = sql.substr(token.offset)};
    if (IsAnyOf(previous, {"FROM", "IN"}) && token.IsName() && !token.Is("PARTITION"))
      return {.unanalysed = sql.substr(previous.offset)};
    // IN (table), and in(value, table).
    if (previous.Is("IN") && token.Is("(") && Lexer(sql, token.end()).NextSignificant().IsName())
      return {.unanalysed = sql.substr(previous.offset)};
  }
  return {};
}

bool HasWord(std::string_view sql, std::initializer_list<std::string_view> words) {
  Lexer lexer(sql);
  for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
       token = lexer.NextSignificant()) {
    if (IsAnyOf(token, words)) return true;
  }
  return false;
}

}  // namespace

ReadingPart ReadingPartOf(std::string_view sql) {
  Lexer lexer(sql);
  const Token verb = lexer.NextSignificant();
  if (IsAnyOf(verb, {"SELECT", "WITH", "FROM", "("})) return {sql};
  // A statement may be followed by another.
  if (HasWord(sql, {"PARALLEL"}) && HasWord(sql, {"SELECT"})) return {.unanalysed = sql};
  if (verb.Is("INSERT")) return HasWord(sql, {"SELECT"}) ? ReadingPart{sql} : ReadingPart();
  if (IsAnyOf(verb, {"CREATE", "REPLACE", "ATTACH"})) {
    const std::string_view select = QueryAfter("AS", sql);
    const std::string_view head = sql.substr(0, sql.size() - select.size());
    if (HasWord(head, {"CLONE"})) return {.unanalysed = sql};
    const std::string object = Summarize(head).object;
    const bool runs = object == "TABLE" || HasWord(head, {"POPULATE", "REFRESH"});
    return runs ? ReadingPart{select} : ReadingPart();
  }
  if (IsAnyOf(verb, {"ALTER", "DELETE", "UPDATE"})) return InChange(sql);
  if (IsAnyOf(verb, {"SHOW",   "DESCRIBE", "DESC",     "EXISTS", "EXPLAIN", "SET",    "USE",
                     "SYSTEM", "GRANT",    "REVOKE",   "KILL",   "CHECK",   "DROP",   "TRUNCATE",
                     "RENAME", "EXCHANGE", "OPTIMIZE", "DETACH", "UNDROP",  "BACKUP", "RESTORE",
                     "BEGIN",  "COMMIT",   "ROLLBACK", "MOVE"}) ||
      verb.kind == TokenKind::kEnd) {
    return {};
  }
  return {.unanalysed = sql};
}

Verb VerbOf(std::string_view sql) {
  const Token verb = Lexer(sql).NextSignificant();
  if (verb.Is("INSERT")) return Verb::kInsert;
  if (IsAnyOf(verb, {"CREATE", "REPLACE", "ATTACH"})) return Verb::kCreate;
  return IsAnyOf(verb, {"ALTER", "DELETE", "UPDATE"}) ? Verb::kChange : Verb::kOther;
}

bool WasCut(std::string_view sql, size_t cut_length) {
  if (sql.size() + 4 > cut_length && sql.size() <= cut_length) return true;
  return sql.ends_with(" characters)") &&
         sql.find("... (truncated ", sql.size() - std::min<size_t>(sql.size(), 48)) !=
             std::string_view::npos;
}

}  // namespace zkch::lifecycle
