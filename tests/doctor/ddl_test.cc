#include "doctor/patient.h"

namespace zkch::test {
namespace {

class DdlDoctor : public Patient {
 protected:
  DdlDoctor() { AddTable(tree_, table_, {{"r1", "ch1", true}, {"r2", "ch2", true}}); }

  std::string OwedByCh2(int number, const std::string& query = "DROP TABLE db.x ON CLUSTER c") {
    return AddTask(tree_, number, query, {"ch1", "ch2"}, {"ch1"});
  }
  void Execute(const std::string& task, const std::string& host = "ch2") {
    PutEphemeral(tree_, task + "/active/" + HostNode(host));
  }

  // The finding for the first task, if it has this query and has failed on ch2 alone.
  Finding Diverged(const std::string& query) {
    const std::string task = OwedByCh2(0);
    Put(tree_, task,
        ToString(
            DdlEntry{.version = 5, .query = query, .hosts = {HostNode("ch1"), HostNode("ch2")}}));
    Put(tree_, task + "/finished/" + HostNode("ch2"), "243\nNo space");
    return One("ddl-diverged");
  }

  using Effect = RemedyStep::Effect;

  static Names SqlOf(const std::vector<RemedyStep>& steps) {
    Names statements;
    for (const RemedyStep& step : steps) {
      if (step.type == RemedyStep::Type::kSql) statements.push_back(step.host + " " + step.sql);
    }
    return statements;
  }
};

TEST(CaptureDoctor, TasksBehindABlockedOneAreVictims) {
  const auto tree = LoadCapture("ch18-blocked-ddl");
  const Report report = Examine(*tree, {.stuck_after = absl::ZeroDuration()});
  const Finding blocked = TheOnly(report, "ddl-blocked");
  EXPECT_THAT(blocked.path, ::testing::EndsWith("query-0000000005"));
  EXPECT_THAT(TextOf(blocked),
              AllOf(HasSubstr("ch-2.lan"), HasSubstr("2 tasks wait"), Not(HasSubstr("Kafka"))));
  EXPECT_THAT(OfKind(report, "ddl-unclaimed"), IsEmpty());
  EXPECT_EQ(TheOnly(report, "ddl-failed").severity, Severity::kInfo);
  EXPECT_THAT(OfKind(Examine(*tree), "ddl-blocked"), IsEmpty());
}

TEST_F(DdlDoctor, AHungDropIsMentionedAtOnceAndStuckAfterThreeMinutes) {
  const std::string task = OwedByCh2(0);
  Execute(task);
  Wait(absl::Seconds(179));
  const std::string next = OwedByCh2(1);
  EXPECT_THAT(All("ddl-running"), SizeIs(2));
  EXPECT_FALSE(Examine(tree_).alarming());
  Wait(absl::Seconds(1));
  EXPECT_EQ(One("ddl-blocked").path, task);
  EXPECT_EQ(One("ddl-running").cause, (FindingId{"ddl-blocked", task}));
  Wait(absl::Minutes(3));
  EXPECT_THAT(All("ddl-running"), IsEmpty());
  EXPECT_THAT(TextOf(One("ddl-blocked")), HasSubstr(BaseName(next)));
}

TEST_F(DdlDoctor, TheDropOfAKafkaTableNeedsARestart) {
  AddTask(tree_, 0,
          "CREATE TABLE db.x ON CLUSTER c (s String) ENGINE = Kafka('b', 't', 'g', 'CSV')", {"ch2"},
          {"ch2"});
  Execute(OwedByCh2(1));
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("ddl-blocked")),
              AllOf(HasSubstr("KILL QUERY does not"), HasSubstr("Restart ch2:9000")));
}

