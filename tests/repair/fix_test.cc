// What `zkch fix` takes, what it leaves, and that the doctor agrees with it.
#include "doctor/patient.h"
#include "repair/fixture.h"
#include "zkch/keeper/dump.h"
#include "zkch/report/plan.h"

namespace zkch::test {
namespace {

const std::string kFixCounter = kOrders + "/block_numbers/1";
const std::string kFixLog = kOrders + "/log";
constexpr const char* kMergeOfThree =
    "merge\n1_0_0_0\n1_1_1_0\n1_2_2_0\ninto\n1_0_2_1\ndeduplicate: 0\n";

class FixTest : public RepairTest {
 protected:
  // "code path" for each.
  static Names SkipsOf(const Plan& plan) {
    Names skips;
    for (const Refusal& skip : plan.skipped) skips.push_back(skip.code + " " + skip.path);
    return skips;
  }

  void SetChildVersion(int32_t cversion) {
    RemoveAll(tree_, kFixCounter);
    Must(tree_.Insert(kFixCounter, {"", {.czxid = 1, .cversion = cversion}}));
  }

  void AddMutation(int64_t block) {
    Put(tree_, kOrders + "/mutations/0000000000",
        ToString(Mutation{.create_time = "2026-01-01 00:00:00",
                          .block_numbers = {{"1", block}},
                          .commands = "DELETE WHERE 1"}));
  }

  // The doctor and the plan name the same bound, and after the run the counter is past it.
  void ExpectBound(int64_t block, const std::string& named_by) {
    EXPECT_THAT(TheOnly(Examine(tree_), "counter-behind").summary,
                HasSubstr(fmt::format("{} names block {}.", named_by, block)));
    EXPECT_EQ(PlanFor(Fix({kFixCounter})).actions.at(0).target, block + 1);
    Do(Fix({kFixCounter}));
    EXPECT_GT(NextNumberAt(tree_, kFixCounter), block);
    EXPECT_LE(NextNumberAt(tree_, kFixCounter), block + 2);
    EXPECT_THAT(OfKind(Examine(tree_), "counter-behind"), IsEmpty());
  }

