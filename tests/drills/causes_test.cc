// With --clickhouse: the real cause in place of guesses, and what neither side shows alone.
#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <filesystem>
#include <future>

#include "drills/fixtures.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

// Waits until a finding of this kind says these words.
json::object AwaitWords(const Follower& follower, const std::string& kind,
                        const std::string& words) {
  json::array all;
  json::object found;
  try {
    WaitUntil(
        [&] {
          all = follower.Findings();
          for (const json::value& finding : all) {
            if (Field(finding, "kind") == kind && Dump(finding).find(words) != std::string::npos)
              found = finding.as_object();
          }
          return !found.empty();
        },
        kind + " to say " + words);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + Dump(all));
  }
  return found;
}

// The finding has no question and no guess left.
void ExpectSettled(const json::object& finding) {
  EXPECT_THAT(Dump(finding), Not(HasSubstr("Keeper does not hold the error")));
  EXPECT_THAT(finding.at("otherwise").as_array(), IsEmpty()) << Dump(finding);
}

void CopyRecord(TreeWriter& tree, const std::string& from, const std::string& to) {
  for (const auto& [path, data] : ContentsOf(tree, from))
    Put(tree, to + path.substr(from.size()), data);
}

// Runs the doctor again and again while `write` is called in a loop.
void ExpectNoPartFindingsUnder(const Follower& follower, const std::function<void(int)>& write) {
  std::atomic<bool> done = false;
  std::atomic<int> writes = 0;
  std::future<void> load = std::async(std::launch::async, [&] {
    while (!done) write(writes++);
  });
  const absl::Cleanup stop = [&] { done = true; };
  const auto failed = [&] {
    return load.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  for (int run = 0; (run < 10 || writes < 50) && !failed(); ++run) {
    for (const json::value& finding : follower.Findings()) {
      EXPECT_THAT(Field(finding, "kind"), Not(::testing::StartsWith("part-not-"))) << Dump(finding);
    }
  }
  done = true;
  load.get();
}

class ModernCauses : public ModernDrill {
 protected:
  explicit ModernCauses(size_t servers = 2) : ModernDrill(servers) {
    follower_.flags = [this] { return Names{"--stuck-after", "0s", "--clickhouse", Url()}; };
  }

  std::string Url() const { return fmt::format("http://{{host}}:{}", cluster_.http_port()); }
  void StartAlter(const std::string& commands) {
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0, mutations_sync = 0");
  }

  const std::string parts_ = "/tables/t/replicas/r1/parts";
};

class LoneCauses : public ModernCauses {
 protected:
  LoneCauses() : ModernCauses(1) {}
};

TEST_F(ModernCauses, MutationStuckShowsItsErrorAndGetsItsTypeBack) {
  StartAlter("MODIFY COLUMN s UInt32");
  for (const size_t i : {0, 1})
    AwaitResult(i, "SELECT count() FROM system.mutations WHERE latest_fail_reason != ''", "1");
  ExpectSettled(AwaitWords(follower_, "mutation-stuck", "with the same error"));
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck").at("evidence")),
              HasSubstr("Cannot parse string"));
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernCauses, MutationStuckWithMergesStoppedIsResumedAndKeepsItsType) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("MODIFY COLUMN s Nullable(String)");
  for (const size_t i : {0, 1})
    AwaitResult(i, "SELECT countIf(postpone_reason != '') FROM system.replication_queue", "2");
  const json::object finding = AwaitWords(follower_, "mutation-stuck", "are cancelled now");
  ExpectSettled(finding);
  EXPECT_THAT(Dump(finding.at("steps")), AllOf(Not(HasSubstr("KILL")), Not(HasSubstr("MODIFY"))));
  follower_.Heal();
  EXPECT_EQ(Sql(0, "SELECT any(toTypeName(s)) FROM shop.t"), "Nullable(String)");
  ExpectHealthy();
}

