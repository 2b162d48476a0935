// `zkch sql ranges` and `zkch sql global`, and the labelled cases.
#include "query/fixture.h"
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

TEST(LabelledCases, EveryRangeIsExact) {
  const std::vector<json::object> cases = ReadCases("sql/ranges.jsonl");
  ASSERT_GT(cases.size(), 70);
  for (const json::object& labelled : cases) {
    JsonFields fields(labelled);
    const RangeOptions options =
        Must(ParseRangeOptions(fields.String("now"), "UTC", fields.String("default_database")));
    const QueryRanges ranges = Must(FindRanges(fields.String("sql"), Shop(), options));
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
            R"("db.orders": {"from": null, "to": null}}, )"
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

absl::StatusOr<Relations> SchemaOf(std::string_view text) {
  const TempDir directory;
  WriteText(directory / "schema.json", text);
  return ReadSchemaFile(directory / "schema.json", "db");
}

TEST(SchemaFile, HoldsTablesViewsAndForwards) {
  const Relations relations =
      Must(SchemaOf("\ufeff"
                    R"json({
    "t": {"partition_key": "r, ds", "encoding": "YYYYMMDD", "columns": {"r": "UInt8", "ds": "String"}},
    "`a.b`.c": {"partition_key": null, "columns": {}},
    "db.all": {"forwards_to": ["t"]},
    "db.v": {"view": "SELECT ds AS day FROM all"}})json"));
  EXPECT_TRUE(relations.contains({"a.b", "c"}));
  const QueryRanges ranges = Ranges("SELECT 1 FROM v WHERE day > '20240301'", relations);
  EXPECT_EQ(Brief(ranges), "t 03-02..");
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

}  // namespace
}  // namespace zkch::test::query
