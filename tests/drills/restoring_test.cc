// Tables that Keeper has lost, and servers that have lost their tables.
#include <filesystem>

#include "drills/fixtures.h"
#include "support/replicated_database.h"
#include "zkch/model/log_entry.h"

namespace zkch::test {
namespace {

std::vector<std::string> StatementsOf(const std::string& script) {
  std::vector<std::string> statements;
  for (const std::string_view line : Split(script, '\n')) {
    if (!line.empty() && !line.starts_with("--")) statements.emplace_back(line);
  }
  return statements;
}

class WipedKeeperDrill : public ModernDrill {
 protected:
  // r2 ends with a part that r1 lacks. A replica here cannot fetch, so r1 gets the part's files
  // where a restored replica looks first.
  void LetTheSecondReplicaLead() {
    Sql(0, "SYSTEM STOP REPLICATION QUEUES shop.t");
    Sql(1, "INSERT INTO shop.t SETTINGS async_insert = 0 VALUES (0, 'only on r2')");
    std::filesystem::copy(
        Sql(1, "SELECT path FROM system.parts WHERE table = 't' AND name = '0_1_1_0'"),
        Sql(0, "SELECT data_paths[1] FROM system.tables WHERE name = 't'") + "detached/0_1_1_0",
        std::filesystem::copy_options::recursive);
  }