  void Later() { tree_.SetNow(absl::Now() + absl::Hours(1)); }
};

TEST_F(FixTest, HealthyTreesNeedNothing) {
  for (const char* name : {"ch18-healthy", "ch26-healthy"}) {
    const Plan plan = Must(MakePlan(*LoadCapture(name), Fix()));
    EXPECT_THAT(ActionsOf(plan), IsEmpty());
    EXPECT_EQ(RenderPlan(plan, Format::kText), "Nothing to do.\n");
  }
}

TEST_F(FixTest, RejectsWhatItWouldIgnore) {
  AddPair(tree_, kOrders);
  EXPECT_THAT(MakePlan(tree_, Accepting(Fix(), {"divergence"})),
              FailsWith(absl::StatusCode::kInvalidArgument, "no waivers"));
  for (const char* child : {"/block_numbers/7", "/lgo"}) {
    EXPECT_THAT(MakePlan(tree_, Fix({kOrders + child})),
                FailsWith(absl::StatusCode::kNotFound, child));
  }
}

TEST_F(FixTest, ATableThatIsNotWhollyReadIsLeftAlone) {
  AddPair(tree_, kOrders);
  AddEntry(tree_, kR2 + "/queue/queue-", 0, "get\n1_9_9_0\n");
  tree_.SetUnreadable(kR1 + "/parts", absl::PermissionDeniedError("no"));
  const Plan plan = PlanFor(Fix({kR2}));
  EXPECT_THAT(plan.actions, IsEmpty());
  EXPECT_EQ(plan.gaps.at(0).path, kR1 + "/parts");
}

TEST_F(FixTest, TheSqlThatMustFollowIsShownSavedAndRepeated) {
  AddWrongVersions(tree_, kOrders);
  const Plan plan = Must(PlanFromJson(PlanToJson(PlanFor(Fix()))));
  const std::string restart = "SYSTEM RESTART REPLICA db.orders";
  EXPECT_THAT(plan.sql, ElementsAre(FollowUp{"ch1:9000", restart}, FollowUp{"ch2:9000", restart}));
  EXPECT_THAT(RenderPlan(plan, Format::kText), HasSubstr("on ch2:9000, run:\n  " + restart));
  const Outcome outcome = Apply(tree_, plan, Options());
  EXPECT_THAT(RenderOutcome(plan, outcome, Format::kText, ""),
              HasSubstr("Now, on ch1:9000, run:\n  " + restart));
  EXPECT_EQ(Must(PlanResume(tree_, outcome.journal)).sql, plan.sql);
  EXPECT_THAT(ActionsOf(PlanFor(Fix())), IsEmpty());
}

TEST_F(FixTest, AVersionThatWentBackIsRaisedAgainByAlters) {
  AddWrongVersions(tree_, kOrders);
  Put(tree_, kR1 + "/metadata_version", "4");
  EXPECT_THAT(PlanFor(Fix()).sql, SizeIs(2));
  Put(tree_, kR2 + "/metadata_version", "4");
  const Plan plan = PlanFor(Fix());
  const FollowUp alter{"ch2:9000", "ALTER TABLE db.orders ADD COLUMN IF NOT EXISTS id UInt8"};
  EXPECT_THAT(plan.sql, ElementsAre(::testing::_, ::testing::_, alter, alter, alter));
  EXPECT_THAT(OfKind(Examine(tree_), "metadata-mismatch").at(0).steps, SizeIs(6));
}

TEST_F(FixTest, AReplicaWithAColumnOfItsOwnIsNotOverwrittenWithoutADecision) {
  AddWrongVersions(tree_, kOrders);
  Do(Fix());
  Put(tree_, kR2 + "/columns", "columns format version: 1\n1 columns:\n`own` UInt32\n");
  const Finding finding = TheOnly(Examine(tree_), "metadata-mismatch");
  for (const RemedyStep& step : finding.steps) EXPECT_EQ(step.effect, RemedyStep::Effect::kReads);
  EXPECT_EQ(finding.otherwise.at(0).steps.at(0).effect, RemedyStep::Effect::kLosesData);
}

TEST_F(FixTest, ASchemaVersionComesBackUntilItIsWrittenAgain) {
  AddWrongVersions(tree_, kOrders);
  const Outcome outcome = Apply(tree_, PlanFor(Fix()), Options());
  Put(tree_, kR2 + "/metadata_version", "2");
  EXPECT_THAT(SkipsOf(Must(PlanUndo(tree_, outcome.journal))),
              ElementsAre("written-since " + kR2 + "/metadata_version"));
  Must(Undo(tree_, outcome.journal).status);
  EXPECT_EQ(Must(tree_.ReadOne(kR1 + "/metadata_version")).data, "0");
  EXPECT_EQ(Must(tree_.ReadOne(kR2 + "/metadata_version")).data, "2");
}

TEST_F(FixTest, AVersionStaysWhileTheSchemaDiffersOrAnAlterIsPending) {
  AddWrongVersions(tree_, kOrders);
  AddEntry(tree_, kFixLog + "/log-", 0, "drop\n2_0_0_999999999\n");
  Put(tree_, kR2 + "/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
  const Request request = Fix({kR1, kR2});
  const Plan plan = PlanFor(request);
  EXPECT_THAT(ActionsOf(plan), ElementsAre("set-schema-version " + kR1));
  EXPECT_THAT(SkipsOf(plan), ElementsAre("schema-differs " + kR2));
  Put(tree_, kFixLog + "/log-0000000001",
      ToString(LogEntry{
          .create_time = "2026-01-01 00:00:00", .type = LogEntryType::kAlter, .alter_version = 1}));
  EXPECT_THAT(SkipsOf(PlanFor(request)),
              ElementsAre("alter-pending " + kR1, "alter-pending " + kR2));
  Refused(plan);
}

TEST_F(FixTest, ACounterPassesWhateverNamesABlock) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_4_1"}}, {"r2", "ch2", false}});
  const int32_t version = Must(tree_.ReadOne(kOrders + "/block_numbers")).stat.version;
  ExpectBound(4, "the part 1_0_4_1");
  EXPECT_GT(Must(tree_.ReadOne(kOrders + "/block_numbers")).stat.version, version);
  Put(tree_, kR1 + "/parts/1_0_4_1_10");
  ExpectBound(10, "the part 1_0_4_1_10");
  AddMutation(20);
  ExpectBound(20, "mutation 0000000000");
  AddEntry(tree_, kR2 + "/queue/queue-", 0, "get\n1_30_30_0\n");
  ExpectBound(30, "r2's queue entry queue-0000000000");
  AddEntry(tree_, kFixLog + "/log-", 0, "drop\n1_0_9000_999999999\n");
  ExpectBound(9000, "the log entry log-0000000000");
  Put(tree_, kR1 + "/parts/patch-913f-1_0_0_0_9100");
  Do(Fix({kOrders + "/block_numbers/patch-913f-1"}));
  ExpectBound(9100, "the part patch-913f-1_0_0_0_9100");
}

TEST_F(FixTest, OneStepMendsAllOfATablesCounters) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_4_1", "2_7_7_0"}}});
  RemoveAll(tree_, kOrders + "/block_numbers");
  const std::vector<Finding> found = OfKind(Examine(tree_), "counter-behind");
  EXPECT_EQ(found.at(1).cause, (FindingId{"counter-behind", kFixCounter}));
  Do(Fix({found[0].steps.at(0).argv.at(2)}));
  EXPECT_THAT(OfKind(Examine(tree_), "counter-behind"), IsEmpty());
}

TEST_F(FixTest, AForgottenPartitionStaysForgotten) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true}});
  AddMutation(20);
  EXPECT_THAT(ActionsOf(PlanFor(Fix())), ElementsAre("advance-counter " + kFixCounter));
  Put(tree_, kR1 + "/mutation_pointer", "0000000000");
  EXPECT_THAT(ActionsOf(PlanFor(Fix())), IsEmpty());
  EXPECT_THAT(OfKind(Examine(tree_), "counter-behind"), IsEmpty());
}

