// Repairs under running ClickHouse 18.16 servers.
#include "clickhouse/site.h"
#include "support/clickhouse.h"

namespace zkch::test {
namespace {

class RepairedClusterTest : public SiteTest {
 protected:
  static constexpr const char* kPath = "/clickhouse/tables/t";

  void Start(size_t servers) {
    cluster_.emplace(
        ClickHouseOptions{.zookeeper = live_.server(), .root = live_.chroot(), .servers = servers});
    for (size_t i = 0; i < servers; ++i) Must(Create(i));
    Run(0, "INSERT INTO t VALUES (1, 0)");
    Run(0, "INSERT INTO t VALUES (2, 0)");
    ExpectEverywhere("1,2");
  }

  ClickHouseServer& server(size_t i) { return cluster_->server(i); }
  std::string Run(size_t i, std::string_view sql) { return Must(server(i).Query(sql)); }
  static std::string ReplicaPath(size_t i) { return fmt::format("{}/replicas/r{}", kPath, i + 1); }

  absl::Status Create(size_t i, const std::string& name = "t") {
    return server(i)
        .Query(fmt::format("CREATE TABLE {0} (id UInt32, v UInt32) ENGINE = ReplicatedMergeTree("
                           "'/clickhouse/tables/{0}', '{{replica}}') ORDER BY id",
                           name))
        .status();
  }

  void Await(size_t i, const std::string& sql, const std::string& answer) {
    WaitUntil([&] { return server(i).Query(sql).value_or("") == answer + "\n"; },
              fmt::format("{} from `{}` on {}", answer, sql, server(i).host()));
  }

  void AwaitRows(size_t i, const std::string& ids) {
    Await(i, "SELECT arraySort(groupArray(id)) FROM t", "[" + ids + "]");
  }

  void ExpectEverywhere(const std::string& ids) {
    for (size_t i = 0; i < cluster_->size(); ++i) AwaitRows(i, ids);
  }

  void AwaitWritable(size_t i) {
    Await(i, "SELECT is_readonly FROM system.replicas WHERE table = 't'", "0");
  }

  void AwaitInactive(size_t i) {
    WaitUntil([&] { return !Exists(*live_, ReplicaPath(i) + "/is_active"); }, "a session to end");
  }

  void MergeAll(size_t i) {
    const std::string parts = "SELECT count() FROM system.parts WHERE active AND table = 't'";
    WaitUntil([&] { return server(i).Query("OPTIMIZE TABLE t").ok() && Run(i, parts) == "1\n"; },
              "a merge");
  }

