// Repairs of a Replicated database, beside live servers.
#include <absl/time/clock.h>

#include "modern/drill.h"
#include "support/replicated_database.h"

namespace zkch::test {
namespace {

class DatabaseDrill : public DrillTest {
 protected:
  DatabaseDrill() {
    cluster_.InsertEverywhere("app.t", "VALUES (1), (2), (3)");
    // This also makes each server cache the database's cluster.
    ExpectMembers("r1,r2,r3");
  }

  // Ends with a query that fails if any running server still knows a dead member.
  void ExpectMembers(const std::string& replicas) {
    for (size_t i = 0; i < cluster_.size(); ++i) {
      if (!server(i).running()) continue;
      AwaitResult(i,
                  "SELECT arrayStringConcat(arraySort(groupArray(database_replica_name)), ',') "
                  "FROM system.clusters WHERE cluster = 'app'",
                  replicas);
    }
    if (Split(replicas, ',').size() > cluster_.RunningServers().size()) return;
    EXPECT_EQ(Sql(0, "SELECT count() FROM clusterAllReplicas(app, system.one)"),
              std::to_string(Split(replicas, ',').size()));
  }

  void ExpectTheLogWorks() {
    app_.WaitUntilCaughtUp();
    app_.CreateTable("later", "(id UInt32)", "ORDER BY id");
    app_.Run("ALTER TABLE app.t ADD COLUMN n UInt32 DEFAULT id");
    EXPECT_THAT(cluster_.QueryAll("EXISTS app.later"), Each("1\n"));
    EXPECT_THAT(cluster_.QueryAll("SELECT sum(n) FROM app.t"), Each("6\n"));
  }

  // Runs zkch while an initiator has a number for its CREATE, and has not yet written the entry.
  // Workers never go back: if zkch wrote a later entry first, they would skip the CREATE.
  void RaceWithCreate(std::vector<std::string> args, const std::string& table, int uuid) {
    const int64_t number = app_.ReserveEntry();
    const Names log = Must(tree().ListOne(app_.path() + "/log"));
    args.insert(args.end(), {"--server", cluster_.tree().address()});
    const Process zkch = StartTool("zkch", args);
    WaitUntil([&] { return !zkch.out().empty() || !zkch.Running(); }, "zkch's plan");
    // Time in which to overtake. On a slow machine that may be too short, but never too long.
    const absl::Time enough = absl::Now() + absl::Seconds(1);
    WaitUntil([&] { return !zkch.Running() || absl::Now() > enough; }, "zkch to go ahead");
    ASSERT_EQ(Must(tree().ListOne(app_.path() + "/log")), log);

    app_.CommitEntry(number,
                     CreateTableEntry(table, fmt::format("{:08}-0000-4000-8000-000000000000", uuid),
                                      "(id UInt32)", "ORDER BY id"));
    const RunResult result = zkch.Wait();
    ASSERT_EQ(result.exit_code, 0) << result;
    app_.AwaitEntry(number);
    EXPECT_THAT(cluster_.QueryAll("EXISTS " + table), Each("1\n"));
    EXPECT_FALSE(Exists(tree(), app_.path() + "/counter_lock"));
  }

  ReplicatedDatabase app_{cluster_, "app"};
  const std::string table_ = app_.CreateTable("t", "(id UInt32)", "ORDER BY id");
};

TEST_F(DatabaseDrill, SurvivorsForgetADroppedHost) {
  server(2).Wipe();
  Change({"drop-host", server(2).host()});
  ExpectMembers("r1,r2");
  EXPECT_THAT(Must(tree().ListOne(table_ + "/replicas")), ElementsAre("r1", "r2"));
  ExpectTheLogWorks();
  Sql(0, "ALTER TABLE app.t DELETE WHERE id = 1 SETTINGS mutations_sync = 2");
  EXPECT_EQ(Sql(1, "SELECT sum(id) FROM clusterAllReplicas(app, app.t)"), "10");
  Zkch(0, {"doctor"});
}

TEST_F(DatabaseDrill, SurvivorsLearnOfARestoredHost) {
  server(2).Kill();
  Change({"clean", "--gone-host", server(2).host()});
  ExpectMembers("r1,r2");
  app_.CreateTable("meanwhile", "(id UInt32)", "ORDER BY id");

  UndoLast();
  ExpectMembers("r1,r2,r3");
  server(2).Start();
  ExpectTheLogWorks();
  ExpectMembers("r1,r2,r3");
  EXPECT_EQ(Sql(2, "EXISTS app.meanwhile"), "1");
}

TEST_F(DatabaseDrill, ACreateThatRacesWithTheDropOrItsUndoIsNotSkipped) {
  server(2).Kill();
  ASSERT_NO_FATAL_FAILURE(
      RaceWithCreate(Applying({"drop-replica", app_.ReplicaPath(server(2))}), "app.first", 1));
  ExpectMembers("r1,r2");
  ASSERT_NO_FATAL_FAILURE(RaceWithCreate({"undo", journal_, "--apply"}, "app.second", 2));
  ExpectMembers("r1,r2,r3");
  server(2).Start();
  app_.WaitUntilCaughtUp();
  EXPECT_EQ(Sql(2, "SHOW TABLES FROM app"), "first\nsecond\nt");
}

TEST_F(DatabaseDrill, ResumeFinishesAnInterruptedDrop) {
  server(2).Kill();
  KillZkchWhen(Applying({"drop-host", server(2).host()}),
               [&] { return !Exists(tree(), table_ + "/replicas/r3/host"); });
  Zkch(0, {"resume", journal_, "--apply"});
  ExpectMembers("r1,r2");
  ExpectTheLogWorks();
  Zkch(0, {"doctor"});
}

TEST_F(DatabaseDrill, UndoBringsAWholeDatabaseBack) {
  for (size_t i = 0; i < cluster_.size(); ++i) server(i).Kill();
  Change({"drop-table", app_.path(), table_, "--accept", "data-loss=/"});
  EXPECT_FALSE(Exists(tree(), app_.path()));
  EXPECT_FALSE(Exists(tree(), table_));

  UndoLast();
  for (size_t i = 0; i < cluster_.size(); ++i) server(i).Start();
  ExpectTheLogWorks();
  ExpectMembers("r1,r2,r3");
}

TEST_F(DatabaseDrill, UndoOfOnePathRestoresNothingElse) {
  CreateFilled("other");
  server(2).Kill();
  Change({"drop-host", server(2).host()});
  Zkch(0, {"undo", journal_, app_.path(), table_, "--apply"});
  EXPECT_FALSE(Exists(tree(), "/tables/other/replicas/r3"));
  server(2).Start();
  ExpectTheLogWorks();
  ExpectMembers("r1,r2,r3");
}

}  // namespace
}  // namespace zkch::test
