// ON CLUSTER tasks that hang, fail or are left behind.
#include <future>

#include "drills/fixtures.h"
#include "zkch/keeper/path.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/host_id.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

constexpr const char* kDrillQueue = "/clickhouse/task_queue/ddl";
constexpr const char* kCreateLater =
    "CREATE TABLE default.later ON CLUSTER main (s String) ENGINE = Log";

class DdlDrill : public OldDrill {
 protected:
  DdlDrill() {
    for (size_t i = 0; i < cluster_.size(); ++i) {
      follower_.by_hand["Start " + server(i).address()] = [this, i] { server(i).Start(); };
      follower_.by_hand["Restart " + server(i).address()] = [this, i] {
        Stop(i);
        server(i).Start();
      };
    }
  }
  // A query that is still running would keep its thread waiting.
  ~DdlDrill() override { server(1).Kill(); }

  std::string HostIdOf(size_t i) {
    return ToString(HostId{server(i).host(), static_cast<uint16_t>(server(i).tcp_port())});
  }

  void AwaitNode(const std::string& path) {
    WaitUntil([&] { return Exists(*live_, path); }, path);
  }

  // Returns the task's path once the first server has run it.
  std::string Submit(const std::string& query) {
    Must(server(0).Query(query, {{"distributed_ddl_task_timeout", "0"}}));
    std::string task = ChildPath(kDrillQueue, Must(live_->ListOne(kDrillQueue)).back());
    AwaitNode(task + "/finished/" + HostIdOf(0));
    return task;
  }

  std::string SubmitAndAwait(const std::string& query) {
    std::string task = Submit(query);
    AwaitNode(task + "/finished/" + HostIdOf(1));
    return task;
  }

  // On the second server, a DROP waits for `query`, which takes a second for each row.
  void HangADropBehind(const std::string& query) {
    SubmitAndAwait("CREATE TABLE default.feed ON CLUSTER main (n UInt64) ENGINE = Log");
    Sql(1, "INSERT INTO feed SELECT number FROM system.numbers LIMIT 1000");
    slow_ = std::async(std::launch::async, [this, query] {
      return server(1).Query(query, {{"max_block_size", "1"}}).status();
    });
    const std::string reading =
        "SELECT count() FROM system.processes WHERE read_rows BETWEEN 1 "
        "AND 999 AND query LIKE '%sleep%' AND query NOT LIKE '%LIKE%'";
    WaitUntil([&] { return Sql(1, reading) == "1\n"; }, "the slow query");
    AwaitNode(Submit("DROP TABLE default.feed ON CLUSTER main") + "/active/" + HostIdOf(1));
  }

  void ExpectOnBoth(const std::string& table, bool exists = true) {
    for (size_t i = 0; i < cluster_.size(); ++i)
      EXPECT_EQ(Sql(i, "EXISTS TABLE " + table), exists ? "1\n" : "0\n") << server(i).host();
  }

  // The table works, and so does the queue.
  void ExpectDdlHealthy() {
    ExpectHealthy();
    Sql(0, "CREATE TABLE default.proof ON CLUSTER main (s String) ENGINE = Log");
    ExpectOnBoth("proof");
  }

  std::future<absl::Status> slow_;
};

