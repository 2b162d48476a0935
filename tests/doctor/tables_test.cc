#include "doctor/patient.h"
#include "zkch/report/findings.h"

namespace zkch::test {
namespace {

using LogEntryType::kAlter;
using LogEntryType::kGet;
using LogEntryType::kMerge;

class TableDoctor : public Patient {
 protected:
  void Pair(bool second_active, const Names& first_parts = {}, const Names& second_parts = {}) {
    AddTable(tree_, table_,
             {{"r1", "ch1", true, first_parts}, {"r2", "ch2", second_active, second_parts}});
  }

  void AddMutation(int number, int64_t block, const std::string& commands) {
    Put(tree_, table_ + "/mutations/" + SequenceName("", number),
        ToString(Mutation{.create_time = "2023-11-14 22:13:20",
                          .block_numbers = {{"1", block}},
                          .commands = commands}));
  }

  void SetCounter(const std::string& path, int64_t next) {
    RemoveAll(tree_, path);
    Must(tree_.Insert(path,
                      {"", {.cversion = static_cast<int32_t>(static_cast<uint32_t>(2 * next))}}));
  }
};

TEST(CaptureDoctor, HealthyCapturesGiveNothingAboveInfo) {
  for (const char* name : {"ch18-healthy", "ch26-healthy"}) {
    for (const absl::Duration age : {absl::ZeroDuration(), absl::Minutes(10)}) {
      const Report report = Examine(*LoadCapture(name), {.min_age = age, .stuck_after = age});
      EXPECT_FALSE(report.alarming()) << RenderReport(report, Format::kText);
      EXPECT_TRUE(report.complete());
    }
  }
}

TEST(CaptureDoctor, ADeadHostIsOneStory) {
  const Report report =
      Examine(*LoadCapture("ch18-dead-host"), {.stuck_after = absl::ZeroDuration()});
  const Finding fetch = TheOnly(report, "part-unavailable");
  EXPECT_THAT(TextOf(fetch), HasSubstr("Only on the inactive r3: 202009_0_0_0"));
  EXPECT_EQ(fetch.cause,
            (FindingId{"inactive-replica", "/clickhouse/tables/01/shop/orders/replicas/r3"}));
  EXPECT_THAT(TheOnly(report, "ddl-unclaimed").path, ::testing::EndsWith("query-0000000003"));
  const std::string text = RenderReport(report, Format::kText);
  EXPECT_THAT(text, StartsWith("ch-3.lan:34509 shows no sign of life"));
  EXPECT_EQ(TheOnly(report, "log-pinned").cause, fetch.cause);
  EXPECT_THAT(text, Not(HasSubstr("\nON CLUSTER")));
  EXPECT_THAT(text, HasSubstr("\n        [critical] part-unavailable"));
  EXPECT_THAT(RenderReport(report, Format::kJson),
              HasSubstr("\"cause\": {\n        \"kind\": \"inactive-replica\""));
}

TEST(CaptureDoctor, FailingMutationsAreFoundOnBothVersions) {
  for (const char* name : {"ch18-blocked-ddl", "ch26-damaged"}) {
    const auto tree = LoadCapture(name);
    const Report report = Examine(*tree, {.stuck_after = absl::ZeroDuration()});
    EXPECT_THAT(TextOf(TheOnly(report, "mutation-stuck")), HasSubstr("KILL MUTATION"));
    EXPECT_THAT(OfKind(report, "merge-stuck"), IsEmpty());
    EXPECT_THAT(OfKind(Examine(*tree), "mutation-stuck"), IsEmpty());
  }
}

TEST_F(TableDoctor, AStuckMergeNamesTheColumnThatAnAlterAdded) {
  Pair(false, {"1_0_0_0", "1_1_1_0"});
  for (const std::string& owner : {table_, r1_}) {
    Put(tree_, owner + "/columns",
        "columns format version: 1\n3 columns:\n`id` UInt32\n`ym` UInt32\n`referrer` String\n");
  }
  AddEntry(r1_ + "/queue", 0, kMerge, "1_0_1_1", {"1_0_0_0", "1_1_1_0"});
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("merge-stuck")), HasSubstr("new or changed `referrer` String"));
}

