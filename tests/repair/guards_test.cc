// Each guard, beside the nearest case that it lets through.
#include "repair/action_kind.h"
#include "repair/fixture.h"

namespace zkch::test {
namespace {

using Guards = RepairTest;

TEST_F(Guards, AnActiveReplicaIsRefusedWhateverIsAccepted) {
  AddPair(tree_, kOrders);
  const Names everything{"data-loss=/", "owner-alive=/", "zero-copy=/", "divergence=/"};
  EXPECT_THAT(Refused(Accepting(DropReplicas({kR1, kR2}), everything)),
              Refuses(kR1, "replica-active"));
  EXPECT_THAT(Refused(Accepting(DropTables({kOrders}), everything)),
              Refuses(kR1, "replica-active"));
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))), ElementsAre("drop-replica " + kR2));
}

TEST_F(Guards, PartsMustBeCoveredByAPeer) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"1_1_2_1"}}, {"r2", "ch2", false, Parts(3)}});
  EXPECT_THAT(Refused(DropReplicas({kR2})), Refuses(kR2, "data-loss"));
  EXPECT_THAT(Refused(Accepting(DropReplicas({kR2}), {"owner-alive"})),
              AllOf(Refuses(kR2, "data-loss"), Mentions("1_3_3_0")));
  const Plan accepted = PlanFor(Accepting(DropReplicas({kR2}), {"data-loss"}));
  EXPECT_THAT(accepted.actions.at(0).lost_parts, ElementsAre("1_3_3_0"));
  Put(tree_, kR1 + "/parts/1_3_4_1");
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))), SizeIs(1));
}

TEST_F(Guards, LostPartsBeyondThoseListedAreCounted) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true, {"2_0_0_0"}}, {"r2", "ch2", false, {"2_0_0_0"}}});
  for (const std::string& part : Parts(Action::kMaxListedParts + 2))
    Must(tree_.Insert(ChildPath(kR2 + "/parts", part), {}));
  const Plan plan = PlanFor(Accepting(DropReplicas({kR2}), {"data-loss"}));
  EXPECT_EQ(plan.actions.at(0).unlisted_lost_parts, 2);
  RemoveAll(tree_, kR1 + "/parts/2_0_0_0");
  EXPECT_THAT(Apply(tree_, Must(PlanFromJson(PlanToJson(plan))), Options()),
              Refuses(kR2, "tree-changed"));
}

TEST_F(Guards, ALoggedDropDiscardsOnlyItsRange) {
  AddTable(tree_, kOrders, {{"r1", "ch1", true}, {"r2", "ch2", false, Parts(3)}});
  AddEntry(tree_, kOrders + "/log/log-", 0, "drop\n1_0_2_999999999\n");
  EXPECT_THAT(Refused(DropReplicas({kR2})),
              AllOf(Refuses(kR2, "data-loss"), Mentions("covers: 1_3_3_0.")));
  AddEntry(tree_, kOrders + "/log/log-", 1, "drop\n1_0_3_999999999\n");
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))), SizeIs(1));
}

TEST_F(Guards, ALostOrHalfDroppedPeerHoldsNothing) {
  AddTable(tree_, kOrders, {{"r1", "ch1", false, Parts(1), true}, {"r2", "ch2", false, Parts(1)}});
  EXPECT_THAT(Refused(DropReplicas({kR2})), AllOf(Refuses(kR2, "data-loss"), Mentions("1_1_1_0")));
  Put(tree_, kR1 + "/is_lost", "0");
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))), SizeIs(1));
  RemoveAll(tree_, kR1 + "/host");
  EXPECT_THAT(Refused(DropReplicas({kR2})), AllOf(Refuses(kR2, "data-loss"), Mentions("1_1_1_0")));
}

TEST_F(Guards, TheLastHealthyReplicaIsNeededByLostOnes) {
  AddTable(tree_, kOrders, {{"r1", "ch1", false, {}, true}, {"r2", "ch2"}});
  EXPECT_THAT(Refused(DropReplicas({kR2})), Refuses(kR2, "data-loss"));
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR1}))), SizeIs(1));
  EXPECT_THAT(ActionsOf(PlanFor(Accepting(DropReplicas({kR2}), {"data-loss"}))), SizeIs(1));
}

