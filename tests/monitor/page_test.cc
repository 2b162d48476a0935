#include <absl/strings/escaping.h>

#include <filesystem>

#include "doctor/patient.h"
#include "support/process.h"
#include "zkch/report/html.h"

namespace zkch::test {
namespace {

std::string PageOf(TreeReader& tree) {
  return RenderHtml(Examine(tree), Must(Scan(tree)), MeasureUsage(tree));
}

// From the first `begin` to the `end` after it.
std::string Between(const std::string& page, const std::string& begin, const std::string& end) {
  const std::string rest = page.substr(page.find(begin)).substr(begin.size());
  return rest.substr(0, rest.find(end));
}

size_t Occurrences(const std::string& page, const std::string& text) {
  size_t count = 0;
  for (size_t at = page.find(text); at != std::string::npos; at = page.find(text, at + 1)) ++count;
  return count;
}

TEST(PageTest, ShowsEveryFindingTableAndTaskOfACapture) {
  const TempDir directory;
  for (const char* name :
       {"ch18-healthy", "ch18-dead-host", "ch18-blocked-ddl", "ch26-damaged", "debris"}) {
    const RunResult result =
        Tool("zkch", {"report", "--from", CapturePath(name), "--output", directory / name});
    ASSERT_EQ(result.exit_code, 0) << result;
    EXPECT_EQ(std::filesystem::status(directory / name).permissions(),
              std::filesystem::perms{0600});
    const std::string page = ReadText(directory / name);
    const auto tree = LoadCapture(name);
    EXPECT_EQ(Occurrences(Between(page, "id=findings", "<h2"), "<article"),
              Examine(*tree).findings.size());
    const Cluster cluster = Must(Scan(*tree));
    for (const Table& table : cluster.tables)
      EXPECT_THAT(Between(page, "id=tables", "<h2"), HasSubstr(table.path));
    for (const DdlQueue& queue : cluster.queues) {
      for (const DdlTask& task : queue.tasks)
        EXPECT_THAT(Between(page, "id=ddl", "<h2"), HasSubstr(task.name));
    }
    EXPECT_THAT(Between(page, "id=usage", "<script"), HasSubstr("largest subtrees"));
  }
  EXPECT_EQ(Tool("zkch", {"report", "--from", CapturePath("debris")}).exit_code, 2);
  EXPECT_EQ(Tool("zkch", {"report", "--from", CapturePath("debris"), "--output", directory / "a/b"})
                .exit_code,
            2);
}

TEST(PageTest, ASymptomIsInsideItsCauseAndTheWorstStoryIsFirst) {
  const Report report{
      .findings = {{.kind = "mild", .path = "/a", .group = "A"},
                   {.kind = "symptom",
                    .path = "/b",
                    .severity = Severity::kCritical,
                    .cause = FindingId{"cause", "/c"}},
                   {.kind = "cause", .path = "/c", .severity = Severity::kInfo, .group = "B"}}};
  const std::string page = RenderHtml(report, {}, Usage{});
  EXPECT_THAT(Between(page, "<b>cause", "</article>"), HasSubstr("<b>symptom"));
  EXPECT_LT(page.find("<b>cause"), page.find("<b>mild"));
}

TEST(PageTest, ThePolicyAllowsOnlyThePagesOwnScript) {
  const std::string page = RenderHtml({}, {}, Usage{});
  const std::string digest =
      RunProgram({"sha256sum"}, {}, Between(page, "<script>", "</script>")).out;
  EXPECT_EQ(Between(page, "script-src 'sha256-", "'\">"),
            absl::Base64Escape(absl::HexStringToBytes(digest.substr(0, 64))));
  EXPECT_THAT(page, AllOf(HasSubstr("default-src 'none'"), Not(HasSubstr("://"))));
}

TEST(PageTest, TextFromTheTreeStaysTextAndSecretsAreHidden) {
  const std::string name = "\"><xmp>&amp;{}";
  MemoryTree tree;
  AddTable(tree, "/t/" + name, {{name, "one", true}, {"r" + name, name, false}});
  const std::string query =
      "CREATE USER `" + name + "\x1b\xff` IDENTIFIED BY 'hunter2-secret' " + std::string(5000, 'x');
  const std::string task = AddTask(tree, 1, query, {"one", name}, {});
  Put(tree, task + "/finished/" + HostNode("one"),
      ToString(DdlStatus{62, name + " near hunter2-secret"}));
  const std::string page = PageOf(tree);
  for (const char* section : {"id=findings", "id=tables", "id=ddl", "id=usage"}) {
    EXPECT_THAT(Between(page, section, "<h2"), HasSubstr("&quot;&gt;&lt;xmp&gt;&amp;amp;{}"));
  }
  for (const char* raw : {"<xmp", "hunter2", "\x1b", "\xff"})
    EXPECT_EQ(Occurrences(page, raw), 0) << raw;
  EXPECT_THAT(Between(page, "id=ddl", "<h2"),
              AllOf(HasSubstr("▲ error 62"), HasSubstr("near [HIDDEN]"), HasSubstr("bytes more")));
}

TEST(PageTest, WhatCouldNotBeReadIsNotShownAsHealthy) {
  MemoryTree tree;
  AddTable(tree, "/t/a", {{"r1", "one", true}, {"r2", "two", true}});
  tree.SetUnreadable("/t/a/replicas/r2/is_active", absl::PermissionDeniedError("no access"));
  const std::string page =
      RenderHtml(Examine(tree), Must(Scan(tree)), absl::UnavailableError("gone away"));
  for (const char* text : {"? incomplete", "? unread", "Not measured: gone away"})
    EXPECT_THAT(page, HasSubstr(text));
  for (const char* text : {"healthy", "nothing found", "inactive"})
    EXPECT_THAT(page, Not(HasSubstr(text)));
}

TEST(PageTest, AmongThousandsOfTablesTheSickOneIsInViewAndThePageStaysSmall) {
  MemoryTree tree;
  AddTable(tree, "/t/a", {{"r1", "one", true}, {"r2", "two", true}});
  const Table pattern = Must(Scan(tree)).tables.front();
  Cluster cluster;
  for (int i = 0; i < 5000; ++i) {
    Table& table = cluster.tables.emplace_back(pattern);
    table.path = SequenceName("/t/", i);
    for (Replica& replica : table.replicas) {
      replica.path = table.path + "/replicas/" + replica.name;
      replica.address->table = SequenceName("t", i);
      replica.address->host += std::to_string(i % 100);
    }
  }
  cluster.tables[4321].replicas[1].active = false;
  const std::string page = RenderHtml({}, cluster, Usage{});
  const std::string in_view = Between(page, "id=tables", "<details");
  EXPECT_EQ(Occurrences(in_view, "<tr class=item"), 1);
  EXPECT_THAT(in_view, AllOf(HasSubstr("t0000004321"), HasSubstr("✖ inactive")));
  EXPECT_LT(in_view.find("two21"), in_view.find("one21"));
  EXPECT_THAT(page, HasSubstr("<details class=fold><summary>4999 healthy tables"));
  EXPECT_EQ(Occurrences(page, "<tr class=item"), 5000);
  EXPECT_LT(page.size(), 1'500'000);
}

}  // namespace
}  // namespace zkch::test