TEST_F(TableDoctor, LostReplicas) {
  Pair(true);
  EXPECT_THAT(All("lost-replica"), IsEmpty());
  Put(tree_, r2_ + "/is_lost", "1");
  EXPECT_EQ(One("lost-replica").severity, Severity::kInfo);
  Wait(absl::Minutes(10));
  EXPECT_EQ(One("lost-replica").severity, Severity::kWarning);
  EXPECT_THAT(All("all-replicas-lost"), IsEmpty());
  Put(tree_, r1_ + "/is_lost", "1");
  EXPECT_EQ(One("all-replicas-lost").path, table_);
  EXPECT_EQ(CauseOf(All("lost-replica").at(1)), "all-replicas-lost");
}

TEST_F(TableDoctor, ALogIsPinnedOnlyBeyondTheNewestTenAndBehindTheLive) {
  Pair(false);
  for (int i = 0; i < 15; ++i) AddEntry(table_ + "/log", i, kGet, "1_0_0_0");
  Put(tree_, r1_ + "/log_pointer", "15");
  Put(tree_, r2_ + "/log_pointer", "5");
  EXPECT_THAT(All("log-pinned"), IsEmpty());
  Put(tree_, r2_ + "/log_pointer", "1");
  EXPECT_THAT(One("log-pinned").summary, HasSubstr("4 entries"));
  EXPECT_EQ(CauseOf(One("log-pinned")), "inactive-replica");
  Put(tree_, r1_ + "/log_pointer", "3");
  EXPECT_THAT(One("log-pinned").summary, HasSubstr("2 entries"));
  Put(tree_, r2_ + "/is_lost", "1");
  EXPECT_THAT(All("log-pinned"), IsEmpty());
}

TEST_F(TableDoctor, LagCountsFromTheFirstEntryNotCopied) {
  Pair(true, {"1_0_0_0"});
  AddEntry(table_ + "/log", 0, kGet, "1_0_0_0");
  Put(tree_, r1_ + "/log_pointer", "1");
  Wait(absl::Minutes(9));
  EXPECT_THAT(All("replica-lag"), IsEmpty());
  Wait(absl::Minutes(1));
  EXPECT_EQ(One("replica-lag").path, r2_);
  Put(tree_, r2_ + "/log_pointer", "1");
  AddEntry(r2_ + "/queue", 0, kGet, "1_0_0_0");
  EXPECT_THAT(All("replica-lag"), IsEmpty());
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("replica-lag")), HasSubstr("system.replication_queue"));
  EXPECT_THAT(All("part-unavailable"), IsEmpty());
}

TEST_F(TableDoctor, ADatabaseReplicaLagsFromItsNextEntry) {
  Put(tree_, "/db", "DatabaseReplicated");
  Put(tree_, "/db/replicas/s|r", "ch1:9000:5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a77");
  Put(tree_, "/db/replicas/s|r/log_ptr", "1");
  PutEphemeral(tree_, "/db/replicas/s|r/active");
  Wait(absl::Hours(5));
  Put(tree_, "/db/max_log_ptr", "2");
  Put(tree_, "/db/log/query-0000000002");
  EXPECT_THAT(All("replica-lag"), IsEmpty());
  Wait(absl::Minutes(10));
  EXPECT_EQ(One("replica-lag").path, "/db/replicas/s|r");
}

TEST_F(TableDoctor, FetchesThatNoLiveReplicaCanServe) {
  Pair(false, {}, {"1_0_5_1"});
  AddEntry(r1_ + "/queue", 0, kGet, "1_2_2_0");
  AddEntry(r1_ + "/queue", 1, kGet, "1_9_9_0");
  EXPECT_EQ(One("part-unavailable").severity, Severity::kInfo);
  Wait(absl::Minutes(10));
  EXPECT_THAT(
      One("part-unavailable").evidence,
      ::testing::IsSupersetOf({"On no replica: 1_9_9_0.", "Only on the inactive r2: 1_2_2_0."}));
  EXPECT_EQ(CauseOf(One("replica-lag")), "part-unavailable");
  ASSERT_TRUE(Activate(tree_, r2_, "ch2"));
  Put(tree_, r2_ + "/parts/1_9_9_0");
  EXPECT_THAT(All("part-unavailable"), IsEmpty());
}

