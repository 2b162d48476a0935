#include "base/json.h"
#include "base/text.h"
#include "doctor/patient.h"
#include "support/scripted_keeper.h"
#include "support/zookeeper.h"
#include "zkch/statements.h"

namespace zkch::test {
namespace {

class PreflightTest : public Patient {
 protected:
  PreflightTest() {
    AddTable(tree_, table_, {{"r1", "a", true}, {"r2", "b", true}});
    Task("CREATE DATABASE db ON CLUSTER main", {"a", "b"}, {"a", "b"});
  }

  std::string Task(const std::string& query, const std::vector<std::string>& hosts,
                   const std::vector<std::string>& finished) {
    return AddTask(tree_, tasks_++, query, hosts, finished);
  }

  // "kind path" of each reason above info.
  std::vector<std::string> Reasons(const std::string& sql, const PreflightOptions& options = {}) {
    const TempDir directory;
    Must(SaveDump(tree_, directory / "dump"));
    last_ = Must(RunPreflight(Source{.from = directory / "dump"}, sql, options));
    std::vector<std::string> reasons;
    for (const Finding& finding : last_.report.findings) {
      if (finding.severity != Severity::kInfo) reasons.push_back(finding.kind + " " + finding.path);
    }
    EXPECT_EQ(last_.clear(), reasons.empty());
    return reasons;
  }

  std::vector<std::string> Create(const std::string& path,
                                  const std::string& replica = "{replica}") {
    return Reasons("CREATE TABLE db.orders ON CLUSTER main ENGINE = ReplicatedMergeTree(" +
                   SqlString(path) + ", " + SqlString(replica) + ") ORDER BY a AS SELECT 1 AS a");
  }

  Preflight last_;
  int tasks_ = 0;
};

TEST_F(PreflightTest, InactiveReplicaOfATarget) {
  AddTable(tree_, "/t/other", {{"r1", "a", true}, {"r2", "b", false}});
  for (const char* sql :
       {"TRUNCATE db.other ON CLUSTER main", "DROP DATABASE db", "OPTIMIZE TABLE other"}) {
    EXPECT_THAT(Reasons(sql), ElementsAre("inactive-replica /t/other/replicas/r2")) << sql;
  }
  for (const char* sql : {"TRUNCATE db.orders ON CLUSTER main", "SYSTEM RESTART REPLICA db.other",
                          "DROP TABLE x.other"}) {
    EXPECT_THAT(Reasons(sql), IsEmpty()) << sql;
  }
  EXPECT_THAT(last_.unseen, Contains(HasSubstr("nor whether it is a Kafka table")));
}

TEST_F(PreflightTest, ColumnsThatDifferCountOnlyWhereTheCreateWillRun) {
  const std::string rest = "db.orders ON CLUSTER main (other Int8) ENGINE = ReplicatedMergeTree(" +
                           SqlString(table_) + ", '{replica}') ORDER BY other";
  EXPECT_THAT(Reasons("CREATE TABLE " + rest), ElementsAre("columns-differ " + table_));
  EXPECT_THAT(last_.report.findings.at(0).steps.at(0).argv, ElementsAre("zkch", "schema", table_));
  EXPECT_THAT(Reasons("DROP TABLE db.orders ON CLUSTER main SYNC; CREATE TABLE " + rest),
              IsEmpty());
  EXPECT_THAT(Reasons("CREATE TABLE IF NOT EXISTS " + rest), IsEmpty());
  EXPECT_THAT(Reasons("CREATE TABLE IF NOT EXISTS " + rest,
                      {.clusters = {{"main", {{"a", 9000}, {"b", 9000}, {"new", 9000}}}}}),
              ElementsAre("columns-differ " + table_));
}

TEST_F(PreflightTest, AWrongSchemaVersionStopsOnlyChangesOfTheSchema) {
  Put(tree_, table_ + "/replicas/r2/metadata_version", "3");
  for (const char* change :
       {"ADD COLUMN n UInt8", "DELETE WHERE 1, MODIFY TTL d", "DROP INDEX i"}) {
    EXPECT_THAT(Reasons(std::string("ALTER TABLE db.orders ") + change),
                ElementsAre("metadata-mismatch " + table_ + "/replicas/r2"))
        << change;
    EXPECT_THAT(last_.report.findings.at(0).remedy, Not(IsEmpty()));
  }
  for (const char* change : {"DELETE WHERE 1", "DROP PARTITION 1", "MODIFY SETTING a = 1"})
    EXPECT_THAT(Reasons(std::string("ALTER TABLE db.orders ") + change), IsEmpty()) << change;
}

TEST_F(PreflightTest, AnEmptyKeeperIsClear) {
  for (const std::string& name : Must(tree_.ListOne("/"))) RemoveAll(tree_, "/" + name);
  EXPECT_THAT(Create("/clickhouse/tables/{shard}/orders"), IsEmpty());
  EXPECT_THAT(last_.unseen, Contains(HasSubstr("holds nothing of ClickHouse's")));
}

TEST_F(PreflightTest, DeadHostOfTheCluster) {
  AddTable(tree_, "/t/other", {{"r1", "c", false}});
  Task("CREATE ROLE r ON CLUSTER wide", {"a", "c"}, {"a", "c"});
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER wide"),
              ElementsAre("dead-host /t/other/replicas/r1"));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER '{cluster}'"), SizeIs(1));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER main"), IsEmpty());
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER main", {.clusters = {{"main", {{"c", 9000}}}}}),
              SizeIs(1));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER new"), IsEmpty());
  EXPECT_THAT(last_.unseen, Contains(HasSubstr("No task in the queue is on cluster new")));

  // A server without replicated tables is silent when it is well.
  Task("CREATE ROLE s ON CLUSTER wide", {"a", "quiet"}, {"a", "quiet"});
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER wide"), IsEmpty());
  EXPECT_THAT(last_.unseen, Contains(HasSubstr("whether these hosts are up: quiet:9000")));
}

