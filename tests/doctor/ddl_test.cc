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
  EXPECT_THAT(Examine(tree_).findings, IsEmpty());
  Wait(absl::Seconds(1));
  const Finding finding = One("ddl-unclaimed");
  EXPECT_EQ(finding.path, second);
  EXPECT_THAT(finding.remedy.front(), AllOf(HasSubstr("lost session"), HasSubstr("name mismatch")));
  Execute(second);
  EXPECT_THAT(Examine(tree_).findings, IsEmpty());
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
  EXPECT_THAT(Examine(tree_).findings, IsEmpty());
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

}  // namespace
}  // namespace zkch::test