TEST_F(FixTest, ACounterPastTheLimitIsSkipped) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_2000000000_9"}}});
  EXPECT_THAT(SkipsOf(PlanFor(Fix())), ElementsAre("counter-too-high " + kFixCounter));
  EXPECT_EQ(TheOnly(Examine(tree_), "counter-behind").steps.at(0).type, RemedyStep::Type::kManual);
}

TEST_F(FixTest, OnKeeperACounterThatMayOnlySeemLowIsTakenIfNamed) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_99_1"}}});
  tree_.SetOrigin({ServerKind::kKeeper});
  SetChildVersion(100);
  EXPECT_THAT(OfKind(Examine(tree_), "counter-behind"), IsEmpty());
  EXPECT_THAT(ActionsOf(PlanFor(Fix())), IsEmpty());
  EXPECT_THAT(ActionsOf(PlanFor(Fix({kFixCounter}))), SizeIs(1));
  SetChildVersion(98);
  ExpectBound(99, "the part 1_0_99_1");
}

TEST_F(FixTest, TheRunGoesByTheNumberThatItDrawsAndTellsOfInserts) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_999_1"}}});
  SetChildVersion(1800);
  const Plan plan = PlanFor(Fix());
  FaultyTree server(tree_, [&](size_t step, const Transaction&) {
    if (step == 0) SetChildVersion(0);
    if (step == 3) tree_.CommitOne(Transaction().CheckAbsent(kFixCounter + "/block-"));
    return Fault::kNone;
  });
  const Outcome outcome = Apply(server, plan, Options());
  Must(outcome.status);
  EXPECT_GT(NextNumberAt(tree_, kFixCounter), 999);
  EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr("check that its rows are there")));
  EXPECT_THAT(Must(tree_.ListOne(kFixCounter)), IsEmpty());
}

TEST_F(FixTest, ALogKeepsTheNewestTenAndAllThatAReplicaNeeds) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true}, {"r2", "ch2", false}});
  AddCopiedLog(tree_, kOrders, 0, 300, {"r1"});
  EXPECT_THAT(SkipsOf(PlanFor(Fix({kFixLog}))), ElementsAre("log-in-use " + kFixLog));
  Put(tree_, kR2 + "/log_pointer", "150");
  EXPECT_THAT(ActionsOf(PlanFor(Fix())), IsEmpty());
  EXPECT_THAT(OfKind(Examine(tree_), "log-untrimmed"), IsEmpty());
  Later();
  EXPECT_THAT(TheOnly(Examine(tree_), "log-untrimmed").summary, HasSubstr("150 entries"));
  Do(Fix());
  EXPECT_EQ(Must(tree_.ListOne(kFixLog)).front(), "log-0000000150");
  Put(tree_, kR2 + "/is_lost", "1");
  Do(Fix());
  EXPECT_THAT(Must(tree_.ListOne(kFixLog)), AllOf(SizeIs(10), Contains("log-0000000290")));
}