TEST_F(PreflightTest, HostHeldUpInTheQueue) {
  Task("CREATE ROLE r ON CLUSTER small", {"a"}, {"a"});
  const std::string task = Task("DROP TABLE db.slow ON CLUSTER main", {"a", "b"}, {"a"});
  PutEphemeral(tree_, task + "/active/" + HostNode("b"));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER main"), IsEmpty());
  EXPECT_EQ(TheOnly(last_.report, "ddl-busy").path, task);
  Wait(absl::Minutes(4));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER main"), ElementsAre("ddl-blocked " + task));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER small"), IsEmpty());
  RemoveAll(tree_, task + "/active/" + HostNode("b"));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER main"), ElementsAre("ddl-unclaimed " + task));
  EXPECT_THAT(Reasons("DROP ROLE r ON CLUSTER small"), IsEmpty());
}

TEST_F(PreflightTest, UnfinishedMutationBeforeAnAlter) {
  const std::string mutation = table_ + "/mutations/0000000000";
  Put(tree_, mutation,
      ToString(Mutation{.create_time = "2023-11-14 22:13:20",
                        .source_replica = "r1",
                        .block_numbers = {{"all", 1}},
                        .commands = "DELETE WHERE password = 'pw1'"}));
  Put(tree_, r1_ + "/mutation_pointer", "0000000000");
  const std::string alter = "ALTER TABLE db.orders ON CLUSTER main DROP COLUMN a";
  ASSERT_THAT(Reasons(alter), ElementsAre("unfinished-mutation " + mutation));
  EXPECT_THAT(TextOf(last_.report.findings[0]), AllOf(HasSubstr("on r2."), Not(HasSubstr("pw1"))));
  EXPECT_THAT(Reasons("DROP TABLE db.orders ON CLUSTER main"), IsEmpty());
  Put(tree_, r2_ + "/mutation_pointer", "0000000000");
  EXPECT_THAT(Reasons(alter), IsEmpty());
}

