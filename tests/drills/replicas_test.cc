// Replicas that are absent, read-only, lost or behind.
#include <absl/strings/str_replace.h>

#include "drills/fixtures.h"

namespace zkch::test {
namespace {

TEST_F(OldDrill, InactiveReplicaOfAStoppedServer) {
  Stop(1);
  Sql(0, "INSERT INTO t VALUES (3, '7')");
  follower_.by_hand["Start " + server(1).address()] = [&] { server(1).Start(); };
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(ModernDrill, InactiveReplicaOfAGoneServer) {
  server(1).Wipe();
  follower_.knows = {"will never return"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, InactiveReplicaWithTheOnlyCopyIsNeverDroppedBlindly) {
  Sql(0, "SYSTEM STOP REPLICATION QUEUES shop.t");
  Sql(1, "INSERT INTO shop.t SETTINGS async_insert = 0 VALUES (4, '')");
  server(1).Kill();
  follower_.flags = [&] { return std::vector<std::string>{"--gone-host", server(1).host()}; };
  const json::object finding = follower_.Await("inactive-replica");
  follower_.Follow(finding);
  EXPECT_TRUE(Exists(tree(), "/tables/t/replicas/r2/parts/0_1_1_0"));
  EXPECT_THAT(Dump(finding.at("otherwise")),
              AllOf(HasSubstr("loses-data"), HasSubstr("data-loss=")));

  follower_.knows = {"may be given up"};
  follower_.Follow(finding);
  EXPECT_FALSE(Exists(tree(), "/tables/t/replicas/r2"));
}

TEST_F(ModernDrill, InactiveReplicaIsDroppedBySqlWhereZkchMayNotWrite) {
  server(1).Wipe();
  follower_.flags = [&] { return std::vector<std::string>{"--gone-host", server(1).host()}; };
  follower_.knows = {"zkch may not write"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, InactiveReplicaThatIsDetachedIsMentioned) {
  Sql(1, "DETACH TABLE shop.t SYNC");
  GiveInventories();
  EXPECT_EQ(Field(follower_.Await("inactive-replica"), "verdict"), "owned");
  follower_.knows = {"it is wanted"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, AbandonedTableOfStoppedServers) {
  for (const size_t i : {0, 1}) {
    server(i).Kill();
    follower_.by_hand["Start " + server(i).host()] = [this, i] { server(i).Start(); };
  }
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, HalfDroppedReplicaOfAWipedServer) {
  server(1).Wipe();
  RemoveAll(tree(), "/tables/t/replicas/r2/host");
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, HalfDroppedTableThatBlocksACreate) {
  cluster_.QueryAll("DETACH TABLE shop.t PERMANENTLY SYNC");
  RemoveAll(tree(), "/tables/t/replicas");
  const std::string create = absl::StrReplaceAll(CreateQuery("t"), {{"shop.t ", "shop.again "}});
  EXPECT_THAT(server(0).Query(create), FailsWith(absl::StatusCode::kUnknown, "ALREADY_EXISTS"));
  follower_.flags = [] { return std::vector<std::string>{"--min-age", "0s"}; };
  follower_.Heal();
  cluster_.QueryAll(create);
  cluster_.InsertEverywhere("shop.again", "VALUES (1, ''), (2, ''), (3, '')");
  ExpectHealthy("shop.again");
}

TEST_F(ModernDrill, EmptyParentOfADroppedTable) {
  Put(tree(), "/clickhouse/tables/0000003d-1111-4222-8333-444455556666", "");
  follower_.flags = [] { return std::vector<std::string>{"--min-age", "0s"}; };
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, StaleZeroCopyLockOfADroppedReplica) {
  Sql(1, CreateQuery("shared", kZeroCopySettings));
  Sql(1, "INSERT INTO shop.shared SETTINGS async_insert = 0 VALUES (1, '')");
  server(1).Wipe();
  Sql(0, "SYSTEM DROP REPLICA 'r2' FROM TABLE shop.t");
  Sql(0, "SYSTEM DROP REPLICA 'r2' FROM ZKPATH '/tables/shared'");
  follower_.knows = {"the disks of r2 will never return"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, ReplicaReadOnlyOnEveryServer) {
  for (const char* name : {"r1", "r2"})
    RemoveAll(tree(), fmt::format("/tables/t/replicas/{}/is_active", name));
  const std::string columns = Must(tree().ReadOne("/tables/t/replicas/r1/columns")).data;
  for (const char* name : {"r1", "r2"}) {
    Put(tree(), fmt::format("/tables/t/replicas/{}/columns", name),
        "columns format version: 1\n1 columns:\n`id` UInt32\n");
  }
  cluster_.QueryAll("SYSTEM RESTART REPLICA shop.t");
  for (const char* name : {"r1", "r2"})
    Put(tree(), fmt::format("/tables/t/replicas/{}/columns", name), columns);
  EXPECT_THAT(cluster_.QueryAll("SELECT is_readonly FROM system.replicas"), Each("1\n"));
  GiveInventories();
  EXPECT_EQ(Field(follower_.Await("replica-read-only"), "severity"), "critical");
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, ReplicaReadOnlyAfterARestartDuringAnAlter) {
  const std::string replica = "/tables/t/replicas/r2";
  Sql(1, "SYSTEM STOP REPLICATION QUEUES shop.t");
  Sql(0, "ALTER TABLE shop.t RENAME COLUMN s TO z SETTINGS alter_sync = 1");
  AwaitResult(1, "SELECT count() FROM system.replication_queue WHERE type = 'ALTER_METADATA'", "1");
  // What the server does before it writes its own file.
  for (const char* node : {"/columns", "/metadata", "/metadata_version"})
    Put(tree(), replica + node,
        Must(tree().ReadOne(std::string("/tables/t/replicas/r1") + node)).data);
  Sql(1, "SYSTEM RESTART REPLICA shop.t");
  EXPECT_THAT(server(1).Log(), HasSubstr("Code: 122"));

  GiveInventories();
  follower_.knows = {"its log has error 122"};
  follower_.by_hand["edit the file"] = [&] {
    const std::string& printed = follower_.output();
    EXPECT_THAT(printed, HasSubstr("`z` String"));
    const size_t start = printed.find("store/");
    const std::string file =
        server(1).data_dir() + "/" + printed.substr(start, printed.find('\n', start) - start);
    WriteText(file, absl::StrReplaceAll(ReadText(file), {{"`s` String", "`z` String"}}));
  };
  follower_.Heal();
  EXPECT_THAT(cluster_.QueryAll("SELECT z FROM shop.t ORDER BY id"), Each("x\n5\n7\n"));
  ExpectHealthy();
}

TEST_F(ModernDrill, LostReplicaThatIsStillActive) {
  Put(tree(), "/tables/t/replicas/r2/is_lost", "1");
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, AllReplicasLost) {
  for (const char* name : {"r1", "r2"})
    Put(tree(), fmt::format("/tables/t/replicas/{}/is_lost", name), "1");
  cluster_.QueryAll("SYSTEM RESTART REPLICA shop.t");
  GiveInventories();
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(OldDrill, ReplicaLagWithFetchesStopped) {
  Sql(1, "SYSTEM STOP FETCHES default.t");
  Sql(0, "INSERT INTO t VALUES (3, '7')");
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(ModernDrill, ReplicaLagWithItsQueueStopped) {
  Sql(1, "SYSTEM STOP REPLICATION QUEUES shop.t");
  Sql(0, "ALTER TABLE shop.t ADD COLUMN n UInt8 SETTINGS alter_sync = 1");
  follower_.knows = {"nobody holds this replica back"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(OldDrill, QuorumPendingBehindStoppedFetches) {
  Sql(1, "SYSTEM STOP FETCHES default.t");
  EXPECT_FALSE(server(0)
                   .Query("INSERT INTO t VALUES (3, '7')",
                          {{"insert_quorum", "2"}, {"insert_quorum_timeout", "300"}})
                   .ok());
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(OldDrill, LogPinnedByAStoppedServer) {
  Stop(1);
  std::string ids = "1,2";
  for (int id = 3; id < 16; ++id) {
    Sql(0, fmt::format("INSERT INTO t VALUES ({}, '')", id));
    ids += fmt::format(",{}", id);
  }
  follower_.by_hand["Start " + server(1).address()] = [&] { server(1).Start(); };
  follower_.Heal();
  ExpectHealthy(ids);
}

TEST_F(ModernDrill, DropPendingIsEndedAtOnceOnlyByChoice) {
  CreateFilled("old");
  cluster_.QueryAll(
      "DROP TABLE shop.old SETTINGS database_atomic_wait_for_drop_and_detach_synchronously = 0");
  EXPECT_THAT(server(0).Query(CreateQuery("old")),
              FailsWith(absl::StatusCode::kUnknown, "REPLICA_ALREADY_EXISTS"));
  GiveInventories();
  const json::object finding = follower_.Await("drop-pending");
  EXPECT_THAT(Dump(finding), AllOf(HasSubstr("It has 7m"), HasSubstr("\"info\"")));
  follower_.knows = {"the CREATE cannot wait"};
  follower_.Heal();
  CreateFilled("old");
  ExpectHealthy("shop.old");
}

TEST_F(OldDrill, SplitTableIsJoinedWithAllItsRows) {
  for (const size_t i : {0, 1}) {
    Sql(i, "DROP TABLE t");
    Sql(i, fmt::format(
               "CREATE TABLE t (id UInt32, s String) ENGINE = ReplicatedMergeTree('/clickhouse/"
               "tables/0000003{}-1111-4222-8333-444455556666/1', '{{replica}}') ORDER BY id",
               i));
    Sql(i, fmt::format("INSERT INTO t VALUES ({}, '')", i + 1));
  }
  follower_.knows = {"they are one table"};
  follower_.Heal();
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
