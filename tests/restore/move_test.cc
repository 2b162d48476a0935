// Real clusters are stopped, moved with a restore that is killed at each step, and started.
#include <absl/strings/str_replace.h>

#include "drills/fixtures.h"
#include "restore/killing.h"
#include "support/replicated_database.h"
#include "zkch/keeper/path.h"

namespace zkch::test {
namespace {

// Enough nodes, at this depth, to end a transaction in the middle of the tables beside them.
void AddFiller(TreeWriter& tree, const std::string& directory) {
  Put(tree, directory);
  Transaction fill;
  for (int i = 0; i < 520; ++i) fill.Create(ChildPath(directory, std::to_string(i)));
  ASSERT_TRUE(tree.CommitOne(fill).applied());
}

class OldMove : public OldDrill {
 protected:
  void StopAll() {
    for (size_t i = 0; i < cluster_.size(); ++i) server(i).Kill();
    for (size_t i = 0; i < cluster_.size(); ++i) Stop(i);
  }

  // 18.16 usually exits if it cannot load a table.
  bool Starts(size_t i) try {
    server(i).Start();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }

  void PointServersAt(const LiveTree& target) {
    for (size_t i = 0; i < cluster_.size(); ++i) {
      const std::string file = server(i).config_file();
      WriteText(file, absl::StrReplaceAll(ReadText(file), {{live_.chroot(), target.chroot()}}));
    }
  }

  TempDir files_;
};

TEST_F(OldMove, EverythingWorksInANewChroot) {
  // If these ran again, `kept` would be emptied.
  Sql(0, "CREATE TABLE kept ON CLUSTER main (n UInt8) ENGINE = Log");
  Sql(0, "DROP TABLE kept ON CLUSTER main");
  Sql(0, "CREATE TABLE kept ON CLUSTER main (n UInt8) ENGINE = Log");
  Sql(1, "INSERT INTO kept VALUES (7)");
  Sql(0, "INSERT INTO t VALUES (3, 'deleted')");
  Sql(0, "ALTER TABLE t ADD COLUMN early UInt8");
  Sql(0, "ALTER TABLE t DELETE WHERE id = 3");
  Sql(1, "INSERT INTO t (id) VALUES (4)");
  for (size_t i = 0; i < 2; ++i) {
    AwaitIds(i, "1,2,4");
    WaitUntil([&] { return Sql(i, "SELECT min(is_done) FROM system.mutations") == "1\n"; },
              "the mutation");
  }
  StopAll();
  AddFiller(*live_, "/clickhouse/tables/a");
  ASSERT_EQ(
      Tool("zkch", {"dump", "--output", files_ / "d.gz", "--server", live_.address()}).exit_code,
      0);

  const LiveTree target;
  PointServersAt(target);
  int closed = 0;
  const int kills = RestoreStepByStep(files_ / "d.gz", target.server(), target.chroot(), [&] {
    if (!Exists(*target, std::string(kTable) + "/zkch_restoring")) return;
    ++closed;
    if (Starts(0)) {
      EXPECT_FALSE(server(0).Query("INSERT INTO t (id) VALUES (9)").ok());
      const auto created = server(0).Query(
          fmt::format("CREATE TABLE joiner (id UInt32, s String, early UInt8) ENGINE = "
                      "ReplicatedMergeTree('{}', 'new') ORDER BY id",
                      kTable));
      EXPECT_FALSE(created.ok());
    }
    EXPECT_FALSE(Exists(*target, ReplicaPath(0) + "/is_active"));
    EXPECT_FALSE(Exists(*target, std::string(kTable) + "/replicas/new"));
    server(0).Kill();
  });
  EXPECT_GE(kills, 3);
  EXPECT_GE(closed, 1);

  for (size_t i = 0; i < 2; ++i) server(i).Start();
  WaitUntil([&] { return Exists(*target, ReplicaPath(1) + "/is_active"); }, "an active replica");
  Sql(1, "INSERT INTO t (id) VALUES (4)");  // Its hash is known, so it is left out.
  Sql(1, "INSERT INTO t (id) VALUES (5)");
  Sql(0, "CREATE TABLE later ON CLUSTER main (n UInt8) ENGINE = Log");
  EXPECT_EQ(Sql(1, "EXISTS later"), "1\n");
  EXPECT_EQ(Sql(1, "SELECT n FROM kept"), "7\n");
  EXPECT_THAT(Must(target->ListOne("/clickhouse/task_queue/ddl")).back(), "query-0000000003");
  AwaitIds(0, "1,2,4,5");
  Sql(0, "ALTER TABLE t DELETE WHERE id = 1");
  ExpectHealthy("2,4,5");
}

class ModernMove : public ModernDrill {
 protected:
  void Dump() { Zkch(0, {"dump", "--output", dump_}); }

  void ExpectNoCreateInto(const std::string& table) {
    EXPECT_FALSE(server(0)
                     .Query(fmt::format("CREATE TABLE shop.joiner (id UInt32, s String) ENGINE = "
                                        "ReplicatedMergeTree('{}', 'new') PARTITION BY id % 2 "
                                        "ORDER BY id",
                                        table))
                     .ok());
    EXPECT_FALSE(Exists(tree(), table + "/replicas/new"));
  }

