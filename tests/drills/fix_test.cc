// Schema versions, counters, logs and queue entries: what `zkch fix` mends, and its neighbours.
#include <filesystem>

#include "drills/fixtures.h"
#include "zkch/model/log_entry.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

class FixDrill : public ModernDrill {
 protected:
  static std::string Replica(size_t index, std::string_view table = "t") {
    return fmt::format("/tables/{}/replicas/r{}", table, index + 1);
  }

  void AddColumn(const std::string& name) {
    Sql(0, "ALTER TABLE shop.t ADD COLUMN " + name + " UInt8 SETTINGS alter_sync = 2");
  }

  // Two ALTERs, and parts that were written after them.
  void AlterAndRewrite() {
    AddColumn("earlier");
    ExpectWorking("shop.t");
  }

  void ExpectAlterFails(size_t index) {
    EXPECT_THAT(server(index).Query("ALTER TABLE shop.t ADD COLUMN n UInt8"),
                FailsWith(absl::StatusCode::kUnknown, "Code: 517"));
  }

  // The server's table is detached meanwhile.
  void WhileDetached(size_t index, const std::function<void()>& change) {
    Sql(index, "DETACH TABLE shop.t SYNC");
    change();
    Sql(index, "ATTACH TABLE shop.t");
    cluster_.WaitUntilWritable("shop.t");
  }

