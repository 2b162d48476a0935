// ClickHouse reserves no word, so a keyword is known only by its place: the head of a statement is
// read in order, and the rest is searched outside brackets, up to the query that it may end in.
#include "zkch/sql/statement.h"

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "sql/outline.h"

namespace zkch {
namespace {

struct ObjectSpelling {
  std::string_view words;
  std::string_view object;
};

constexpr ObjectSpelling kObjectSpellings[] = {
    {"ALL TABLES FROM", "DATABASE"},
    {"TABLES FROM", "DATABASE"},
    {"DATABASE", "DATABASE"},
    {"TABLE", "TABLE"},
    {"TABLES", "TABLE"},
    {"VIEW", "VIEW"},
    {"MATERIALIZED VIEW", "VIEW"},
    {"LIVE VIEW", "VIEW"},
    {"WINDOW VIEW", "VIEW"},
    {"DICTIONARY", "DICTIONARY"},
    {"DICTIONARIES", "DICTIONARY"},
    {"INDEX", "INDEX"},
    {"UNIQUE INDEX", "INDEX"},
    {"USER", "USER"},
    {"ROLE", "ROLE"},
    {"QUOTA", "QUOTA"},
    {"ROW POLICY", "ROW POLICY"},
    {"POLICY", "ROW POLICY"},
    {"MASKING POLICY", "MASKING POLICY"},
    {"SETTINGS PROFILE", "SETTINGS PROFILE"},
    {"PROFILE", "SETTINGS PROFILE"},
    {"NAMED COLLECTION", "NAMED COLLECTION"},
    {"FUNCTION", "FUNCTION"},
    {"WORKLOAD", "WORKLOAD"},
    {"RESOURCE", "RESOURCE"},
};

// What SYSTEM STOP and SYSTEM START can do to one table.
constexpr std::string_view kTableActivities =
    "MERGES,TTL MERGES,MOVES,FETCHES,REPLICATED SENDS,DISTRIBUTED SENDS,REPLICATION QUEUES,"
    "PULLING REPLICATION LOG,CLEANUP,VIEW,REPLICATED VIEW";
constexpr std::string_view kTargetedActions =
    "SYNC REPLICA,RESTART REPLICA,RESTORE REPLICA,DROP REPLICA,SYNC DATABASE REPLICA,"
    "RESTORE DATABASE REPLICA,DROP DATABASE REPLICA,FLUSH DISTRIBUTED,RELOAD DICTIONARY,"
    "REFRESH VIEW,WAIT VIEW,CANCEL VIEW,WAIT LOADING PARTS,LOAD PRIMARY KEY,UNLOAD PRIMARY KEY,"
    "PREWARM MARK CACHE,PREWARM PRIMARY INDEX CACHE";

bool IsNamedObject(std::string_view object) {
  return IsOneOf(object, {"TABLE", "VIEW", "DICTIONARY", "DATABASE"});
}

class StatementReader {
 public:
  explicit StatementReader(std::string_view sql) : sql_(sql) {
    Lexer lexer(sql);
    for (Token token; (token = lexer.NextSignificant()).kind != TokenKind::kEnd;) {
      if (!token.Is(";")) {
        tokens_.push_back(token);
      } else if (!tokens_.empty()) {
        break;
      }
    }
  }

  Outline Run() && {
    while (Accept("(")) {
    }
    if (Peek().kind != TokenKind::kWord) return {};
    statement_.verb = absl::AsciiStrToUpper(std::string(tokens_[next_++].text));
    ReadHead();
    if (!VerbIs({"SELECT", "WITH", "FROM", "EXPLAIN", "INSERT"})) ReadClauses();
    for (const ObjectName& name : statement_.names) statement_.targets.push_back(ToString(name));
    outline_.statement = std::move(statement_);
    return std::move(outline_);
  }

 private:
  bool VerbIs(std::initializer_list<std::string_view> verbs) const {
    return IsOneOf(statement_.verb, verbs);
  }

  Token Peek(size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : Token();
  }

  // A word before a dot is a database's name, whatever it spells.
  bool Accept(std::string_view phrase) {
    size_t ahead = 0;
    for (const std::string_view word : Split(phrase, ' ')) {
      if (!Peek(ahead++).Is(word)) return false;
    }
    if (Peek(ahead - 1).IsName() && Peek(ahead).Is(".")) return false;
    next_ += ahead;
    return true;
  }

  // The first of the phrases, which commas separate, that comes next. Empty if none does.
  std::string_view AcceptAny(std::string_view phrases) {
    for (const std::string_view phrase : Split(phrases, ',')) {
      if (Accept(phrase)) return phrase;
    }
    return {};
  }

