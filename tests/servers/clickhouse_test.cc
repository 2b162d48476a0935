#include "support/clickhouse.h"

#include "support/chdb.h"
#include "support/zookeeper.h"

namespace zkch::test {
namespace {

constexpr std::string_view kReplicatedTable =
    "(id UInt32) ENGINE = ReplicatedMergeTree('/tables/{shard}/t', '{replica}') ORDER BY id";

TEST(ClickHouseClusterTest, ReplicatesAndSurvivesTheLossOfAServer) {
  const ZooKeeperServer zookeeper;
  ClickHouseCluster cluster({.zookeeper = zookeeper.address()});
  const ClickHouseServer& first = cluster.server(0);
  ClickHouseServer& last = cluster.server(2);
  Must(first.Query("CREATE TABLE default.t ON CLUSTER main " + std::string(kReplicatedTable)));
  Must(first.Query("INSERT INTO t VALUES (7)"));
  WaitUntil([&] { return Must(last.Query("SELECT id FROM t")) == "7\n"; }, "the row on r3");
  EXPECT_THAT(Must(first.Query("SELECT value FROM system.zookeeper "
                               "WHERE path = '/tables/1/t/replicas/r3' AND name = 'host'")),
              HasSubstr("ch-3.lan"));

  last.Kill();
  EXPECT_THAT(last.Query("SELECT 1"), FailsWith(absl::StatusCode::kUnavailable, "ch-3.lan"));
  EXPECT_THAT(
      first.Query("DROP TABLE default.t ON CLUSTER main", {{"distributed_ddl_task_timeout", "1"}}),
      FailsWith(absl::StatusCode::kUnknown, "unfinished hosts"));

  last.Wipe();
  last.Start();
  Must(first.Query("CREATE DATABASE db ON CLUSTER main"));
  EXPECT_THAT(Must(last.Query("SHOW DATABASES")), HasSubstr("db\n"));
}

TEST(ChdbTest, KeepsAReplicatedTableAcrossARestart) {
  const ZooKeeperServer zookeeper;
  Chdb chdb({.zookeeper = zookeeper.address(), .macros = {{"shard", "1"}, {"replica", "r1"}}});
  EXPECT_THAT(Must(chdb.Query("SELECT version()")), StartsWith("26.7."));
  EXPECT_THAT(chdb.Query("SELECT nothing"), FailsWith(absl::StatusCode::kUnknown, "nothing"));
  Must(chdb.Query("CREATE DATABASE db"));
  Must(chdb.Query("CREATE TABLE db.t " + std::string(kReplicatedTable)));

  chdb.Kill();
  EXPECT_THAT(chdb.Query("SELECT 1"), FailsWith(absl::StatusCode::kUnavailable, "not running"));
  chdb.Start();
  EXPECT_EQ(Must(chdb.Query("SELECT zookeeper_path, replica_name FROM system.replicas")),
            "/tables/1/t\tr1\n");
}

}  // namespace
}  // namespace zkch::test