TEST_F(ModernCauses, MergeStuckShowsItsError) {
  Sql(0, "ALTER TABLE shop.t ADD COLUMN n UInt32 DEFAULT toUInt32(s) SETTINGS alter_sync = 2");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 0");
  for (const size_t i : {0, 1})
    AwaitResult(i, "SELECT count() FROM system.replication_queue WHERE last_exception != ''", "1");
  ExpectSettled(AwaitWords(follower_, "merge-stuck", "Cannot parse string"));
  follower_.by_hand["Remove the cause of that error on " + server(0).host()] = [&] {
    StartAlter("MODIFY COLUMN n UInt32 DEFAULT toUInt32OrZero(s)");
  };
  follower_.by_hand["Remove the cause of that error on " + server(1).host()] = [] {};
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(ModernCauses, MetadataMismatchOfAnAlterThatOnlyMemoryHolds) {
  Sql(1, "SYSTEM STOP REPLICATION QUEUES shop.t");
  StartAlter("ADD COLUMN n UInt8");
  AwaitResult(1, "SELECT count() FROM system.replication_queue WHERE type = 'ALTER_METADATA'", "1");
  const std::string node =
      Sql(1, "SELECT node_name FROM system.replication_queue WHERE type = 'ALTER_METADATA'");
  RemoveAll(tree(), "/tables/t/replicas/r2/queue/" + node);
  ExpectSettled(AwaitWords(follower_, "metadata-mismatch", "only in its memory"));
  follower_.Heal();
  EXPECT_EQ(Sql(1, "SELECT sum(n) FROM shop.t"), "0");
  ExpectHealthy();
}

TEST_F(ModernCauses, ReplicaReadOnlySaysWhy) {
  const std::string damaged = "/tables/t/replicas/r2/queue/queue-0000000099";
  Sql(1, "DETACH TABLE shop.t SYNC");
  Put(tree(), damaged, "garbage");
  Sql(1, "ATTACH TABLE shop.t");
  AwaitResult(1, "SELECT last_queue_update_exception != '' FROM system.replicas", "1");
  // The doctor cannot parse that entry either, so it is a gap. Each try of the server's makes the
  // replica active for a moment.
  json::value report;
  WaitUntil(
      [&] {
        report = json::parse(Zkch(4, {"doctor", "--format", "json", "--clickhouse", Url()}));
        return Dump(report).find("replica-read-only") != std::string::npos;
      },
      "the replica to be seen read-only");
  follower_.by_hand["Remove the cause of that error"] = [&] { RemoveAll(tree(), damaged); };
  for (const json::value& finding : report.at("findings").as_array()) {
    if (Field(finding, "kind") != "replica-read-only") continue;
    ExpectSettled(finding.as_object());
    EXPECT_THAT(Dump(finding), HasSubstr("CANNOT_PARSE_INPUT"));
    follower_.Follow(finding.as_object());
  }
  ASSERT_FALSE(Exists(tree(), damaged)) << Dump(report);
  ExpectHealthy();
}

TEST_F(ModernCauses, PartNotOnDiskThatAnotherCoversIsFixedAndUndone) {
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 2");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 2");
  Sql(0, "ALTER TABLE shop.t UPDATE s = s WHERE 1 SETTINGS mutations_sync = 2");
  // The records of outdated parts are as they should be.
  WaitUntil([&] { return follower_.Findings().empty(); }, "the queues to drain");
  const std::string active =
      Sql(0, "SELECT name FROM system.parts WHERE active AND partition = '1'");
  const std::string phantom = parts_ + "/1_0_0_1_1";
  CopyRecord(tree(), ChildPath(parts_, active), phantom);
  Zkch(0, Applying({"fix", parts_}));
  EXPECT_TRUE(Exists(tree(), phantom));
  Change({"fix", "--clickhouse", Url()});
  EXPECT_FALSE(Exists(tree(), phantom));
  UndoLast();
  EXPECT_THAT(Dump(follower_.Await("part-not-on-disk")), HasSubstr("(in " + active + ")"));
  follower_.Heal();
  EXPECT_TRUE(Exists(tree(), parts_ + "/1_0_0_1"));
  ExpectHealthy();
}

