// Stops a cluster, gives its ZooKeeper a data directory written from a dump, and starts it again.
#include <fmt/format.h>

#include <filesystem>

#include "datadir/copies.h"
#include "support/clickhouse.h"
#include "support/replicated_database.h"

namespace zkch::test {
namespace {

class DataDirectoryDrill : public ::testing::Test {
 protected:
  void MoveTheTree() {
    const std::string dump = files_ / "dump.gz";
    ASSERT_THAT(Tool("zkch", {"dump", "--server", zookeeper_.address(), "--output", dump}),
                Exits(0, "wrote"));
    zookeeper_.Kill();
    std::filesystem::remove_all(zookeeper_.data_dir());
    ASSERT_THAT(Tool("zkch", {"restore", dump, "--data-dir", zookeeper_.data_dir(), "--apply"}),
                Exits(0, "Wrote"));
    zookeeper_.Start();
    ASSERT_THAT(Tool("zkch", {"diff", dump, zookeeper_.address(), "--exact"}),
                Exits(0, "No difference"));
  }

  template <typename Server>
  static void AwaitAnswer(Server& server, const std::string& sql, const std::string& answer) {
    WaitUntil([&] { return server.Query(sql).value_or("") == answer + "\n"; },
              sql + " to give " + answer);
  }

  ZooKeeperServer zookeeper_;
  TempDir files_;
};

TEST_F(DataDirectoryDrill, ClickHouse18GoesOnWorking) {
  const LiveTree live(zookeeper_.address());
  ClickHouseCluster cluster({.zookeeper = live.server(), .root = live.chroot(), .servers = 2});
  const auto sql = [&](size_t i, const std::string& query) {
    Must(cluster.server(i).Query(query));
  };
  const auto await_everywhere = [&](const std::string& query, const std::string& answer) {
    for (size_t i = 0; i < 2; ++i) AwaitAnswer(cluster.server(i), query, answer);
  };
  const std::string ids = "SELECT arraySort(groupArray(id)) FROM t";
  sql(0,
      "CREATE TABLE default.t ON CLUSTER main (id UInt32) "
      "ENGINE = ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY id");
  for (size_t id = 1; id <= 4; ++id) sql(id % 2, fmt::format("INSERT INTO t VALUES ({})", id));
  await_everywhere(ids, "[1,2,3,4]");
  sql(0, "ALTER TABLE t DELETE WHERE id = 2");
  await_everywhere(ids, "[1,3,4]");
  sql(0, "ALTER TABLE t ADD COLUMN n UInt8");
  sql(0, "INSERT INTO t VALUES (5, 1)");
  await_everywhere(ids, "[1,3,4,5]");
  // If this task ran again, the table would be back.
  sql(0, "CREATE TABLE default.once ON CLUSTER main (id UInt32) ENGINE = Memory");
  for (size_t i = 0; i < 2; ++i) sql(i, "DROP TABLE once");
  for (size_t i = 0; i < 2; ++i) cluster.server(i).Kill();
  for (const char* replica : {"r1", "r2"}) {
    const std::string active = fmt::format("/tables/t/replicas/{}/is_active", replica);
    WaitUntil([&] { return !Exists(*live, active); }, "a session to end");
  }

  ASSERT_NO_FATAL_FAILURE(MoveTheTree());

  for (size_t i = 0; i < 2; ++i) cluster.server(i).Start();
  await_everywhere("SELECT is_readonly FROM system.replicas", "0");
  sql(1, "INSERT INTO t VALUES (5, 1)");  // A duplicate.
  sql(1, "INSERT INTO t VALUES (6, 1)");
  await_everywhere(ids, "[1,3,4,5,6]");
  sql(0, "ALTER TABLE t DELETE WHERE id = 3");
  await_everywhere(ids, "[1,4,5,6]");
  sql(1, "ALTER TABLE t ADD COLUMN m UInt8");
  await_everywhere("SELECT sum(n + m) FROM t", "2");
  sql(0, "CREATE TABLE default.later ON CLUSTER main (id UInt32) ENGINE = Memory");
  await_everywhere(
      "SELECT arraySort(groupArray(name)) FROM system.tables WHERE database = 'default'",
      "['later','t']");
}

TEST_F(DataDirectoryDrill, ClickHouse26GoesOnWorking) {
  ModernCluster cluster({.zookeeper = zookeeper_.address(), .servers = 2});
  ModernServer& first = cluster.server(0);
  const auto alter = [&](const std::string& column) {
    Must(first.Query("ALTER TABLE shop.t ADD COLUMN " + column + " UInt32", {{"alter_sync", "2"}}));
    Must(first.Query("ALTER TABLE shop.t UPDATE " + column + " = id WHERE 1",
                     {{"mutations_sync", "2"}}));
  };
  const auto insert_alone = [&](int id) {
    Must(first.Query(
        fmt::format("INSERT INTO shop.solo SETTINGS async_insert = 0 VALUES ({})", id)));
  };
  cluster.QueryAll("CREATE DATABASE shop");
  cluster.QueryAll(
      "CREATE TABLE shop.t (id UInt32) ENGINE = ReplicatedMergeTree('/tables/t', "
      "'{replica}') PARTITION BY id % 2 ORDER BY id");
  cluster.InsertEverywhere("shop.t", "VALUES (1), (2), (3)");
  alter("a");
  alter("b");
  // These servers cannot fetch, so plain inserts go to a table with one replica.
  Must(
      first.Query("CREATE TABLE shop.solo (id UInt32) "
                  "ENGINE = ReplicatedMergeTree('/tables/solo', '{replica}') ORDER BY id"));
  for (int id = 1; id <= 3; ++id) insert_alone(id);
  Must(first.Query("OPTIMIZE TABLE shop.solo FINAL"));
  ReplicatedDatabase app(cluster, "app");
  app.CreateTable("events", "(id UInt32)", "ORDER BY id");
  app.Run("ALTER TABLE app.events ADD COLUMN n UInt8");
  for (size_t i = 0; i < 2; ++i) cluster.server(i).Kill();

  ASSERT_NO_FATAL_FAILURE(MoveTheTree());

  Must(cluster.tree()->Sync());
  for (size_t i = 0; i < 2; ++i) cluster.server(i).Start();
  for (size_t i = 0; i < 2; ++i) {
    AwaitAnswer(cluster.server(i), "SELECT sum(is_readonly) FROM system.replicas", "0");
  }
  insert_alone(3);  // A duplicate.
  insert_alone(4);
  AwaitAnswer(first, "SELECT arraySort(groupArray(id)) FROM shop.solo", "[1,2,3,4]");
  alter("c");
  EXPECT_THAT(cluster.QueryAll("SELECT sum(a + b + c) FROM shop.t"), Each("18\n"));
  app.WaitUntilCaughtUp();
  app.Run("ALTER TABLE app.events ADD COLUMN m UInt8");
  EXPECT_THAT(cluster.QueryAll("SELECT sum(n + m) FROM app.events"), Each("0\n"));
  EXPECT_THAT(cluster.QueryAll("SELECT count() FROM system.detached_parts"), Each("0\n"));
}

}  // namespace
}  // namespace zkch::test
