// What a restore copies, and what it refuses.
#include "restore/scene.h"

namespace zkch::test {
namespace {

using RestoreRules = RestoreScene;

TEST_F(RestoreRules, CopiesValuesCountersAndVersionsButNotTheServersOwnNodes) {
  PutEphemeral(old_, "/other/session");
  Draw("/other", 4);
  const Outcome outcome = Restore(Restoring());
  ExpectWholeCopy(new_);
  EXPECT_EQ(Must(new_.ReadOne(kSales + "/metadata")).stat.version, 3);
  EXPECT_EQ(NextNumber(new_, kDdl), 10);
  EXPECT_EQ(NextNumber(new_, "/other"), 5);
  EXPECT_FALSE(Exists(new_, "/other/session"));
  EXPECT_FALSE(Exists(new_, "/zookeeper"));
  EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr(fmt::format("no difference in {} nodes",
                                                               ContentsOf(new_).size() - 1))));
}

TEST_F(RestoreRules, APlanOnlyReadsAndSaysHowLongAndThatItMayBeStale) {
  const Plan plan = Planned(Restoring());
  Must(plan.status());
  EXPECT_THAT(ContentsOf(new_), SizeIs(1));
  EXPECT_THAT(plan.notes,
              AllOf(Contains(HasSubstr("detached/")), Contains(HasSubstr("Estimated time"))));
}

TEST_F(RestoreRules, RestoresEveryCapture) {
  for (const char* name : {"ch18-healthy", "ch18-dead-host", "ch26-damaged", "debris"}) {
    MemoryTree copy;
    const Request request{
        .repair = Repair::kRestore, .waivers = {{Risk::kStaleDump}}, .source = {CapturePath(name)}};
    Must(Apply(copy, Must(MakePlan(copy, request)), NewRun()).status);
    const std::unique_ptr<MemoryTree> original = LoadCapture(name);
    Contents expected = ContentsOf(*original, "/clickhouse");
    std::erase_if(expected, [&](const auto& item) {
      return Must(original->ReadOne(item.first)).stat.ephemeral();
    });
    EXPECT_EQ(ContentsOf(copy, "/clickhouse"), expected) << name;
    Must(Undo(copy, journal_).status);
    EXPECT_THAT(ContentsOf(copy), SizeIs(1)) << name;
  }
}

TEST_F(RestoreRules, ATableComesWithItsLocksAndNothingElse) {
  Restore(Restoring({kSales}));
  ExpectWholeTable(old_, new_, kSales);
  EXPECT_EQ(ContentsOf(new_, kLocks), ContentsOf(old_, kLocks));
  EXPECT_FALSE(Exists(new_, kVisits));
  EXPECT_FALSE(Exists(new_, kDdl));

  EXPECT_THAT(Must(PlanUndo(new_, journal_, {}, {{kLocks}})), RefusesWith("nothing-to-undo"));
  Must(Undo(new_, journal_, {}, {{kSales}}).status);
  EXPECT_THAT(ContentsOf(new_), SizeIs(1));
}

TEST_F(RestoreRules, AddsOnlyTheLocksThatAreMissing) {
  Put(new_, kLocks + "/1_0_6_1", "files");
  Restore(Restoring({kSales}));
  EXPECT_TRUE(Exists(new_, kLocks + "/1_0_6_1/blob/r1"));
  EXPECT_EQ(Value(new_, kLocks + "/1_0_6_1"), "files");
}

TEST_F(RestoreRules, RefusesATableWhoseLocksTheSourceCannotShow) {
  for (const DumpOptions& dump :
       {DumpOptions{"/clickhouse/tables"}, DumpOptions{"/", {"/clickhouse/zero_copy"}}}) {
    const Plan plan = Planned(Restoring({}, {}, dump));
    EXPECT_THAT(plan, Refuses(kSales, "zero-copy"));
    EXPECT_THAT(plan.refusals, SizeIs(1));
  }
  Request without = Restoring();
  without.scan.exclude = {"/clickhouse/zero_copy"};
  EXPECT_THAT(Planned(without), Refuses(kSales, "zero-copy"));
  Restore(Restoring({}, {"zero-copy"}, {"/clickhouse/tables"}));
  ExpectWholeTable(old_, new_, kSales);
}