TEST_F(Guards, AnOwnerThatIsAliveElsewhereNeedsAWaiver) {
  AddPair(tree_, kOrders);
  AddTable(tree_, kOrders2, {{"r2", "ch22", true}});
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))), SizeIs(1));
  AddReplica(tree_, kOrders2, {"other", "ch2", true});
  EXPECT_THAT(Refused(DropReplicas({kR2})),
              AllOf(Refuses(kR2, "owner-alive"), Mentions(kOrders2 + "/replicas/other/is_active")));
  Do(Accepting(DropReplicas({kR2}), {"owner-alive"}));
  EXPECT_FALSE(Exists(tree_, kR2));
}

TEST_F(Guards, AHostThatIsBackLosesOnlyItsInactiveReplicas) {
  AddPair(tree_, kOrders);
  AddTable(tree_, kOrders2, {{"r2", "ch2", true}});
  AddTask(tree_, 1, "DROP TABLE t", {"ch1", "ch2"}, {"ch1"});
  EXPECT_THAT(Refused(DropHostNamed("ch2")),
              Refuses(kOrders2 + "/replicas/r2/is_active", "server-alive"));
  EXPECT_THAT(ActionsOf(PlanFor(Accepting(DropHostNamed("ch2"), {"owner-alive"}))),
              ElementsAre("drop-replica " + kR2));
}

TEST_F(Guards, ABareWaiverCoversOneTableAndAPathCoversWholeNames) {
  for (const std::string& table : {kOrders, kOrders2}) {
    AddTable(tree_, table, {{"r1", "ch1", true}, {"r2", "ch2", false, Parts(1)}});
  }
  const Request request = DropHostNamed("ch2");
  EXPECT_THAT(Refused(Accepting(request, {"data-loss"})),
              AllOf(Refuses(kR2, "data-loss"), Mentions("needs a path")));
  EXPECT_THAT(Refused(Accepting(request, {"data-loss=/clickhouse/tables/0"})).refusals, SizeIs(2));
  EXPECT_THAT(Refused(Accepting(request, {"data-loss=" + kOrders2})).refusals, SizeIs(1));
  EXPECT_THAT(ActionsOf(PlanFor(Accepting(request, {"data-loss=/clickhouse/tables"}))), SizeIs(2));
  EXPECT_THAT(ParseWaiver("force"), FailsWith(absl::StatusCode::kInvalidArgument, "not a risk"));
  EXPECT_FALSE(ParseWaiver("data-loss=").ok());
}

TEST_F(Guards, AHostIsFencedEverywhereBeforeAnythingIsEmptied) {
  AddPair(tree_, kOrders);
  AddPair(tree_, kOrders2);
  const std::string own = AddTask(tree_, 1, "DROP TABLE t", {"ch1", "ch2"}, {"ch1"});
  const std::string shared = AddTask(tree_, 2, "DROP TABLE u", {"ch1", "ch2"}, {});
  FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
    return step == 1 ? Fault::kCrashAfter : Fault::kNone;
  });
  const RunOptions options = Options(/*max_transaction_bytes=*/700);
  EXPECT_FALSE(Apply(faulty, PlanFor(DropHostNamed("CH2:9000")), options).status.ok());
  for (const std::string& table : {kOrders, kOrders2}) {
    EXPECT_FALSE(Activate(tree_, table + "/replicas/r2", "ch2"));
    EXPECT_EQ(Must(tree_.ListOne(table + "/replicas/r2/parts")), Parts(3));
  }
  Must(Resume(tree_, options.journal).status);
  EXPECT_FALSE(Exists(tree_, own));
  EXPECT_TRUE(Exists(tree_, shared));
  EXPECT_TRUE(absl::IsNotFound(MakePlan(tree_, DropHostNamed("ch")).status()));
}

TEST_F(Guards, CleanTakesOnlyWhatTheEvidenceCondemns) {
  AddPair(tree_, kOrders);
  AddTable(tree_, kOrders2, {{"r2", "ch2"}, {"r3", "ch3"}});
  Put(tree_, kOrders2 + "/dropped");
  EXPECT_THAT(PlanFor({}).actions, IsEmpty());
  RemoveAll(tree_, kOrders2 + "/dropped");
  Request request{.check = {.evidence = {.gone_hosts = {{"ch2"}}}}};
  EXPECT_THAT(ActionsOf(PlanFor(request)), ElementsAre("drop-replica " + kR2));
  request.check.paths = {kOrders2};
  EXPECT_THAT(ActionsOf(PlanFor(request)), IsEmpty());
}