  TempDir dumps_;
  const std::string dump_ = dumps_ / "dump.jsonl";
};

TEST_F(ModernMove, EverythingWorksAfterwardsAndNothingBefore) {
  CreateFilled("unaltered");
  ExpectWorking("shop.t");
  ReplicatedDatabase app(cluster_, "app");
  app.CreateTable("events", "(id UInt32)", "ORDER BY id");
  cluster_.InsertEverywhere("app.events", "VALUES (1), (2), (3)");
  app.Run("ALTER TABLE app.events ADD COLUMN early UInt8");
  // Only a table with one replica can take plain inserts here.
  const std::string insert = "INSERT INTO shop.cold SETTINGS async_insert = 0 VALUES ";
  Sql(0, CreateQuery("cold", kZeroCopySettings));
  Sql(0, insert + "(1, 'a')");
  for (size_t i = 0; i < 2; ++i) server(i).Kill();
  AddFiller(tree(), "/tables/a");
  Dump();
  const Contents locks = ContentsOf(tree(), "/clickhouse/zero_copy");
  for (const char* root : {"/clickhouse", "/tables"}) RemoveAll(tree(), root);

  int closed_tables = 0;
  int closed_databases = 0;
  const LiveTree& target = cluster_.tree();
  const int kills = RestoreStepByStep(dump_, target.server(), target.chroot(), [&] {
    const bool table_closed = Exists(tree(), "/tables/unaltered/zkch_restoring");
    const bool database_closed = Exists(tree(), app.path() + "/zkch_restoring");
    if (!table_closed && !database_closed) return;
    server(0).Start();
    if (table_closed) {
      ++closed_tables;
      ExpectNoCreateInto("/tables/unaltered");
      EXPECT_FALSE(server(0).Query("SYSTEM SYNC REPLICA shop.unaltered").ok());
      EXPECT_FALSE(Exists(tree(), "/tables/unaltered/replicas/r1/is_active"));
    }
    if (database_closed) {
      ++closed_databases;
      EXPECT_FALSE(
          server(0)
              .Query(fmt::format("CREATE DATABASE joiner ENGINE = Replicated('{}', '02', 'new')",
                                 app.path()))
              .ok());
      EXPECT_FALSE(Exists(tree(), app.path() + "/replicas"));
    }
    server(0).Kill();
  });
  EXPECT_GE(kills, 3);
  EXPECT_GE(closed_tables, 2);
  EXPECT_GE(closed_databases, 2);
  EXPECT_EQ(ContentsOf(tree(), "/clickhouse/zero_copy"), locks);

  for (size_t i = 0; i < 2; ++i) server(i).Start();
  app.WaitUntilCaughtUp();
  app.CreateTable("later", "(id UInt32)", "ORDER BY id");
  app.Run("ALTER TABLE app.events ADD COLUMN n UInt32 DEFAULT id");
  EXPECT_THAT(cluster_.QueryAll("SELECT sum(n) FROM app.events"), Each("6\n"));
  WaitUntil([&] { return Sql(0, "SELECT max(is_readonly) FROM system.replicas") == "0"; },
            "writable tables");
  Sql(0, insert + "(1, 'a')");
  Sql(0, insert + "(3, 'b')");
  EXPECT_EQ(Sql(0, "SELECT arraySort(groupArray(id)) FROM shop.cold"), "[1,3]");
  ExpectWorking("shop.unaltered");
  ExpectHealthy();
  EXPECT_THAT(cluster_.QueryAll("SELECT count() FROM system.detached_parts"), Each("0\n"));
}

TEST_F(ModernMove, ATableThatWasDeletedByHandComesBackWhileTheServersRun) {
  ExpectWorking("shop.t");
  Dump();
  RemoveAll(tree(), "/tables/t");
  cluster_.QueryAll("DETACH TABLE shop.t");
  EXPECT_THAT(Zkch(3, {"restore", dump_, "/tables/t"}), HasSubstr("--accept stale-dump"));
  Change({"restore", dump_, "/tables/t", "--accept", "stale-dump"});
  cluster_.QueryAll("ATTACH TABLE shop.t");
  cluster_.WaitUntilWritable("shop.t");
  EXPECT_THAT(Zkch(3, {"undo", journal_, "--apply"}), HasSubstr("in use"));
  ExpectHealthy();
}

TEST_F(ModernMove, TheServersPartsShowThatASourceIsStale) {
  Dump();
  const LiveTree target;
  const auto restore = [&](const std::string& waiver) {
    return Tool(
        "zkch",
        {"restore", "-", "/tables/t", "--server", target.address(), "--accept", waiver, "--accept",
         "stale-dump", "--clickhouse", fmt::format("http://{{host}}:{}", cluster_.http_port())},
        {}, ReadText(dump_));
  };
  const RunResult fresh = restore("stale-dump");
  EXPECT_EQ(fresh.exit_code, 0) << fresh;
  EXPECT_THAT(fresh.out, HasSubstr("every part of 2 of 2 replicas"));

  cluster_.InsertEverywhere("shop.t", "VALUES (4, 'later')");
  // As after Keeper has lost the table.
  for (size_t i = 0; i < 2; ++i) server(i).Kill();
  RemoveAll(tree(), "/tables/t");
  server(0).Start();
  const RunResult stale = restore("stale-dump");
  EXPECT_EQ(stale.exit_code, 3) << stale;
  EXPECT_THAT(stale.out, AllOf(HasSubstr("has 1 part that it does not know (0_1_1_0)"),
                               HasSubstr("did not list its parts"),
                               HasSubstr("every part of 0 of 2 replicas")));
  EXPECT_EQ(restore("data-loss").exit_code, 0);

  // What the plan foretold.
  server(0).Kill();
  Change({"restore", dump_, "/tables/t", "--accept", "stale-dump"});
  server(0).Start();
  cluster_.WaitUntilWritable("shop.t");
  EXPECT_EQ(Sql(0, "SELECT count() FROM system.detached_parts WHERE name LIKE '%0_1_1_0'"), "1");
  EXPECT_EQ(Sql(0, "SELECT sum(id) FROM shop.t"), "6");
}

}  // namespace
}  // namespace zkch::test