TEST_F(TableDoctor, AStuckMergeNamesAnAlterOnlyIfItsSourcesAreOlder) {
  Pair(true, {"1_0_0_0", "1_1_1_0"});
  AddEntry(r1_ + "/queue", 0, kMerge, "1_0_1_1", {"1_0_0_0", "1_1_1_0"});
  EXPECT_THAT(All("merge-stuck"), IsEmpty());
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("merge-stuck")),
              AllOf(HasSubstr("has all source parts"), Not(HasSubstr("ALTER"))));

  const std::string alter = "ALTER TABLE db.orders ON CLUSTER c ADD COLUMN x Array(String)";
  AddTask(tree_, 0, alter, {"ch1"}, {"ch1"});
  Put(tree_, table_ + "/columns", Must(tree_.ReadOne(table_ + "/columns")).data);
  Put(tree_, r1_ + "/parts/2_0_0_0");
  AddEntry(r1_ + "/queue", 1, kMerge, "2_0_1_1", {"2_0_0_0", "2_1_1_0"});
  Wait(absl::Minutes(10));
  const std::vector<Finding> merges = All("merge-stuck");
  EXPECT_THAT(TextOf(merges.at(0)), HasSubstr(alter + ". Partitions affected: 1."));
  EXPECT_THAT(TextOf(merges.at(1)),
              AllOf(HasSubstr("lacks source parts: 2_1_1_0"), Not(HasSubstr("ALTER"))));
}

TEST_F(TableDoctor, OnlyTheFirstMutationThatHoldsUpTheLiveIsAFinding) {
  Pair(true, {"1_0_0_0", "1_0_0_0_1"}, {"1_0_0_0_1"});
  AddMutation(0, 1, "DELETE WHERE id = 1");
  Wait(absl::Minutes(10));
  EXPECT_THAT(All("mutation-stuck"), IsEmpty());
  AddMutation(1, 2, "UPDATE s = decrypt('aes-128-ecb', s, 'fake-key-1234567') WHERE 1");
  AddMutation(2, 3, "DELETE WHERE id = 3");
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("mutation-stuck")),
              AllOf(HasSubstr("r1: 1_0_0_0_1."), HasSubstr("Behind it: 0000000002"),
                    Not(HasSubstr("fake-key"))));
  Put(tree_, r1_ + "/parts/1_0_0_0_3");
  RemoveAll(tree_, r2_ + "/is_active");
  EXPECT_EQ(CauseOf(One("mutation-stuck")), "inactive-replica");
}

TEST_F(TableDoctor, AMutationThatRunsWithALaterOneIsNotToBeKilled) {
  Pair(true, {"1_0_0_0"}, {"1_0_0_0"});
  AddMutation(0, 1, "DELETE WHERE id = 1");
  AddMutation(1, 2, "UPDATE ym = intDiv(1, 0) WHERE 1");
  AddEntry(r1_ + "/queue", 0, LogEntryType::kMutate, "1_0_0_0_1", {"1_0_0_0"});
  Wait(absl::Minutes(10));
  EXPECT_THAT(TextOf(One("mutation-stuck")), HasSubstr("KILL MUTATION"));
  AddEntry(r1_ + "/queue", 0, LogEntryType::kMutate, "1_0_0_0_2", {"1_0_0_0"});
  const Finding finding = One("mutation-stuck");
  EXPECT_THAT(finding.steps,
              Each(::testing::Field(&RemedyStep::effect, RemedyStep::Effect::kReads)));
  EXPECT_EQ(finding.otherwise.at(1).when, "the error comes from UPDATE ym = intDiv(1, 0) WHERE 1");
  EXPECT_THAT(finding.otherwise.at(1).steps.at(0).sql, HasSubstr("mutation_id = '0000000001'"));
}