TEST_F(PreflightTest, LeftoversAtTheCreatedPath) {
  Put(tree_, "/s/01/db/orders");
  AddTable(tree_, "/s/02/db/orders", {{"r1", "a", false}});
  AddTable(tree_, "/s/03/db/orders", {});
  AddTable(tree_, "/s/04/db/orders", {{"r1", "a", true}, {"r2", "b", false}});
  AddTable(tree_, "/s/05/db/orders_old", {{"r1", "a", false}});
  EXPECT_THAT(Create("/s/{shard}/{database}/{table}/"),
              ElementsAre("path-leftover /s/01/db/orders", "path-leftover /s/02/db/orders",
                          "path-leftover /s/03/db/orders", "path-leftover /s/04/db/orders"));
  EXPECT_THAT(Create("/s/04/db/orders", "r3"), IsEmpty());
  EXPECT_THAT(Create("/s/1{shard}/db/orders"), IsEmpty());
  EXPECT_THAT(Create("/s/{uuid}/db/orders"), IsEmpty());
  EXPECT_THAT(Create(table_), IsEmpty());
  EXPECT_THAT(Create("second:/s/01/db/orders"), IsEmpty());
  EXPECT_THAT(last_.unseen, Contains(HasSubstr("auxiliary Keeper")));

  AddTable(tree_, "/t/other", {{"r1", "a", true}});
  EXPECT_THAT(Create("/t/other"), ElementsAre("path-in-use /t/other"));
  EXPECT_THAT(Create("/t/other", "r9"), IsEmpty());
}

TEST_F(PreflightTest, DropOfAKafkaTable) {
  const auto done = [&](const std::string& query) { Task(query, {"a"}, {"a"}); };
  done("CREATE TABLE db.feed (a Int8) ENGINE = Kafka");
  done("CREATE TABLE IF NOT EXISTS db.feed (a Int8) ENGINE = Log");
  done("CREATE TABLE db.copy AS db.feed");
  done("CREATE TABLE db.log (a Int8) ENGINE = Log");
  for (const char* sql : {"DROP TABLE db.feed", "DROP TABLE copy", "DROP DATABASE db",
                          "CREATE OR REPLACE TABLE db.feed (a Int8) ENGINE = Log"}) {
    EXPECT_THAT(Reasons(sql), ElementsAre("kafka-drop /")) << sql;
  }
  EXPECT_THAT(Reasons("DROP TABLE db.log"), IsEmpty());
  done("EXCHANGE TABLES db.feed AND db.log");
  done("DROP TABLE db.copy");
  EXPECT_THAT(Reasons("DROP TABLE db.feed, db.copy"), IsEmpty());
  done("RENAME DATABASE db TO db2");
  Task("DROP TABLE db2.log", {"a", "b"}, {"a"});
  EXPECT_THAT(Reasons("DROP TABLE db2.log"), ElementsAre("kafka-drop /"));
}

TEST_F(PreflightTest, ReplicatedDatabase) {
  Put(tree_, "/d", "DatabaseReplicated");
  for (const char* child : {"/d/log", "/d/counter"}) Put(tree_, child);
  for (const char* child : {"/d/max_log_ptr", "/d/logs_to_keep"}) Put(tree_, child, "1");
  Put(tree_, "/d/first_replica_database_name", "rep");
  Put(tree_, "/d/metadata/feed",
      "ATTACH TABLE _ UUID '5b1c7e0a-93d4-4f6b-8a21-0c9d7e3f4a10'\n(a Int8)\nENGINE = Kafka\n");
  Put(tree_, "/d/replicas/s|r", "a:9000:5b1c7e0a-93d4-4f6b-8a21-0c9d7e3f4a11");
  const std::string create =
      "CREATE DATABASE rep ENGINE = Replicated('/d', '{shard}', '{replica}')";
  EXPECT_THAT(Reasons("DROP TABLE rep.feed"),
              ElementsAre("kafka-drop /", "inactive-database-replica /d/replicas/s|r"));
  EXPECT_THAT(Reasons(create), Contains("path-leftover /d"));
  PutEphemeral(tree_, "/d/replicas/s|r/active");
  EXPECT_THAT(Reasons("DROP TABLE rep.other; " + create), IsEmpty());
}