  // The replica never learns of the ALTER, as if its entry had been removed from the queue.
  void MissAlter(size_t index, const std::string& commands) {
    // A replica at version 0 would take the table's version for its own when it is attached.
    AddColumn("earlier");
    WhileDetached(index, [&] {
      Sql(1 - index, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 1");
      Put(tree(), Replica(index) + "/log_pointer",
          Must(tree().ReadOne(Replica(1 - index) + "/log_pointer")).data);
    });
  }

  // shop.u, with the ids 1, 99, and 2 and 3 in three parts that no replica merges by itself.
  void CreateThreeParts() {
    cluster_.QueryAll(
        "CREATE TABLE shop.u (id UInt32, s String) ENGINE = ReplicatedMergeTree('/tables/u', "
        "'{replica}') ORDER BY id");
    cluster_.QueryAll("SYSTEM STOP MERGES shop.u");
    cluster_.QueryAll("ALTER TABLE shop.u MODIFY SETTING max_replicated_merges_in_queue = 0");
    for (const char* rows : {"(1, 'x')", "(99, 'lost')", "(2, '5'), (3, '7')"})
      cluster_.InsertEverywhere("shop.u", std::string("VALUES ") + rows);
  }

  // Takes the part with the id 99 from every disk and from Keeper.
  void LoseMiddlePart(const std::function<void(size_t)>& meanwhile = {}) {
    const std::vector<std::string> folders = cluster_.QueryAll(
        "SELECT path FROM system.parts WHERE table = 'u' AND name = 'all_1_1_0' FORMAT TSVRaw");
    cluster_.QueryAll("DETACH TABLE shop.u SYNC");
    for (size_t i = 0; i < folders.size(); ++i) {
      ASSERT_GT(std::filesystem::remove_all(Trim(folders[i])), 0U);
      RemoveAll(tree(), Replica(i, "u") + "/parts/all_1_1_0");
      if (meanwhile) meanwhile(i);
    }
    cluster_.QueryAll("ATTACH TABLE shop.u");
    cluster_.WaitUntilWritable("shop.u");
    cluster_.QueryAll("ALTER TABLE shop.u RESET SETTING max_replicated_merges_in_queue");
  }

  // Only then is the entry one that ClickHouse cannot end by itself.
  void AwaitRetries() {
    for (const size_t index : {0, 1}) {
      AwaitResult(index,
                  "SELECT count() FROM system.replication_queue WHERE table = 'u' AND "
                  "(num_tries > 1 OR num_postponed > 1)",
                  "1");
    }
  }

  void ResetCounter(const std::string& partition) {
    RemoveAll(tree(), "/tables/t/block_numbers/" + partition);
    Put(tree(), "/tables/t/block_numbers/" + partition);
  }
};

TEST_F(FixDrill, MetadataMismatchOfOneReplicasVersion) {
  AddColumn("a");
  AddColumn("b");
  WhileDetached(1, [&] { Put(tree(), Replica(1) + "/metadata_version", "1"); });
  ExpectAlterFails(1);
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, MetadataMismatchAfterRestoreReplicaBesideALivePeer) {
  AlterAndRewrite();
  server(1).Kill();
  Change({"drop-host", server(1).host()});
  server(1).Start();
  Sql(1, "SYSTEM RESTORE REPLICA shop.t");
  cluster_.WaitUntilWritable("shop.t");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t");
  ExpectAlterFails(0);
  ExpectAlterFails(1);
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, MetadataMismatchAfterTheTreeWasCopied) {
  AlterAndRewrite();
  cluster_.QueryAll("DETACH TABLE shop.t SYNC");
  const std::string metadata = Must(tree().ReadOne("/tables/t/metadata")).data;
  RemoveAll(tree(), "/tables/t/metadata");
  Put(tree(), "/tables/t/metadata", metadata);
  cluster_.QueryAll("ATTACH TABLE shop.t");
  cluster_.WaitUntilWritable("shop.t");
  ExpectAlterFails(0);
  follower_.Heal();
  Must(server(0).Query("OPTIMIZE TABLE shop.t FINAL", {{"alter_sync", "0"}}));
  AwaitResult(1, "SELECT count() FROM system.parts WHERE table = 't' AND active AND level > 0",
              "2");
  ExpectHealthy();
}

TEST_F(FixDrill, MetadataMismatchOfAReplicaThatMissedAnAlter) {
  MissAlter(1, "ADD COLUMN missed UInt8 DEFAULT 7");
  ExpectAlterFails(1);
  follower_.Heal();
  EXPECT_THAT(cluster_.QueryAll("SELECT sum(missed) FROM shop.t"), Each("21\n"));
  ExpectHealthy();
}

TEST_F(FixDrill, MetadataMismatchOfAReplicasOwnNode) {
  Put(tree(), Replica(1) + "/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
  follower_.Heal();
  cluster_.QueryAll("SYSTEM RESTART REPLICA shop.t");
  EXPECT_THAT(cluster_.QueryAll("SELECT s FROM shop.t ORDER BY id"), Each("x\n5\n7\n"));
  ExpectHealthy();
}

TEST_F(FixDrill, MetadataMismatchOfTheOnlyReplica) {
  MissAlter(0, "ADD COLUMN missed UInt8");
  server(1).Wipe();
  Change({"drop-host", server(1).host()});
  ExpectAlterFails(0);
  follower_.knows = {"SHOW CREATE TABLE shows the replica's side"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, CounterBehindWhoseNodeIsMissing) {
  RemoveAll(tree(), "/tables/t/block_numbers/1");
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, CounterBehindAPendingDelete) {
  server(1).Wipe();
  Change({"drop-host", server(1).host()});
  Sql(0, "SYSTEM STOP MERGES shop.t");
  for (int i = 0; i < 3; ++i)
    Sql(0, "ALTER TABLE shop.t DELETE WHERE id = 5 SETTINGS mutations_sync = 0");
  ResetCounter("1");
  ASSERT_TRUE(tree().CommitOne(Transaction().CheckAbsent("/tables/t/block_numbers/1/x")).applied());
  const json::object finding = follower_.Await("counter-behind");
  EXPECT_THAT(Field(finding, "summary"), HasSubstr("gets block 1, but "));
  follower_.Follow(finding);

  Sql(0, "INSERT INTO shop.t SETTINGS async_insert = 0 VALUES (5, 'new')");
  Sql(0, "SYSTEM START MERGES shop.t");
  AwaitResult(0, "SELECT countIf(NOT is_done) FROM system.mutations", "0");
  EXPECT_EQ(Sql(0, "SELECT arraySort(groupArray(id)) FROM shop.t"), "[1,2,3,5]");
}

TEST_F(FixDrill, CounterBehindWhileInsertsCannotBePaused) {
  Transaction draws;
  for (int i = 0; i < 1500; ++i) draws.CheckAbsent("/tables/t/block_numbers/1/x");
  ASSERT_TRUE(tree().CommitOne(draws).applied());
  Sql(0, "ALTER TABLE shop.t DELETE WHERE id = 5 SETTINGS mutations_sync = 2");
  ResetCounter("1");
  follower_.knows = {"inserts cannot be paused"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, LogUntrimmedAfterCleanupWasStopped) {
  cluster_.QueryAll("SYSTEM STOP CLEANUP shop.t");
  Sql(0, "ALTER TABLE shop.t " + Join(std::vector<std::string>(120, "DROP PARTITION 7")) +
             " SETTINGS alter_sync = 0");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t");
  follower_.Heal();
  EXPECT_THAT(Must(tree().ListOne("/tables/t/log")), SizeIs(10));
  ExpectHealthy();
}

TEST_F(FixDrill, MergeStuckOnASourceThatIsGone) {
  CreateThreeParts();
  Sql(0, "OPTIMIZE TABLE shop.u FINAL SETTINGS alter_sync = 0");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.u PULL");
  LoseMiddlePart();
  AwaitRetries();
  EXPECT_THAT(Dump(follower_.Await("merge-stuck")), HasSubstr("its source part all_1_1_0"));
  follower_.Heal();
  ExpectHealthy("shop.u");
}

TEST_F(FixDrill, MergeStuckAfterMergesWereStopped) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 0");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t PULL");
  follower_.knows = {"SYSTEM STOP MERGES"};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(FixDrill, PartUnavailableBetweenTwoThatAreThere) {
  CreateThreeParts();
  LoseMiddlePart([&](size_t index) {
    Put(tree(), SequenceName(Replica(index, "u") + "/queue/queue-", 0),
        ToString(LogEntry{.create_time = "2026-01-01 00:00:00",
                          .type = LogEntryType::kGet,
                          .new_part = "all_0_2_1"}));
  });
  AwaitRetries();
  follower_.Heal();
  ExpectHealthy("shop.u");
}

TEST_F(FixDrill, IntersectingPartsOfWhichOneIsOnlyARecord) {
  cluster_.InsertEverywhere("shop.t", "VALUES (5, '')");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 2");
  Sql(0, "ALTER TABLE shop.t DELETE WHERE id = 5 SETTINGS mutations_sync = 2");
  Put(tree(), Replica(1) + "/parts/1_1_2_1");
  follower_.knows = {"does not have 1_1_2_1 on disk"};
  follower_.Heal();
  cluster_.QueryAll("SYSTEM RESTART REPLICA shop.t");
  ExpectHealthy();
}

TEST_F(OldDrill, PartUnavailableOnAStoppedServer) {
  Sql(0, "SYSTEM STOP FETCHES");
  Sql(1, "INSERT INTO t VALUES (3, '7')");
  Stop(1);
  Sql(0, "SYSTEM START FETCHES");
  follower_.by_hand["Start " + server(1).address()] = [&] { server(1).Start(); };
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(OldDrill, CounterBehindOnClickHouse18) {
  RemoveAll(*live_, std::string(kTable) + "/block_numbers/all");
  follower_.Heal();
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