TEST_F(RestoreRules, AnActiveReplicaNeedsTheWaiver) {
  ASSERT_TRUE(Activate(old_, kSales + "/replicas/r1", "h1"));
  PutEphemeral(old_, kApp + "/replicas/01|r1/active");
  const Plan plan = Planned(Restoring());
  EXPECT_THAT(plan, AllOf(Refuses(kSales, "stale-dump"), Refuses(kApp, "stale-dump")));
  EXPECT_THAT(plan.refusals.back().reason, HasSubstr("SYSTEM RESTORE REPLICA"));
  EXPECT_THAT(plan.notes, Contains(HasSubstr("DETACH")));
  Must(Planned(Restoring({kVisits})).status());
  EXPECT_THAT(Planned(Restoring({}, {"stale-dump=" + kSales})), Refuses(kApp, "stale-dump"));
  Restore(Restoring({}, {"stale-dump"}));
  EXPECT_FALSE(Exists(new_, kSales + "/replicas/r1/is_active"));
}

TEST_F(RestoreRules, ATaskThatALiveServerStillOwedNeedsTheWaiver) {
  AddTask(old_, 10, "DROP TABLE t", {"h1", "h2"}, {"h1"});
  EXPECT_THAT(Planned(Restoring({kDdl})).notes, Contains(HasSubstr("query-0000000010")));
  Must(Planned(Restoring({kDdl})).status());
  ASSERT_TRUE(Activate(old_, kSales + "/replicas/r2", "h2"));
  EXPECT_THAT(Planned(Restoring({kDdl})), Refuses(kDdl, "stale-dump"));
}

TEST_F(RestoreRules, AGapIsRefusedForWhatItTouches) {
  EXPECT_THAT(Planned(Restoring({}, {}, {"/", {kSales + "/log"}})), Refuses(kSales, "unreadable"));
  for (const char* child : {"/replicas/r2/parts", "/metadata"}) {
    old_.SetUnreadable(kSales + child, absl::PermissionDeniedError("no"));
    Request request = Restoring();
    EXPECT_THAT(Planned(request), Refuses(kSales, "unreadable"));
    request.scan.exclude = {kSales};
    Must(Planned(request).status());
  }
  Restore(Restoring({kVisits}));
  ExpectWholeTable(old_, new_, kVisits);
}

TEST_F(RestoreRules, RejectsPathsThatSplitATreeOrAreNotThere) {
  EXPECT_THAT(MakePlan(new_, Restoring({kSales + "/replicas/r1"})),
              FailsWith(absl::StatusCode::kInvalidArgument, "whole or not at all"));
  EXPECT_THAT(MakePlan(new_, Restoring({}, {}, {kSales + "/replicas/r1"})),
              FailsWith(absl::StatusCode::kInvalidArgument, "only with its table"));
  EXPECT_THAT(MakePlan(new_, Restoring({kSales + "s"})),
              FailsWith(absl::StatusCode::kNotFound, "not in the source"));
  AddTable(new_, kSales, {{"r1", "h1"}});
  EXPECT_THAT(Planned(Restoring({}, {}, {kSales + "/log"})), Refuses(kSales, "node-exists"));
}

TEST_F(RestoreRules, RejectsAnExclusionThatMatchesNothing) {
  Request request = Restoring();
  request.scan.exclude = {"/clickhouse/taskqueue"};
  EXPECT_THAT(MakePlan(new_, request),
              FailsWith(absl::StatusCode::kNotFound, "/clickhouse/taskqueue is not in the source"));
  request.scan.exclude = {"/clickhouse/task_queue/"};
  Restore(request);
  EXPECT_FALSE(Exists(new_, kDdl));
}

