// The query log as a file, and the command.
#include "base/text.h"
#include "lifecycle/shop.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

class QueryLogTest : public ShopTest {
 protected:
  QueryLogTest() { Create("events"); }
};

TEST_F(QueryLogTest, ExportsAsPeopleSaveThemReadTheSame) {
  const std::string sql = "SELECT \"id\", 'a'\nFROM events WHERE d >= '2025-06-05'";
  const std::string tsv = R"(SELECT "id", \'a\'\nFROM events WHERE d >= \'2025-06-05\')";
  const std::string csv = "\"SELECT \"\"id\"\", 'a'\nFROM events WHERE d >= '2025-06-05'\"";
  const std::string forms[] = {
      JsonLine(json::object{{"query", sql}, {"event_time", 1749981600}}),
      JsonLine(json::object{
          {"query", sql}, {"event_time", "2025-06-16 00:00:05"}, {"query_duration_ms", "9000"}}),
      "query\tevent_time\n" + tsv + "\t2025-06-15 10:00:00\n",
      "query\tevent_time\nString\tDateTime\n" + tsv + "\t2025-06-15 10:00:00.123456",
      "\"query_start_time\",\"query\"\n\"2025-06-15T12:00:00+02:00\"," + csv + "\n",
      "\"event_time\"\t\"query\"\n1749981600\t" + csv + "\n",
      "Type;Event_Time;Query\n\n2;2025-06-15 10:00;" + csv + "\n;;\n",
  };
  for (const std::string& form : forms) {
    std::string windows = "\xEF\xBB\xBF";
    for (const char c : form) windows += c == '\n' ? "\r\n" : std::string(1, c);
    WriteText(files_ / "plain", form);
    for (const std::string& bytes :
         {form, windows, RunProgram({"gzip", "-c", files_ / "plain"}).out}) {
      log_ = bytes;
      EXPECT_EQ(Verdict("db.events"), "advised 10") << form;
      EXPECT_EQ(Advice().log.rows, 1) << form;
    }
  }
}