  std::optional<ClickHouseCluster> cluster_;
};

TEST_F(RepairedClusterTest, SurvivorsGoOnAndAWipedReplacementJoins) {
  Start(3);
  Exits(3, {"drop-host", server(0).host()});
  // The first server is the leader, which assigns merges.
  server(0).Wipe();
  EXPECT_FALSE(
      server(1)
          .Query("CREATE DATABASE missed ON CLUSTER main", {{"distributed_ddl_task_timeout", "1"}})
          .ok());
  Await(2, "SELECT count() FROM system.databases WHERE name = 'missed'", "1");
  EXPECT_THAT(Change({"drop-host", server(0).host(), "--wait", "60s"}), HasSubstr("remove-task"));
  EXPECT_FALSE(Exists(*live_, ReplicaPath(0)));
  Exits(0, {}, "zkch-orphans");

  Run(1, "INSERT INTO t VALUES (3, 0)");
  Run(2, "INSERT INTO t VALUES (4, 0)");
  for (const size_t i : {1U, 2U}) AwaitRows(i, "1,2,3,4");
  MergeAll(1);

  server(0).Start();
  Must(Create(0));
  AwaitRows(0, "1,2,3,4");
  Run(0, "INSERT INTO t VALUES (5, 0)");
  ExpectEverywhere("1,2,3,4,5");
  EXPECT_THAT(UndoLast(3), HasSubstr("created anew"));
}

TEST_F(RepairedClusterTest, APodThatLostItsVolumeCreatesItsTableAgain) {
  Start(2);
  server(1).Wipe();
  server(1).Start();
  AwaitInactive(1);
  Must(Create(1, "fresh"));
  WaitUntil([&] { return Exists(*live_, "/clickhouse/tables/fresh/replicas/r2/is_active"); },
            "the new table");
  EXPECT_THAT(Create(1), FailsWith(absl::StatusCode::kUnknown, "already exists"));

  EXPECT_THAT(Exits(3, {"drop-host", server(1).host()}), HasSubstr("--accept owner-alive"));
  Change({"drop-host", server(1).host(), "--accept", "owner-alive"});
  Must(Create(1));
  AwaitRows(1, "1,2");
  Run(1, "INSERT INTO fresh VALUES (1, 0)");
  Run(1, "INSERT INTO t VALUES (3, 0)");
  ExpectEverywhere("1,2,3");
}

TEST_F(RepairedClusterTest, AfterAnUndoTheOldServerSyncsButItsOwnRowsReachNoPeer) {
  Start(2);
  Run(0, "SYSTEM STOP FETCHES");
  Run(1, "INSERT INTO t VALUES (100, 0)");
  server(1).Kill();
  EXPECT_THAT(Exits(3, {"drop-host", server(1).host(), "--wait", "60s"}), HasSubstr("all_2_2_0"));
  Change({"drop-host", server(1).host(), "--accept", "data-loss"});
  Run(0, "SYSTEM START FETCHES");
  Run(0, "INSERT INTO t VALUES (3, 0)");
  Await(0, "SELECT count() FROM system.replication_queue WHERE new_part_name = 'all_2_2_0'", "0");

  EXPECT_THAT(UndoLast(), HasSubstr("marked lost"));
  server(1).Start();
  AwaitWritable(1);
  Run(1, "INSERT INTO t VALUES (4, 0)");
  AwaitRows(0, "1,2,3,4");
  // This version's clone leaves local parts in place, so the two now differ.
  AwaitRows(1, "1,2,3,4,100");
  EXPECT_EQ(Must(live_->ReadOne(ReplicaPath(1) + "/is_lost")).data, "0");
}

TEST_F(RepairedClusterTest, ARestoredTableTakesInsertsAltersAndMutations) {
  Start(2);
  Run(0, "ALTER TABLE t ADD COLUMN a UInt8");
  Run(0, "ALTER TABLE t UPDATE v = 1 WHERE 1");
  for (const size_t i : {0U, 1U}) Await(i, "SELECT sum(v) FROM t", "2");
  MergeAll(0);
  for (const size_t i : {0U, 1U}) Run(i, "DETACH TABLE t");
  for (const size_t i : {0U, 1U}) AwaitInactive(i);
  Change({"drop-table", kPath, "--accept", "data-loss"});
  ASSERT_FALSE(Exists(*live_, kPath));

  UndoLast();
  for (const size_t i : {0U, 1U}) Run(i, "ATTACH TABLE t");
  for (const size_t i : {0U, 1U}) AwaitWritable(i);
  Run(0, "INSERT INTO t (id) VALUES (3)");
  Run(1, "INSERT INTO t (id) VALUES (4)");
  ExpectEverywhere("1,2,3,4");
  Run(1, "ALTER TABLE t ADD COLUMN b UInt8 DEFAULT 2");
  Run(0, "ALTER TABLE t UPDATE v = 10 WHERE 1");
  for (const size_t i : {0U, 1U}) Await(i, "SELECT sum(v + b) FROM t", "48");
  MergeAll(0);
}

TEST_F(RepairedClusterTest, AFetchThatNobodyCanServeIsRemovedWhileDetached) {
  Start(2);
  Run(0, "SYSTEM STOP FETCHES");
  Run(1, "INSERT INTO t VALUES (100, 0)");
  const std::string fetches =
      "SELECT count() FROM system.replication_queue WHERE type = 'GET_PART'";
  Await(0, fetches, "1");
  server(1).Kill();
  const std::vector<std::string> remove{"--replica", ReplicaPath(0), "--type", "get"};
  EXPECT_THAT(Exits(3, remove, "zkch-rmtask"), HasSubstr("DETACH TABLE"));

  Run(0, "DETACH TABLE t");
  // While the dead replica lists the part, it may yet come.
  EXPECT_THAT(Exits(0, remove, "zkch-rmtask"), HasSubstr("--accept divergence"));
  Change({"drop-host", server(1).host(), "--wait", "60s", "--accept", "data-loss"});
  EXPECT_THAT(Change(remove, "zkch-rmtask"), HasSubstr("ATTACH TABLE"));
  EXPECT_THAT(UndoLast(3), HasSubstr("all_2_2_0"));

  Run(0, "ATTACH TABLE t");
  AwaitWritable(0);
  EXPECT_EQ(Run(0, fetches), "0\n");
  Run(0, "INSERT INTO t VALUES (3, 0)");
  AwaitRows(0, "1,2,3");
  MergeAll(0);
}

}  // namespace
}  // namespace zkch::test
