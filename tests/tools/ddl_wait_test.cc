#include "tools/running.h"

namespace zkch::test {
namespace {

class DdlWaitTest : public ::testing::Test {
 protected:
  Names Wait(const Names& more = {}) const {
    return Names{"ddl", "--wait", "--server", live_.address()} + more;
  }
  static void AwaitProgress(const Process& zkch, const std::string& text) {
    zkch.WaitUntilReady([&] { return zkch.err().find(text) != std::string::npos; }, text);
  }

  LiveTree live_;
  std::string old_ = AddTask(*live_, 0, "DROP TABLE a", {"ch-1"}, {"ch-1"});
  std::string task_ = AddTask(*live_, 1, "DROP TABLE b", {"ch-1", "ch-2"}, {"ch-1"});
};

TEST_F(DdlWaitTest, EndsWhenAllHaveFinishedOrGone) {
  const Process zkch = StartTool("zkch", Wait());
  AwaitProgress(zkch, "1 unfinished task; query-0000000001 waits for ch-2:9000");
  const std::string added = AddTask(*live_, 2, "DROP TABLE c", {"ch-1", "ch-3"}, {"ch-1"});
  Put(*live_, task_ + "/finished/" + HostNode("ch-2"), "60\nNo such table");
  AwaitProgress(zkch, "query-0000000002 waits for ch-3:9000");
  RemoveAll(*live_, added);
  const RunResult run = zkch.Wait();
  EXPECT_THAT(run, Exits(0, "error 60: No such table"));
  EXPECT_THAT(run.out, AllOf(HasSubstr("0 unfinished tasks"), Not(HasSubstr(old_))));
}

TEST_F(DdlWaitTest, ALimitOrADumpEndsItWithWhatIsLeft) {
  const RunResult run = Tool("zkch", Wait({"--wait-limit", "100ms", "--format", "json"}));
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_EQ(TextOf(json::parse(run.out).at("tasks").at(0).at("path")), task_);
  EXPECT_THAT(Tool("zkch", Names{"ddl", "--wait"} + SavedTree(*live_).flags()), Exits(1, task_));
  EXPECT_THAT(Tool("zkch", {"ddl", "--wait-limit", "1s", "--server", live_.address()}),
              Exits(2, "needs --wait"));
}

TEST_F(DdlWaitTest, AnUnreadableTaskOrCtrlCIsNoSuccess) {
  const Process zkch = StartTool("zkch", Wait());
  AwaitProgress(zkch, "waits for");
  zkch.Kill(SIGINT);
  EXPECT_EQ(zkch.Wait().exit_code, 4);
  Put(*live_, task_, "version: 1\nquery");
  EXPECT_THAT(Tool("zkch", Wait()), Exits(4, task_));
}

}  // namespace
}  // namespace zkch::test