TEST_F(DdlDrill, DdlBlockedByALongSelect) {
  HangADropBehind("SELECT n, sleep(1) FROM feed");
  follower_.Heal();
  ExpectOnBoth("feed", false);
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlBlockedByAnInsertThatOnlyADecisionStops) {
  HangADropBehind("INSERT INTO feed SELECT sleep(1) FROM system.numbers LIMIT 1000");
  follower_.Follow(follower_.Await("ddl-blocked"));
  EXPECT_EQ(Sql(1, "SELECT is_cancelled FROM system.processes WHERE query LIKE 'INSERT%'"), "0\n");
  follower_.knows = {"an INSERT"};
  follower_.Heal();
  ExpectOnBoth("feed", false);
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlRunningIsWaitedFor) {
  HangADropBehind("SELECT n, sleep(1) FROM feed");
  follower_.flags = [] { return std::vector<std::string>(); };
  const json::object finding = follower_.Await("ddl-running");
  Sql(1, "KILL QUERY WHERE query LIKE 'SELECT n,%'");
  follower_.Follow(finding);
  ExpectOnBoth("feed", false);
  EXPECT_THAT(follower_.Findings(), IsEmpty());
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlBlockedWithoutFinished) {
  Stop(1);
  const std::string task = Submit(kCreateLater);
  // As if only the second server were listed, and a removal had stopped half way.
  Put(*live_, task, ToString(DdlEntry{.query = kCreateLater, .hosts = {HostIdOf(1)}}));
  RemoveAll(*live_, task + "/finished");
  server(1).Start();
  WaitUntil([&] { return Sql(1, "EXISTS TABLE later") == "1\n"; }, "the first run");
  follower_.Heal();
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlUnclaimedByAStoppedServer) {
  Stop(1);
  Submit(kCreateLater);
  follower_.Heal();
  ExpectOnBoth("later");
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlBacklogOfAStoppedServer) {
  Stop(1);
  for (int i = 0; i < 6; ++i)
    Submit(fmt::format("CREATE TABLE default.t{} ON CLUSTER main (s String) ENGINE = Log", i));
  follower_.Heal();
  ExpectOnBoth("t5");
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlExpiringBeforeAStoppedServerRunsIt) {
  Stop(1);
  Submit(kCreateLater);
  // Each child that comes and goes raises the number of the next task.
  Transaction churn;
  const std::string scratch = ChildPath(kDrillQueue, "scratch");
  for (int i = 0; i < 920; ++i) churn.Create(scratch).Remove(scratch, kAnyVersion);
  ASSERT_TRUE(live_->CommitOne(churn).applied());
  Submit("CREATE DATABASE newest ON CLUSTER main");
  follower_.Heal();
  ExpectOnBoth("later");
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlFailedEverywhere) {
  SubmitAndAwait("DROP TABLE default.none ON CLUSTER main");
  follower_.Heal();
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlDivergedOnAMissingDatabaseAndAnExistingTable) {
  Sql(0, "CREATE DATABASE logs");
  SubmitAndAwait("CREATE TABLE logs.x ON CLUSTER main (s String) ENGINE = Log");
  Sql(1, "CREATE TABLE later (s String) ENGINE = Log");
  Sql(1, "INSERT INTO later VALUES ('kept')");
  SubmitAndAwait(kCreateLater);
  follower_.Heal();
  ExpectOnBoth("logs.x");
  EXPECT_EQ(Sql(1, "SELECT s FROM later"), "kept\n");
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, DdlSkippedByAHostThatWasThoughtGone) {
  SubmitAndAwait("CREATE TABLE default.refilled ON CLUSTER main (s String) ENGINE = Log");
  Stop(1);
  Submit(kCreateLater);
  Submit("DROP TABLE default.refilled ON CLUSTER main");
  follower_.knows = {"will never return"};
  follower_.Follow(follower_.Await("ddl-unclaimed"));
  server(1).Start();
  Sql(1, "INSERT INTO refilled VALUES ('kept')");
  ExpectHealthy();

  follower_.knows = {};
  for (const json::value& finding : follower_.Findings()) follower_.Follow(finding.as_object());
  ExpectOnBoth("later");
  EXPECT_EQ(Sql(1, "SELECT s FROM refilled"), "kept\n");
  follower_.knows = {"may go"};
  follower_.Heal();
  ExpectOnBoth("refilled", false);
}

TEST_F(DdlDrill, AbandonedTaskOfAStoppedServer) {
  Stop(1);
  Submit(kCreateLater);
  follower_.flags = [] { return std::vector<std::string>{"--min-age", "0s"}; };
  follower_.Heal();
  WaitUntil([&] { return Sql(1, "EXISTS TABLE later") == "1\n"; }, "the task to run");
  ExpectDdlHealthy();
}

