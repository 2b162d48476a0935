// Repairs of tables and their zero-copy locks, beside live servers.
#include "modern/drill.h"

namespace zkch::test {
namespace {

class TableDrill : public DrillTest {
 protected:
  Names ReplicasOf(const std::string& name) {
    return Must(tree().ListOne("/tables/" + name + "/replicas"));
  }

  // "PART by REPLICA" for each zero-copy lock.
  Names Locks() {
    Names locks;
    for (const auto& [path, value] : ContentsOf(tree(), "/clickhouse/zero_copy")) {
      const std::vector<std::string_view> parts = Split(path, '/');
      if (parts.size() == 8) locks.push_back(fmt::format("{} by {}", parts[5], parts[7]));
    }
    return locks;
  }
};

TEST_F(TableDrill, DropReplicaFreesTheSurvivors) {
  CreateFilled("t");
  const std::string replica = "/tables/t/replicas/r3";
  Zkch(3, Applying({"drop-replica", replica}));
  server(2).Wipe();
  EXPECT_THAT(server(0).Query(
                  "ALTER TABLE shop.t ADD COLUMN n UInt8",
                  {{"alter_sync", "2"}, {"replication_wait_for_inactive_replica_timeout", "0"}}),
              FailsWith(absl::StatusCode::kUnknown, "UNFINISHED"));

  Change({"drop-replica", replica});
  EXPECT_THAT(ReplicasOf("t"), ElementsAre("r1", "r2"));
  ExpectWorking("shop.t");
  Zkch(0, {"doctor"});
}

TEST_F(TableDrill, UndoOfDropHostBringsTheServerBack) {
  CreateFilled("t");
  Sql(2, CreateQuery("own"));
  Sql(2, "INSERT INTO shop.own VALUES (1, ''), (2, '')");
  Sql(2, "ALTER TABLE shop.own ADD COLUMN n UInt8");
  server(2).Kill();
  EXPECT_THAT(Zkch(3, Applying({"drop-host", server(2).host()})), HasSubstr("data-loss"));
  Change({"drop-host", server(2).host(), "--accept", "data-loss=/tables/own"});
  EXPECT_FALSE(Exists(tree(), "/tables/own"));
  Sql(0, "ALTER TABLE shop.t ADD COLUMN meanwhile UInt8 DEFAULT 2 SETTINGS alter_sync = 2");

  UndoLast();
  server(2).Start();
  ExpectWorking("shop.t");
  EXPECT_EQ(Sql(0, "SELECT sum(meanwhile) FROM clusterAllReplicas(main, shop.t)"), "18");
  // These go wrong unless the counters and the schema's version are back.
  cluster_.WaitUntilWritable("shop.own");
  Sql(2, "INSERT INTO shop.own (id) VALUES (3)");
  Sql(2, "ALTER TABLE shop.own ADD COLUMN m UInt8");
  Sql(2, "ALTER TABLE shop.own UPDATE m = id WHERE 1 SETTINGS mutations_sync = 2");
  EXPECT_EQ(Sql(2, "SELECT sum(m) FROM shop.own"), "6");
  Zkch(0, {"doctor"});
}

TEST_F(TableDrill, CleanTakesNothingOfAStoppedServerOrADetachedTable) {
  CreateFilled("t");
  Sql(0, CreateQuery("parked"));
  Sql(0, "DETACH TABLE shop.parked PERMANENTLY");
  server(2).Kill();
  Change({"clean", "--min-age", "0s"});
  Change({"clean", "--min-age", "0s", "--inventory", server(0).host() + "=" + server(0).data_dir(),
          "--inventory", server(2).host() + "=" + server(2).data_dir()});
  EXPECT_THAT(ReplicasOf("parked"), ElementsAre("r1"));
  EXPECT_THAT(ReplicasOf("t"), SizeIs(3));
  server(2).Start();
  ExpectWorking("shop.t");
}

TEST_F(TableDrill, CleanLetsAWipedServerCreateItsTableAgain) {
  CreateFilled("t");
  cluster_.QueryAll(CreateQuery("empty"));
  cluster_.WaitUntilWritable("shop.empty");
  server(2).Wipe();
  server(2).Start();
  Sql(2, "CREATE DATABASE shop");
  EXPECT_THAT(server(2).Query(CreateQuery("empty")),
              FailsWith(absl::StatusCode::kUnknown, "REPLICA_ALREADY_EXISTS"));

  Change({"clean", "--min-age", "0s", "--inventory", InventoryOf(2)});
  Sql(2, CreateQuery("empty"));
  cluster_.InsertEverywhere("shop.empty", "VALUES (1, ''), (2, ''), (3, '')");
  ExpectWorking("shop.empty");
  server(2).Kill();
  ExpectWorking("shop.t");
}

class InterruptedDrill : public TableDrill {
 protected:
  InterruptedDrill() {
    CreateFilled("a");
    CreateFilled("b");
    server(2).Kill();
    KillZkchWhen(Applying({"drop-host", server(2).host()}),
                 [&] { return !Exists(tree(), "/tables/a/replicas/r3/host"); });
    EXPECT_THAT(ReplicasOf("b"), SizeIs(3));
  }
};

TEST_F(InterruptedDrill, ResumeFinishesTheRun) {
  Zkch(0, {"resume", journal_, "--apply"});
  for (const std::string name : {"a", "b"}) {
    EXPECT_THAT(ReplicasOf(name), ElementsAre("r1", "r2"));
    ExpectWorking("shop." + name);
  }
  Zkch(0, {"doctor"});
}

TEST_F(InterruptedDrill, CleanFinishesWhatWasBegun) {
  Change({"clean"});
  EXPECT_THAT(ReplicasOf("a"), ElementsAre("r1", "r2"));
  ExpectWorking("shop.a");
}

TEST_F(InterruptedDrill, UndoBringsTheServerBack) {
  UndoLast();
  server(2).Start();
  ExpectWorking("shop.a");
  ExpectWorking("shop.b");
}

TEST_F(TableDrill, AnInterruptedUndoIsFinishedByAnother) {
  CreateFilled("t");
  server(2).Kill();
  Change({"drop-host", server(2).host()});
  KillZkchWhen({"undo", journal_, "--apply"}, [&] { return ReplicasOf("t").size() == 3; });
  UndoLast();
  server(2).Start();
  ExpectWorking("shop.t");
}

TEST_F(TableDrill, CleanRemovesOnlyTheZeroCopyLocksOfTheDroppedReplica) {
  server(2).Kill();
  cluster_.QueryAll(CreateQuery("t", kZeroCopySettings));
  cluster_.WaitUntilWritable("shop.t");
  // Each part stays where it was written, since these servers cannot fetch.
  cluster_.QueryAll("SYSTEM STOP REPLICATION QUEUES shop.t");
  Sql(0, "INSERT INTO shop.t VALUES (1, ''), (5, '')");
  Sql(1, "INSERT INTO shop.t VALUES (2, '')");
  server(1).Wipe();
  Change(
      {"drop-replica", "/tables/t/replicas/r2", "--accept", "data-loss", "--accept", "zero-copy"});
  Change({"clean"});
  EXPECT_THAT(Locks(), ElementsAre("0_0_0_0 by r2", "1_0_0_0 by r1"));

  Change({"clean", "--gone-replica", "r2"});
  EXPECT_THAT(Locks(), ElementsAre("1_0_0_0 by r1"));
  Sql(0, "SYSTEM START REPLICATION QUEUES shop.t");
  ExpectWorking("shop.t");
}

TEST_F(TableDrill, UndoOfDropHostRestoresZeroCopyLocks) {
  server(1).Kill();
  server(2).Kill();
  Sql(0, CreateQuery("t", kZeroCopySettings));
  Sql(0, "INSERT INTO shop.t VALUES (1, ''), (2, ''), (3, '')");
  const Contents before = ContentsOf(tree(), "/clickhouse/zero_copy");
  ASSERT_THAT(Locks(), SizeIs(2));
  server(0).Kill();
  EXPECT_THAT(Zkch(3, {"drop-host", server(0).host(), "--accept", "data-loss"}),
              HasSubstr("zero-copy"));
  Change({"drop-host", server(0).host(), "--accept", "data-loss", "--accept", "zero-copy"});
  EXPECT_THAT(Locks(), IsEmpty());

  UndoLast();
  EXPECT_EQ(ContentsOf(tree(), "/clickhouse/zero_copy"), before);
  server(0).Start();
  ExpectWorking("shop.t");
  Sql(0, "DROP TABLE shop.t SYNC");
  EXPECT_THAT(Locks(), IsEmpty());
}

}  // namespace
}  // namespace zkch::test
