// The tools against three real ClickHouse servers.
#include <future>

#include "support/clickhouse.h"
#include "support/proxy.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

class IncidentTest : public ::testing::Test {
 protected:
  static constexpr const char* kQueue = "/clickhouse/task_queue/ddl";

  RunResult Run(const char* tool, const Names& args) const {
    return Tool(tool, args + Names{"--server", live_.address()});
  }

  std::string NewestTask() const {
    return std::string(kQueue) + "/" + Must(live_->ListOne(kQueue)).back();
  }

  void AwaitChildren(const std::string& path, size_t count) const {
    WaitUntil([&] { return live_->ListOne(path).value_or(Names(count + 1)).size() == count; },
              path);
  }

  // Returns its task once `finishing` hosts have run it. The client keeps waiting for the rest.
  std::string Submit(const std::string& sql, size_t finishing, int patience_seconds) {
    const size_t before = Must(live_->ListOne(kQueue)).size();
    client_ = std::async(std::launch::async, [=, this] {
      return first_.Query(sql,
                          {{"distributed_ddl_task_timeout", std::to_string(patience_seconds)}});
    });
    AwaitChildren(kQueue, before + 1);
    AwaitChildren(NewestTask() + "/finished", finishing);
    return NewestTask();
  }

  void KillLast() {
    last_.Kill();
    WaitUntil([&] { return !Exists(*live_, "/tables/t/replicas/r3/is_active"); },
              "r3's session to end");
  }

  void SetUp() override {
    Must(
        first_.Query("CREATE TABLE default.t ON CLUSTER main (id UInt32) ENGINE = "
                     "ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY id"));
    for (const std::string replica : {"r1", "r2", "r3"}) {
      WaitUntil([&] { return Exists(*live_, "/tables/t/replicas/" + replica + "/is_active"); },
                replica);
    }
  }

  LiveTree live_;
  ClickHouseCluster cluster_{{.zookeeper = live_.server(), .root = live_.chroot()}};
  ClickHouseServer& first_ = cluster_.server(0);
  ClickHouseServer& last_ = cluster_.server(2);
  std::future<absl::StatusOr<std::string>> client_;
};

TEST_F(IncidentTest, ADropTimesOutOnADeadServer) {
  const Names scan{"--min-age", "0s", "--format", "json"};
  const Names gone{"--gone-host", last_.host()};
  EXPECT_THAT(Run("zkch-orphans", {"--min-age", "0s"}), Exits(0, "Nothing found"));
  EXPECT_THAT(Run("zkch-orphans", gone), Exits(3, "r3/is_active"));

  KillLast();
  const std::string task = Submit("DROP TABLE default.t ON CLUSTER main", 2, 1);
  EXPECT_THAT(client_.get(), FailsWith(absl::StatusCode::kUnknown, "unfinished hosts"));
  EXPECT_THAT(
      FindingsIn(Run("zkch-orphans", scan)),
      ElementsAre("abandoned-task " + task + " suspect", "abandoned-table /tables/t suspect"));
  EXPECT_THAT(
      FindingsIn(Run("zkch-orphans", scan + gone)),
      ElementsAre("abandoned-task " + task + " orphan", "abandoned-table /tables/t orphan"));

  EXPECT_THAT(Run("zkch-rmtask", {task, "--apply"}), Exits(3, "--gone-host " + last_.address()));
  EXPECT_TRUE(Exists(*live_, task));
  EXPECT_THAT(Run("zkch-rmtask", Names{task, "--apply"} + gone), Exits(0, "Done"));
  EXPECT_THAT(FindingsIn(Run("zkch-orphans", scan)),
              ElementsAre("abandoned-table /tables/t suspect"));

  // The survivors still work on the queue, and their next client need not wait for the dead.
  const std::string next = Submit("CREATE DATABASE db ON CLUSTER main", 2, 100);
  EXPECT_THAT(Run("zkch-rmtask", {next, "--mark-finished", last_.host(), "--apply"}),
              Exits(0, "Done"));
  EXPECT_THAT(client_.get(), FailsWith(absl::StatusCode::kUnknown, "marked as finished by zkch"));
  EXPECT_THAT(Must(cluster_.server(1).Query("SHOW DATABASES")), HasSubstr("db\n"));
}

TEST_F(IncidentTest, AHostTakesTheTaskBetweenThePlanAndTheApply) {
  KillLast();
  const std::string task = Submit("CREATE DATABASE db ON CLUSTER main", 2, 1);
  const TempDir files;
  const Names removal{task, "--gone-host", last_.host()};
  ASSERT_THAT(Run("zkch-rmtask", removal + Names{"--plan", files / "plan"}), Exits(0, "Dry run"));

  // It returns at the last moment: after every check, with the transaction on its way.
  ZooKeeperProxy proxy(live_.server());
  proxy.Before(Opcode::kMulti, 1, [&] {
    last_.Start();
    AwaitChildren(task + "/finished", 3);
  });
  EXPECT_THAT(Tool("zkch-rmtask", removal + Names{"--apply", "--timeout", "60s", "--server",
                                                  proxy.address() + live_.chroot()}),
              Exits(3, "Nothing was changed"));
  EXPECT_THAT(Run("zkch", {"apply", files / "plan"}), Exits(3, last_.host()));
  EXPECT_THAT(Must(live_->ListOne(task + "/finished")), SizeIs(3));
  EXPECT_THAT(Must(last_.Query("SHOW DATABASES")), HasSubstr("db\n"));
}

TEST_F(IncidentTest, AHungDropIsRefused) {
  Must(first_.Query("CREATE TABLE default.busy ON CLUSTER main (id UInt8) ENGINE = Log"));
  auto insert = std::async(std::launch::async, [&] {
    return last_.Query("INSERT INTO busy SELECT sleep(1) FROM system.numbers LIMIT 100",
                       {{"max_block_size", "1"}, {"query_id", "slow"}});
  });
  const std::string reading =
      "SELECT count() FROM system.processes WHERE query_id = 'slow' AND read_rows > 0";
  WaitUntil([&] { return Must(last_.Query(reading)) == "1\n"; }, "the insert");
  const std::string task = Submit("DROP TABLE default.busy ON CLUSTER main", 2, 1);
  AwaitChildren(task + "/active", 1);
  EXPECT_THAT(
      Run("zkch-rmtask", {task, "--accept", "skipped-ddl", "--apply"}),
      AllOf(Exits(3, "would not cancel"), Exits(3, "system.processes on " + last_.address())));
  EXPECT_THAT(Run("zkch-orphans", {"--min-age", "0s"}), Exits(0, "Nothing found"));

  Must(last_.Query("KILL QUERY WHERE query_id = 'slow'"));
  AwaitChildren(task + "/finished", 3);
  EXPECT_THAT(Run("zkch-rmtask", {task, "--apply"}), Exits(0, "Done"));
}

}  // namespace
}  // namespace zkch::test