TEST_F(FixTest, AReplicaThatJoinsStopsTheTrimming) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true}});
  AddCopiedLog(tree_, kOrders, 0, 30, {"r1"});
  FaultyTree server(tree_, [&](size_t step, const Transaction&) {
    if (step == 0) AddReplica(tree_, kOrders, {"r2", "ch2", true});
    return Fault::kNone;
  });
  EXPECT_THAT(Apply(server, PlanFor(Fix({kFixLog})), Options()),
              Refuses(kOrders + "/replicas", "tree-changed"));
  EXPECT_THAT(Must(tree_.ListOne(kFixLog)), SizeIs(30));
}

// Fails as a server does whose reply is too large.
class ShortListsOnly : public FaultyTree {
 public:
  using FaultyTree::FaultyTree;

  std::vector<absl::StatusOr<Names>> List(Paths paths) override {
    std::vector<absl::StatusOr<Names>> lists = FaultyTree::List(paths);
    for (absl::StatusOr<Names>& names : lists) {
      if (names.ok() && std::ssize(*names) > Table::kMaxListedLogEntries)
        names = absl::UnavailableError("the connection was lost");
    }
    return lists;
  }
};

TEST_F(FixTest, ALogThatIsTooLongToListIsWalkedByNumber) {
  AddTable(tree_, kOrders, {{"r1", "ch1", false}});
  AddCopiedLog(tree_, kOrders, 7, 9, {});
  AddCopiedLog(tree_, kOrders, 1'000'000, 1'030'000, {"r1"});
  ShortListsOnly server(tree_);
  EXPECT_THAT(TheOnly(Examine(server), "log-untrimmed").summary, HasSubstr("about 29992 entries"));
  Must(Apply(server, Must(MakePlan(server, Fix())), Options()).status);
  EXPECT_THAT(Must(tree_.ListOne(kFixLog)), AllOf(SizeIs(10), Contains("log-0001029990")));
}

TEST_F(FixTest, AnEntryIsDeadOnlyIfNothingCanBringItsParts) {
  const Names ends{"1_0_0_0", "1_2_2_0"};
  AddTable(tree_, kOrders, {{"r1", "ch1", false, ends}, {"r2", "ch2", false, ends}});
  const std::string merge = AddEntry(tree_, kR1 + "/queue/queue-", 0, kMergeOfThree);
  const std::string mutation =
      AddEntry(tree_, kR1 + "/queue/queue-", 1, "mutate\n1_0_2_1\nto\n1_0_2_1_5\n");
  const auto removed = [&] {
    const Plan plan = PlanFor(Fix({kR1}));
    return plan.actions.empty() ? Names() : plan.actions[0].nodes;
  };
  EXPECT_THAT(removed(), ElementsAre(merge, mutation));
  for (const char* part : {"1_1_1_0", "1_0_2_1", "1_0_7_2_5"}) {
    Put(tree_, kR2 + "/parts/" + part);
    EXPECT_THAT(removed(), IsEmpty()) << part;
    RemoveAll(tree_, kR2 + "/parts/" + part);
  }
  AddEntry(tree_, kR2 + "/queue/queue-", 0, "attach\n1_1_1_0\npart_checksum: 3E56\n");
  EXPECT_THAT(removed(), IsEmpty());
  AddEntry(tree_, kR2 + "/queue/queue-", 0, kMergeOfThree);
  EXPECT_THAT(PlanFor(Fix({kR1})).notes, Contains(HasSubstr(kR2 + " has the same entries")));
}

TEST_F(FixTest, TheTablesOfAReplicatedDatabaseAreAttachedWithIt) {
  AddDatabase(tree_, kShop);
  Put(tree_, kShop + "/first_replica_database_name", "db");
  Put(tree_, kShop + "/metadata/orders", "ATTACH TABLE _");
  AddTable(tree_, kOrders, {{"r1", "ch1", false}});
  AddEntry(tree_, kR1 + "/queue/queue-", 0, kMergeOfThree);
  EXPECT_THAT(PlanFor(Fix({kR1 + "/queue"})).sql,
              ElementsAre(FollowUp{"ch1:9000", "ATTACH DATABASE db"}));
}

TEST_F(FixTest, AnEntryStaysIfAMergeWithoutItCouldEraseAPeersRows) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_0_0_0"}}, {"r2", "ch2", true, {"1_2_2_0"}}});
  const std::string merge = AddEntry(tree_, kR1 + "/queue/queue-", 0, kMergeOfThree);
  Later();
  const Finding finding = TheOnly(Examine(tree_), "merge-stuck");
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_EQ(finding.otherwise.at(0).steps.at(1).effect, RemedyStep::Effect::kLosesData);
  RemoveAll(tree_, kR1 + "/is_active");
  EXPECT_THAT(SkipsOf(PlanFor(Fix({kR1}))), ElementsAre("entry-matters " + merge));
  const Request rmtask{.repair = Repair::kRemoveQueueEntries, .targets = {merge}, .queue = kR1};
  EXPECT_THAT(Refused(rmtask), Refuses(merge, "divergence"));
  AddEntry(tree_, kR1 + "/queue/queue-", 1, "get\n1_2_2_0\n");
  Do(rmtask);
}