TEST_F(DdlDoctor, WaitingCountsFromTheHostsLastTask) {
  const std::string first = OwedByCh2(0);
  const std::string second = OwedByCh2(1);
  Wait(absl::Hours(1));
  Put(tree_, first + "/finished/" + HostNode("ch2"), "0\n");
  Wait(absl::Seconds(179));
  EXPECT_EQ(One("ddl-running").path, second);
  Wait(absl::Seconds(1));
  const Finding finding = One("ddl-unclaimed");
  EXPECT_EQ(finding.path, second);
  EXPECT_THAT(finding.remedy.front(), HasSubstr("lost session"));
  Execute(second);
  EXPECT_THAT(All("ddl-unclaimed"), IsEmpty());
  EXPECT_EQ(One("ddl-blocked").path, second);
}

TEST_F(DdlDoctor, ATruncateThatWaitsForADeadReplicaIsItsSymptom) {
  RemoveAll(tree_, r2_ + "/is_active");
  const std::string task =
      AddTask(tree_, 0, "TRUNCATE TABLE db.orders ON CLUSTER c", {"ch1", "ch2"}, {});
  Execute(task, "ch1");
  Wait(absl::Minutes(10));
  EXPECT_EQ(One("ddl-blocked").cause, (FindingId{"inactive-replica", r2_}));
  EXPECT_EQ(CauseOf(One("ddl-unclaimed")), "inactive-replica");
  EXPECT_THAT(OfKind(Examine(tree_, {.paths = {task}}), "inactive-replica"), SizeIs(1));
  EXPECT_THAT(OfKind(Examine(tree_, {.paths = {table_}}), "ddl-blocked"), IsEmpty());
}

TEST_F(DdlDoctor, ATombstoneBlocksTheLiveHostsThatOweIt) {
  RemoveAll(tree_, OwedByCh2(0) + "/active");
  OwedByCh2(1);
  Wait(absl::Minutes(10));
  EXPECT_EQ(CauseOf(One("ddl-blocked")), "task-tombstone");
  EXPECT_THAT(All("ddl-unclaimed"), IsEmpty());
}

TEST_F(DdlDoctor, ATaskExpiresByAgeOrByNumberOnlyWhileItIsOwed) {
  AddTask(tree_, 0, "DROP TABLE a", {"ch1"}, {"ch1"});
  const std::string task = OwedByCh2(1);
  AddTask(tree_, 900, "DROP TABLE a", {"ch1"}, {"ch1"});
  Wait(absl::Hours(143));
  EXPECT_THAT(All("ddl-expiring"), IsEmpty());
  const std::string newest = AddTask(tree_, 901, "DROP TABLE a", {"ch1"}, {"ch1"});
  EXPECT_EQ(One("ddl-expiring").path, task);
  RemoveAll(tree_, newest);
  Wait(absl::Hours(1));
  EXPECT_EQ(CauseOf(One("ddl-expiring")), "ddl-unclaimed");
}

TEST_F(DdlDoctor, FailuresAreToldApartAndTheirSecretsMasked) {
  const std::string task =
      AddTask(tree_, 0, "CREATE USER u IDENTIFIED BY 'fake-pw'", {"ch1", "ch2"}, {});
  Put(tree_, task + "/finished/" + HostNode("ch1"), "493\nbad fake-pw");
  EXPECT_THAT(All("ddl-failed"), IsEmpty());
  Put(tree_, task + "/finished/" + HostNode("ch2"), "493\nbad fake-pw");
  EXPECT_THAT(TextOf(One("ddl-failed")), AllOf(HasSubstr("code 493"), Not(HasSubstr("fake-pw"))));
  Put(tree_, task + "/finished/" + HostNode("ch2"), "0\n");
  EXPECT_THAT(All("ddl-failed"), IsEmpty());
  EXPECT_EQ(One("ddl-diverged").severity, Severity::kWarning);
}

TEST_F(DdlDoctor, RetriesAreSpentPastThree) {
  const std::string shard = OwedByCh2(0) + "/shards/ch1:9000,ch2:9000";
  Put(tree_, shard + "/tries_to_execute", "3");
  EXPECT_THAT(All("ddl-retries-exhausted"), IsEmpty());
  Put(tree_, shard + "/tries_to_execute", "4");
  EXPECT_EQ(One("ddl-retries-exhausted").severity, Severity::kCritical);
  Put(tree_, shard + "/executed", HostNode("ch1"));
  EXPECT_THAT(All("ddl-retries-exhausted"), IsEmpty());
}

