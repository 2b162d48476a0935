#include "support/modern.h"

#include "support/replicated_database.h"

namespace zkch::test {
namespace {

TEST(ModernClusterTest, ReplicatesATableAndSurvivesTheLossOfAServer) {
  ModernCluster cluster;
  cluster.QueryAll("CREATE DATABASE shop");
  cluster.QueryAll(
      "CREATE TABLE shop.t (id UInt32) ENGINE = ReplicatedMergeTree('/t', '{replica}') "
      "PARTITION BY id % 2 ORDER BY id");
  cluster.InsertEverywhere("shop.t", "VALUES (1), (2)");
  cluster.InsertEverywhere("shop.t", "SELECT 4");
  const ModernServer& first = cluster.server(0);
  Must(first.Query("ALTER TABLE shop.t DELETE WHERE id = 2", {{"mutations_sync", "2"}}));
  EXPECT_THAT(cluster.QueryAll("SELECT sum(id) FROM shop.t"), ElementsAre("5\n", "5\n", "5\n"));
  EXPECT_EQ(Must(first.Query("SELECT sum(id) FROM clusterAllReplicas(main, shop.t)")), "15\n");

  ModernServer& last = cluster.server(2);
  const std::string active = "SELECT active_replicas FROM system.replicas";
  last.Kill();
  EXPECT_THAT(last.Query("SELECT 1"), FailsWith(absl::StatusCode::kUnavailable, "127.0.0.13"));
  EXPECT_EQ(Must(first.Query(active)), "2\n");
  last.Start();
  cluster.WaitUntilWritable("shop.t");
  EXPECT_EQ(Must(first.Query(active)), "3\n");
  EXPECT_THAT(last.Log(), HasSubstr("shop.t"));

  last.KillKeepingSession();
  EXPECT_EQ(Must(first.Query(active)), "3\n");
  last.Wipe();
  last.Start();
  EXPECT_EQ(Must(last.Query("EXISTS DATABASE shop")), "0\n");
}

TEST(ModernClusterTest, SurvivesAFetchThatItCannotMake) {
  ModernCluster cluster({.servers = 2});
  cluster.QueryAll("CREATE DATABASE shop");
  cluster.QueryAll(
      "CREATE TABLE shop.t (id UInt32) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY "
      "id");
  cluster.WaitUntilWritable("shop.t");
  Must(cluster.server(0).Query("INSERT INTO shop.t SETTINGS async_insert = 0 VALUES (1)"));
  WaitUntil(
      [&] {
        return Must(cluster.server(1).Query(
                   "SELECT count() FROM system.replication_queue WHERE num_tries > 1 AND "
                   "last_exception LIKE '%UNSUPPORTED_URI_SCHEME%'")) == "1\n";
      },
      "the fetch to fail twice");
  EXPECT_THAT(cluster.QueryAll("SELECT count() FROM shop.t"), ElementsAre("1\n", "0\n"));
}

TEST(ModernClusterTest, RunsTheLogOfAReplicatedDatabase) {
  ModernCluster cluster({.servers = 2});
  ReplicatedDatabase app(cluster, "app");
  const std::string table = app.CreateTable("t", "(id UInt32)", "ORDER BY id");
  EXPECT_THAT(Must(cluster.tree()->ListOne(table + "/replicas")), ElementsAre("r1", "r2"));
  cluster.InsertEverywhere("app.t", "VALUES (7)");

  cluster.server(1).Kill();
  app.Run("ALTER TABLE app.t ADD COLUMN n UInt8 DEFAULT 3");
  cluster.server(1).Start();
  app.WaitUntilCaughtUp();
  EXPECT_THAT(cluster.QueryAll("SELECT * FROM app.t"), ElementsAre("7\t3\n", "7\t3\n"));
  EXPECT_THAT(Must(cluster.tree()->ReadOne(app.path() + "/metadata/t")).data, HasSubstr("`n`"));
}

TEST(ModernClusterTest, ServesNoOtherLibraryAndNoOtherAddress) {
  const std::string host = ProgramPath("../tests/chdb-host");
  EXPECT_THAT(RunProgram({host, "libm.so.6", "--serve", "127.0.0.11:9009"}).err,
              HasSubstr("works only with the build of chDB"));
  EXPECT_THAT(RunProgram({host, "libm.so.6", "--serve", "ch-1:9009"}).err,
              HasSubstr("takes a loopback address"));
}

}  // namespace
}  // namespace zkch::test