TEST_F(Guards, NoActionTakesAnOrphanOfAKindThatItDoesNotKnow) {
  AddPair(tree_, kOrders);
  const Cluster cluster = Must(Scan(tree_));
  Targets targets;
  for (const Action::Type type : AllActionTypes()) {
    EXPECT_FALSE(KindOf(type).SelectOrphan(cluster, {"a-new-kind", kR2}, targets))
        << ToString(type);
  }
  EXPECT_THAT(targets.paths, IsEmpty());
}

TEST_F(Guards, ATableWithZeroCopyLocksNeedsAWaiver) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  const std::string lock = AddLock(tree_, "1_1_1_0", "r2");
  EXPECT_THAT(ActionsOf(PlanFor(DropReplicas({kR2}))),
              ElementsAre("drop-replica " + kR2, "drop-table " + kOrders));
  Put(tree_, kOrders + "/table_shared_id", kSharedId);
  EXPECT_THAT(Refused(DropReplicas({kR2})), Refuses(kOrders, "zero-copy"));
  Do(Accepting(DropHostNamed("ch2"), {"zero-copy"}));
  EXPECT_THAT(Must(tree_.ListOne(std::string(ParentPath(lock)))), IsEmpty());
}

TEST_F(Guards, ALockStaysWhileAReplicaInAnyShardBearsItsName) {
  AddPair(tree_, kOrders);
  AddTable(tree_, kOrders2, {{"r1", "ch3", true}, {"r2", "ch4"}});
  Put(tree_, kOrders + "/table_shared_id", kSharedId);
  const std::string lock = AddLock(tree_, "1_1_1_0", "r2");
  EXPECT_THAT(ActionsOf(PlanFor(DropHostNamed("ch2"))), SizeIs(2));
  Put(tree_, kOrders2 + "/table_shared_id", kSharedId);
  Do(DropHostNamed("ch2"));
  EXPECT_TRUE(Exists(tree_, lock));
  Do(DropHostNamed("ch4"));
  EXPECT_FALSE(Exists(tree_, lock));
}

TEST_F(Guards, ADatabaseWithTablesNeedsAWaiver) {
  AddDatabase(tree_, kShop);
  const std::string active = AddDatabaseReplica(tree_, kShop, "ch1", true);
  const std::string idle = AddDatabaseReplica(tree_, kShop, "ch2", false);
  Put(tree_, kShop + "/metadata/orders", "CREATE TABLE");
  EXPECT_THAT(Refused(DropReplicas({active})), Refuses(active, "replica-active"));
  Do(DropReplicas({idle}));
  RemoveAll(tree_, active + "/active");
  EXPECT_THAT(Refused(DropReplicas({active})), Refuses(kShop, "data-loss"));
  const std::string entry = AddTask(tree_, 1, "DROP TABLE t", {}, {}, kShop + "/log");
  EXPECT_THAT(Refused(RemoveTasks({entry})), Refuses(entry, "database-log"));
}

TEST_F(Guards, ANestedTableStopsThePlanBeforeTheFence) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  for (const std::string& parent : {kOrders, kR2}) {
    AddTable(tree_, parent + "/inner", {{"r1", "ch1"}});
    EXPECT_THAT(Refused(DropReplicas({kR2})).refusals, SizeIs(1)) << parent;
    RemoveAll(tree_, parent + "/inner");
  }
  Put(tree_, kR2 + "/a_leaf_of_a_newer_release");
  EXPECT_THAT(Refused(DropReplicas({kR2})).refusals, SizeIs(1));
  RemoveAll(tree_, kR2 + "/a_leaf_of_a_newer_release");
  Do(DropReplicas({kR2}));
  EXPECT_FALSE(Exists(tree_, kOrders));
}

TEST_F(Guards, TheNodeOfAMistypedPartitionIsClickHousesOwn) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  const std::string partition = kOrders + "/block_numbers/2024x";
  Put(tree_, partition);
  EXPECT_THAT(Refused(DropTables({kOrders})), Refuses(partition, "foreign-node"));
  ASSERT_TRUE(
      tree_.CommitOne(Transaction().CheckAbsent(partition + "/block-0000000000")).applied());
  Do(DropTables({kOrders}));
}