TEST_F(DdlDoctor, OnlyUnfinishedTasksMakeABacklog) {
  for (int i = 0; i < 50; ++i) AddTask(tree_, i, "DROP TABLE a", {"ch1"}, {"ch1"});
  for (int i = 50; i < 55; ++i) OwedByCh2(i);
  EXPECT_THAT(All("ddl-backlog"), IsEmpty());
  OwedByCh2(55);
  EXPECT_THAT(One("ddl-backlog").summary, StartsWith("6 of 56"));
}

TEST_F(DdlDoctor, OnlyAStatementThatAddsIsRunAgainWithoutADecision) {
  const std::pair<std::string, std::string> kAdding[] = {
      {"CREATE DATABASE d ON CLUSTER c", "CREATE DATABASE IF NOT EXISTS d"},
      {"CREATE TABLE IF NOT EXISTS db.x ON CLUSTER 'c' (s String DEFAULT 'ON CLUSTER c') ENGINE = "
       "Log",
       "CREATE TABLE IF NOT EXISTS db.x (s String DEFAULT 'ON CLUSTER c') ENGINE = Log"},
      {"CREATE MATERIALIZED VIEW db.v ON CLUSTER c TO db.x AS SELECT 1",
       "CREATE MATERIALIZED VIEW IF NOT EXISTS db.v TO db.x AS SELECT 1"},
      {"ALTER TABLE db.x ON CLUSTER c (ADD COLUMN a Enum('a', 'b')), (ADD INDEX i a TYPE set(1))",
       "ALTER TABLE db.x (ADD COLUMN IF NOT EXISTS a Enum('a', 'b')), (ADD INDEX IF NOT EXISTS i a "
       "TYPE set(1))"}};
  for (const auto& [query, replay] : kAdding) {
    const Finding finding = Diverged(query);
    EXPECT_THAT(SqlOf(finding.steps), ElementsAre("ch2:9000 " + replay));
    EXPECT_EQ(finding.steps.back().argv, (Names{"zkch-rmtask", finding.path}));
  }
  const std::pair<std::string, Effect> kRisky[] = {
      {"DROP TABLE db.x ON CLUSTER c", Effect::kLosesData},
      {"TRUNCATE TABLE db.x ON CLUSTER c", Effect::kLosesData},
      {"CREATE OR REPLACE TABLE db.x ON CLUSTER c (s String) ENGINE = Log", Effect::kLosesData},
      {"ALTER TABLE db.x ON CLUSTER c ADD COLUMN settings UInt8, DROP COLUMN b",
       Effect::kLosesData},
      {"OPTIMIZE TABLE db.x ON CLUSTER c DEDUPLICATE", Effect::kLosesData},
      {"ALTER TABLE db.x ON CLUSTER c UPDATE n = n + 1 WHERE 1", Effect::kChanges},
      {"CREATE TABLE db.x ON CLUSTER c ENGINE = Log AS SELECT 1", Effect::kChanges},
      {"EXCHANGE TABLES db.x AND db.y ON CLUSTER c", Effect::kChanges},
      {"CREATE TABLE x ON CLUSTER c (s String) ENGINE = Log", Effect::kChanges},
      {"GRANT ON CLUSTER c SELECT ON db.x TO u", Effect::kChanges}};
  for (const auto& [query, effect] : kRisky) {
    const Finding finding = Diverged(query);
    EXPECT_THAT(finding.steps, IsEmpty()) << query;
    ASSERT_THAT(finding.otherwise, SizeIs(2)) << query;
    EXPECT_EQ(finding.otherwise[0].steps.at(1).effect, effect) << query;
    EXPECT_THAT(finding.otherwise[0].steps.at(1).sql, Not(HasSubstr("ON CLUSTER")));
  }
}

