#include <filesystem>

#include "support/proxy.h"
#include "tools/running.h"
#include "zkch/keeper/path.h"

namespace zkch::test {
namespace {

// ch-1 is alive; ch-2 and ch-3 are silent.
class RmtaskToolTest : public ::testing::Test {
 protected:
  RmtaskToolTest() {
    AddTable(*live_, "/t", {{"r1", "ch-1", true}});
    RemoveAll(*live_, tombstone_ + "/active");
    PutEphemeral(*live_, running_ + "/active/" + HostNode("ch-1"));
  }

  RunResult Rmtask(const Names& args) const {
    return Tool("zkch-rmtask", args + Names{"--server", live_.address()});
  }
  RunResult Apply(const Names& args) const { return Rmtask(args + Names{"--apply"}); }

  Names Removed() const {
    Names tasks{finished_, abandoned_, pending_, tombstone_, running_};
    std::erase_if(tasks, [&](const std::string& task) { return Exists(*live_, task); });
    return tasks;
  }

  LiveTree live_;
  TempDir files_;
  std::string finished_ = AddTask(*live_, 1, "DROP TABLE a", {"ch-1", "ch-2"}, {"ch-1", "ch-2"});
  std::string abandoned_ = AddTask(*live_, 2, "DROP TABLE b", {"ch-1", "ch-2", "ch-3"}, {"ch-1"});
  std::string pending_ = AddTask(*live_, 3, "DROP TABLE c", {"ch-1"}, {});
  std::string tombstone_ = AddTask(*live_, 4, "DROP TABLE d", {"ch-1", "ch-2"}, {"ch-2"});
  std::string running_ = AddTask(*live_, 5, "DROP TABLE e", {"ch-1"}, {});
};

TEST_F(RmtaskToolTest, ApplyRunsASavedPlanWithoutAFlag) {
  ASSERT_THAT(Rmtask({finished_, "--plan", files_ / "plan"}), Exits(0, "Dry run"));
  EXPECT_THAT(Tool("zkch", {"apply", files_ / "plan", "--server", live_.address()}), Exits(0, ""));
  EXPECT_THAT(Removed(), ElementsAre(finished_));
}

TEST_F(RmtaskToolTest, ADryRunShowsThePlanAndWritesNothing) {
  const Contents before = ContentsOf(*live_);
  const RunResult run = Rmtask({abandoned_, "--accept", "skipped-ddl", "--journal", files_ / "j"});
  EXPECT_THAT(run,
              AllOf(Exits(0, "DROP TABLE b"), Exits(0, "Age "), Exits(0, "done on ch-1:9000"),
                    Exits(0, "Would never run on: ch-2:9000, ch-3:9000"), Exits(0, "Dry run")));
  EXPECT_EQ(ContentsOf(*live_), before);
  EXPECT_FALSE(std::filesystem::exists(files_ / "j"));
}

TEST_F(RmtaskToolTest, FinishedTasksAndTombstonesNeedNoWaiver) {
  EXPECT_THAT(Apply({std::string(BaseName(finished_)), tombstone_ + "/"}), Exits(0, "Journal: "));
  EXPECT_THAT(Removed(), ElementsAre(finished_, tombstone_));
}

TEST_F(RmtaskToolTest, AnOwedTaskNeedsEachHostGoneOrAWaiver) {
  EXPECT_THAT(Rmtask({abandoned_}), Exits(3, "skipped-ddl"));
  EXPECT_THAT(Apply({abandoned_, "--gone-host", "ch-2"}), Exits(3, "--gone-host ch-3:9000"));
  EXPECT_THAT(Apply({pending_, "--gone-host", "ch-1"}), Exits(3, "/t/replicas/r1/is_active"));
  EXPECT_THAT(Apply({pending_, "--accept", "data-loss"}), Exits(3, "skipped-ddl"));
  EXPECT_THAT(Apply({abandoned_, pending_, "--accept", "skipped-ddl"}), Exits(3, "skipped-ddl="));
  EXPECT_THAT(Removed(), IsEmpty());
  EXPECT_THAT(Apply({abandoned_, "--gone-host", "ch-2", "--gone-host", "ch-3"}), Exits(0, "Done"));
  EXPECT_THAT(Apply({pending_, "--accept", "skipped-ddl"}), Exits(0, "Done"));
  EXPECT_THAT(Removed(), ElementsAre(abandoned_, pending_));
}

TEST_F(RmtaskToolTest, OneExecutingTaskStopsAllThatAreNamed) {
  EXPECT_THAT(Apply({finished_, running_, "--accept", "skipped-ddl=/"}),
              AllOf(Exits(3, "would not cancel"), Exits(3, "system.processes on ch-1:9000")));
  EXPECT_THAT(Removed(), IsEmpty());
}

TEST_F(RmtaskToolTest, LeavesATaskThatAHostStartsAtTheLastMoment) {
  ZooKeeperProxy proxy(live_.server());
  proxy.Before(Opcode::kMulti, 1,
               [&] { PutEphemeral(*live_, pending_ + "/active/" + HostNode("ch-1")); });
  EXPECT_THAT(Tool("zkch-rmtask", {pending_, "--accept", "skipped-ddl", "--apply", "--server",
                                   proxy.address() + live_.chroot()}),
              Exits(3, "Nothing was changed"));
  EXPECT_THAT(Must(live_->ListOne(pending_)), ElementsAre("active", "finished"));
}

TEST_F(RmtaskToolTest, RefusesTheLogOfADatabase) {
  Put(*live_, "/db", "DatabaseReplicated");
  const std::string entry = AddTask(*live_, 1, "DROP TABLE f", {}, {}, "/db/log");
  for (const Names& args : {Names{entry}, Names{"--queue", "/db/log", "--finished"}}) {
    EXPECT_THAT(Apply(args + Names{"--accept", "skipped-ddl=/"}), Exits(3, "Replicated database"));
  }
  EXPECT_TRUE(Exists(*live_, entry));
}

TEST_F(RmtaskToolTest, SelectorsTakeOnlyTheirOwn) {
  const Names any_age{"--min-age", "0s"};
  EXPECT_THAT(Apply({"--finished"}), Exits(0, "may still be waiting"));
  EXPECT_THAT(Apply(any_age + Names{"--finished", "--older-than", "1d"}),
              Exits(0, "Nothing to do"));
  EXPECT_THAT(Apply(any_age + Names{"--abandoned"}), Exits(0, "Skipped"));
  EXPECT_THAT(Removed(), IsEmpty());
  EXPECT_THAT(Apply(any_age + Names{"--finished"}), Exits(0, "Done"));
  EXPECT_THAT(Removed(), ElementsAre(finished_));
  EXPECT_THAT(Apply(any_age + Names{"--tombstones"}), Exits(0, "Done"));
  EXPECT_THAT(Removed(), ElementsAre(finished_, tombstone_));
  EXPECT_THAT(Apply(any_age + Names{"--abandoned", "--accept", "skipped-ddl"}), Exits(0, "Done"));
  EXPECT_THAT(Removed(), ElementsAre(finished_, abandoned_, tombstone_));
}

TEST_F(RmtaskToolTest, AbandonedSaysWhenMinAgeHidesATask) {
  EXPECT_THAT(Rmtask({"--abandoned"}),
              AllOf(Exits(0, "--min-age 1h holds back 1 task;"), Exits(0, "--mark-finished HOST")));
  EXPECT_THAT(Rmtask({"--abandoned", "--min-age", "0s"}).out, Not(HasSubstr("holds back")));
}

TEST_F(RmtaskToolTest, ASelectorSkipsWhatItMayNotRemove) {
  EXPECT_THAT(Apply({"--older-than", "0s", "--min-age", "0s"}),
              AllOf(Exits(0, "Skipped"), Exits(0, "is executing it"), Exits(0, pending_)));
  EXPECT_THAT(Removed(), ElementsAre(finished_, tombstone_));
}

TEST_F(RmtaskToolTest, AsksWhichOfSeveralQueues) {
  const std::string other = AddTask(*live_, 1, "DROP TABLE f", {"ch-1"}, {"ch-1"}, "/other");
  EXPECT_THAT(Apply({"query-0000000001"}), Exits(2, "--queue"));
  EXPECT_THAT(Apply({"query-0000000001", "--queue", "/other"}), Exits(0, "Done"));
  EXPECT_FALSE(Exists(*live_, other));
  EXPECT_THAT(Removed(), IsEmpty());
}

TEST_F(RmtaskToolTest, MarksOnlyASilentHostAsFinished) {
  EXPECT_THAT(Apply({pending_, "--mark-finished", "ch-1"}), Exits(3, "alive"));
  EXPECT_THAT(Apply({abandoned_, "--mark-finished", "ch-2"}), Exits(0, "Done"));
  EXPECT_THAT(Must(live_->ListOne(pending_ + "/finished")), IsEmpty());
  EXPECT_THAT(Must(live_->ListOne(abandoned_ + "/finished")), SizeIs(2));
  EXPECT_THAT(Must(live_->ReadOne(abandoned_ + "/finished/" + HostNode("ch-2"))).data,
              StartsWith("341\n"));
}

TEST_F(RmtaskToolTest, BadUsageRemovesNothing) {
  WriteText(files_ / "journal", "earlier");
  for (const Names& args :
       {Names{}, Names{finished_, "query-0000000099"}, Names{"/t"}, Names{finished_, "--force"},
        Names{finished_, "--tombstones"}, Names{finished_, "--accept", "everything"},
        Names{"--finished", "--queue", "/mistyped"},
        Names{finished_, "--journal", files_ / "journal"}}) {
    EXPECT_THAT(Apply(args), Exits(2, "zkch-rmtask: ")) << ::testing::PrintToString(args);
  }
  EXPECT_THAT(Removed(), IsEmpty());
  EXPECT_EQ(ReadText(files_ / "journal"), "earlier");
  EXPECT_THAT(Tool("zkch-rmtask", {"--finished", "--apply", "--from", CapturePath("debris")}),
              Exits(2, "a dump cannot be changed"));
}

}  // namespace
}  // namespace zkch::test
