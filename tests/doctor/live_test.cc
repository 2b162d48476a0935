// Troubles that real servers get into, seen through the program.
#include "base/json.h"
#include "support/chdb.h"
#include "support/clickhouse.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

// The kinds above info, each followed by " < " and its cause if it has one.
std::set<std::string> Complaints(const std::string& server) {
  const RunResult run =
      Tool("zkch", {"doctor", "--server", server, "--stuck-after", "0s", "--format", "json"});
  std::set<std::string> kinds;
  const json::object report = Must(ParseJsonObject(run.out));
  for (const json::value& finding : report.at("findings").as_array()) {
    if (finding.at("severity") == "info") continue;
    std::string kind(finding.at("kind").as_string());
    if (finding.at("cause").is_object())
      kind += " < " + std::string(finding.at("cause").at("kind").as_string());
    kinds.insert(kind);
  }
  if (report.at("complete").as_bool()) {
    EXPECT_EQ(run.exit_code, kinds.empty() ? 0 : 1) << run;
  }
  return kinds;
}

TEST(LiveDoctor, FollowsAClusterFromHealthIntoTrouble) {
  LiveTree tree;
  ClickHouseCluster cluster({.zookeeper = tree.server(), .root = tree.chroot()});
  const auto run = [&](size_t server, const std::string& sql) {
    return cluster.server(server).Query(sql);
  };
  const auto await = [&](const std::string& complaint) {
    WaitUntil([&] { return Complaints(tree.address()).contains(complaint); }, complaint);
  };
  Must(run(0,
           "CREATE TABLE default.t ON CLUSTER main (id UInt32, p UInt32, s String) ENGINE = "
           "ReplicatedMergeTree('/t', '{replica}') PARTITION BY p ORDER BY id"));
  Must(run(0,
           "CREATE TABLE default.brief ON CLUSTER main (id UInt32) ENGINE = "
           "ReplicatedMergeTree('/brief', "
           "'{replica}') ORDER BY id SETTINGS min_replicated_logs_to_keep = 1, "
           "max_replicated_logs_to_keep = 3, "
           "cleanup_delay_period = 1, cleanup_delay_period_random_add = 1"));
  Must(run(0, "INSERT INTO t VALUES (1, 1, 'a')"));
  WaitUntil([&] { return Complaints(tree.address()).empty(); }, "a clean bill of health");

  Must(run(1, "CREATE TABLE default.taken (s String) ENGINE = Log"));
  EXPECT_FALSE(run(0, "CREATE TABLE default.taken ON CLUSTER main (s String) ENGINE = Log").ok());
  await("ddl-diverged");

  Must(run(0, "ALTER TABLE t UPDATE s = toString(intDiv(1, id - id)) WHERE 1"));
  await("mutation-stuck");

  for (const size_t server : {0, 1}) Must(run(server, "SYSTEM STOP FETCHES"));
  Must(run(2, "INSERT INTO t VALUES (2, 2, 'b')"));
  await("replica-lag");
  EXPECT_FALSE(Complaints(tree.address()).contains("part-unavailable"));
  cluster.server(2).Kill();
  await("part-unavailable < inactive-replica");

  for (int i = 0; i < 15; ++i)
    Must(run(0, "INSERT INTO t VALUES (3, " + std::to_string(10 + i) + ", 'c')"));
  await("log-pinned < inactive-replica");
  EXPECT_FALSE(Complaints(tree.address()).contains("lost-replica < inactive-replica"));
  for (int i = 0; i < 6; ++i) Must(run(0, "INSERT INTO brief VALUES (" + std::to_string(i) + ")"));
  await("lost-replica < inactive-replica");
  EXPECT_FALSE(Complaints(tree.address()).contains("counter-behind"));
  RemoveAll(*tree, "/t/block_numbers/10");
  await("counter-behind");
  EXPECT_FALSE(cluster.server(0)
                   .Query("INSERT INTO t VALUES (4, 4, 'd')",
                          {{"insert_quorum", "2"}, {"insert_quorum_timeout", "100"}})
                   .ok());
  await("quorum-pending < inactive-replica");

  for (int i = 0; i < 6; ++i) {
    Must(cluster.server(0).Query("DROP TABLE IF EXISTS default.none ON CLUSTER main",
                                 {{"distributed_ddl_task_timeout", "0"}}));
  }
  await("ddl-unclaimed < inactive-replica");
  await("ddl-backlog < ddl-unclaimed");
}

TEST(LiveDoctor, TwoEnsemblesGivenAsOneDisagree) {
  const ZooKeeperServer first;
  const ZooKeeperServer second;
  for (const ZooKeeperServer* server : {&first, &second}) {
    AddTask(*Must(Connect(Must(ParseEnsembleAddress(server->address())))), 0, "DROP TABLE a",
            {"ch1"}, {"ch1"});
  }
  EXPECT_THAT(Complaints(first.address() + "," + second.address()),
              ElementsAre("members-disagree"));
  EXPECT_THAT(Complaints(first.address() + ",localhost:" + std::to_string(first.port())),
              IsEmpty());
}

// Its replicas stay read-only, so a statement that needs a writable one gets only as far as that.
TEST(LiveDoctor, SuggestedSqlRunsOnClickHouse26) {
  LiveTree tree;
  Chdb chdb({.zookeeper = tree.server(), .root = tree.chroot()});
  Must(chdb.Query("CREATE DATABASE shop"));
  Must(chdb.Query(
      "CREATE TABLE shop.orders (id UInt32, ym UInt32) ENGINE = ReplicatedMergeTree('/t', 'r1') "
      "PARTITION BY ym ORDER BY id"));
  std::set<std::string> statements;
  for (const char* name : {"ch18-healthy", "ch18-blocked-ddl", "ch18-dead-host", "ch26-damaged"}) {
    const Client client = Must(Client::Open({.from = CapturePath(name)}));
    const Diagnosis diagnosis = Must(client.Diagnose({.stuck_after = absl::ZeroDuration()}));
    for (const Finding& finding : diagnosis.report.findings) {
      for (const std::string& line : finding.remedy) {
        for (const char* verb : {"SELECT ", "KILL MUTATION", "ALTER TABLE shop.orders "}) {
          if (line.starts_with(verb)) statements.insert(line);
        }
      }
    }
  }
  EXPECT_GE(statements.size(), 4);
  statements.insert(
      {"SELECT is_readonly, zookeeper_exception, queue_size, last_queue_update, "
       "last_queue_update_exception FROM system.replicas",
       "SELECT type, new_part_name, num_tries FROM system.replication_queue WHERE type = "
       "'GET_PART'",
       "ALTER TABLE shop.orders FORGET PARTITION ID '4'"});
  for (const std::string& sql : statements) {
    const absl::Status status = chdb.Query(sql).status();
    EXPECT_TRUE(status.ok() ||
                std::string(status.message()).find("TABLE_IS_READ_ONLY") != std::string::npos)
        << sql << ": " << status;
  }
}

}  // namespace
}  // namespace zkch::test