TEST_F(DdlDoctor, ASecretOrASecondStatementIsNeverAStepsSql) {
  for (const char* query : {"CREATE USER u ON CLUSTER c IDENTIFIED BY 'fake-pw'",
                            "CREATE DATABASE d ON CLUSTER c; DROP DATABASE db"}) {
    const Finding finding = Diverged(query);
    EXPECT_THAT(SqlOf(finding.steps), IsEmpty());
    for (const Alternative& way : finding.otherwise) EXPECT_THAT(SqlOf(way.steps), IsEmpty());
    EXPECT_THAT(TextOf(finding), AllOf(HasSubstr("without ON CLUSTER"), Not(HasSubstr("fake-pw"))));
  }
}

TEST_F(DdlDoctor, WhatALaterTaskDroppedIsNotCreatedAgain) {
  AddTask(tree_, 1, "DROP DATABASE db ON CLUSTER c", {"ch1"}, {"ch1"});
  const Finding finding = Diverged("CREATE TABLE db.x ON CLUSTER c (s String) ENGINE = Log");
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_THAT(finding.otherwise.at(0).when, HasSubstr("query-0000000001"));
}

TEST_F(DdlDoctor, NoSqlGoesToASilentHost) {
  RemoveAll(tree_, r2_ + "/is_active");
  const Finding finding = Diverged("CREATE DATABASE d ON CLUSTER c");
  EXPECT_THAT(SqlOf(finding.steps), IsEmpty());
  EXPECT_THAT(TextOf(finding), HasSubstr("Run there: CREATE DATABASE IF NOT EXISTS d"));
}

TEST_F(DdlDoctor, AShardOutOfTriesGetsNewOnesUnlessItWouldApplyTwice) {
  const auto exhaust = [&](const std::string& command) {
    const std::string task =
        AddTask(tree_, 0, "ALTER TABLE db.orders ON CLUSTER c " + command, {"ch1", "ch2"}, {});
    Put(tree_, task + "/shards/ch1:9000,ch2:9000/tries_to_execute", "4");
    return One("ddl-retries-exhausted");
  };
  const Finding modify = exhaust("MODIFY COLUMN id UInt64");
  EXPECT_THAT(modify.steps.back().argv,
              ElementsAre("zkch", "set", modify.path + "/shards/ch1:9000,ch2:9000/tries_to_execute",
                          "0", "--accept", "raw-edit"));
  const Finding update = exhaust("UPDATE n = n + 1 WHERE 1");
  for (const RemedyStep& step : update.steps) EXPECT_EQ(step.effect, Effect::kReads);
  EXPECT_THAT(update.otherwise.at(0).when, HasSubstr("apply twice"));
}

TEST_F(DdlDoctor, ShardsAreJudgedByTheHostsThatRanTheQuery) {
  const std::string task = AddTask(tree_, 0, "ALTER TABLE db.x ON CLUSTER c ADD COLUMN a UInt8",
                                   {"ch3", "ch2", "ch1"}, {"ch3", "ch1"});
  Put(tree_, task + "/finished/" + HostNode("ch2"), "243\nNo space");
  Put(tree_, task + "/shards/ch1:9000,ch2:9000/executed", HostNode("ch2"));
  Put(tree_, task + "/shards/ch3:9000/executed", HostNode("ch3"));
  EXPECT_THAT(SqlOf(One("ddl-diverged").steps),
              ElementsAre("ch2:9000 ALTER TABLE db.x ADD COLUMN a UInt8"));
  // ch2 only stopped waiting for the replica that then ran it.
  Put(tree_, task + "/finished/" + HostNode("ch2"), "159\nTimeout exceeded");
  Put(tree_, task + "/shards/ch1:9000,ch2:9000/executed", HostNode("ch1"));
  EXPECT_THAT(Examine(tree_).findings, IsEmpty());
}

