#include "zkch/sql/statement.h"

#include "base/json.h"
#include "base/text.h"
#include "support/process.h"
#include "zkch/sql/secrets.h"

namespace zkch::test {
namespace {

TEST(SqlDdlTest, AnswersEveryLabelledCase) {
  const std::string corpus = ReadText(DataPath("sql/ddl.jsonl"));
  std::vector<json::object> cases;
  std::string script;
  for (const std::string_view line : Split(Trim(corpus), '\n')) {
    cases.push_back(Must(ParseJsonObject(line)));
    script += JsonFields(cases.back()).String("sql") + ";\n";
  }
  const RunResult result = Tool("zkch", {"sql", "ddl", "--format", "json"}, {}, script);
  const std::string text = Tool("zkch", {"sql", "ddl"}, {}, script).out;
  const std::vector<std::string_view> lines = Split(Trim(result.out), '\n');
  ASSERT_EQ(lines.size(), cases.size()) << result;
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(lines[i]);
    const json::object answer = Must(ParseJsonObject(lines[i]));
    for (const char* field : {"verb", "object", "targets", "cluster", "engine"}) {
      EXPECT_EQ(answer.at(field), cases[i].at(field));
    }
    JsonFields expected(cases[i]);
    std::vector<std::string> arguments = expected.Strings("engine_args");
    EXPECT_EQ(Summarize(expected.String("sql")).engine_args, arguments);
    for (const std::string& secret : expected.Strings("secrets")) {
      EXPECT_THAT(result.out + text, Not(HasSubstr(secret)));
      for (std::string& argument : arguments) {
        if (const size_t at = argument.find(secret); at != std::string::npos)
          argument.replace(at, secret.size(), "[HIDDEN]");
      }
    }
    EXPECT_EQ(JsonFields(answer).Strings("engine_args"), arguments);
  }
}

TEST(SqlDdlTest, ReadsAFileAndNamesWhatIsWrong) {
  const TempDir directory;
  WriteText(directory / "a.sql", "DROP TABLE a, `b\x1b` -- ;\n;;");
  EXPECT_EQ(Tool("zkch", {"sql", "ddl", directory / "a.sql"}).out,
            "verb         DROP\nobject       TABLE\ntargets      a\n             b\\x1b\n");
  EXPECT_EQ(Tool("zkch", {"sql", "ddl", directory / "none.sql"}).exit_code, 2);
  EXPECT_EQ(Tool("zkch", {"sql"}).exit_code, 2);
  for (const auto& [sql, error] : std::map<std::string, std::string>{
           {" ; -- nothing", "no statement"},
           {"SELECT 1;\nCREATE USER u IDENTIFIED BY 'swordfish", "line 2 of the SQL: a quote"},
           {"CREATE TABLE t (a Int8; DROP TABLE t", "bracket is not closed"},
           {"SELECT 1)", "closes nothing"},
           {"swordfish TABLE t", "must start with a verb"}}) {
    const RunResult result = Tool("zkch", {"sql", "ddl"}, {}, sql);
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.out + result.err, AllOf(HasSubstr(error), Not(HasSubstr("swordfish"))));
  }
}