  void ExpectEveryRow() {
    cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t");
    EXPECT_THAT(cluster_.QueryAll("SELECT count() FROM shop.t"), Each("4\n"));
    Sql(0, "ALTER TABLE shop.t DELETE WHERE id = 0 SETTINGS mutations_sync = 2");
    ExpectHealthy();
  }
};

TEST_F(WipedKeeperDrill, MissingInKeeperEverywhereRestoresTheFullestFirst) {
  LetTheSecondReplicaLead();
  RemoveAll(tree(), "/tables");
  GiveInventories();
  follower_.Heal();
  ExpectEveryRow();
}

TEST_F(WipedKeeperDrill, MissingInKeeperEverywhereIsMendedByEachServersScript) {
  LetTheSecondReplicaLead();
  RemoveAll(tree(), "/tables");
  std::vector<std::string> scripts;
  const std::vector<std::string> flags{"--inventory", InventoryOf(0), "--inventory",
                                       InventoryOf(1)};
  for (const size_t i : {0, 1}) {
    std::vector<std::string> args{"script", server(i).host()};
    args.insert(args.end(), flags.begin(), flags.end());
    scripts.push_back(Zkch(0, args));
  }
  EXPECT_THAT(scripts[0],
              HasSubstr("Before you run it, run:\n--   the script of " + server(1).host()));
  EXPECT_THAT(scripts[1], AllOf(Not(HasSubstr("Before you run it")), HasSubstr("schema versions")));
  for (const size_t i : {1, 0}) {
    for (const std::string& sql : StatementsOf(scripts[i])) Sql(i, sql);
  }
  ExpectEveryRow();
}

TEST_F(WipedKeeperDrill, MissingInKeeperBesideAnEmptierPeerIsNeverRestoredBlindly) {
  LetTheSecondReplicaLead();
  RemoveAll(tree(), "/tables");
  Sql(0, "SYSTEM RESTART REPLICA shop.t");
  Sql(0, "SYSTEM RESTORE REPLICA shop.t");
  GiveInventories();
  const json::object finding = follower_.Await("missing-in-keeper");
  EXPECT_THAT(Dump(finding.at("steps")), Not(HasSubstr("RESTORE")));
  EXPECT_THAT(Dump(finding.at("otherwise")), HasSubstr("loses-data"));
}

TEST_F(WipedKeeperDrill, MissingInKeeperBesideAPeerOfUnknownSizeIsNeverRestoredBlindly) {
  LetTheSecondReplicaLead();
  RemoveAll(tree(), "/tables");
  Sql(0, "SYSTEM RESTART REPLICA shop.t");
  Sql(0, "SYSTEM RESTORE REPLICA shop.t");
  for (const std::string& inventory :
       {InventoryOf(1), server(1).host() + "=" + server(1).data_dir()}) {
    follower_.flags = [&] { return std::vector<std::string>{"--inventory", inventory}; };
    const json::object finding = follower_.Await("missing-in-keeper");
    follower_.Follow(finding);
    EXPECT_EQ(Sql(1, "SELECT count() FROM shop.t"), "4");
    EXPECT_THAT(Dump(finding.at("otherwise")), HasSubstr("SYSTEM RESTORE REPLICA"));
  }
}

// These servers cannot finish the recovery that follows, so the drill ends before it.
TEST_F(ModernDrill, MissingInKeeperRestoresAReplicatedDatabase) {
  ReplicatedDatabase app(cluster_, "app");
  app.CreateTable("t", "(id UInt32)", "ORDER BY id");
  cluster_.InsertEverywhere("app.t", "VALUES (1), (2), (3)");
  const auto asking = [&] {
    return std::vector<std::string>{"--clickhouse", server(0).http_url(), "--clickhouse",
                                    server(1).http_url()};
  };
  const auto from_disk = [&] {
    return std::vector<std::string>{"--inventory", server(0).host() + "=" + server(0).data_dir()};
  };
  const std::vector<std::function<std::vector<std::string>()>> sources{from_disk, asking};
  for (const auto& source : sources) {
    follower_.flags = source;
    EXPECT_THAT(Dump(follower_.Findings()), Not(HasSubstr("missing-in-keeper")));
  }
  RemoveAll(tree(), app.path());
  for (const auto& source : sources) {
    follower_.flags = source;
    EXPECT_THAT(Dump(follower_.Findings()), HasSubstr("the Replicated database app"));
  }
  follower_.Follow(follower_.Await("missing-in-keeper"));
  EXPECT_THAT(Dump(follower_.Findings()), Not(HasSubstr("missing-in-keeper")));
  EXPECT_THAT(Must(tree().ListOne(app.path() + "/replicas")), ::testing::SizeIs(2));
  EXPECT_THAT(Must(tree().ListOne(app.path() + "/metadata")), ::testing::ElementsAre("t"));
  EXPECT_THAT(cluster_.QueryAll("SELECT sum(id) FROM app.t"), Each("6\n"));
}

TEST_F(ModernDrill, MissingInKeeperBesideALivePeerLeavesAltersWorking) {
  ExpectWorking("shop.t");
  ExpectWorking("shop.t");
  server(1).Kill();
  Change({"drop-host", server(1).host()});
  server(1).Start();
  GiveInventories();
  follower_.Follow(follower_.Await("missing-in-keeper"));
  ExpectHealthy();
}

TEST_F(ModernDrill, NoTablesAfterAWipeAsksForInventories) {
  RemoveAll(tree(), "/tables");
  EXPECT_THAT(Dump(follower_.Await("no-tables")), HasSubstr("--inventory"));
  GiveInventories();
  follower_.Follow(follower_.Await("missing-in-keeper"));
  EXPECT_THAT(follower_.Findings(), IsEmpty());
  ExpectHealthy();
}

TEST_F(ModernDrill, CounterNearLimitThatHasRunOutStartsAnew) {
  Put(tree(), "/tables/t/log/log-2147483646",
      ToString(LogEntry{.create_time = "2026-01-01 00:00:00",
                        .source_replica = "r1",
                        .type = LogEntryType::kDrop,
                        .new_part = "7_0_0_999999999"}));
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t");
  EXPECT_THAT(Field(follower_.Await("counter-near-limit"), "summary"), HasSubstr("has run out"));
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernDrill, CounterBehindInALogThatWasMadeAnew) {
  RemoveAll(tree(), "/tables/t/log");
  Put(tree(), "/tables/t/log", "");
  follower_.knows = {"inserts are stopped"};
  follower_.Heal();
  ExpectHealthy();
}

class DelayedDropDrill : public ModernDrill {
 protected:
  DelayedDropDrill() : ModernDrill(1) {}
};

TEST_F(DelayedDropDrill, DropPendingOverALiveTableEndsInARestore) {
  Sql(0, "DROP TABLE shop.t SETTINGS database_atomic_wait_for_drop_and_detach_synchronously = 0");
  Change({"drop-table", "/tables/t", "--accept", "data-loss", "--accept", "owner-alive"});
  CreateFilled("t");
  GiveInventories();
  EXPECT_EQ(Field(follower_.Await("drop-pending"), "severity"), "critical");
  // As if the eight minutes were over.
  follower_.by_hand["wait for the drop"] = [&] {
    server(0).Kill();
    for (const auto& file :
         std::filesystem::directory_iterator(server(0).data_dir() + "/metadata_dropped"))
      std::filesystem::last_write_time(
          file, std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
    server(0).Start();
    AwaitResult(0, "SELECT count() FROM system.dropped_tables", "0");
  };
  follower_.Heal();
  ExpectHealthy();
}

class ReinstallDrill : public OldDrill {
 protected:
  ReinstallDrill() {
    for (const size_t i : {0, 1}) {
      Sql(i, "CREATE DATABASE shop");
      Sql(i,
          "CREATE TABLE shop.u (id UInt32) ENGINE = ReplicatedMergeTree('/clickhouse/tables/u', "
          "'{replica}') ORDER BY id");
    }
    Sql(0, "INSERT INTO shop.u VALUES (9)");
    Stop(1);
    server(1).Wipe();
    server(1).Start();
    follower_.flags = [this] {
      return std::vector<std::string>{"--inventory",
                                      server(1).address() + "=" + server(1).data_dir()};
    };
  }
};

TEST_F(ReinstallDrill, InactiveReplicaOfAReinstalledServerIsCreatedAgain) {
  follower_.Heal();
  ExpectHealthy();
  Sql(1, "SYSTEM SYNC REPLICA shop.u");
  EXPECT_EQ(Sql(1, "SELECT id FROM shop.u"), "9\n");
}

TEST_F(ReinstallDrill, InactiveReplicaOfAReinstalledServerIsCreatedByItsScript) {
  std::vector<std::string> args = follower_.flags();
  args.insert(args.begin(), {"script", server(1).host(), "--server", live_.address()});
  const std::string script = Tool("zkch", args).out;
  EXPECT_THAT(script, HasSubstr("Before you run it, run:\n--   zkch drop-replica")) << script;
  args.erase(args.begin());
  args.front() = "clean";
  args.emplace_back("--apply");
  ASSERT_EQ(Tool("zkch", args).exit_code, 0);
  for (const std::string& sql : StatementsOf(script)) Sql(1, sql);
  AwaitIds(1, "1,2");
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