TEST_F(TableDoctor, ASchemaMayDifferWhileAnAlterIsPending) {
  Pair(true);
  Put(tree_, r2_ + "/metadata_version", "0");
  EXPECT_THAT(All("metadata-mismatch"), IsEmpty());
  Put(tree_, r2_ + "/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
  EXPECT_THAT(One("metadata-mismatch").evidence, ElementsAre("Only the table has: `ym` UInt32"));
  Put(tree_, r2_ + "/metadata_version", "4");
  EXPECT_THAT(TextOf(One("metadata-mismatch")), HasSubstr("schema version 4, and the table 0"));
  Put(tree_, r2_ + "/queue/queue-0000000000",
      ToString(LogEntry{.create_time = "2023-11-14 22:13:20", .type = kAlter, .alter_version = 1}));
  EXPECT_TRUE(Examine(tree_).complete());
  EXPECT_THAT(All("metadata-mismatch"), IsEmpty());
}

TEST_F(TableDoctor, PartsIntersectOnlyIfNeitherContainsTheOther) {
  Pair(true, {"1_0_5_1", "1_0_0_0", "1_3_3_0", "1_0_5_1_7", "1_6_6_0", "2_4_9_1"});
  EXPECT_THAT(All("intersecting-parts"), IsEmpty());
  Put(tree_, r1_ + "/parts/1_5_6_1");
  EXPECT_THAT(One("intersecting-parts").evidence, ElementsAre("1_0_5_1_7 and 1_5_6_1"));
}

TEST_F(TableDoctor, Counters) {
  Pair(true, {"1_0_4_1"});
  const std::string partition = table_ + "/block_numbers/1";
  EXPECT_THAT(TextOf(One("counter-behind")), HasSubstr("node is missing"));
  SetCounter(partition, 4);
  EXPECT_EQ(One("counter-behind").path, partition);
  SetCounter(partition, 5);
  EXPECT_THAT(Examine(tree_).findings, IsEmpty());
  SetCounter(partition, 1'900'000'000);
  EXPECT_THAT(All("counter-near-limit"), IsEmpty());
  SetCounter(partition, 2'000'000'000);
  EXPECT_EQ(One("counter-near-limit").severity, Severity::kWarning);
  SetCounter(partition, 5);
  SetCounter(table_ + "/log", INT32_MAX);
  EXPECT_EQ(One("counter-near-limit").severity, Severity::kCritical);
}

TEST_F(TableDoctor, APartitionIsStaleOnlyIfNothingRefersToIt) {
  Pair(true, {"1_0_0_0"});
  for (const char* partition : {"1", "2", "3", "4"})
    Put(tree_, table_ + "/block_numbers/" + partition);
  AddEntry(r2_ + "/queue", 0, kGet, "2_0_0_0");
  PutEphemeral(tree_, table_ + "/block_numbers/3/block-0000000000");
  const Finding finding = One("stale-block-numbers");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_THAT(finding.remedy, Contains(HasSubstr("FORGET PARTITION")).Times(1));
  EXPECT_THAT(finding.remedy, Contains("ALTER TABLE db.orders FORGET PARTITION ID '4'"));
}

TEST_F(TableDoctor, OversizedValuesAndLists) {
  Pair(true);
  Put(tree_, "/other/value", std::string(800'000, 'x'));
  EXPECT_THAT(All("oversized-node"), IsEmpty());
  Put(tree_, "/other/value", std::string(900'000, 'x'));
  EXPECT_EQ(One("oversized-node").path, "/other/value");
  RemoveAll(tree_, "/other");
  for (int i = 0; i < 2000; ++i)
    Put(tree_, table_ + "/blocks/" + SequenceName(std::string(36, '1'), i));
  EXPECT_THAT(All("oversized-node"), IsEmpty());
  EXPECT_EQ(TheOnly(Examine(tree_, {.max_buffer = 120'000}), "oversized-node").path,
            table_ + "/blocks");
}

TEST_F(TableDoctor, AQuorumIsPendingOnceItIsOld) {
  Pair(false, {"1_0_0_0"});
  Put(tree_, table_ + "/quorum/parallel/1_0_0_0",
      ToString(QuorumStatus{.part_name = "1_0_0_0", .required_replicas = 2, .replicas = {"r1"}}));
  EXPECT_THAT(All("quorum-pending"), IsEmpty());
  Wait(absl::Minutes(10));
  EXPECT_EQ(CauseOf(One("quorum-pending")), "inactive-replica");
}

TEST_F(TableDoctor, AnUnreadableListRaisesNothingAndIsReported) {
  Pair(true, {"1_0_0_0"});
  AddEntry(r2_ + "/queue", 0, kGet, "1_0_0_0");
  Wait(absl::Hours(1));
  tree_.SetUnreadable(r1_ + "/parts", absl::PermissionDeniedError("no"));
  const Report report = Examine(tree_);
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_FALSE(report.complete());
}

TEST_F(TableDoctor, ManyTablesOfOneDeadHostStayShort) {
  for (int i = 0; i < 200; ++i) {
    const std::string table = "/t/" + std::to_string(i);
    AddTable(tree_, table, {{"r1", "ch1", true}, {"r2", "ch2", false, {}, true}});
  }
  const std::string text = RenderReport(Examine(tree_), Format::kText);
  EXPECT_THAT(text, HasSubstr("and 199 more like it, causing 199 lost-replica"));
  EXPECT_LT(std::ranges::count(text, '\n'), 25);
}

}  // namespace
}  // namespace zkch::test
