#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "support/proxy.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

RunResult Orphans(const Names& args, const Env& env = {}) {
  return Tool("zkch-orphans", args, env);
}

TEST(OrphansToolTest, AnswersEveryCaseFromTheDumpAndFromAServerWithoutWriting) {
  const json::value cases = json::parse(ReadText(DataPath("trees/expected.json")));
  size_t ran = 0;
  for (const json::value& each : cases.as_array()) {
    Names args = json::value_to<Names>(each.at("args")) + Names{"--format", "json"};
    if (auto flag = std::ranges::find(args, "--inventory"); flag != args.end()) {
      flag[1].insert(flag[1].find('=') + 1, DataPath("trees/"));
    }
    const std::string dump = DataPath("trees/" + TextOf(each.at("tree")));
    Names expected;
    for (const json::value& finding : each.at("findings").as_array()) {
      expected.push_back(Join(json::value_to<Names>(finding), " "));
    }
    LiveTree live;
    live.Load(*Must(LoadDump(dump)));
    const ZooKeeperProxy proxy(live.server());
    for (const Names& source :
         {Names{"--from", dump}, Names{"--server", proxy.address() + live.chroot()}}) {
      SCOPED_TRACE(dump + " " + Join(source + args, " "));
      const RunResult run = Orphans(source + args);
      ASSERT_EQ(run.exit_code, each.at("exit").as_int64()) << run;
      EXPECT_EQ(FindingsIn(run), expected);
      EXPECT_EQ(run.err, "");
    }
    for (const Opcode write : {Opcode::kCreate, Opcode::kCreate2, Opcode::kDelete, Opcode::kSetData,
                               Opcode::kSetAcl, Opcode::kMulti}) {
      EXPECT_EQ(proxy.Count(write), 0);
    }
    ++ran;
  }
  EXPECT_EQ(ran, cases.as_array().size());
}

TEST(OrphansToolTest, BadUsageOrInputExitsWithTwo) {
  const Names from{"--from", CapturePath("ch18-healthy")};
  EXPECT_THAT(Orphans({}), Exits(2, "--server"));
  EXPECT_THAT(Orphans(from + Names{"--apply"}), Exits(2, "--apply"));
  EXPECT_THAT(Orphans(from + Names{"--min-age", "5"}), Exits(2, "not a duration"));
  EXPECT_THAT(Orphans(from + Names{"--gone-host", ""}), Exits(2, "--gone-host"));
  EXPECT_THAT(Orphans(from + Names{"--format", "xml"}), Exits(2, "xml"));
  EXPECT_THAT(Orphans(from + Names{"/mistyped"}), Exits(2, "/mistyped"));
  const TempDir files;
  EXPECT_THAT(Orphans({"--from", files / "dump"}), Exits(2, files / "dump"));
  WriteText(files / "dump", ReadText(from[1]).substr(0, 100));
  EXPECT_THAT(Orphans({"--from", files / "dump"}), Exits(2, "line 2"));
}

TEST(OrphansToolTest, WhatCannotBeReadExitsWithFour) {
  const RunResult refused = Orphans({"--server", LoopbackAddress(FreePort())});
  EXPECT_THAT(refused, Exits(4, "refused"));
  EXPECT_EQ(std::ranges::count(refused.err, '\n'), 1);

  const LiveTree live;
  const Env env{{"ZKCH_SERVER", live.address()}};
  EXPECT_THAT(Orphans({}, env), Exits(4, "no ClickHouse table"));
  AddTable(*live, "/t", {{"r1", "ch-1"}});
  ASSERT_TRUE(live->CommitOne(Transaction().Create("/x", "", {{30, "world", "anyone"}})).applied());
  EXPECT_THAT(Orphans({}, env), AllOf(Exits(4, "Incomplete"), Exits(4, "abandoned-table /t")));
  EXPECT_THAT(Orphans({"--format", "json"}, env), Exits(4, "\"complete\": false"));
  EXPECT_THAT(Orphans({"--exclude", "/x"}, env), Exits(1, "abandoned-table /t"));

  ZooKeeperProxy proxy(live.server());
  proxy.BlackHole();
  EXPECT_THAT(Orphans({"--server", proxy.address(), "--timeout", "1s"}),
              Exits(4, proxy.address() + ": no answer in time"));
}

// Runs each command that a text report suggests, and returns how many there were.
size_t PasteSuggestions(const Names& args) {
  const std::string report = Orphans(args + Names{"--verbose"}).out;
  const std::string programs = std::filesystem::path(ProgramPath("zkch")).parent_path();
  size_t pasted = 0;
  for (std::string_view line : Split(report, '\n')) {
    line = Trim(line);
    if (line.starts_with("Remedy:")) line = Trim(line.substr(7));
    if (!line.starts_with("zkch")) continue;
    const RunResult run =
        RunProgram({"bash", "-c", "PATH=" + ShellQuote(programs) + "; " + std::string(line)});
    // A guard may still ask for a waiver, such as for parts that would be lost.
    const bool wants_waiver = run.exit_code == 3 && run.out.find("--accept") != std::string::npos;
    EXPECT_TRUE(run.exit_code <= 1 || wants_waiver) << line << "\n" << run;
    EXPECT_EQ(run.err, "") << line;
    ++pasted;
  }
  return pasted;
}

TEST(OrphansToolTest, SuggestedCommandsRunAsPasted) {
  const auto from = [](const char* name) {
    return Names{"--from", CapturePath(name), "--min-age", "0s"};
  };
  EXPECT_GE(PasteSuggestions(from("ch18-dead-host")), 1);
  EXPECT_GE(PasteSuggestions(from("ch18-dead-host") + Names{"--gone-host", "ch-3.lan"}), 5);
  EXPECT_GE(PasteSuggestions(from("ch26-damaged") + Names{"--gone-host", "127.0.0.2"}), 4);
  EXPECT_GE(
      PasteSuggestions(from("debris") + Names{"--gone-host", "ch-2", "--gone-replica", "r10"}), 9);
}

TEST(OrphansToolTest, SuggestedCommandsCarryOddNamesAndFlags) {
  MemoryTree tree;
  AddTable(tree, "/c/it's $HOME; `x` *\u2028",
           {{"r1", "ch-1", true}, {"-r 2", ""}, {"r3", "ch-3"}});
  Put(tree, "/c/uuids/98424df1-e04e-4db0-8590-5fc65902172d");
  Put(tree, "/c/locked");
  tree.SetUnreadable("/c/locked", absl::PermissionDeniedError(""));
  const SavedTree saved(tree);
  const Names flags = saved.flags() + Names{"--root",    "/c", "--exclude",     "/c/locked",
                                            "--min-age", "0s", "--tables-root", "/c/uuids"};
  EXPECT_EQ(PasteSuggestions(flags), 6);
  EXPECT_EQ(PasteSuggestions(flags + Names{"--gone-host", "ch-3", "--gone-replica", "-r 2"}), 4);
}

}  // namespace
}  // namespace zkch::test
