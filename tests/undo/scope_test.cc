// Undoing a part of a run, and what a plan says beforehand of its undo.
#include "base/text.h"
#include "support/process.h"
#include "undo/scene.h"

namespace zkch::test {
namespace {

class UndoScopeTest : public ::testing::Test, public UndoScene {
 protected:
  static std::string Numbered(int number) { return fmt::format("/clickhouse/tables/n{}", number); }

  void DropHostOfTables(int count) {
    for (int i = 0; i < count; ++i) AddTable(tree, Numbered(i), {{"r1", "h1", true}, {"r2", "h2"}});
    Must(Remove(DroppingHost("h2")).status);
  }

  bool IsBack(int number) { return Exists(tree, Numbered(number) + "/replicas/r2/host"); }
  Outcome RevertOnly(const UndoScope& scope) { return Undo(tree, journal, options, scope); }
};

TEST_F(UndoScopeTest, TheRestCanComeBackLater) {
  DropHostOfTables(11);
  Must(RevertOnly({{Numbered(1) + "/"}}).status);
  EXPECT_TRUE(IsBack(1));
  EXPECT_FALSE(IsBack(10));
  EXPECT_THAT(RevertOnly({{Numbered(1)}}), RefusesWith("nothing-to-undo"));
  EXPECT_EQ(Revert().actions_done, 10U);
  EXPECT_TRUE(IsBack(10));
  EXPECT_THAT(Revert(), RefusesWith("already-undone"));
}

TEST_F(UndoScopeTest, APathThatNamesNoActionIsBadInput) {
  DropHostOfTables(1);
  for (const std::string& path : Names{"/clickhouse/typo", Numbered(0) + "/replicas/r2/parts"}) {
    EXPECT_THAT(RevertOnly({{path}}).status, FailsWith(absl::StatusCode::kInvalidArgument, path));
  }
  EXPECT_FALSE(IsBack(0));
}

TEST_F(UndoScopeTest, ALongListOfTheRestBecomesAnExclusion) {
  DropHostOfTables(30);
  RemoveAll(tree, Numbered(7));
  const Plan plan = Must(PlanUndo(tree, journal));
  EXPECT_THAT(plan, Refuses(Numbered(7), "owner-gone"));
  EXPECT_EQ(plan.next.at(0).command, "zkch undo " + journal + " --exclude " + Numbered(7));
  EXPECT_EQ(RevertOnly({.exclude = {Numbered(7)}}).actions_done, 29U);
}

TEST_F(UndoScopeTest, LocksFollowTheirReplica) {
  AddUsedTable(/*r1_active=*/true);
  AddLocks();
  DropHostOfTables(2);
  const std::string lock = kLocks + "/1_0_0_0/a/r2";
  Must(RevertOnly({{Numbered(0)}}).status);
  Must(RevertOnly({.exclude = {kTable}}).status);
  EXPECT_FALSE(Exists(tree, lock));
  Must(RevertOnly({{kTable}}).status);
  EXPECT_TRUE(Exists(tree, lock));
}

TEST_F(UndoScopeTest, AReplicaDoesNotComeBackWithoutItsTable) {
  AddUsedTable(/*r1_active=*/false);
  Must(Remove(Dropping(Repair::kDropTable, {kTable})).status);
  EXPECT_THAT(RevertOnly({{kSecond}}), Refuses(kTable, "owner-gone"));
  EXPECT_FALSE(Exists(tree, kTable));
}

TEST_F(UndoScopeTest, APlanSaysWhatCouldNotBeUndone) {
  AddTable(tree, kTable, {{"r2", "h2"}});
  AddTable(tree, Numbered(0), {{"r2", "h2"}});
  EXPECT_THAT(Must(MakePlan(tree, DroppingHost("h2"))).notes, Each(Not(HasSubstr("Undo"))));
  Must(tree.Insert(kTable + "/block_numbers/1", {"", {.czxid = 1, .cversion = 2'000'002}}));
  Put(tree, kTable + "/log/log-2147483648");
  AddTask(tree, 1, "DROP TABLE t", {"h2"}, {});
  EXPECT_THAT(Must(MakePlan(tree, DroppingHost("h2"))).notes,
              AllOf(Contains(StartsWith("An undo of " + kTable + " would take about 1m")),
                    Contains(HasSubstr("DDL task"))));

  Must(Remove(DroppingHost("h2")).status);
  const Plan plan = Must(PlanUndo(tree, journal));
  EXPECT_THAT(plan.refusals, SizeIs(1));
  EXPECT_THAT(plan, Refuses(kTable, "counter-too-high"));
  EXPECT_EQ(plan.next.at(0).command, "zkch undo " + journal + " " + Numbered(0));
}

TEST(UndoScopeCommandTest, TheCommandInTheRefusalPutsBackTheRest) {
  const LiveTree live;
  const TempDir files;
  for (const char* table : {"/t/a", "/t/b"})
    AddTable(*live, table, {{"r1", "h1", true}, {"r2", "h2"}});
  const Env env{{"ZKCH_SERVER", live.address()}};
  ASSERT_EQ(Tool("zkch", {"drop-host", "h2", "--apply", "--journal", files / "j"}, env).exit_code,
            0);
  RemoveAll(*live, "/t/a");
  const RunResult refused = Tool("zkch", {"undo", files / "j", "--apply"}, env);
  ASSERT_EQ(refused.exit_code, 3) << refused;

  const std::string_view command =
      Trim(std::string_view(refused.out).substr(refused.out.rfind("zkch undo")));
  const std::vector<std::string_view> words = Split(command, ' ');
  Names args(words.begin() + 1, words.end());
  args.emplace_back("--apply");
  EXPECT_EQ(Tool("zkch", args, env).exit_code, 0);
  EXPECT_TRUE(Exists(*live, "/t/b/replicas/r2/host"));
  EXPECT_FALSE(Exists(*live, "/t/a"));
}

}  // namespace
}  // namespace zkch::test