// The findings of a kind in a tree of tests/data/incidents, and whether `zkch fix` ends them.
class FixIncident : public RepairTest {
 protected:
  void Load(const std::string& name) {
    incident_ = Must(LoadDump(DataPath("incidents/" + name + ".jsonl.gz")));
  }
  std::vector<Finding> Found(std::string_view kind) { return OfKind(Examine(*incident_), kind); }
  void ExpectFixEnds(std::string_view kind) {
    Must(Apply(*incident_, Must(MakePlan(*incident_, Fix())), Options()).status);
    EXPECT_THAT(Found(kind), IsEmpty());
  }
  static Names StepsOf(const Finding& finding) {
    Names steps;
    for (const RemedyStep& step : finding.steps)
      steps.push_back(step.argv.empty() ? step.host + " " + step.sql : "zkch " + step.argv.at(1));
    return steps;
  }

  std::unique_ptr<MemoryTree> incident_;
};

TEST_F(FixIncident, VersionsAllZero) {
  Load("versions_all_zero");
  const std::vector<Finding> found = Found("metadata-mismatch");
  EXPECT_THAT(StepsOf(found.at(0)),
              ElementsAre("zkch fix", "ch-1:9000 SYSTEM RESTART REPLICA shop.orders",
                          "ch-2:9000 SYSTEM RESTART REPLICA shop.orders"));
  EXPECT_EQ(found.at(1).cause, (FindingId{found[0].kind, found[0].path}));
  EXPECT_THAT(found[1].steps, IsEmpty());
  ExpectFixEnds("metadata-mismatch");
}

TEST_F(FixIncident, TablesRestored) {
  Load("tables-restored");
  Names roots;
  for (const Finding& finding : Found("metadata-mismatch")) {
    if (!finding.cause) roots.emplace_back(BaseName(OwnerPath(finding.path)));
  }
  EXPECT_THAT(roots, ElementsAre("by_clickhouse", "by_zkch"));
  ExpectFixEnds("metadata-mismatch");
}

TEST_F(FixIncident, LogUntrimmed) {
  Load("log_untrimmed");
  EXPECT_THAT(StepsOf(Found("log-untrimmed").at(0)), Contains("zkch fix"));
  ExpectFixEnds("log-untrimmed");
  EXPECT_THAT(Must(incident_->ListOne("/clickhouse/tables/01/shop/orders/log")), SizeIs(10));
}

TEST_F(FixIncident, MergeSourceGone) {
  Load("merge_source_gone");
  const std::vector<Finding> found = Found("merge-stuck");
  EXPECT_THAT(TextOf(found.at(0)), HasSubstr("No replica has its source part 202501_1_1_0"));
  EXPECT_THAT(StepsOf(found[0]), ElementsAre("ch-1:9000 DETACH TABLE shop.orders SYNC",
                                             "ch-2:9000 DETACH TABLE shop.orders SYNC", "zkch fix",
                                             "ch-1:9000 ATTACH TABLE shop.orders",
                                             "ch-2:9000 ATTACH TABLE shop.orders"));
  EXPECT_EQ(CauseOf(found.at(1)), "merge-stuck");
  const Plan attached = Must(MakePlan(*incident_, Fix()));
  EXPECT_THAT(attached.actions, IsEmpty());
  EXPECT_EQ(attached.skipped.at(1).code, "replica-active");

  const std::string replicas = "/clickhouse/tables/01/shop/orders/replicas/";
  for (const char* name : {"r1", "r2"}) RemoveAll(*incident_, replicas + name + "/is_active");
  EXPECT_THAT(Must(MakePlan(*incident_, Fix())).sql, SizeIs(2));
  Must(Apply(*incident_, Must(MakePlan(*incident_, Fix())), Options()).status);
  for (const char* name : {"r1", "r2"})
    EXPECT_THAT(Must(incident_->ListOne(replicas + name + "/queue")), IsEmpty());
}

}  // namespace
}  // namespace zkch::test