  bool AfterAny(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](auto word) { return tokens_[next_ - 1].Is(word); });
  }

  // An identifier, or a query parameter such as {db:Identifier}.
  std::string ReadIdentifier() {
    if (Peek().IsName()) return Unquote(tokens_[next_++]);
    if (!Peek().Is("{") || !Peek(4).Is("}")) return {};
    next_ += 5;
    return std::string(Source(next_ - 5, next_));
  }

  ObjectName ReadName() {
    std::string first = ReadIdentifier();
    if (first.empty() || !Accept(".")) return {"", std::move(first)};
    return {std::move(first), ReadIdentifier()};
  }

  bool ReadTarget(bool database) {
    ObjectName name = database ? ObjectName{ReadIdentifier(), ""} : ReadName();
    if (name == ObjectName()) return false;
    statement_.names.push_back(std::move(name));
    return true;
  }

  std::string_view Source(size_t begin, size_t end) const {
    return sql_.substr(tokens_[begin].offset, tokens_[end - 1].end() - tokens_[begin].offset);
  }

  void ReadHead() {
    if (VerbIs({"SYSTEM"})) return ReadSystem();
    if (VerbIs({"BACKUP", "RESTORE"})) return ReadBackupList();
    if (VerbIs({"INSERT", "DELETE", "UPDATE"})) return ReadWrittenTable();
    const bool tables_only = VerbIs({"TRUNCATE", "RENAME", "EXISTS", "DESCRIBE", "DESC"});
    if (!tables_only && !VerbIs({"CREATE", "ATTACH", "REPLACE", "ALTER", "DROP", "UNDROP", "DETACH",
                                 "EXCHANGE", "OPTIMIZE", "CHECK", "MOVE"})) {
      return;
    }
    statement_.replaces = VerbIs({"REPLACE"}) || Accept("OR REPLACE");
    Accept("TEMPORARY");
    if (!tables_only) SkipSecurity();
    statement_.object = ReadObject(tables_only);
    if (statement_.object.empty() && tables_only) statement_.object = "TABLE";
    statement_.conditional = !AcceptAny("IF NOT EXISTS,IF EXISTS").empty();
    Accept("IF EMPTY");
    if (statement_.object == "INDEX") {
      if (!ReadIdentifier().empty() && Accept("ON")) ReadTarget(false);
    } else if (IsNamedObject(statement_.object)) {
      ReadTargets();
    }
  }

  // [DEFINER = user[@host]] [SQL SECURITY kind], in either order, may precede VIEW.
  void SkipSecurity() {
    while (!AcceptAny("DEFINER =,DEFINER,SQL SECURITY,@").empty()) ++next_;
  }

  std::string_view ReadObject(bool named_only) {
    for (const auto& [words, object] : kObjectSpellings) {
      if ((!named_only || IsNamedObject(object)) && Accept(words)) return object;
    }
    return {};
  }

  void ReadTargets() {
    if (VerbIs({"DESCRIBE", "DESC"}) && (Peek(1).Is("(") || Peek().Is("SELECT"))) return;
    const bool several = VerbIs({"DROP", "DETACH", "TRUNCATE", "RENAME", "EXCHANGE"});
    while (ReadTarget(statement_.object == "DATABASE") && several &&
           (Accept(",") || (VerbIs({"RENAME", "EXCHANGE"}) && !AcceptAny("TO,AND").empty()))) {
      Accept("IF EXISTS");
    }
    if (Peek(1).kind == TokenKind::kString && Accept("UUID")) statement_.uuid = Unquote(Peek());
  }

  void ReadWrittenTable() {
    if (VerbIs({"INSERT"}) && !AcceptAny("INTO FUNCTION,INTO TABLE FUNCTION").empty()) return;
    if (!VerbIs({"UPDATE"}) && AcceptAny("INTO TABLE,INTO,FROM").empty()) return;
    statement_.object = "TABLE";
    ReadTarget(false);
  }

  // TABLE a [AS b] [PARTITIONS ...], DATABASE c [EXCEPT TABLES ...], ... The object is the first's.
  void ReadBackupList() {
    for (int depth = 0; next_ < tokens_.size();) {
      if (depth == 0 && (next_ == 1 || AfterAny({","}))) {
        Accept("TEMPORARY");
        if (const std::string_view object = ReadObject(/*named_only=*/true); !object.empty()) {
          if (statement_.object.empty()) statement_.object = object;
          ReadTarget(object == "DATABASE");
          continue;
        }
      }
      if (depth == 0 && (ReadCluster() || !AcceptAny("TO,FROM").empty())) return;
      depth += BracketChange(Peek());
      ++next_;
    }
  }