TEST(SummarizeTest, KnowsKeywordsByTheirPlace) {
  // The answers are object|targets|cluster|engine|arguments.
  for (const auto& [sql, expected] : std::map<std::string, std::string>{
           {"CREATE TABLE engine AS engine ENGINE Log", "TABLE|engine||Log|"},
           {"CREATE TABLE key ENGINE = Log AS SELECT 1", "TABLE|key||Log|"},
           {"CREATE TABLE t (engine Int8) ORDER BY engine SETTINGS engine = 1", "TABLE|t|||"},
           {"CREATE VIEW v AS SELECT engine FROM a JOIN b ON cluster IN (1)", "VIEW|v|||"},
           {"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 DAY DEPENDS ON cluster TO engine AS SELECT "
            "1",
            "VIEW|v|||"},
           {"CREATE OR REPLACE DEFINER = u SQL SECURITY DEFINER VIEW v ON CLUSTER c AS SELECT 1",
            "VIEW|v|c||"},
           {"CREATE WINDOW VIEW v INNER ENGINE Memory ENGINE = Log AS SELECT 1", "VIEW|v||Log|"},
           {"CREATE TABLE {d:Identifier}.t (a Int8) ENGINE = X([1, 2], {'a': 1, 'b': 2}, 'a' || "
            "'b')",
            "TABLE|{d:Identifier}.t||X|[1, 2];{'a': 1, 'b': 2};'a' || 'b'"},
           {"ALTER TABLE t UPDATE engine = x WHERE 1", "TABLE|t|||"},
           {"CREATE INDEX IF NOT EXISTS i ON d.t ON CLUSTER c (a) TYPE minmax", "INDEX|d.t|c||"},
           {"DROP TABLE IF EXISTS IF EMPTY a, d.2020_b ON CLUSTER c; DROP TABLE z",
            "TABLE|a;d.2020_b|c||"},
           {"TRUNCATE database.t", "TABLE|database.t|||"},
           {"TRUNCATE user", "TABLE|user|||"},
           {"TRUNCATE ALL TABLES FROM IF EXISTS d ON CLUSTER c", "DATABASE|d|c||"},
           {"RENAME TABLE a TO b, c TO d ON CLUSTER e", "TABLE|a;b;c;d|e||"},
           {"EXCHANGE DICTIONARIES a AND b", "DICTIONARY|a;b|||"},
           {"DELETE FROM d.t ON CLUSTER c WHERE 1", "TABLE|d.t|c||"},
           {"UPDATE d.t ON CLUSTER c SET a = 1 WHERE 1", "TABLE|d.t|c||"},
           {"INSERT INTO FUNCTION file('a') VALUES (1)", "||||"},
           {"BACKUP TABLE a AS b, DATABASE d ON CLUSTER c TO Disk('x', 'y')", "TABLE|a;d|c||"},
           {"CREATE ROW POLICY p ON CLUSTER c ON d.t USING 1", "ROW POLICY||c||"},
           {"GRANT SELECT ON cluster TO u", "||||"},
           {"GRANT SELECT ON d.* TO u ON CLUSTER c", "||c||"},
           {"KILL MUTATION ON CLUSTER c WHERE 1", "||c||"},
           {"SYSTEM STOP MERGES ON CLUSTER c", "||c||"},
           {"SYSTEM STOP TTL MERGES d.t ON CLUSTER c", "|d.t|c||"},
           {"SYSTEM DROP REPLICA 'r' FROM TABLE d.t", "|d.t|||"},
           {"SYSTEM FLUSH LOGS ON CLUSTER c", "||c||"}}) {
    const Statement s = Summarize(sql);
    EXPECT_EQ(
        Join({s.object, Join(s.targets, ";"), s.cluster, s.engine, Join(s.engine_args, ";")}, "|"),
        expected)
        << sql;
    for (size_t size = 0; size < sql.size(); ++size) {
      EXPECT_LE(Summarize(sql.substr(0, size)).targets.size(), s.targets.size() + 1) << sql;
    }
  }
  EXPECT_THAT(Summarize("DROP TABLE `a.b`, a.b").names,
              ElementsAre(ObjectName{"", "a.b"}, ObjectName{"a", "b"}));
}

TEST(SummarizeTest, TellsMaskingWhoseEngineItIs) {
  EXPECT_THAT(
      MaskSecrets("CREATE TABLE database.t (a Int8) ENGINE = MySQL('h', 'd', 't', 'user', 'pw')"),
      HasSubstr("'user', '[HIDDEN]')"));
  EXPECT_THAT(Must(SummarizeScript(
                  "CREATE DATABASE table ENGINE = PostgreSQL('h', 'd', 'u', 'a' || 'b', 's')"))[0]
                  .engine_args[3],
              "[HIDDEN]");
  EXPECT_THAT(
      Must(SummarizeScript("CREATE TABLE t (a Int8) ENGINE = URL('http://u:pw@h/', CSV)"))[0]
          .engine_args,
      ElementsAre("http://u:[HIDDEN]@h/", "CSV"));
}

}  // namespace
}  // namespace zkch::test