TEST_F(LoneCauses, PartNotOnDiskHoldsUpAMutation) {
  CopyRecord(tree(), parts_ + "/1_0_0_0", parts_ + "/1_1_1_0");
  Put(tree(), "/tables/t/block_numbers/1/drawn");
  RemoveAll(tree(), "/tables/t/block_numbers/1/drawn");
  Sql(0, "SYSTEM STOP MERGES shop.t");
  StartAlter("UPDATE s = 'new' WHERE 1");
  EXPECT_EQ(Field(AwaitWords(follower_, "mutation-stuck", "on disk").at("cause"), "kind"),
            "part-not-on-disk");
  EXPECT_THAT(Zkch(0, Applying({"fix", "--clickhouse", Url()})), HasSubstr("The record stays"));
  follower_.Heal();
  AwaitResult(0, "SELECT countIf(s = 'new') FROM shop.t", "3");
  ExpectHealthy();
}

TEST_F(LoneCauses, PartNotOnDiskIsNotMendedByARestartDuringAnAlter) {
  Sql(0, "SYSTEM STOP REPLICATION QUEUES shop.t");
  StartAlter("ADD COLUMN n UInt8");
  CopyRecord(tree(), parts_ + "/1_0_0_0", parts_ + "/1_9_9_0");
  const json::object finding = follower_.Await("part-not-on-disk");
  const std::string steps = Dump(finding.at("steps"));
  EXPECT_LT(steps.find("STOP REPLICATION QUEUES"), steps.find("is_currently_executing"));
  EXPECT_LT(steps.find("is_currently_executing"), steps.find("RESTART REPLICA"));
  // As another finding's step may have done a moment before.
  Sql(0, "SYSTEM START REPLICATION QUEUES shop.t");
  follower_.Follow(finding);
  AwaitResult(0, "SELECT count() FROM system.columns WHERE table = 't' AND name = 'n'", "1");
  EXPECT_EQ(Sql(0, "SELECT is_readonly FROM system.replicas"), "0");
}

TEST_F(ModernCauses, PartNotRegisteredThatAPeerHasKeepsItsRows) {
  RemoveAll(tree(), parts_ + "/1_0_0_0");
  EXPECT_THAT(Dump(follower_.Await("part-not-registered").at("steps")), Not(HasSubstr("RESTART")));
  follower_.Heal();
  for (const size_t i : {0, 1}) AwaitResult(i, "SELECT count() FROM shop.t", "3");
  ExpectHealthy();
}

TEST_F(LoneCauses, PartNotRegisteredOnTheOnlyReplicaKeepsItsRows) {
  RemoveAll(tree(), parts_ + "/1_0_0_0");
  follower_.Heal();
  Sql(0, "SYSTEM RESTART REPLICA shop.t");
  ExpectHealthy();
}

// This is why a restart is not the step.
TEST_F(LoneCauses, ARestartHidesTheRowsOfAPartThatIsNotRegistered) {
  RemoveAll(tree(), parts_ + "/0_0_0_0");
  Sql(0, "SYSTEM RESTART REPLICA shop.t");
  AwaitResult(0, "SELECT name FROM system.detached_parts", "ignored_0_0_0_0");
  EXPECT_EQ(Sql(0, "SELECT count() FROM shop.t"), "2");
}

