#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "tools/running.h"

namespace zkch::test::examples {
namespace {

RunResult Example(const std::string& name, const Names& args, std::string_view input = {}) {
  return Tool("examples/" + name, args, {}, input);
}

TEST(ExamplesTest, RemoveOrphansRemovesOnlyWhenTold) {
  const std::string replica = "/clickhouse/tables/01/shop/orders/replicas/r9";
  EXPECT_THAT(Example("remove_orphans", {CapturePath("debris"), "ch-2"}), Exits(0, replica));
  EXPECT_THAT(Example("remove_orphans", {CapturePath("debris"), "ch-1"}),
              Exits(1, "FAILED_PRECONDITION"));

  LiveTree live;
  live.Load(*LoadCapture("debris"));
  const Contents before = ContentsOf(*live);
  EXPECT_THAT(Example("remove_orphans", {live.address(), "ch-2"}), Exits(0, replica));
  EXPECT_THAT(Example("remove_orphans", {live.address(), "ch-2", "--aply"}), Exits(2, "usage"));
  EXPECT_EQ(ContentsOf(*live), before);
  EXPECT_THAT(Example("remove_orphans", {live.address(), "ch-2", "--apply"}), Exits(0, "ournal"));
  EXPECT_FALSE(Exists(*live, replica));
}

TEST(ExamplesTest, RetireHostRunsOnADump) {
  const TempDir state;
  const auto run = [&](const std::string& host) {
    return Tool("examples/retire_host", {CapturePath("ch18-healthy"), host},
                {{"XDG_STATE_HOME", state.path()}});
  };
  EXPECT_THAT(run("ch-2.lan"), Exits(0, "pending\ndone\n"));
  EXPECT_THAT(run("ch-9.lan"), Exits(1, "NOT_FOUND"));
}

TEST(ExamplesTest, HealthCheckAnswersRequestsAndShutsDown) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch-1", true}});
  EXPECT_EQ(Example("health_check", {live.address()}, "\n\n").out, "healthy\nhealthy\n");
  EXPECT_EQ(Example("health_check", {live.address()}).exit_code, 0);
  EXPECT_THAT(Example("health_check", {CapturePath("ch18-dead-host")}, "\n"),
              AllOf(Exits(0, "unhealthy: "), Exits(0, " inactive-replica")));
  EXPECT_THAT(Example("health_check", {LoopbackAddress(FreePort())}, "\n"),
              Exits(0, "unknown: UNAVAILABLE"));
}

TEST(ExamplesTest, ListOrphansPrintsJsonAndExitsAsTheToolDoes) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch-1", true}, {"r2", "ch-2"}});
  const SavedTree saved(*live);
  for (const json::object& source :
       {json::object{{"server", live.address()}}, json::object{{"from", saved.path()}}}) {
    const RunResult run =
        Example("list_orphans", {JsonLine(source), R"({"gone_hosts": ["ch-2"]})"});
    EXPECT_EQ(run.exit_code, 1) << run;
    EXPECT_THAT(FindingsIn(run), ElementsAre("inactive-replica /t/replicas/r2 orphan"));
  }
  EXPECT_THAT(Example("list_orphans", {R"({"sever": "x"})"}), Exits(2, "\"sever\""));
}

// A line <!-- examples/FILE --> says that the fenced block after it is whole lines of that file.
TEST(ExamplesTest, TheManualQuotesThemVerbatim) {
  Names pages{SourcePath("README.md")};
  for (const auto& entry : std::filesystem::directory_iterator(SourcePath("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  Names quoted;
  for (const std::string& page : pages) {
    const std::string text = ReadText(page);
    const std::vector<std::string_view> lines = Split(text, '\n');
    for (auto line = lines.begin(); line != lines.end(); ++line) {
      if (!line->starts_with("<!-- examples/")) continue;
      const std::string file(Split(*line, ' ').at(1));
      SCOPED_TRACE(fmt::format("{} quotes {}", page, file));
      line = std::find_if(line + 1, lines.end(), [](auto next) { return !next.empty(); });
      ASSERT_TRUE(line != lines.end() && line->starts_with("```")) << "no fenced block follows";
      const auto end = std::find(++line, lines.end(), "```");
      ASSERT_TRUE(end != lines.end() && end != line) << "the block is empty or not closed";
      EXPECT_THAT("\n" + ReadText(SourcePath(file)),
                  HasSubstr("\n" + Join(Names(line, end), "\n") + "\n"));
      quoted.push_back(file);
    }
  }
  EXPECT_THAT(quoted,
              AllOf(Contains("examples/list_orphans.c"), Contains("examples/cleanup_job.py")));
}

}  // namespace
}  // namespace zkch::test::examples
