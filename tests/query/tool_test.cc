// `zkch sql ranges` and `zkch sql global`, and the labelled cases.
#include "query/fixture.h"
#include "support/modern.h"
#include "support/process.h"
#include "zkch/report/ranges.h"
#include "zkch/sql/select.h"

namespace zkch::test::query {
namespace {

RunResult RangesTool(std::string_view sql, std::vector<std::string> more = {},
                     const std::string& schema = DataPath("sql/schema.json")) {
  more.insert(more.begin(), {"sql", "ranges", "--schema", schema, "--database", "db"});
  return Tool("zkch", more, {}, sql);
}

absl::StatusOr<Relations> SchemaOf(std::string_view text) {
  const TempDir directory;
  WriteText(directory / "schema.json", text);
  return ReadSchemaFile(directory / "schema.json", "db");
}

TEST(LabelledCases, EveryRangeIsExact) {
  std::vector<json::object> cases = ReadCases("sql/ranges.jsonl");
  for (json::object& labelled : ReadCases("sql/ranges-more.jsonl"))
    cases.push_back(std::move(labelled));
  ASSERT_GT(cases.size(), 100);
  for (const json::object& labelled : cases) {
    JsonFields fields(labelled);
    const Relations relations =
        fields.Has("schema") ? Must(SchemaOf(JsonLine(fields.Object("schema")))) : Shop();
    const RangeOptions options =
        Must(ParseRangeOptions(fields.String("now"), "UTC", fields.String("default_database")));
    const QueryRanges ranges = Must(FindRanges(fields.String("sql"), relations, options));
    EXPECT_EQ(Must(ParseJsonObject(RenderRanges(ranges, Format::kJson))),
              (json::object{{"tables", fields.Object("tables")}}))
        << fields.String("sql");
  }
}

TEST(LabelledCases, EveryRewriteIsExactAndFinal) {
  const std::vector<json::object> cases = ReadCases("sql/global.jsonl");
  ASSERT_THAT(cases, Not(IsEmpty()));
  for (const json::object& labelled : cases) {
    JsonFields fields(labelled);
    EXPECT_EQ(Must(MakeGlobal(fields.String("sql"))), fields.String("expected"));
    EXPECT_EQ(Must(MakeGlobal(fields.String("expected"))), fields.String("expected"));
  }
}

TEST(RangesTool, PrintsJsonAndText) {
  const std::string sql = "SELECT 1 FROM orders, other WHERE order_date >= today() - 1";
  const RunResult json = RangesTool(sql, {"--now", std::string(kNow), "--format", "json"});
  EXPECT_EQ(json.exit_code, 0) << json;
  EXPECT_EQ(JsonLine(Must(ParseJsonObject(json.out))),
            R"({"tables": {"db.orders": {"from": "2024-03-14", "to": null}, )"
            R"("db.other": {"from": null, "to": null}}})"
            "\n");
  EXPECT_THAT(RangesTool(sql, {"--now", "2024-03-15T23:00:00Z", "--timezone", "Asia/Tokyo"}).out,
              AllOf(HasSubstr("db.orders  2024-03-15  unbounded"), HasSubstr("not in the schema")));
}

TEST(RangesTool, SaysWhatItCannotName) {
  const std::string sql = "SELECT 1 FROM merge('db', '^ord'), {t:Identifier}, logs WHERE 0";
  EXPECT_EQ(JsonLine(Must(ParseJsonObject(RangesTool(sql, {"--format", "json"}).out))),
            R"({"tables": {"db.logs": {"from": null, "to": null, "empty": true}, )"
            R"("db.orders": {"from": null, "to": null, "empty": true}}, )"
            R"("patterns": [{"database": "db", "table_pattern": "^ord"}], )"
            R"("unresolved": ["{parameter}"]})"
            "\n");
  EXPECT_THAT(RangesTool(sql).out, AllOf(HasSubstr("matches '^ord'"), HasSubstr("no day can match"),
                                         HasSubstr("through {parameter}")));
  EXPECT_THAT(RangesTool("SELECT 1 FROM `a\\x1b[2J`").out, Not(HasSubstr("\x1b")));
}

TEST(RangesTool, NamesTheCauseOfBadInput) {
  const auto expect_refusal = [](const RunResult& result, const std::string& cause) {
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_THAT(result.out, IsEmpty());
  };
  expect_refusal(RangesTool("SELECT 1\nFROM orders WHERE"), "line 2, column 18");
  expect_refusal(RangesTool("SELECT 1", {"--now", "15/03/2024"}), "'15/03/2024' is not a time");
  expect_refusal(RangesTool("SELECT 1", {"--timezone", "Mars/Base"}), "not a time zone");
  expect_refusal(RangesTool("SELECT 1", {}, "/no/such.json"), "/no/such.json");
  expect_refusal(Tool("zkch", {"sql", "global"}, {}, "DROP TABLE t"), "expected SELECT");
}

TEST(SchemaFile, HoldsTablesViewsAndForwards) {
  const Relations relations =
      Must(SchemaOf("\ufeff"
                    R"json({
    "t": {"partition_key": "r, ds", "encoding": "YYYYMMDD", "columns": {"r": "UInt8", "ds": "String"}},
    "`a.b`.c": {"partition_key": null, "columns": {}},
    "m": {"partition_key": "d", "columns": {"d": "Date", "ts": "DateTime"}, "materialized": {"d": "ts"}},
    "db.all": {"forwards_to": ["t"]},
    "db.v": {"view": "SELECT ds AS day FROM all"}})json"));
  EXPECT_TRUE(relations.contains({"a.b", "c"}));
  const QueryRanges ranges = Ranges("SELECT 1 FROM v WHERE day > '20240301'", relations);
  EXPECT_EQ(Brief(ranges), "t 03-02..");
  EXPECT_EQ(Brief(Ranges("SELECT 1 FROM m WHERE ts > now()", relations)), "m 03-15..");
  EXPECT_THAT(RenderRanges(ranges, Format::kText), HasSubstr("Through db.all, db.v."));
}

TEST(SchemaFile, NamesTheEntryAtFault) {
  for (const auto& [text, cause] : std::vector<Case>{
           {"[]", "not a JSON object"},
           {"\xff\xfe{", "UTF-16"},
           {R"({"t": 1})", "db.t: not an object"},
           {R"({"db.": {}})", "not a name"},
           {R"({"t": {"columns": {}}})", "db.t: field \"partition_key\" is missing"},
           {R"({"t": {"partition_key": "f(", "columns": {}}})", "partition_key: line 1, column 3"},
           {R"({"t": {"partition_key": "", "columns": {"a": 1}}})", "column \"a\""},
           {R"({"t": {"partition_key": "", "columns": {}, "encoding": "x"}})", "\"encoding\""},
           {R"({"t": {"partition_key": "", "columns": {}, "encoding": "seconds"}})", "no column"},
           {R"({"t": {"partition_key": "", "columns": {}, "materialized": {"d": "1"}}})",
            "column \"d\""},
           {R"({"t": {"forwards_to": [], "distributed": "no"}})", "distributed"},
           {R"({"t": {"view": "SELECT 1"}, "db.t": {"view": "SELECT 2"}})", "given twice"}}) {
    EXPECT_THAT(SchemaOf(text), FailsWith(absl::StatusCode::kInvalidArgument, cause)) << text;
  }
}

TEST(GlobalTool, KeepsEveryOtherByte) {
  const auto query = [](std::string_view global) {
    return fmt::format(
        "\ufeff-- a JOIN b\r\nSELECT 'x IN (SELECT 1)', \"join\" FROM a /* JOIN */ {0}left\r\n"
        "\tjoin b USING k WHERE k {0}NOT /**/ IN (SELECT 1)\r\nFORMAT JSON SETTINGS a = 1 ;\r\n",
        global);
  };
  const TempDir directory;
  WriteText(directory / "q.sql", query(""));
  EXPECT_EQ(Tool("zkch", {"sql", "global", directory / "q.sql"}).out, query("GLOBAL "));
  EXPECT_EQ(Tool("zkch", {"sql", "global"}, {}, query("")).out, query("GLOBAL "));
}

constexpr std::string_view kShardedSchema = R"({
    "t": {"partition_key": "", "columns": {"id": "UInt32"}},
    "all": {"forwards_to": ["t"]},
    "merged": {"forwards_to": ["t"], "distributed": false},
    "near": {"view": "SELECT id FROM t"},
    "far": {"view": "SELECT id FROM all"},
    "ring": {"view": "SELECT id FROM ring"}})";

TEST(GlobalRewrite, LeavesAloneWhatMayReadALocalTable) {
  const Relations relations = Must(SchemaOf(kShardedSchema));
  for (const char* pattern :
       {"SELECT 1 FROM all JOIN t USING id {0}JOIN all USING id JOIN merged USING id",
        "SELECT 1 FROM all WHERE id IN (SELECT id FROM near) AND id {0}IN (SELECT id FROM far)",
        "WITH a AS (SELECT id FROM t), b AS (SELECT id FROM all) SELECT 1 FROM all JOIN a USING id "
        "{0}JOIN b USING id",
        "SELECT 1 FROM all WHERE id IN (SELECT id FROM t WHERE id {0}IN (SELECT id FROM all))",
        "SELECT 1 FROM all WHERE id IN (SELECT id FROM all WHERE id IN t) OR id {0}IN (SELECT 1)",
        "SELECT 1 FROM all {0}JOIN remote('h', db.t) USING id JOIN merge('^t') USING id "
        "{0}JOIN numbers(3) ON 1 JOIN view(SELECT id FROM t) USING id",
        "SELECT 1 FROM all JOIN file('a.csv') USING id JOIN dictionary('d') USING id "
        "JOIN remote('localhost', db.t) USING id {0}JOIN url('http://h/a') USING id",
        "SELECT 1 FROM all WHERE id IN (SELECT joinGet('j', 'v', 1)) "
        "OR id IN (SELECT dictGet('d', 'v', id) FROM all) OR id {0}IN (SELECT abs(id) FROM all)",
        "SELECT 1 FROM all JOIN stranger USING id JOIN ring USING id{0:.0}"}) {
    EXPECT_EQ(Must(MakeGlobal(fmt::format(fmt::runtime(pattern), ""), relations, "db")).sql,
              fmt::format(fmt::runtime(pattern), "GLOBAL "));
  }
}

TEST(GlobalTool, WithASchemaKeepsTheResultOnTwoShards) {
  ModernCluster cluster({.servers = 2, .shards = 2});
  cluster.QueryAll("CREATE DATABASE db");
  cluster.QueryAll("CREATE TABLE db.t (id UInt32) ENGINE = MergeTree ORDER BY id");
  cluster.QueryAll("CREATE TABLE db.all AS db.t ENGINE = Distributed(main, db, t)");
  for (const size_t shard : {0, 1})
    Must(cluster.server(shard).Query(
        fmt::format("INSERT INTO db.t SELECT * FROM numbers({}, 50)", shard * 50)));
  const TempDir directory;
  WriteText(directory / "schema.json", kShardedSchema);
  const auto count = [&](const std::string& sql) { return Must(cluster.server(0).Query(sql)); };
  const auto with_schema = [&](const std::string& sql) {
    return Tool("zkch",
                {"sql", "global", "--schema", directory / "schema.json", "--database", "db"}, {},
                sql);
  };
  const std::string local = "SELECT count() FROM db.all WHERE id IN (SELECT id FROM db.t)";
  EXPECT_EQ(count(local), "100\n");
  const RunResult blind = Tool("zkch", {"sql", "global"}, {}, local);
  EXPECT_THAT(blind.err, HasSubstr("warning: GLOBAL changes the result"));
  EXPECT_EQ(count(blind.out), "50\n");
  const RunResult informed = with_schema(local);
  EXPECT_THAT(informed.err, HasSubstr("a local table is read: db.t"));
  EXPECT_EQ(count(informed.out), "100\n");
  const RunResult spread =
      with_schema("SELECT count() FROM db.all WHERE id IN (SELECT 99 - id FROM db.all)");
  EXPECT_THAT(spread.err, IsEmpty());
  EXPECT_EQ(count(spread.out), "100\n");
}

}  // namespace
}  // namespace zkch::test::query