TEST_F(LoneCauses, ConstantInsertsMergesAndDropsRaiseNoFindingAboutParts) {
  Sql(0, "ALTER TABLE shop.t MODIFY SETTING old_parts_lifetime = 0");
  ExpectNoPartFindingsUnder(follower_, [&](int n) {
    Sql(0, fmt::format("INSERT INTO shop.t SETTINGS async_insert = 0 VALUES ({}, '')", 10 + n));
    if (n % 7 == 0) Sql(0, "OPTIMIZE TABLE shop.t SETTINGS alter_sync = 0");
    if (n % 11 == 0) StartAlter("UPDATE s = 'new' WHERE id % 3 = 0");
    if (n % 23 == 0) Sql(0, "ALTER TABLE shop.t DROP PARTITION 0");
  });
}

TEST_F(ModernCauses, SchemaDriftOfAColumnAfterItsTaskHasExpired) {
  AddTask(tree(), 0, "CREATE DATABASE shop", {}, {});
  cluster_.QueryAll(
      "CREATE TABLE shop.logs UUID '5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a' (a UInt8, z UInt8) "
      "ENGINE = MergeTree ORDER BY a");
  Sql(0, "CREATE TABLE shop.scratch (a UInt8) ENGINE = Log");
  EXPECT_THAT(follower_.Findings(), IsEmpty());
  Sql(0, "ALTER TABLE shop.logs ADD COLUMN m Enum8('it\\'s' = 1) AFTER a");
  follower_.Follow(follower_.Await("schema-drift"));
  EXPECT_THAT(follower_.output(), HasSubstr("CREATE TABLE shop.logs"));
  follower_.knows = {"should have the column m"};
  follower_.Heal();
  EXPECT_EQ(Sql(0, "DESCRIBE shop.logs"), Sql(1, "DESCRIBE shop.logs"));
  ExpectHealthy();
}

// default.p has a partition for each id, so that no merge renames its parts.
class OldCauses : public OldDrill {
 protected:
  OldCauses() {
    follower_.flags = [this] {
      Names flags{"--stuck-after", "0s"};
      for (const size_t i : {0, 1}) {
        if (!server(i).Query("SELECT 1").ok()) continue;
        flags.insert(flags.end(),
                     {"--clickhouse", fmt::format("http://127.0.0.1:{}", server(i).http_port())});
      }
      return flags;
    };
    for (const size_t i : {0, 1}) {
      Sql(i,
          "CREATE TABLE p (id UInt32) ENGINE = ReplicatedMergeTree('/p', '{replica}') PARTITION BY "
          "id ORDER BY id SETTINGS old_parts_lifetime = 0, cleanup_delay_period = 1");
    }
    Sql(0, "INSERT INTO p VALUES (1), (1), (2)");
    AwaitRows(1, 3);
  }
  // A query that is still running would keep its thread waiting.
  ~OldCauses() override { server(1).Kill(); }

  void AwaitRows(size_t i, int rows) {
    WaitUntil(
        [&] {
          return server(i).Query("SELECT count() FROM p").value_or("") == fmt::format("{}\n", rows);
        },
        fmt::format("{} rows on {}", rows, server(i).host()));
  }
  void AwaitQuiet() {
    WaitUntil([&] { return follower_.Findings().empty(); }, "the queues to drain");
  }
  void Submit(const std::string& query) {
    Must(server(0).Query(query, {{"distributed_ddl_task_timeout", "0"}}));
  }

  const std::string parts_ = "/p/replicas/r2/parts";
  std::future<absl::Status> slow_;
};