TEST_F(DdlDrill, AbandonedTaskOfAGoneServer) {
  Stop(1);
  const std::string task = Submit(kCreateLater);
  follower_.flags = [&] {
    return std::vector<std::string>{"--min-age", "0s", "--gone-host", server(1).address()};
  };
  follower_.Heal();
  EXPECT_FALSE(Exists(*live_, task));
  ExpectHealthy();
}

TEST_F(DdlDrill, TaskTombstoneInFrontOfALiveServer) {
  Stop(1);
  const std::string task = Submit("CREATE DATABASE buried ON CLUSTER main");
  RemoveAll(*live_, task + "/active");
  Submit(kCreateLater);
  server(1).Start();
  AwaitNode(ReplicaPath(1) + "/is_active");
  // This old worker stops at the tombstone, which the doctor's second answer mends.
  WaitUntil([&] { return server(1).Log().find("Terminating") != std::string::npos; }, "its end");
  follower_.Follow(follower_.Await("task-tombstone"));
  follower_.Follow(follower_.Await("ddl-unclaimed"));
  ExpectDdlHealthy();
  ExpectOnBoth("later");
  WaitUntil([&] { return follower_.Findings().empty(); }, "the doctor to be quiet");
}

// 18.16 does not trip over such names, so here the worker is only made to look stuck.
TEST_F(DdlDrill, TheStepForTasksThatNameAGoneHostRemovesOnlyThose) {
  const std::string first = SubmitAndAwait(kCreateLater);
  Stop(1);
  const std::string second = Submit("CREATE DATABASE owed ON CLUSTER main");
  const std::string third = Submit("CREATE DATABASE newest ON CLUSTER main");
  RemoveAll(*live_, third + "/finished/" + HostIdOf(0));
  follower_.flags = [&] {
    return std::vector<std::string>{"--stuck-after", "0s", "--gone-host", server(1).address()};
  };
  follower_.Follow(follower_.Await("ddl-names-gone-host"));
  EXPECT_FALSE(Exists(*live_, first));
  EXPECT_FALSE(Exists(*live_, second));
  EXPECT_TRUE(Exists(*live_, third));
}

// 18.16 does not count tries, and 26.7 has no ON CLUSTER here. So the test writes the task as a
// worker leaves it, and the servers supply the cause and take the SQL.
class SpentTaskDrill : public ModernDrill {
 protected:
  std::string AddSpentTask(bool given_up) {
    DdlEntry entry{.version = 5, .query = "ALTER TABLE shop.t ON CLUSTER main ADD COLUMN n UInt8"};
    Names addresses;
    for (const ModernServer* one : cluster_.RunningServers()) {
      entry.hosts.push_back(
          ToString(HostId{one->host(), static_cast<uint16_t>(cluster_.tcp_port())}));
      addresses.push_back(fmt::format("{}:{}", one->host(), cluster_.tcp_port()));
    }
    const std::string task = ChildPath(kDrillQueue, SequenceName("query-", 0));
    Put(tree(), task, ToString(entry));
    for (const char* child : {"/active", "/finished"}) Put(tree(), task + child);
    for (size_t i = 0; given_up && i < entry.hosts.size(); ++i)
      Put(tree(), task + "/finished/" + entry.hosts[i], "341\nmaximum retries exceeded");
    std::string counter = task + "/shards/" + Join(addresses, ",") + "/tries_to_execute";
    Put(tree(), counter, "4");
    return counter;
  }
};

TEST_F(SpentTaskDrill, DdlRetriesExhaustedAndGivenUp) {
  AddSpentTask(/*given_up=*/true);
  follower_.Heal();
  ExpectHealthy();
  EXPECT_EQ(Sql(1, "SELECT sum(n) FROM shop.t"), "0");
}

TEST_F(SpentTaskDrill, TheStepForAShardThatStillWaitsSetsItsCounterBack) {
  const std::string counter = AddSpentTask(/*given_up=*/false);
  follower_.Follow(follower_.Await("ddl-retries-exhausted"));
  EXPECT_EQ(Must(tree().ReadOne(counter)).data, "0");
}

}  // namespace
}  // namespace zkch::test
