// Replicated databases whose replicas are absent, or do not get through the log.
#include <filesystem>

#include "drills/fixtures.h"
#include "support/replicated_database.h"

namespace zkch::test {
namespace {

class DatabaseLogDrill : public ModernDrill {
 protected:
  DatabaseLogDrill() { cluster_.InsertEverywhere("app.t", "VALUES (1), (2), (3)"); }

  std::string Address(size_t i) {
    return fmt::format("{}:{}", server(i).host(), cluster_.tcp_port());
  }

  // Returns the entry's number once the first server has run it.
  int64_t Submit(const std::string& query) {
    const int64_t number = app_.ReserveEntry();
    app_.CommitEntry(number, query);
    const std::string pointer = app_.ReplicaPath(server(0)) + "/log_ptr";
    WaitUntil([&] { return ParseInt(Must(tree().ReadOne(pointer)).data) == number; }, pointer);
    return number;
  }

  int64_t SubmitCreate() {
    return Submit(CreateTableEntry("app.later", kLaterUuid, "(id UInt32)", "ORDER BY id"));
  }

  void ExpectDatabaseHealthy(int64_t entry) {
    app_.AwaitEntry(entry);
    app_.Run("ALTER TABLE app.t ADD COLUMN healed UInt32 DEFAULT id");
    EXPECT_THAT(cluster_.QueryAll("SELECT sum(healed) FROM app.t"), Each("6\n"));
    EXPECT_THAT(Zkch(0, {"ddl", "--wait"}), HasSubstr("0 unfinished tasks"));
    ExpectHealthy();
  }

  static constexpr const char* kLaterUuid = "00000007-0000-4000-8000-000000000000";
  // Else a replica would give up while a slow drill runs, and these servers cannot recover.
  ReplicatedDatabase app_{cluster_, "app", "SETTINGS max_retries_before_automatic_recovery = 0"};
  std::string table_ = app_.CreateTable("t", "(id UInt32)", "ORDER BY id");
};

TEST_F(DatabaseLogDrill, InactiveDatabaseReplicaOfAStoppedServer) {
  server(1).Kill();
  const int64_t entry = SubmitCreate();
  follower_.by_hand["Start " + Address(1)] = [&] { server(1).Start(); };
  follower_.Heal();
  ExpectDatabaseHealthy(entry);
}

TEST_F(DatabaseLogDrill, InactiveDatabaseReplicaOfAGoneServer) {
  server(1).Wipe();
  const int64_t entry = SubmitCreate();
  follower_.flags = [&] {
    return std::vector<std::string>{"--stuck-after", "0s", "--gone-host", Address(1)};
  };
  follower_.Heal();
  ExpectDatabaseHealthy(entry);
}

TEST_F(DatabaseLogDrill, InactiveDatabaseReplicaThatIsDetached) {
  Sql(1, "DETACH DATABASE app");
  const int64_t entry = SubmitCreate();
  follower_.knows = {"the database is detached"};
  follower_.Heal();
  ExpectDatabaseHealthy(entry);
}

TEST_F(DatabaseLogDrill, DdlUnclaimedWhileAnEntryKeepsFailing) {
  const std::string in_the_way = fmt::format("{}/store/000/{}", server(1).data_dir(), kLaterUuid);
  std::filesystem::create_directories(in_the_way);
  const int64_t entry = SubmitCreate();
  AwaitResult(1, "SELECT count() FROM system.errors WHERE name = 'TABLE_ALREADY_EXISTS'", "1");
  follower_.by_hand["Remove the cause"] = [&] { std::filesystem::remove(in_the_way); };
  follower_.Heal();
  EXPECT_THAT(follower_.output(), HasSubstr(kLaterUuid));
  ExpectDatabaseHealthy(entry);
}

TEST_F(DatabaseLogDrill, DdlRetriesExhaustedOnWrongSchemaVersions) {
  app_.Run("ALTER TABLE app.t ADD COLUMN first UInt8");
  app_.Run("ALTER TABLE app.t ADD COLUMN second UInt8");
  for (size_t i = 0; i < cluster_.size(); ++i) {
    Put(tree(), fmt::format("{}/replicas/{}/metadata_version", table_, server(i).replica()), "1");
    Sql(i, "SYSTEM RESTART REPLICA app.t");
  }
  const int64_t entry = app_.ReserveEntry();
  app_.CommitEntry(entry, "ALTER TABLE app.t ADD COLUMN b UInt8");
  EXPECT_EQ(Field(follower_.Await("ddl-retries-exhausted").at("cause"), "kind"),
            "metadata-mismatch");
  follower_.Heal();
  ExpectDatabaseHealthy(entry);
}

// These servers cannot end a recovery, so this is no drill.
TEST_F(DatabaseLogDrill, AFailingRecoveryIsFoundAndItsErrorShown) {
  Sql(1, "DETACH DATABASE app");
  Put(tree(), app_.ReplicaPath(server(1)) + "/digest", "42");
  Sql(1, "ATTACH DATABASE app");
  AwaitResult(1, "SELECT count() FROM system.errors WHERE name = 'LOGICAL_ERROR'", "1");
  follower_.by_hand["Remove the cause"] = [] {};
  follower_.Follow(follower_.Await("database-recovering"));
  EXPECT_THAT(follower_.output(), HasSubstr("ThreadPool is not initialized"));
}

}  // namespace
}  // namespace zkch::test