TEST_F(OldCauses, ReplicaLagWithFetchesStopped) {
  Sql(1, "SYSTEM STOP FETCHES t");
  Sql(0, "INSERT INTO t VALUES (3, '')");
  ExpectSettled(AwaitWords(follower_, "replica-lag", "Fetching of part was cancelled"));
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(OldCauses, ReplicaLagWithItsQueueStopped) {
  Sql(1, "SYSTEM STOP REPLICATION QUEUES t");
  Sql(0, "INSERT INTO t VALUES (3, '')");
  ExpectSettled(AwaitWords(follower_, "replica-lag", "has never been tried"));
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

TEST_F(OldCauses, AFailingMutationShowsItsErrorAndNoKill) {
  Sql(0, "ALTER TABLE t UPDATE s = toString(toUInt32(s)) WHERE 1");
  ExpectSettled(AwaitWords(follower_, "mutation-stuck", "has no KILL MUTATION"));
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck")), HasSubstr("Cannot parse"));
}

TEST_F(OldCauses, DdlBlockedNamesTheQueryThatItWaitsFor) {
  Sql(0, "CREATE TABLE default.feed ON CLUSTER main (n UInt64) ENGINE = Log");
  Sql(1, "INSERT INTO feed SELECT number FROM system.numbers LIMIT 1000");
  slow_ = std::async(std::launch::async, [this] {
    return server(1)
        .Query("SELECT n, sleep(1) FROM feed", {{"max_block_size", "1"}, {"query_id", "report-7"}})
        .status();
  });
  WaitUntil(
      [&] {
        return Sql(1,
                   "SELECT count() FROM system.processes WHERE query_id = 'report-7' AND read_rows "
                   "> 0") == "1\n";
      },
      "the slow query");
  Submit("DROP TABLE default.feed ON CLUSTER main");
  ExpectSettled(AwaitWords(follower_, "ddl-blocked", "KILL QUERY WHERE query_id = 'report-7'"));
  follower_.Heal();
  EXPECT_EQ(Sql(1, "EXISTS TABLE feed"), "0\n");
  ExpectHealthy();
}

TEST_F(OldCauses, DdlUnclaimedByAHostThatDoesNotKnowItsName) {
  const std::string hosts =
      std::filesystem::path(server(1).config_file()).replace_filename("hosts");
  const std::string right = ReadText(hosts);
  const auto restart_with = [&](const std::string& text) {
    Stop(1);
    WriteText(hosts, text);
    server(1).Start();
  };
  // On loopback, but not the address of an interface.
  restart_with("127.0.0.1 localhost ch-1.lan\n127.0.0.2 ch-2.lan\n");
  Submit("CREATE DATABASE later ON CLUSTER main");
  ExpectSettled(AwaitWords(follower_, "ddl-unclaimed", "leads to 127.0.0.2"));
  follower_.by_hand["Make the name resolve"] = [&] { restart_with(right); };
  follower_.Heal();
  Sql(1, "CREATE TABLE later.proof (s String) ENGINE = Log");
  ExpectHealthy();
}

TEST_F(OldCauses, PartNotOnDiskIsFetchedAgain) {
  AwaitQuiet();
  Sql(1, "SYSTEM STOP REPLICATION QUEUES p");
  Sql(0, "INSERT INTO p VALUES (3)");
  CopyRecord(*live_, "/p/replicas/r1/parts/3_0_0_0", parts_ + "/3_0_0_0");
  WaitUntil([&] { return Must(live_->ListOne("/p/replicas/r2/queue")).size() == 1; }, "the entry");
  RemoveAll(*live_, "/p/replicas/r2/queue/" + Must(live_->ListOne("/p/replicas/r2/queue")).at(0));
  follower_.Heal();
  AwaitRows(1, 4);
}

TEST_F(OldCauses, PartNotOnDiskThatAnotherCoversIsRemovedWithItsChildren) {
  Sql(0, "ALTER TABLE p DELETE WHERE id = 99");
  WaitUntil(
      [&] {
        return Must(live_->ListOne(parts_)) == Names{"1_0_0_0_1", "2_0_0_0_1"} &&
               Sql(1, "SELECT countIf(_state != '') FROM system.parts WHERE table = 'p'") == "2\n";
      },
      "the old parts to go");
  CopyRecord(*live_, parts_ + "/1_0_0_0_1", parts_ + "/1_0_0_0");
  EXPECT_THAT(Dump(follower_.Await("part-not-on-disk").at("steps")), Not(HasSubstr("RESTART")));
  follower_.Heal();
  AwaitRows(1, 3);
}

TEST_F(OldCauses, PartNotRegisteredMakesItsFetchRepeat) {
  AwaitQuiet();
  RemoveAll(*live_, parts_ + "/1_0_0_0");
  Put(*live_, SequenceName("/p/log/log-", Must(live_->ReadOne("/p/log")).stat.next_sequence()),
      Must(live_->ReadOne("/p/log/log-0000000000")).data);
  EXPECT_EQ(Field(AwaitWords(follower_, "replica-lag", "already exists").at("cause"), "kind"),
            "part-not-registered");
  follower_.Heal();
  AwaitRows(1, 3);
  EXPECT_FALSE(Exists(*live_, "/p/replicas/r2/flags/force_restore_data"));
}

TEST_F(OldCauses, PartNotRegisteredGetsItsPeersRecord) {
  AwaitQuiet();
  RemoveAll(*live_, parts_ + "/1_0_0_0");
  follower_.by_hand["Copy the record /p/replicas/r1/parts/1_0_0_0"] = [&] {
    CopyRecord(*live_, "/p/replicas/r1/parts/1_0_0_0", parts_ + "/1_0_0_0");
  };
  follower_.Heal();
  Sql(1, "SYSTEM RESTART REPLICA p");
  AwaitRows(1, 3);
}

TEST_F(OldCauses, PartNotRegisteredThatNoPeerHasIsKeptByADecision) {
  AwaitQuiet();
  Sql(0, "SYSTEM STOP REPLICATION QUEUES p");
  Sql(1, "INSERT INTO p VALUES (3)");
  WaitUntil(
      [&] {
        return Must(live_->ListOne("/p/replicas/r1/queue")).size() == 1 &&
               Must(live_->ListOne("/p/replicas/r2/queue")).empty();
      },
      "the entry");
  RemoveAll(*live_, parts_ + "/3_0_0_0");
  RemoveAll(*live_, "/p/replicas/r1/queue/" + Must(live_->ListOne("/p/replicas/r1/queue")).at(0));
  Sql(0, "SYSTEM RESTART REPLICA p");
  follower_.Follow(follower_.Await("part-not-registered"));
  AwaitRows(1, 4);
  const std::string detached = server(1).data_dir() + "/data/default/p/detached/";
  follower_.by_hand["rename ignored_3_0_0_0"] = [&] {
    std::filesystem::rename(detached + "ignored_3_0_0_0", detached + "3_0_0_0");
  };
  follower_.knows = {"are wanted"};
  follower_.Heal();
  for (const size_t i : {0, 1}) AwaitRows(i, 4);
}

TEST_F(OldCauses, ConstantInsertsFetchesAndMergesRaiseNoFindingAboutParts) {
  ExpectNoPartFindingsUnder(follower_, [&](int n) {
    Sql(static_cast<size_t>(n % 2),
        fmt::format("INSERT INTO p SELECT toUInt32({}) FROM system.numbers LIMIT {}", n % 3,
                    n + 5));
  });
  EXPECT_NE(Sql(1, "SELECT countIf(level > 0) FROM system.parts WHERE table = 'p'"), "0\n");
}

TEST_F(OldCauses, SchemaDriftIsASymptomOfASkippedTask) {
  Stop(1);
  Submit("CREATE TABLE default.later ON CLUSTER main (s String) ENGINE = Log");
  WaitUntil([&] { return Sql(0, "EXISTS TABLE later") == "1\n"; }, "the first server");
  follower_.knows = {"will never return"};
  follower_.Follow(AwaitWords(follower_, "ddl-unclaimed", "will never return"));
  follower_.knows = {};
  server(1).Start();
  const json::object drift = follower_.Await("schema-drift");
  EXPECT_EQ(Field(drift.at("cause"), "kind"), "ddl-skipped");
  EXPECT_THAT(drift.at("steps").as_array(), IsEmpty());
  follower_.Heal();
  EXPECT_EQ(Sql(1, "EXISTS TABLE later"), "1\n");
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