TEST_F(Guards, ALiveSessionsNodeStopsThePlanBeforeTheFence) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  for (const char* name : {"/leader_election/leader_election-1", "/block_numbers/1/block-1",
                           "/temp/abandonable_lock-1", "/replicas/r2/unknown"}) {
    PutEphemeral(tree_, kOrders + name);
    EXPECT_THAT(Refused(DropTables({kOrders})), Refuses(kOrders + name, "ephemeral-node"));
    RemoveAll(tree_, kOrders + name);
  }
  Do(DropTables({kOrders}));
}

TEST_F(Guards, ARefusedRunGivesUpItsLockAndCanBeResumed) {
  AddTable(tree_, kOrders, {});
  RunOptions options = Options();
  options.on_journal = [&](const std::string&) { PutEphemeral(tree_, kOrders + "/quorum/held"); };
  EXPECT_THAT(Apply(tree_, PlanFor(DropTables({kOrders})), options),
              Refuses(kOrders + "/quorum/held", "ephemeral-node"));
  EXPECT_THAT(Must(tree_.ListOne(kOrders + "/dropped")), IsEmpty());
  RemoveAll(tree_, kOrders + "/quorum/held");
  Must(Resume(tree_, options.journal).status);
  EXPECT_FALSE(Exists(tree_, kOrders));
}

TEST_F(Guards, ATableThatAnotherSessionIsDroppingIsLeftToIt) {
  AddTable(tree_, kOrders, {});
  RemoveAll(tree_, kOrders + "/replicas");
  PutEphemeral(tree_, kOrders + "/dropped/lock");
  EXPECT_THAT(Refused(DropTables({kOrders})), Refuses(kOrders, "lock-held"));
}

TEST_F(Guards, WhatIsExcludedIsNeverRemoved) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  Request request = DropHostNamed("ch2");
  request.scan.exclude = {kR2 + "/flags"};
  EXPECT_THAT(Refused(request), Refuses(kR2, "excluded"));
  request.scan.exclude = {kOrders + "/log"};
  EXPECT_THAT(Refused(request), Refuses(kOrders, "excluded"));
  request.scan.exclude = {kOrders + "_old"};
  EXPECT_THAT(ActionsOf(PlanFor(request)), SizeIs(2));
}

TEST_F(Guards, OnlyATrulyEmptyNodeGoes) {
  AddPair(tree_, kOrders);
  Put(tree_, "/a/valued", "x");
  PutEphemeral(tree_, "/a/ephemeral");
  Put(tree_, "/a/written");
  Put(tree_, "/a/written");
  Put(tree_, "/zookeeper/quota");
  const std::map<std::string, std::string> codes{{"/a", "not-recognised"},
                                                 {"/a/valued", "not-empty"},
                                                 {"/a/ephemeral", "ephemeral-node"},
                                                 {"/a/written", "not-empty"},
                                                 {"/zookeeper/quota", "protected-node"},
                                                 {kOrders + "/temp", "not-recognised"}};
  for (const auto& [path, code] : codes)
    EXPECT_THAT(Refused(DropTables({path})), Refuses(path, code));
  Put(tree_, "/a/empty");
  Do(DropTables({"/a/empty"}));
  EXPECT_FALSE(Exists(tree_, "/a/empty"));
}

TEST_F(Guards, AnUnreadableNodeBlocksWhatDependsOnIt) {
  for (const std::string& path : {kR1 + "/parts", kR1 + "/is_lost", kR2 + "/columns",
                                  kOrders + "/metadata", kOrders2 + "/replicas/r1/host"}) {
    MemoryTree tree;
    AddPair(tree, kOrders);
    AddPair(tree, kOrders2);
    const Plan before = Must(MakePlan(tree, DropReplicas({kR2})));
    tree.SetUnreadable(path, absl::PermissionDeniedError("denied"));
    EXPECT_TRUE(absl::IsUnavailable(Must(MakePlan(tree, DropReplicas({kR2}))).status())) << path;
    EXPECT_FALSE(Apply(tree, before, Options()).status.ok()) << path;
    EXPECT_TRUE(Exists(tree, kR2 + "/host"));
  }
}