TEST_F(RestoreRules, RefusesATableThatWasCaughtHalfDeleted) {
  for (const char* inside : {"replicas/r2/log_pointer", "blocks", "metadata"}) {
    ASSERT_TRUE(
        old_.CommitOne(Transaction().Remove(ChildPath(kVisits, inside), kAnyVersion)).applied());
    const Plan plan = Planned(Restoring({kVisits}, {"stale-dump"}));
    ASSERT_THAT(plan, Refuses(kVisits, "data-loss"));
    EXPECT_THAT(plan.refusals.back().reason, HasSubstr(inside));
  }
  Must(Planned(Restoring({kVisits}, {"data-loss"})).status());
  Must(Planned(Restoring({kSales})).status());
  const Plan move = Planned(Restoring());
  Must(move.status());
  EXPECT_THAT(move.warnings, Contains(HasSubstr(kVisits)));

  AddTable(old_, "/bare", {});
  Draw("/bare/replicas", 1);
  EXPECT_THAT(Planned(Restoring({"/bare"})), Refuses("/bare", "data-loss"));
}

TEST_F(RestoreRules, DoesNotRepeatAChrootThatThePathsHold) {
  AddTable(old_, "/prod" + kSales, {{"r1", "h1"}});
  new_.SetChroot("/prod");
  EXPECT_THAT(MakePlan(new_, Restoring({"/prod" + kSales})),
              FailsWith(absl::StatusCode::kInvalidArgument, "without the chroot"));
  new_.SetChroot("/clickhouse");
  Must(Planned(Restoring()).status());

  old_.SetChroot("/clickhouse");
  EXPECT_THAT(Planned(Restoring()).warnings, SizeIs(0));
  new_.SetChroot("");
  EXPECT_THAT(Planned(Restoring()).warnings, Contains(HasSubstr("under the chroot /clickhouse")));
}

TEST_F(RestoreRules, AdvancesTheCounterOfANodeWithAChildNamedAfterTheTool) {
  Put(old_, "/jobs/zkch");
  Draw("/jobs", 3);
  Restore(Restoring({"/jobs"}));
  EXPECT_EQ(NextNumber(new_, "/jobs"), 4);
}

TEST_F(RestoreRules, MergesIntoSharedFoldersAndAnEmptyQueue) {
  AddTable(new_, "/clickhouse/tables/01/other", {{"r9", "h9", true}});
  Put(new_, kDdl);
  const Contents before = ContentsOf(new_);
  Restore(Restoring());
  ExpectWholeTable(old_, new_, kSales);
  EXPECT_EQ(ContentsOf(new_, kDdl), ContentsOf(old_, kDdl));
  EXPECT_EQ(NextNumber(new_, kDdl), 10);
  Must(Undo(new_, journal_).status);
  EXPECT_EQ(ContentsOf(new_), before);
}

TEST_F(RestoreRules, RefusesWhatIsThere) {
  Put(old_, "/setting", "old");
  Put(new_, "/setting", "new");
  AddTable(new_, kSales, {{"r1", "h1"}});
  AddTask(new_, 0, "DROP TABLE u", {"h1"}, {});
  Request request = Restoring();
  const Plan plan = Planned(request);
  EXPECT_THAT(plan.refusals, SizeIs(3));
  request.scan.exclude = {kSales, kDdl, "/setting"};
  for (const std::string& path : request.scan.exclude)
    EXPECT_THAT(plan, Refuses(path, "node-exists"));
  Restore(request);
  ExpectWholeTable(old_, new_, kVisits);
  EXPECT_FALSE(Exists(new_, kSales + "/log/log-0000000020"));
}

TEST_F(RestoreRules, ASavedPlanNeedsItsSourceAndItsPlace) {
  const Plan saved = Must(PlanFromJson(PlanToJson(Planned(Restoring()))));
  const std::string dump = ReadText(dump_);
  Draw(kSales + "/log", 1);
  Restoring();
  EXPECT_THAT(Apply(new_, saved, NewRun()).status,
              FailsWith(absl::StatusCode::kInvalidArgument, "no longer holds"));
  WriteText(dump_, dump);
  Put(new_, "/clickhouse");
  EXPECT_THAT(Apply(new_, saved, NewRun()), Refuses("/clickhouse", "tree-changed"));
  RemoveAll(new_, "/clickhouse");
  Must(Apply(new_, saved, NewRun()).status);
  EXPECT_EQ(NextNumber(new_, kSales + "/log"), 21);
}