TEST(PreflightCommandTest, JudgesTheCaptures) {
  const auto run = [](const std::string& capture, const std::string& sql) {
    return Tool("zkch", {"preflight", sql, "--from", CapturePath(capture), "--stuck-after", "0s"});
  };
  const std::string alter = "ALTER TABLE shop.orders ON CLUSTER c1 DROP COLUMN tag";
  const RunResult healthy = run("ch18-healthy", alter);
  EXPECT_EQ(healthy.exit_code, 0) << healthy;
  EXPECT_THAT(healthy.out, HasSubstr("Not seen:"));
  const RunResult dead = run("ch18-dead-host", alter);
  EXPECT_EQ(dead.exit_code, 1) << dead;
  EXPECT_THAT(dead.out, AllOf(HasSubstr("dead-host /"), HasSubstr("inactive-replica /")));
  EXPECT_THAT(run("ch18-blocked-ddl", alter).out, HasSubstr("ddl-blocked /"));
  EXPECT_EQ(run("ch18-healthy", "ALTRE TABLE t").exit_code, 2);
}

TEST_F(PreflightTest, TakesHostsFromTheConfiguration) {
  AddTable(tree_, "/t/other", {{"r1", "c", false}});
  const TempDir directory;
  const ScriptedKeeper keeper(tree_);
  WriteText(directory / "config.xml",
            "<clickhouse><zookeeper><node><host>127.0.0.1</host><port>" +
                std::string(Split(keeper.address(), ':')[1]) +
                "</port></node></zookeeper><remote_servers><main><shard><replica><host>c</host>"
                "<port>9000</port></replica></shard></main></remote_servers></clickhouse>");
  const RunResult result = Tool(
      "zkch", {"preflight", "DROP ROLE r ON CLUSTER main", "--config", directory / "config.xml"});
  EXPECT_THAT(result.out, HasSubstr("dead-host /t/other/replicas/r1")) << result;
}

RunResult PreflightOn(const std::string& server) {
  return Tool("zkch", {"preflight", "-", "--server", server, "--timeout", "3s", "--format", "json"},
              {}, "TRUNCATE db.orders ON CLUSTER main");
}

TEST_F(PreflightTest, KeeperWithoutALeader) {
  const RunResult result = PreflightOn(ScriptedKeeper(tree_, {.leaderless = true}).address());
  ASSERT_EQ(result.exit_code, 1) << result;
  const json::object report = Must(ParseJsonObject(result.out));
  EXPECT_EQ(report.at("findings").at(0).at("kind"), "no-leader");
  EXPECT_EQ(report.at("complete"), false);
  EXPECT_EQ(PreflightOn(ScriptedKeeper(tree_).address()).exit_code, 0);
}

TEST_F(PreflightTest, EnsembleWithoutAQuorum) {
  ZooKeeperEnsemble ensemble;
  LiveTree(ensemble.address()).Load(tree_);
  ensemble.Follower().Kill();
  // The replicas went inactive with the session that loaded them.
  EXPECT_THAT(PreflightOn(ensemble.address()).out,
              AllOf(HasSubstr("inactive-replica"), Not(HasSubstr("no-leader"))));
  ZooKeeperServer& last = ensemble.Follower();
  ensemble.Leader().Kill();
  WaitUntil([&] { return last.Mode().empty(); }, "the quorum to be lost");
  const RunResult result = PreflightOn(ensemble.address());
  EXPECT_EQ(result.exit_code, 1) << result;
  EXPECT_THAT(result.out, HasSubstr("no-leader"));
  last.Kill();
  EXPECT_EQ(PreflightOn(ensemble.address()).exit_code, 4);
}

}  // namespace
}  // namespace zkch::test