TEST_F(Guards, AnOwedTaskNeedsEvidenceForEachHostOrAWaiver) {
  const std::string done = AddTask(tree_, 1, "DROP TABLE t", {"ch1"}, {"ch1"});
  const std::string owed = AddTask(tree_, 2, "DROP TABLE u", {"ch1", "ch2", "ch3"}, {"ch1"});
  Request request = RemoveTasks({done, "query-0000000002"});
  request.check.evidence.gone_hosts = {{"ch2"}};
  EXPECT_THAT(Refused(request),
              AllOf(Refuses(owed, "skipped-ddl"), Mentions("\"gone_hosts\" ch3:9000")));
  EXPECT_THAT(ActionsOf(PlanFor(Accepting(request, {"skipped-ddl"}))), SizeIs(2));
  request.check.evidence.gone_hosts.push_back({"ch3"});
  EXPECT_THAT(ActionsOf(PlanFor(request)), SizeIs(2));
  PutEphemeral(tree_, owed + "/active/" + HostNode("ch3"));
  EXPECT_THAT(Refused(Accepting(RemoveTasks({owed}), {"skipped-ddl"})),
              Refuses(owed, "task-executing"));
}

TEST_F(Guards, ASelectorSkipsWhatItMayNotRemove) {
  const absl::Time start = absl::FromUnixSeconds(1'800'000'000);
  tree_.SetNow(start);
  const std::string old = AddTask(tree_, 1, "DROP TABLE a", {"ch1"}, {"ch1"});
  const std::string owed = AddTask(tree_, 2, "DROP TABLE b", {"ch1", "ch2"}, {"ch1"});
  const std::string running = AddTask(tree_, 3, "DROP TABLE c", {"ch1"}, {});
  PutEphemeral(tree_, running + "/active/" + HostNode("ch1"));
  const std::string late = AddTask(tree_, 4, "DROP TABLE d", {"ch1"}, {});
  tree_.SetNow(start + absl::Hours(2));
  Put(tree_, late + "/finished/" + HostNode("ch1"), "0\n");

  const Plan plan =
      PlanFor({.repair = Repair::kRemoveTasks, .select = {.older_than = absl::Hours(1)}});
  EXPECT_THAT(ActionsOf(plan), ElementsAre("remove-task " + old));
  EXPECT_THAT(plan, AllOf(Skips(owed, "skipped-ddl"), Skips(running, "task-executing"),
                          Skips(late, "too-young")));
}

TEST_F(Guards, OnlyAGoneHostIsMarkedAndWithAFailure) {
  AddPair(tree_, kOrders);
  const std::string task = AddTask(tree_, 1, "DROP TABLE t", {"ch1", "ch2"}, {});
  EXPECT_THAT(Refused(Request{.repair = Repair::kMarkFinished, .hosts = {{"ch1"}}}),
              Refuses(kR1 + "/is_active", "server-alive"));
  Do({.repair = Repair::kMarkFinished, .hosts = {{"ch2"}}});
  EXPECT_THAT(Must(tree_.ListOne(task + "/finished")), ElementsAre(HostNode("ch2")));
  EXPECT_THAT(Must(tree_.ReadOne(task + "/finished/" + HostNode("ch2"))).data, StartsWith("341\n"));
}

TEST_F(Guards, OnlyEntriesThatCanNeverBeDoneGoWithoutAWaiver) {
  AddPair(tree_, kOrders);
  const std::string prefix = kR2 + "/queue/queue-";
  const std::string hopeless = AddEntry(tree_, prefix, 0, "get\n1_4_4_0\n");
  const std::string held = AddEntry(tree_, prefix, 1, "get\n1_3_3_0\n");
  const std::string merge =
      AddEntry(tree_, prefix, 2, "merge\n1_2_2_0\n1_3_3_0\ninto\n1_2_3_1\ndeduplicate: 0\n");
  const std::string drop = AddEntry(tree_, prefix, 3, "drop\n2_0_9_999999999\n");
  for (const std::string& entry : {held, merge, drop}) {
    const Request named{
        .repair = Repair::kRemoveQueueEntries, .targets = {hopeless, entry}, .queue = kR2};
    EXPECT_THAT(Refused(named), Refuses(entry, "divergence"));
    EXPECT_THAT(PlanFor(Accepting(named, {"divergence"})).actions.at(0).nodes, SizeIs(2));
  }
  Request picked{.repair = Repair::kRemoveQueueEntries,
                 .queue = kR2,
                 .select = {.types = {LogEntryType::kGet}}};
  Contents expected = ContentsOf(tree_);
  expected.erase(hopeless);
  Do(picked);
  EXPECT_EQ(ContentsOf(tree_), expected);
  picked.queue = kR1;
  EXPECT_THAT(Refused(picked), AllOf(Refuses(kR1, "replica-active"), Mentions("DETACH TABLE")));
}

}  // namespace
}  // namespace zkch::test