TEST_F(DdlDoctor, AMarkedHostHasSkippedOnlyOnceItIsBackAndNoPeerRanItsShare) {
  const std::string task = OwedByCh2(0, "ALTER TABLE db.orders ON CLUSTER c DROP COLUMN a");
  Put(tree_, task + "/finished/" + HostNode("ch2"), "341\n" + std::string(kMarkedFinishedPrefix));
  EXPECT_THAT(One("ddl-skipped").steps, IsEmpty());
  RemoveAll(tree_, r2_ + "/is_active");
  EXPECT_THAT(All("ddl-skipped"), IsEmpty());
  Activate(tree_, r2_, "ch2");
  Put(tree_, task + "/shards/ch1:9000,ch2:9000/executed", HostNode("ch1"));
  EXPECT_THAT(All("ddl-skipped"), IsEmpty());
}

TEST_F(DdlDoctor, ARestartThatWouldRunAnOldDropIsNoStep) {
  OwedByCh2(0);
  AddTask(tree_, 1, "CREATE TABLE db.x ON CLUSTER c (s String) ENGINE = Log", {"ch2"}, {"ch2"});
  OwedByCh2(2, "CREATE DATABASE d ON CLUSTER c");
  Wait(absl::Minutes(3));
  const Finding finding = One("ddl-unclaimed");
  for (const RemedyStep& step : finding.steps) EXPECT_EQ(step.effect, Effect::kReads);
  EXPECT_THAT(finding.otherwise.at(0).when, HasSubstr("query-0000000000"));
  EXPECT_THAT(One("ddl-skipped").steps, IsEmpty());
}

TEST_F(DdlDoctor, AnAlterThatAnInactiveReplicaRefusesIsItsSymptom) {
  AddTable(tree_, "/t/other", {{"r2", "ch2", true}});
  RemoveAll(tree_, r2_ + "/is_active");
  OwedByCh2(0, "ALTER TABLE db.orders ON CLUSTER c ADD COLUMN a UInt8");
  Wait(absl::Minutes(3));
  EXPECT_EQ(One("ddl-unclaimed").cause.value_or(FindingId()).path, r2_);
  EXPECT_THAT(One("ddl-unclaimed").steps, IsEmpty());
}

TEST_F(DdlDoctor, ALoopbackNameIsSharedOnlyAmongSeveralServers) {
  const std::string folder = "/clickhouse/task_queue/replicas/";
  const std::string first = "00000001-1111-4222-8333-444455556666";
  PutEphemeral(tree_, folder + "localhost:9000/active", first);
  PutEphemeral(tree_, folder + "ch1:9000/active", first);
  EXPECT_THAT(All("shared-identity"), IsEmpty());
  PutEphemeral(tree_, folder + "ch2:9000/active", "00000002-1111-4222-8333-444455556666");
  EXPECT_EQ(One("shared-identity").severity, Severity::kInfo);
  AddTask(tree_, 0, "CREATE DATABASE d ON CLUSTER default", {"localhost"}, {});
  Wait(absl::Minutes(3));
  EXPECT_EQ(One("shared-identity").severity, Severity::kWarning);
  EXPECT_EQ(CauseOf(One("ddl-unclaimed")), "shared-identity");
}

TEST_F(DdlDoctor, TwoRunningServersUnderOneNameShareAnIdentity) {
  const std::string node = "/clickhouse/task_queue/replicas/ch2:9000";
  PutEphemeral(tree_, node + "/active", "00000001-1111-4222-8333-444455556666");
  Put(tree_, r2_ + "/is_active", "UUID_'00000001-1111-4222-8333-444455556666'");
  EXPECT_THAT(All("shared-identity"), IsEmpty());
  Put(tree_, r2_ + "/is_active", "UUID_'00000002-1111-4222-8333-444455556666'");
  EXPECT_EQ(One("shared-identity").path, node);
}

}  // namespace
}  // namespace zkch::test