  void ReadSystem() {
    const std::string_view toggle = AcceptAny("STOP,START");
    const std::string_view action = AcceptAny(toggle.empty() ? kTargetedActions : kTableActivities);
    if (action.empty()) return;
    statement_.action = toggle.empty() ? std::string(action)
                                       : Join({std::string(toggle), std::string(action)}, " ");
    ReadCluster();
    if (action.starts_with("DROP")) {
      ++next_;  // The replica's name.
      if (Accept("FROM SHARD")) ++next_;
      const std::string_view from = AcceptAny("FROM TABLE,FROM DATABASE");
      if (!from.empty()) ReadTarget(from == "FROM DATABASE");
    } else if (action == "RELOAD DICTIONARY" && Peek().kind == TokenKind::kString) {
      statement_.names.push_back({"", Unquote(Peek())});
    } else if (!Accept("ON VOLUME")) {
      ReadTarget(action.ends_with("DATABASE REPLICA"));
    }
  }

  bool ReadCluster() {
    const Token name = Peek(2);
    if (!name.IsName() && name.kind != TokenKind::kString) return false;
    // A table may be called `cluster`: GRANT SELECT ON cluster TO u, or DEPENDS ON cluster.
    if (AfterAny({"DEPENDS"}) ||
        (VerbIs({"GRANT", "REVOKE"}) && (name.Is("TO") || name.Is("FROM")))) {
      return false;
    }
    if (!statement_.cluster.empty() || !Accept("ON CLUSTER")) return false;
    statement_.cluster = Unquote(tokens_[next_++]);
    return true;
  }

  void ReadClauses() {
    const bool has_query = IsNamedObject(statement_.object);
    for (int depth = 0; next_ < tokens_.size();) {
      if (depth == 0) {
        if (has_query && !AcceptAny("AS SELECT,AS WITH,AS FROM,AS (,MODIFY QUERY").empty()) return;
        if (ReadCluster() || (statement_.defines() && (ReadEngine() || ReadOtherTable()))) continue;
      }
      depth += BracketChange(Peek());
      ++next_;
    }
  }

  // The table after AS or TO, whose name must not pass for a keyword.
  bool ReadOtherTable() {
    const std::string_view word = AcceptAny("AS,TO");
    if (word.empty()) return false;
    ObjectName name = ReadName();
    if (word == "AS" && statement_.verb != "ATTACH" && !Peek().Is("(")) {
      statement_.copied_from = std::move(name);
    }
    return true;
  }

  bool ReadEngine() {
    // Here the word is a column or a setting, or the engine is that of a window view's state.
    const bool after_operator =
        tokens_[next_ - 1].kind == TokenKind::kOperator && !AfterAny({")", "]", "}"});
    if (after_operator || !statement_.engine.empty()) return false;
    const bool after_name =
        !statement_.names.empty() && Unquote(tokens_[next_ - 1]) == statement_.names[0].table;
    if (!after_name && AfterAny({"BY", "KEY", "TTL", "SETTINGS", "INNER"})) return false;
    if (AcceptAny("ENGINE =,ENGINE").empty()) return false;
    outline_.engine_offset = Peek().offset;
    statement_.engine = ReadIdentifier();
    if (Accept("(")) ReadArguments();
    return true;
  }

  void ReadArguments() {
    size_t start = next_;
    for (int depth = 0; next_ < tokens_.size() && depth >= 0; ++next_) {
      depth += BracketChange(Peek());
      if (depth > 0 || (depth == 0 && !Peek().Is(","))) continue;
      if (next_ > start) {
        outline_.arguments.push_back(Source(start, next_));
        statement_.engine_args.push_back(ArgumentValue(outline_.arguments.back()));
      }
      start = next_ + 1;
    }
  }

  const std::string_view sql_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  Statement statement_;
  Outline outline_;
};

}  // namespace

std::string ToString(const ObjectName& name) {
  return name.database + (name.database.empty() || name.table.empty() ? "" : ".") + name.table;
}

bool Statement::defines() const {
  return IsOneOf(verb, {"CREATE", "ATTACH", "REPLACE"}) &&
         IsOneOf(object, {"TABLE", "VIEW", "DATABASE"});
}

std::string ArgumentValue(std::string_view source) {
  const Token token = Lexer(source).Next();
  return token.kind == TokenKind::kString && token.end() == source.size() ? Unquote(token)
                                                                          : std::string(source);
}

Outline OutlineOf(std::string_view sql) { return StatementReader(sql).Run(); }

Statement Summarize(std::string_view sql) { return OutlineOf(sql).statement; }

}  // namespace zkch
