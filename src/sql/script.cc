// Text that a person wrote: several statements, which may be malformed and may hold secrets.
#include "base/status.h"
#include "base/text.h"
#include "sql/outline.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

bool IsKnownVerb(std::string_view verb) {
  return IsOneOf(
      verb,
      {"ALTER",    "ATTACH",   "BACKUP",   "BEGIN",  "CHECK",    "COMMIT",   "CREATE", "DELETE",
       "DESC",     "DESCRIBE", "DETACH",   "DROP",   "EXCHANGE", "EXECUTE",  "EXISTS", "EXPLAIN",
       "FROM",     "GRANT",    "INSERT",   "KILL",   "MOVE",     "OPTIMIZE", "RENAME", "REPLACE",
       "RESTORE",  "REVOKE",   "ROLLBACK", "SELECT", "SET",      "SHOW",     "START",  "SYSTEM",
       "TRUNCATE", "UNDROP",   "UPDATE",   "USE",    "WATCH",    "WITH"});
}

// The text is not quoted: in malformed SQL, any of it may be a secret.
absl::Status ScriptProblem(std::string_view sql, size_t offset, std::string_view what) {
  return BadInput("line {} of the SQL: {}", std::ranges::count(sql.substr(0, offset), '\n') + 1,
                  what);
}

// Each from its first token to its last.
absl::StatusOr<std::vector<std::string_view>> SplitScript(std::string_view sql) {
  std::vector<std::string_view> statements;
  std::vector<size_t> open;
  size_t begin = 0;
  size_t end = 0;
  for (Lexer lexer(sql);;) {
    const Token token = lexer.NextSignificant();
    if (token.kind == TokenKind::kEnd || token.Is(";")) {
      if (!open.empty()) return ScriptProblem(sql, open.back(), "a bracket is not closed");
      if (end > begin) statements.push_back(sql.substr(begin, end - begin));
      if (token.kind == TokenKind::kEnd) return statements;
      begin = end;
      continue;
    }
    if (token.kind == TokenKind::kError && (IsQuotedToken(token) || token.text.starts_with("/*"))) {
      return ScriptProblem(sql, token.offset, "a quote or comment is not closed");
    }
    if (BracketChange(token) > 0) open.push_back(token.offset);
    if (BracketChange(token) < 0) {
      if (open.empty()) return ScriptProblem(sql, token.offset, "a bracket closes nothing");
      open.pop_back();
    }
    if (begin == end) begin = token.offset;
    end = token.end();
  }
}

size_t OffsetIn(std::string_view whole, std::string_view part) {
  return static_cast<size_t>(part.data() - whole.data());
}

// An argument is a secret by its place, so it is masked as part of the whole statement.
Statement MaskedSummary(std::string_view sql) {
  Outline outline = OutlineOf(sql);
  const SecretRanges secrets = FindSecrets(sql);
  for (size_t i = 0; i < outline.arguments.size(); ++i) {
    const std::string_view argument = outline.arguments[i];
    const size_t begin = OffsetIn(sql, argument);
    const size_t end = begin + argument.size();
    SecretRanges inside;
    for (const SecretRange& secret : secrets) {
      if (secret.end <= begin || secret.begin >= end) continue;
      inside.push_back({std::max(secret.begin, begin) - begin, std::min(secret.end, end) - begin});
    }
    // Unquoting may bring out a URL that was written in hex.
    outline.statement.engine_args[i] = MaskSecrets(ArgumentValue(ReplaceRanges(argument, inside)));
  }
  outline.statement.masked_sql = ReplaceRanges(sql, secrets);
  return std::move(outline.statement);
}

}  // namespace

absl::StatusOr<std::vector<Statement>> SummarizeScript(std::string_view sql) try {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<std::string_view> texts, SplitScript(sql));
  if (texts.empty()) return BadInput("the SQL holds no statement");
  std::vector<Statement> statements;
  for (const std::string_view text : texts) {
    statements.push_back(MaskedSummary(text));
    if (!IsKnownVerb(statements.back().verb)) {
      return ScriptProblem(sql, OffsetIn(sql, text),
                           "a statement must start with a verb such as CREATE, ALTER or DROP");
    }
  }
  return statements;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
