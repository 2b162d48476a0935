#include <algorithm>

#include "check/scene.h"
#include "zkch/report/findings.h"

namespace zkch::test {
namespace {

using KindsTest = Scene;
using EvidenceTest = Scene;
using AdviceTest = Scene;

constexpr const char* kSuspectR2 = "suspect inactive-replica /t/replicas/r2";
constexpr const char* kOrphanR2 = "orphan inactive-replica /t/replicas/r2";

TEST_F(KindsTest, InactiveReplica) {
  AddPair();
  EXPECT_THAT(Found(), ElementsAre(kSuspectR2));
  ASSERT_TRUE(Activate(tree_, "/t/replicas/r2", "ch-2"));
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(KindsTest, AbandonedTableIsAnOrphanOnlyIfAllItsReplicasAre) {
  AddTable(tree_, "/t", {{"r1", "ch-1"}, {"r2", "ch-2"}});
  Gone("ch-2");
  EXPECT_THAT(Found(), ElementsAre("suspect abandoned-table /t"));
  check_.evidence.gone_replicas = {"r1"};
  EXPECT_THAT(Found(), ElementsAre("orphan abandoned-table /t"));
}

TEST_F(KindsTest, HalfDroppedReplicaLacksHostAndIsActive) {
  AddTable(tree_, "/t", {{"r1", "ch-1", true}, {"r2", ""}});
  EXPECT_THAT(Found(), ElementsAre(kSuspectR2));
  RemoveAll(tree_, "/t/replicas/r1/host");
  RemoveAll(tree_, "/t/replicas/r2/host");
  EXPECT_THAT(Found(), ElementsAre("orphan half-dropped-replica /t/replicas/r2"));
}

TEST_F(KindsTest, HalfDroppedTableAtEachStageUnlessSomeoneIsDroppingIt) {
  const auto half_dropped = ElementsAre("orphan half-dropped-table /t");
  AddTable(tree_, "/t", {});
  EXPECT_THAT(Found(), ElementsAre("suspect half-dropped-table /t"));
  tree_.SetNow(absl::Now() + absl::Hours(2));
  EXPECT_THAT(Found(), half_dropped);
  RemoveAll(tree_, "/t/replicas");
  RemoveAll(tree_, "/t/metadata");
  EXPECT_THAT(Found(), half_dropped);
  PutEphemeral(tree_, "/t/dropped/lock");
  EXPECT_THAT(Found(), IsEmpty());
  RemoveAll(tree_, "/t/dropped/lock");
  EXPECT_THAT(Found(), half_dropped);
  Put(tree_, "/t/stranger");
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(KindsTest, InactiveDatabaseReplica) {
  AddDatabase();
  EXPECT_THAT(Found(), ElementsAre("suspect inactive-database-replica /db/replicas/s|r2"));
  Gone("ch-2");
  EXPECT_THAT(Found(), ElementsAre("orphan inactive-database-replica /db/replicas/s|r2"));
  EXPECT_THAT(Check().findings.at(0).remedy, Each(Not(HasSubstr("SYSTEM DROP REPLICA"))));
}

TEST_F(KindsTest, AbandonedTaskIsOldAndOwedOnlyByTheSilent) {
  AddTable(tree_, "/t", {{"r1", "ch-1", true}});
  const std::string task = AddTask(tree_, 1, "DROP TABLE a", {"ch-1", "ch-2", "ch-3"}, {"ch-1"});
  AddTask(tree_, 2, "DROP TABLE owed_by_the_living", {"ch-1", "ch-2"}, {});
  AddTask(tree_, 3, "DROP TABLE finished", {"ch-2"}, {"ch-2"});
  Pass(absl::Minutes(59));
  EXPECT_THAT(Found(), IsEmpty());
  Pass(absl::Minutes(2));
  Gone("ch-2");
  EXPECT_THAT(Found(), ElementsAre("suspect abandoned-task " + task));
  check_.evidence.gone_hosts.push_back({"ch-3"});
  EXPECT_THAT(Found(), ElementsAre("orphan abandoned-task " + task));
}

TEST_F(KindsTest, TombstoneHasFinishedWithoutActive) {
  const std::string task = AddTask(tree_, 1, "DROP TABLE a", {"ch-1"}, {});
  RemoveAll(tree_, task + "/active");
  EXPECT_THAT(Found(), ElementsAre("orphan task-tombstone " + task));
  EXPECT_EQ(Check().findings.at(0).severity, Severity::kCritical);
  RemoveAll(tree_, task + "/finished");
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(KindsTest, EmptyParent) {
  const std::string path = std::string("/clickhouse/tables/") + kSceneUuid;
  const std::string elsewhere = std::string("/elsewhere/") + kSceneUuid;
  for (const std::string& each : {path, elsewhere, path + "0"}) Put(tree_, each);
  EXPECT_THAT(Found(), IsEmpty());
  Pass(absl::Hours(2));
  EXPECT_THAT(Found(), ElementsAre("orphan empty-parent " + path));
  Put(tree_, path + "/01");
  EXPECT_THAT(Found(), IsEmpty());
  check_.tables_root = "/elsewhere";
  EXPECT_THAT(Found(), ElementsAre("orphan empty-parent " + elsewhere));
  Put(tree_, elsewhere, "value");
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(KindsTest, StaleLockNamesNoReplicaOfAnyTableThatSharesIt) {
  AddPair();
  AddLock("r1");
  AddLock("r2");
  const std::string lock = AddLock("r10");
  PutEphemeral(tree_, lock + "0");
  EXPECT_THAT(Found(), ElementsAre(kSuspectR2, "suspect stale-zero-copy-lock " + lock));
  check_.evidence.gone_replicas = {"r10"};
  EXPECT_THAT(Found(), ElementsAre(kSuspectR2, "orphan stale-zero-copy-lock " + lock));
  AddTable(tree_, "/u", {{"r10", "ch-1"}});
  Put(tree_, "/u/table_shared_id", kSceneUuid);
  EXPECT_THAT(Found(), Each(Not(HasSubstr("lock"))));
}

TEST_F(EvidenceTest, HostsMatchWholeInAnyCaseAndByTcpPort) {
  AddPair();
  for (const char* name : {"ch-2", "CH-2", "ch-2:9000", "ch%2D2:9000"}) {
    Gone(name);
    EXPECT_THAT(Found(), ElementsAre(kOrphanR2)) << name;
    EXPECT_THAT(Check().warnings, IsEmpty()) << name;
  }
  for (const char* name : {"ch-", "ch-20", "ch-2.lan", "ch-2:9009"}) {
    Gone(name);
    EXPECT_THAT(Found(), ElementsAre(kSuspectR2)) << name;
    EXPECT_THAT(Check().warnings, ElementsAre(AllOf(HasSubstr("Near"), HasSubstr("ch-2:9000"))));
  }
}

TEST_F(EvidenceTest, ReplicaNamesMatchExactlyAndOnlyUnderTheGivenPaths) {
  AddPair();
  for (const char* name : {"r", "R2", "r20"}) {
    check_.evidence.gone_replicas = {name};
    EXPECT_THAT(Found(), ElementsAre(kSuspectR2)) << name;
    EXPECT_THAT(Check().warnings, ElementsAre(HasSubstr("matches no replica")));
  }
  AddTable(tree_, "/t2", {{"r2", "ch-1", true}});
  check_.evidence.gone_replicas = {"r2"};
  EXPECT_THAT(Found(), ElementsAre("refused /t2/replicas/r2/is_active"));
  check_.paths = {"/t"};
  EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
}

TEST_F(EvidenceTest, EachSignOfLifeContradictsAGoneHostWhereverItIs) {
  AddPair();
  AddTable(tree_, "/u", {{"r2", "CH-2"}});
  AddDatabase();
  const std::string task = AddTask(tree_, 1, "DROP TABLE a", {"ch-2"}, {});
  Gone("ch-2");
  check_.paths = {"/t"};
  for (const std::string& sign :
       Names{"/u/replicas/r2/is_active", "/db/replicas/s|r2/active", task + "/active/ch%2D2:9000",
             "/clickhouse/task_queue/replicas/ch%2D2:9000/active"}) {
    PutEphemeral(tree_, sign);
    EXPECT_THAT(Found(), ElementsAre("refused " + sign));
    RemoveAll(tree_, sign);
    EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
  }
}

TEST_F(EvidenceTest, ServersOnOneHostDifferByPort) {
  AddPair();
  PutEphemeral(tree_, "/q/replicas/ch%2D2:9001/active");
  Gone("ch-2");
  EXPECT_THAT(Check().contradictions.at(0).reason, HasSubstr("give HOST:TCP_PORT"));
  Gone("ch-2:9000");
  EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
}

TEST_F(EvidenceTest, AliasesCarryLifeAndDeath) {
  AddPair();
  AddTask(tree_, 1, "DROP TABLE a", {"service-1", "service-2"}, {});
  check_.evidence.aliases = {Must(ParseHostAlias("ch-1=between")),
                             Must(ParseHostAlias("service-1=between")),
                             Must(ParseHostAlias("service-2=ch-2"))};
  Gone("service-1");
  EXPECT_THAT(Found(), ElementsAre("refused /t/replicas/r1/is_active"));
  Gone("service-2");
  EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
  EXPECT_THAT(Check().warnings, IsEmpty());
}

TEST_F(EvidenceTest, AnAliasWithOneMistypedSideGetsAWarning) {
  AddPair();
  for (const char* alias : {"ch-1=ch_2", "ch_2=ch-1"}) {
    check_.evidence.aliases = {Must(ParseHostAlias(alias))};
    EXPECT_THAT(Check().warnings,
                ElementsAre(HasSubstr("ch_2 matches no server. Near names: ch-2")));
  }
}

TEST_F(EvidenceTest, ANonzeroServerUuidJoinsNames) {
  AddPair();
  Gone("ch-2");
  const auto share = [&](const std::string& uuid) {
    Put(tree_, "/t/replicas/r1/is_active", "UUID_'" + uuid + "'");
    Put(tree_, "/t/replicas/r2/creator_info", uuid + "|" + uuid);
  };
  share("00000000-0000-0000-0000-000000000000");
  EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
  share(kSceneUuid);
  EXPECT_THAT(Found(), ElementsAre("refused /t/replicas/r1/is_active"));
}

TEST_F(EvidenceTest, TakingOverAReplicaDoesNotReviveItsCreator) {
  AddPair();
  for (const std::string replica : {"r1", "r2"}) {
    Put(tree_, "/t/replicas/" + replica + "/creator_info",
        std::string(kSceneUuid) + "|" + kSceneUuid);
  }
  Put(tree_, "/t/replicas/r1/is_active", "UUID_'11111111-1111-1111-1111-111111111111'");
  Gone("ch-2");
  EXPECT_THAT(Found(), ElementsAre(kOrphanR2));
}

TEST_F(AdviceTest, OffersSqlOnlyForAnOrphan) {
  AddPair("/it's");
  EXPECT_THAT(Check().findings.at(0).remedy,
              AllOf(Contains(HasSubstr("--gone-host ch-2:9000")), Each(Not(HasSubstr("SYSTEM")))));
  Gone("ch-2");
  EXPECT_EQ(Check().findings.at(0).otherwise.at(0).steps.at(0).sql,
            R"(SYSTEM DROP REPLICA 'r2' FROM ZKPATH '/it\'s')");
}

TEST_F(AdviceTest, NamesPartsThatOnlyTheOrphanHoldsHoweverItIsAskedAbout) {
  AddTable(tree_, "/t",
           {{"r1", "ch-1", true, {"1_0_5_1"}}, {"r2", "ch-2", false, {"1_2_2_0", "1_6_6_0"}}});
  Gone("ch-2");
  for (const char* path : {"/", "/t/replicas/r2", "/t/replicas/r2/parts"}) {
    check_.paths = {path};
    EXPECT_THAT(Check().findings.at(0).evidence, Contains(HasSubstr("1 part: 1_6_6_0."))) << path;
  }
}

TEST_F(AdviceTest, OneDeadHostTakesAFewLines) {
  for (int i = 0; i < 5000; ++i) AddPair("/tables/" + std::to_string(i));
  const Report report = Check();
  ASSERT_THAT(report.findings, SizeIs(5000));
  const std::string text = RenderReport(report, Format::kText, false);
  EXPECT_LT(std::ranges::count(text, '\n'), 16) << text;
  EXPECT_THAT(text, AllOf(StartsWith("ch-2:9000 shows no sign of life"), HasSubstr("4999 more"),
                          ::testing::EndsWith("zkch-orphans --gone-host ch-2:9000\n")));
  EXPECT_GT(std::ranges::count(RenderReport(report, Format::kText, true), '\n'), 5000);
}

}  // namespace
}  // namespace zkch::test