TEST_F(RestoreRules, ACounterIsNeverBelowANumberInUse) {
  Put(old_, kSales + "/replicas/r2/parts/1_40_40_0_44");
  Put(old_, kSales + "/replicas/r2/log_pointer", "30");
  Put(old_, kSales + "/replicas/r2/mutation_pointer", "0000000005");
  Restore(Restoring());
  EXPECT_EQ(NextNumber(new_, kSales + "/block_numbers/1"), 45);
  EXPECT_EQ(NextNumber(new_, kSales + "/log"), 30);
  EXPECT_EQ(NextNumber(new_, kSales + "/mutations"), 6);
}

TEST_F(RestoreRules, BoundsOrDerivesTheCountersOfKeeper) {
  RemoveAll(old_, "/zookeeper");
  Put(old_, "/keeper/api_version", "2");
  // As the converter leaves them: cversion is the counter.
  old_.SetChildVersion(kSales + "/block_numbers/1", 9);
  old_.SetChildVersion(kSales + "/log", 21);
  old_.SetChildVersion(kDdl, 10);
  old_.SetChildVersion(kApp + "/counter", 5000);
  Restore(Restoring());
  EXPECT_EQ(NextNumber(new_, kSales + "/block_numbers/1"), 9);
  EXPECT_EQ(NextNumber(new_, kVisits + "/block_numbers/1"), 18);
  EXPECT_EQ(NextNumber(new_, kSales + "/log"), 21);
  EXPECT_EQ(NextNumber(new_, kVisits + "/log"), 21);
  EXPECT_EQ(NextNumber(new_, kDdl), 10);
  EXPECT_EQ(NextNumber(new_, kApp + "/counter"), 5);
  EXPECT_FALSE(Exists(new_, "/keeper"));
}

TEST_F(RestoreRules, RestoresMoreTasksThanItHoldsAtOnce) {
  for (int i = 10; i < 48; ++i) {
    Put(old_, AddTask(old_, i, "DROP TABLE t", {"h1"}, {"h1"}) + "/finished/" + HostNode("h1"),
        "60\n" + std::string(900'000, 'e'));
  }
  Restore(Restoring({kDdl}));
  EXPECT_TRUE(ContentsOf(new_, kDdl) == ContentsOf(old_, kDdl));
  EXPECT_EQ(NextNumber(new_, kDdl), 48);
}

TEST_F(RestoreRules, RefusesACounterThatNoServerHolds) {
  Put(old_, kSales + "/log/log-2147483648");
  EXPECT_THAT(Planned(Restoring()), Refuses(kSales + "/log", "counter-too-high"));
}

TEST_F(RestoreRules, UndoRefusesOnceAServerHasWritten) {
  const std::vector<std::function<void(MemoryTree&)>> writes{
      [](MemoryTree& tree) {
        Activate(tree, kSales + "/replicas/r1", "h1");
        RemoveAll(tree, kSales + "/replicas/r1/is_active");
      },
      [](MemoryTree& tree) { PutEphemeral(tree, kApp + "/replicas/01|r1/active"); },
      [](MemoryTree& tree) { AddTask(tree, 10, "DROP TABLE t", {"h1"}, {}); },
      [](MemoryTree& tree) { Put(tree, kVisits + "/replicas/r2/log_pointer", "21"); },
  };
  const Request request = Restoring();
  for (const auto& write : writes) {
    MemoryTree copy;
    Must(Apply(copy, Must(MakePlan(copy, request)), NewRun()).status);
    write(copy);
    const Contents before = ContentsOf(copy);
    EXPECT_THAT(Undo(copy, journal_), RefusesWith("written-since"));
    EXPECT_EQ(ContentsOf(copy), before);
  }
}

TEST_F(RestoreRules, UndoLeavesWhatAnotherRestoreCreated) {
  Restore(Restoring({kVisits}));
  const std::string first = journal_;
  RemoveAll(new_, kVisits);
  Restore(Restoring({kVisits}));
  EXPECT_THAT(Undo(new_, first), Refuses(kVisits, "created-anew"));
  ExpectWholeTable(old_, new_, kVisits);
}

}  // namespace
}  // namespace zkch::test
