#include "check/ddl_replay.h"

#include <algorithm>

#include "sql/outline.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

using StatementTokens = std::vector<Token>;
using Keywords = std::initializer_list<std::string_view>;

bool IsKeyword(const Token& token, Keywords words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// A column of such a name counts too, which errs on the safe side.
bool HasKeyword(const StatementTokens& tokens, Keywords words) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return IsKeyword(token, words); });
}

// The place of ON in the clause that names the statement's cluster.
std::optional<size_t> FindOnCluster(const StatementTokens& tokens, const std::string& cluster) {
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    if (tokens[i].Is("ON") && tokens[i + 1].Is("CLUSTER") && Unquote(tokens[i + 2]) == cluster)
      return i;
  }
  return std::nullopt;
}

// Where each command of an ALTER starts. Newer servers put each in brackets.
std::vector<size_t> AlterCommandStarts(const StatementTokens& tokens, size_t first) {
  std::vector<size_t> starts;
  int depth = 0;
  for (size_t i = first; i < tokens.size(); ++i) {
    if (depth == 0 && tokens[i].Is("SETTINGS") && i + 2 < tokens.size() && tokens[i + 2].Is("="))
      break;
    if (i == first || (depth == 0 && tokens[i - 1].Is(",")))
      starts.push_back(tokens[i].Is("(") ? i + 1 : i);
    depth += BracketChange(tokens[i]);
  }
  return starts;
}

bool OnlyAdds(const StatementTokens& tokens, const std::vector<size_t>& commands) {
  return !commands.empty() && std::ranges::all_of(commands, [&](size_t start) {
    return start + 2 < tokens.size() && tokens[start].Is("ADD") &&
           IsKeyword(tokens[start + 1], {"COLUMN", "INDEX", "PROJECTION", "CONSTRAINT"});
  });
}

TaskReplay::Risk RiskOfCreate(const Statement& statement, const StatementTokens& tokens) {
  const bool holds_rows = IsOneOf(statement.object, {"TABLE", "VIEW"});
  if (statement.replaces)
    return holds_rows ? TaskReplay::Risk::kLosesRows : TaskReplay::Risk::kOutdated;
  // A view that refreshes replaces the rows of its target.
  if (statement.object == "VIEW" && HasKeyword(tokens, {"REFRESH"}))
    return TaskReplay::Risk::kLosesRows;
  if (holds_rows && HasKeyword(tokens, {"POPULATE", "CLONE"}))
    return TaskReplay::Risk::kAppliesTwice;
  // A projection's SELECT is in brackets, after its name.
  const auto fills = std::ranges::adjacent_find(tokens, [](const Token& a, const Token& b) {
    return a.Is("AS") && IsKeyword(b, {"SELECT", "WITH", "FROM", "("});
  });
  if (statement.object == "TABLE" && fills != tokens.end()) return TaskReplay::Risk::kAppliesTwice;
  return statement.object.empty() ? TaskReplay::Risk::kOutdated : TaskReplay::Risk::kNone;
}

TaskReplay::Risk RiskOfChange(const Statement& statement, const StatementTokens& tokens) {
  if (!IsOneOf(statement.object, {"TABLE", "VIEW", "DATABASE"})) return TaskReplay::Risk::kOutdated;
  if (HasKeyword(tokens, {"DROP", "TRUNCATE", "DELETE", "CLEAR", "REPLACE", "TTL", "DEDUPLICATE"}))
    return TaskReplay::Risk::kLosesRows;
  if (HasKeyword(tokens, {"UPDATE", "ATTACH", "DETACH", "MOVE", "FETCH", "RENAME", "EXCHANGE"}))
    return TaskReplay::Risk::kAppliesTwice;
  return statement.verb == "OPTIMIZE" ? TaskReplay::Risk::kNone : TaskReplay::Risk::kOutdated;
}

