// What the tools print around a repair and its undo, and how they exit.
#include <algorithm>
#include <filesystem>

#include "support/process.h"
#include "undo/scene.h"

namespace zkch::test {
namespace {

class UndoCommandTest : public ::testing::Test {
 protected:
  std::string Expect(int code, std::vector<std::string> args, const char* tool = "zkch") {
    args.insert(args.end(), {"--server", live_.address()});
    const RunResult result = Tool(tool, args);
    EXPECT_EQ(result.exit_code, code) << result;
    return result.out + result.err;
  }

  LiveTree live_;
  TempDir directory_;
  std::string journal_ = directory_ / "journal";
};

TEST_F(UndoCommandTest, IsADryRunUntilApplyAndWorksOnce) {
  AddTable(*live_, kTable, {{"r1", "h1", true}, {"r2", "h2"}});
  EXPECT_THAT(Expect(0, {"drop-host", "h2", "--apply", "--journal", journal_}),
              HasSubstr("zkch undo " + journal_ + " --server " + live_.address()));
  const std::string recorded = ReadText(journal_);
  EXPECT_THAT(Expect(0, {"undo", journal_}), AllOf(HasSubstr("marked lost"), HasSubstr("--apply")));
  EXPECT_FALSE(Exists(*live_, kSecond));
  EXPECT_EQ(ReadText(journal_), recorded);
  EXPECT_THAT(Expect(0, {"undo", journal_, "--apply"}), HasSubstr("Start the servers"));
  EXPECT_TRUE(Exists(*live_, kSecond + "/host"));
  EXPECT_THAT(Expect(3, {"undo", journal_, "--apply"}), HasSubstr("undone already"));
  EXPECT_THAT(Expect(3, {"resume", journal_, "--apply"}), HasSubstr("undone"));
}

TEST_F(UndoCommandTest, PrintsTasksWithoutSecretsAndExits3) {
  const std::string task =
      AddTask(*live_, 1, "CREATE USER u IDENTIFIED BY 'hunter2'", {"h1", "h2"}, {"h1"});
  Expect(0, {task, "--gone-host", "h2", "--apply", "--journal", journal_}, "zkch-rmtask");
  EXPECT_THAT(Expect(3, {"undo", journal_, "--apply"}),
              AllOf(HasSubstr("CREATE USER u"), HasSubstr("never ran on h2:9000"),
                    Not(HasSubstr("hunter2"))));
  EXPECT_FALSE(Exists(*live_, task));
}

TEST_F(UndoCommandTest, AFileThatIsNoJournalIsBadInput) {
  EXPECT_THAT(Expect(2, {"undo", journal_}), HasSubstr(journal_));
  WriteText(journal_, "notes\n");
  EXPECT_THAT(Expect(2, {"undo", journal_, "--apply"}), HasSubstr("not a zkch journal"));
  EXPECT_EQ(ReadText(journal_), "notes\n");
}

TEST_F(UndoCommandTest, ARefusalForManyTablesIsShortAndEndsWithTheWayOut) {
  for (int i = 0; i < 40; ++i) {
    AddTable(*live_, fmt::format("/clickhouse/my tables/t{}", i),
             {{"r1", "h1", true}, {"r2", "h2", false, {"1_0_0_0"}}});
  }
  const std::string refusal = Expect(3, {"drop-host", "h2"});
  EXPECT_LT(std::ranges::count(refusal, '\n'), 45) << refusal;
  EXPECT_THAT(refusal, HasSubstr("37 more that need data-loss"));
  EXPECT_THAT(refusal, ::testing::EndsWith("\n  --accept 'data-loss=/clickhouse/my tables'\n"));
  EXPECT_THAT(Expect(3, {"drop-host", "h2", "--verbose"}), HasSubstr("/t39/"));
  EXPECT_THAT(Expect(3, {"drop-host", "h2", "--plan", journal_}), HasSubstr("is not written"));
  EXPECT_FALSE(std::filesystem::exists(journal_));

  // A plan that can run counts every loss.
  EXPECT_THAT(Expect(0, {"drop-host", "h2", "--accept", "data-loss=/clickhouse/my tables"}),
              HasSubstr("35 of them would lose data: 35 parts in all."));
}

TEST_F(UndoCommandTest, OffersNoWaiverThatCannotHelp) {
  AddTable(*live_, kTable, {{"r1", "h1", true}, {"r2", "h2", false, {"1_0_0_0"}}});
  EXPECT_THAT(Expect(3, {"drop-replica", kSecond}),
              ::testing::EndsWith("\n  --accept data-loss\n"));
  EXPECT_THAT(Expect(3, {"drop-replica", kFirst, kSecond}), Not(HasSubstr("repeat the command")));
}

}  // namespace
}  // namespace zkch::test