TEST_F(QueryLogTest, AFileThatIsNoLogIsAnError) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "has no rows"},
      {"query\tevent_time\n", "has no rows"},
      {"2025-06-15 10:00:00\tSELECT 1\n", "no column `query`"},
      {"query,user\nSELECT 1,u\n", "`query_start_time` or `event_time`"},
      {"query,event_time\nSELECT 1,06/07/2025 10:00\n", "line 2: `event_time` is neither"},
      {"{\"sql\": \"SELECT 1\", \"event_time\": 1749981600}\n", "no `query`"},
      {"\xFF\xFEq", "UTF-16"},
      {"query,event_time\n" + std::string(5 << 20, 'x'), "longer than the limit"},
  };
  for (const auto& [text, message] : cases) {
    log_ = text;
    EXPECT_THAT(TryAdvise(), FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
}

TEST_F(QueryLogTest, BadRowsAreShownAndBlockTheTablesThatTheyName) {
  Create("orders");
  LogRead("events", 1);
  LogRead("orders", 1);
  log_ += "{\"query\": \"SELECT 'password' FROM\\norders WHE\n";
  Log("SELECT 1", {{"query_start_time", "2099-01-01 00:00:00"}});
  Log("SELECT 1", {{"type", "Other"}});
  log_ += "{\"event_time\": 1749981600, \"query\": \"SELECT '\xff'\"}\n";
  const Lifecycle result = Advice();
  EXPECT_THAT(
      result.log.bad_row_samples,
      ElementsAre(HasSubstr("log, line 3: not valid JSON"),
                  HasSubstr("line 4: its time is in the future"), HasSubstr("line 5: its `type`")));
  EXPECT_EQ(result.log.rows, 6);
  EXPECT_FALSE(result.complete());
  EXPECT_EQ(Verdict("db.events"), "advised 1");
  EXPECT_EQ(Verdict("db.orders"), "bad-row");

  log_ = "event_time\tquery\n1749981600\tSELECT 1 FROM events WHERE d = today()\nOR id = 1\n";
  EXPECT_EQ(Verdict("db.events"), "bad-row");
}

TEST_F(QueryLogTest, AQueryCountsOnce) {
  for (const char* type : {"QueryStart", "QueryFinish"})
    LogRead("events", 1, {{"type", type}, {"query_id", "a"}});
  LogRead("events", 1,
          {{"type", 2}, {"query_id", "a"}, {"query_start_time", "2025-06-15 11:00:00"}});
  LogRead("events", 1, {{"type", 1}, {"query_id", "never ends"}});
  options_.query_logs.push_back(files_ / "log");
  EXPECT_EQ(Of("db.events").queries, 3);
  EXPECT_EQ(Advice().log.repeats, 5);

  options_.query_logs.pop_back();
  log_.clear();
  for (const int type : {1, 1, 2, 2, 2}) LogRead("events", 1, {{"type", type}});
  EXPECT_EQ(Of("db.events").queries, 3);
}

TEST_F(QueryLogTest, ALongLogIsTalliedWholeAndInOrder) {
  for (int i = 0; i < 200; ++i) Create(fmt::format("t{}", i));
  for (int i = 0; i < 3000; ++i) {
    const std::string id = std::to_string(i);
    LogRead("t0", i % 50, {{"query_id", id}});
    Log("SELECT 1 FROM db.t0", {{"is_initial_query", 0}, {"initial_query_id", id}});
    // Together these name more tables than one batch may hold.
    if (i < 150) Log("SELECT 1 FROM merge('db', '^t[1-9]')");
  }
  const Lifecycle result = Advice();
  EXPECT_EQ(result.log.repeats, 3000);
  EXPECT_EQ(result.tables.front().queries, 3000);
  EXPECT_EQ(result.tables.front().longest_lookback_days, 49);
  EXPECT_EQ(result.tables.front().status, Retention::kAdvised);
  EXPECT_EQ(result.tables.at(199).queries, 150);
}

TEST_F(QueryLogTest, ASecondaryQueryCountsUnlessItsOriginWasFollowed) {
  Ddl("CREATE TABLE db.front (d Date) ENGINE = Distributed(c, db, events)");
  LogRead("front", 4, {{"query_id", "a"}});
  Log("SELECT 1 FROM db.events", {{"is_initial_query", 0}, {"initial_query_id", "a"}});
  LogRead("stranger", 50, {{"query_id", "b"}});
  LogRead("db.events", 50, {{"is_initial_query", 0}, {"initial_query_id", "b"}});
  EXPECT_EQ(Verdict("db.events"), "advised 50");
  EXPECT_EQ(Of("db.events").queries, 1);
  EXPECT_EQ(Of("db.events").secondary_queries, 1);
}

TEST_F(QueryLogTest, TheWindowEndsAtTheNewestQueryInAnyOrder) {
  const std::pair<const char*, int> reads[] = {
      {"2025-01-05", 300}, {"2025-03-01", 5}, {"2025-03-04", 6}, {"2025-03-11", 2}};
  for (const bool reversed : {false, true}) {
    log_.clear();
    for (size_t i = 0; i < 4; ++i) {
      const auto& [day, days] = reads[reversed ? 3 - i : i];
      LogRead("events", days, {{"query_start_time", fmt::format("{} 08:00:00", day)}});
    }
    const Lifecycle result = Advice();
    EXPECT_EQ(result.log.window_from, "2025-03-01");
    EXPECT_EQ(result.log.days_covered, 3);
    EXPECT_THAT(result.log.missing_days, SizeIs(8));
    EXPECT_EQ(result.log.before_window, 1);
    EXPECT_THAT(result.caveats, Contains(HasSubstr("The log ends 96d")));
    EXPECT_EQ(Verdict("db.events"), "advised 6");
    EXPECT_THAT(result.tables[0].notes, ElementsAre(HasSubstr("looked back 300 days")));
  }
  options_.window = absl::Hours(24 * 90);
  EXPECT_EQ(Verdict("db.events"), "advised 300");
}

TEST_F(QueryLogTest, WhatIsKeptOfAHugeLogIsCapped) {
  for (int i = 0; i < 1100; ++i) {
    Log(fmt::format("SELECT 1 FROM tmp{}", i));
    log_ += "{\n";
  }
  Log("SELECT 1 FROM events WHERE " + std::string(50'000, '-'));
  const Lifecycle result = Advice();
  EXPECT_THAT(result.unresolved, SizeIs(1000));
  EXPECT_THAT(result.caveats, Contains(HasSubstr("More than 1000 names")));
  EXPECT_EQ(result.log.bad_rows, 1100);
  EXPECT_THAT(result.log.bad_row_samples, SizeIs(20));
  EXPECT_THAT(result.tables[0].obstacles.at(0).query->sql, SizeIs(4003));
}

TEST_F(QueryLogTest, TheCommandsShowItSafely) {
  Create("orders");
  LogRead("orders", 3);
  Log("SELECT '<script>\x1b[2J' FROM events, mysql('h', 'd', 't', 'u', 'hunter2')");
  WriteText(files_ / "a", log_);
  WriteText(files_ / "b",
            JsonLine(json::object{{"query", "SELECT 1"}, {"event_time", 1749981600}}));
  const SavedTree dump(tree_);
  const Names flags = dump.flags() + Names{"--queries", files_ / "a", files_ / "b"};
  const RunResult text = Tool("zkch", Names{"lifecycle"} + flags);
  EXPECT_THAT(text, Exits(1, "ALTER TABLE db.orders MODIFY TTL d + INTERVAL 10 DAY;\n"));
  EXPECT_THAT(text.out, HasSubstr("No lower bound on d was found in 1 query."));
  const RunResult as_json = Tool("zkch", Names{"lifecycle", "--format", "json"} + flags);
  const json::value parsed = json::parse(as_json.out);
  EXPECT_EQ(parsed.at_pointer("/tables/0/obstacles/0/kind"), "unbounded-query");
  EXPECT_EQ(parsed.at_pointer("/tables/1/retention_days"), 10);
  EXPECT_EQ(parsed.at_pointer("/log/rows"), 3);
  const Names report{"report", "--output", files_ / "page"};
  EXPECT_THAT(Tool("zkch", report + flags), Exits(0, "wrote"));
  const std::string page = ReadText(files_ / "page");
  EXPECT_THAT(page,
              AllOf(HasSubstr("MODIFY TTL d + INTERVAL 10 DAY;"), HasSubstr("&lt;script&gt;")));
  for (const std::string& output : {text.out, as_json.out, page})
    EXPECT_THAT(output,
                AllOf(HasSubstr("[HIDDEN]"), Not(HasSubstr("hunter2")), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(Tool("zkch", report + dump.flags()), Exits(0, "wrote"));
  EXPECT_THAT(ReadText(files_ / "page"), Not(HasSubstr("Retention")));

  const Names command = Names{"lifecycle"} + dump.flags();
  EXPECT_THAT(Tool("zkch", command + Names{"--queries", files_ / "b"}),
              Exits(0, "Never seen to be read"));
  EXPECT_THAT(Tool("zkch", command), Exits(2, "--queries"));
  EXPECT_THAT(Tool("zkch", command + Names{"--queries", files_ / "c"}), Exits(2, "/c"));
  EXPECT_THAT(Tool("zkch", Names{"lifecycle", "--margin", "0s"} + flags), Exits(2, "margin"));
  WriteText(files_ / "a", log_ + "{\n");
  EXPECT_THAT(Tool("zkch", Names{"lifecycle"} + flags), Exits(4, "a, line 3: not valid JSON"));
  EXPECT_THAT(Tool("zkch", report + flags), Exits(4, "1 bad row"));
}

}  // namespace
}  // namespace zkch::test