// The word after which a CREATE takes IF NOT EXISTS.
size_t ObjectWordOfCreate(const StatementTokens& tokens) {
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (!tokens[i - 1].Is("=") &&
        IsKeyword(tokens[i],
                  {"TABLE", "VIEW", "DATABASE", "DICTIONARY", "INDEX", "USER", "ROLE", "QUOTA",
                   "POLICY", "PROFILE", "COLLECTION", "FUNCTION", "WORKLOAD", "RESOURCE"})) {
      return i;
    }
  }
  return tokens.size();
}

// `guarded` holds, in order, the tokens that IF NOT EXISTS is to follow.
std::string ForOneServer(std::string_view query, const StatementTokens& tokens, size_t on_cluster,
                         const std::vector<size_t>& guarded) {
  std::string sql;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i >= on_cluster && i < on_cluster + 3) continue;
    const bool spaced = i > 0 && (tokens[i - 1].end() < tokens[i].offset || i == on_cluster + 3);
    if (spaced) sql += ' ';
    sql += query.substr(tokens[i].offset, tokens[i].text.size());
    if (std::ranges::binary_search(guarded, i) && i + 1 < tokens.size() && !tokens[i + 1].Is("IF"))
      sql += " IF NOT EXISTS";
  }
  return sql;
}

// A statement about users, roles and the like concerns all of their kind.
std::vector<ObjectName> SubjectsOf(const Statement& statement) {
  if (statement.names.empty()) return {{"", statement.object}};
  return statement.names;
}

}  // namespace

TaskReplay ReplayOf(const DdlTask& task) {
  if (!task.entry) return {};
  const std::string& query = task.entry->query;
  TaskReplay replay{Summarize(query)};
  const Statement& statement = replay.statement;
  StatementTokens tokens = Tokenize(query);
  if (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  const std::optional<size_t> on_cluster = FindOnCluster(tokens, statement.cluster);
  const bool whole = std::ranges::none_of(
      tokens, [](const Token& token) { return token.Is(";") || token.kind == TokenKind::kError; });
  replay.risk = RiskOfChange(statement, tokens);
  if (!on_cluster || !whole) {
    replay.risk = std::max(replay.risk, TaskReplay::Risk::kOutdated);
    return replay;
  }

  std::vector<size_t> guarded;
  if (statement.verb == "CREATE") {
    replay.risk = RiskOfCreate(statement, tokens);
    if (replay.risk == TaskReplay::Risk::kNone) guarded = {ObjectWordOfCreate(tokens)};
  } else if (statement.verb == "ALTER" && statement.object == "TABLE") {
    const std::vector<size_t> commands = AlterCommandStarts(tokens, *on_cluster + 3);
    replay.commands = commands.size();
    const bool adds = OnlyAdds(tokens, commands);
    if (adds) replay.risk = TaskReplay::Risk::kNone;
    // The oldest of the servers that write version 1 have no IF NOT EXISTS in an ALTER.
    for (size_t i = 0; adds && task.entry->version > 1 && i < commands.size(); ++i)
      guarded.push_back(commands[i] + 1);
  }
  if (MaskSecrets(query) == query) replay.sql = ForOneServer(query, tokens, *on_cluster, guarded);
  return replay;
}

LaterChanges::LaterChanges(const DdlQueue& queue) {
  for (const DdlTask& task : queue.tasks) {
    const TaskReplay replay = ReplayOf(task);
    if (replay.risk == TaskReplay::Risk::kNone) continue;
    for (const ObjectName& subject : SubjectsOf(replay.statement)) last_[subject] = &task;
  }
}

const DdlTask* LaterChanges::After(const DdlTask& task, const Statement& statement) const {
  const DdlTask* last = &task;
  for (const ObjectName& subject : SubjectsOf(statement)) {
    // Its database may have been dropped, and a later task may leave the database unsaid.
    for (const ObjectName& name :
         {subject, ObjectName{subject.database, ""}, ObjectName{"", subject.table}}) {
      const auto found = last_.find(name);
      if (name != ObjectName() && found != last_.end() && found->second->name > last->name)
        last = found->second;
    }
  }
  return last == &task ? nullptr : last;
}

}  // namespace zkch
