// Clusters to break. A drill breaks one, calls follower_.Heal(), and ends with ExpectHealthy.
#pragma once

#include "drills/follower.h"
#include "modern/drill.h"
#include "support/clickhouse.h"

namespace zkch::test {

inline Follower::RunSql SqlOn(ModernCluster& cluster) {
  return [&cluster](const std::string& host, const std::string& sql) {
    for (ModernServer* running : cluster.RunningServers()) {
      if (host == running->host() ||
          host == fmt::format("{}:{}", running->host(), cluster.tcp_port()))
        return running->Query(sql);
    }
    throw std::runtime_error("SQL for " + host + ", which is not running");
  };
}

// ClickHouse 26.7, with shop.t at /tables/t on every server. It cannot fetch, so a drill inserts
// only after Heal.
class ModernDrill : public DrillTest {
 protected:
  explicit ModernDrill(size_t servers = 2) : DrillTest(servers) { CreateFilled("t"); }

  // From now on the doctor is given a fresh inventory of each running server.
  void GiveInventories() {
    follower_.flags = [this] {
      std::vector<std::string> flags{"--stuck-after", "0s"};
      for (size_t i = 0; i < cluster_.size(); ++i) {
        if (server(i).running()) flags.insert(flags.end(), {"--inventory", InventoryOf(i)});
      }
      return flags;
    };
  }

  // ALTER, SELECT and INSERT work, and the ids 1, 2 and 3 are there. It ends the cluster's life:
  // the peers stop their queues, so that none fetches the new part.
  void ExpectHealthy(const std::string& table = "shop.t") {
    ExpectWorking(table);
    cluster_.QueryAll("SYSTEM STOP REPLICATION QUEUES " + table);
    ModernServer& first = *cluster_.RunningServers().front();
    Must(first.Query("INSERT INTO " + table + " (id) SETTINGS async_insert = 0 VALUES (10), (11)"));
    EXPECT_EQ(Must(first.Query("SELECT arraySort(groupArray(id)) FROM " + table)),
              "[1,2,3,10,11]\n");
  }

  Follower follower_{cluster_.tree().address(), SqlOn(cluster_)};
};

// ClickHouse 18.16, which fetches parts and runs ON CLUSTER. default.t is at /clickhouse/tables/t,
// with the ids 1 and 2 on every server.
class OldDrill : public ::testing::Test {
 protected:
  static constexpr const char* kTable = "/clickhouse/tables/t";

  explicit OldDrill(size_t servers = 2)
      : cluster_({.zookeeper = live_.server(), .root = live_.chroot(), .servers = servers}) {
    for (size_t i = 0; i < servers; ++i) {
      Sql(i, fmt::format("CREATE TABLE t (id UInt32, s String) ENGINE = ReplicatedMergeTree('{}', "
                         "'{{replica}}') ORDER BY id",
                         kTable));
    }
    Sql(0, "INSERT INTO t VALUES (1, 'x')");
    Sql(0, "INSERT INTO t VALUES (2, '5')");
    for (size_t i = 0; i < servers; ++i) AwaitIds(i, "1,2");
  }

  ClickHouseServer& server(size_t i) { return cluster_.server(i); }
  std::string Sql(size_t i, std::string_view sql) { return Must(server(i).Query(sql)); }
  static std::string ReplicaPath(size_t i) { return fmt::format("{}/replicas/r{}", kTable, i + 1); }

  void AwaitIds(size_t i, const std::string& ids) {
    const std::string sql = "SELECT arraySort(groupArray(id)) FROM t";
    WaitUntil([&] { return server(i).Query(sql).value_or("") == "[" + ids + "]\n"; },
              fmt::format("the ids {} on {}", ids, server(i).host()));
  }

  // Kills the server, and waits until its session has ended.
  void Stop(size_t i) {
    server(i).Kill();
    WaitUntil([&] { return !Exists(*live_, ReplicaPath(i) + "/is_active"); }, "a session to end");
  }

  // INSERT, ALTER and SELECT work on the servers that answer, and each has these ids.
  void ExpectHealthy(const std::string& ids = "1,2") {
    std::vector<size_t> running;
    for (size_t i = 0; i < cluster_.size(); ++i) {
      if (server(i).Query("SELECT 1").ok()) running.push_back(i);
    }
    Sql(running.at(0), "INSERT INTO t (id) VALUES (100)");
    for (const size_t i : running) AwaitIds(i, ids + ",100");
    Sql(running.back(), "ALTER TABLE t ADD COLUMN healed UInt8");
    for (const size_t i : running) EXPECT_EQ(Sql(i, "SELECT sum(healed) FROM t"), "0\n");
  }

  LiveTree live_;
  ClickHouseCluster cluster_;
  Follower follower_{live_.address(), [this](const auto& host, const auto& sql) {
                       for (size_t i = 0; i < cluster_.size(); ++i) {
                         if (host == server(i).address()) return server(i).Query(sql);
                       }
                       throw std::runtime_error("SQL for " + host + ", which is no server");
                     }};
};

}  // namespace zkch::test
