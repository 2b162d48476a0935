// What an undo restores, what it never does, and when it refuses.
#include "support/zookeeper.h"
#include "undo/scene.h"
#include "zkch/keeper/path.h"

namespace zkch::test {
namespace {

class UndoTest : public ::testing::Test, public UndoScene {
 protected:
  void DropR2() { Must(Remove(Dropping(Repair::kDropReplica, {kSecond})).status); }
  void DropTable() { Must(Remove(Dropping(Repair::kDropTable, {kTable})).status); }
  Plan Planned() { return Must(PlanUndo(tree, journal)); }

  void ExpectRefusal(const std::string& code) {
    const Contents before = ContentsOf(tree);
    EXPECT_THAT(Planned(), RefusesWith(code));
    EXPECT_THAT(Revert(), RefusesWith(code));
    EXPECT_EQ(ContentsOf(tree), before);
  }

  // Replaces a directory by an empty one that has spent so many sequence numbers.
  void SetCounter(const std::string& path, int32_t next) {
    RemoveAll(tree, path);
    Must(tree.Insert(path, {"", {.czxid = 1, .cversion = 2 * next}}));
  }
};

TEST_F(UndoTest, AReplicaComesBackLostBesideAHealthyPeerEvenAnInactiveOne) {
  AddUsedTable(/*r1_active=*/false);
  DropR2();
  EXPECT_THAT(Planned().actions.at(0).details,
              ElementsAre(AllOf(HasSubstr("marked lost"), HasSubstr("not reverse data-loss"))));
  EXPECT_FALSE(Exists(tree, kSecond));
  const int32_t version = Stat(kTable + "/replicas").version;
  Must(Revert().status);
  EXPECT_EQ(Value(kSecond + "/is_lost"), "1");
  EXPECT_GT(Stat(kTable + "/replicas").version, version);
  for (const auto& [path, value] : ContentsOf(tree, kSecond)) {
    EXPECT_LE(Stat(path).czxid, Stat(kSecond + "/host").czxid) << path;
    EXPECT_FALSE(Stat(path).ephemeral()) << path;
  }
  ExpectRefusal("already-undone");
}

TEST_F(UndoTest, AReplicaComesBackAsItWasBesideALostPeer) {
  AddTable(tree, kTable, {{"r1", "h1", false, {}, true}, {"r2", "h2"}});
  DropR2();
  Must(Revert().status);
  EXPECT_EQ(Value(kSecond + "/is_lost"), "0");
}

TEST_F(UndoTest, ALostReplicaStaysLostWhenItsTableComesBack) {
  AddTable(tree, kTable, {{"r1", "h1", false, {}, true}, {"r2", "h2"}});
  const Contents before = ContentsOf(tree);
  DropTable();
  Must(Revert().status);
  EXPECT_EQ(ContentsOf(tree), before);
}

TEST_F(UndoTest, RemainsComeBackAsRemains) {
  AddUsedTable(/*r1_active=*/true);
  RemoveAll(tree, kSecond + "/host");
  Put(tree, kSecond + "/is_lost", "1");
  for (const std::string table : {"/clickhouse/tables/marked", "/clickhouse/tables/bare"}) {
    AddTable(tree, table, {});
    RemoveAll(tree, table + "/replicas");
  }
  Put(tree, "/clickhouse/tables/marked/dropped");
  const Contents before = ContentsOf(tree);
  Must(Remove(Dropping(Repair::kClean)).status);
  ASSERT_THAT(Planned().actions, SizeIs(3));
  EXPECT_THAT(Planned().actions.back().details, ElementsAre(HasSubstr("cannot activate")));
  Must(Revert().status);
  EXPECT_EQ(ContentsOf(tree), before);
}

TEST_F(UndoTest, CreatesMissingAncestors) {
  AddUsedTable(/*r1_active=*/false);
  const Contents before = ContentsOf(tree);
  DropTable();
  RemoveAll(tree, "/clickhouse/tables");
  Must(Revert().status);
  EXPECT_EQ(ContentsOf(tree), before);
}

TEST_F(UndoTest, RefusesAReplicaCreatedAnew) {
  AddUsedTable(/*r1_active=*/true);
  DropR2();
  AddReplica(tree, kTable, {"r2", "h2"});
  ExpectRefusal("created-anew");
  // A name that only resembles it is no obstacle.
  RemoveAll(tree, kSecond);
  AddReplica(tree, kTable, {"r20", "h2"});
  Must(Revert().status);
}

TEST_F(UndoTest, RefusesIfTheReplicasTableIsGoneOrCreatedAnew) {
  AddUsedTable(/*r1_active=*/true);
  DropR2();
  RemoveAll(tree, kTable);
  ExpectRefusal("owner-gone");
  AddTable(tree, kTable, {{"r1", "h1", true}});
  ExpectRefusal("created-anew");
}

TEST_F(UndoTest, RefusesATableCreatedAnewOnce) {
  AddUsedTable(/*r1_active=*/false);
  DropTable();
  Put(tree, kTable);
  ExpectRefusal("created-anew");
  EXPECT_THAT(Planned().refusals, SizeIs(1));
}

TEST_F(UndoTest, RefusesADatabaseReplicaCreatedAnew) {
  AddDatabase({"h1", "h2"});
  const std::string replica = kDatabase + "/replicas/s|h2";
  const std::string id = Value(replica);
  Must(Remove(Dropping(Repair::kDropReplica, {replica})).status);
  Put(tree, replica, id);
  ExpectRefusal("created-anew");
}

TEST_F(UndoTest, RefusesAnotherEnsemble) {
  AddUsedTable(/*r1_active=*/true);
  DropR2();
  RemoveAll(tree, "/clickhouse");
  AddUsedTable(/*r1_active=*/true);
  ExpectRefusal("other-ensemble");
}

TEST_F(UndoTest, RefusesAnotherEnsembleAfterAReconnection) {
  AddUsedTable(/*r1_active=*/false);
  DropTable();
  const Outcome outcome = Revert([&](size_t step, const Transaction&) {
    if (step > 0) return Fault::kNone;
    RemoveAll(tree, "/clickhouse");
    Put(tree, "/clickhouse");
    return Fault::kLostRequest;
  });
  EXPECT_THAT(outcome, RefusesWith("other-ensemble"));
  EXPECT_FALSE(Exists(tree, kTable));
}

TEST_F(UndoTest, NeverRestoresATaskAndSaysWhoNeverRanIt) {
  AddUsedTable(/*r1_active=*/true);
  const std::string task = AddTask(tree, 1, "DROP TABLE db.x", {"h1", "h2"}, {"h1"});
  Must(Remove(DroppingHost("h2")).status);
  ASSERT_THAT(Planned().skipped, SizeIs(1));
  EXPECT_THAT(Planned().skipped[0].reason,
              AllOf(HasSubstr("never ran on h2:9000."), HasSubstr("DROP TABLE db.x")));
  Must(Revert().status);
  EXPECT_TRUE(Exists(tree, kSecond + "/host"));
  EXPECT_FALSE(Exists(tree, task));
}

TEST_F(UndoTest, DoesNotMournATaskThatIsStillThere) {
  const std::string task = AddTask(tree, 1, "DROP TABLE db.x", {"h1"}, {"h1"});
  ASSERT_FALSE(
      Remove(Dropping(Repair::kRemoveTasks, {task}), FaultAt(0, Fault::kCrashBefore)).status.ok());
  EXPECT_THAT(Planned().skipped, IsEmpty());
}

TEST_F(UndoTest, NeverRestoresQueueEntries) {
  AddUsedTable(/*r1_active=*/true);
  Request request = Dropping(Repair::kRemoveQueueEntries, {"queue-0000000007"});
  request.queue = kSecond;
  Must(Remove(request).status);
  ExpectRefusal("nothing-to-undo");
  EXPECT_THAT(Planned().skipped.at(0).reason, HasSubstr("1_45_45_0"));
}

TEST_F(UndoTest, LeavesOutTheLockOfAReleasedPart) {
  AddUsedTable(/*r1_active=*/true);
  AddLocks();
  Must(Remove(DroppingHost("h2")).status);
  RemoveAll(tree, kLocks + "/1_0_0_0");
  EXPECT_EQ(Planned().skipped.at(0).path, kLocks + "/1_0_0_0/a/r2");
  Must(Revert().status);
  EXPECT_FALSE(Exists(tree, kLocks + "/1_0_0_0"));
  EXPECT_TRUE(Exists(tree, kLocks + "/1_1_1_0/b/r2"));
}

TEST_F(UndoTest, CountersPassWhatReplicasHaveSeenEvenIfTheirOwnStatIsLow) {
  AddTable(tree, kTable, {{"r1", "h1", false, {"1_0_70_3_90"}}});
  Put(tree, kTable + "/block_numbers/1");
  Put(tree, kFirst + "/log_pointer", "300");
  Put(tree, kFirst + "/mutation_pointer", "0000000012");
  DropTable();
  Must(Revert().status);
  EXPECT_EQ(Stat(kTable + "/block_numbers/1").next_sequence(), 91);
  EXPECT_EQ(Stat(kTable + "/log").next_sequence(), 300);
  EXPECT_EQ(Stat(kTable + "/mutations").next_sequence(), 13);
  EXPECT_EQ(Stat(kTable + "/metadata").version, 0);
}

TEST_F(UndoTest, TakesOnManyMillionsOfSteps) {
  AddTable(tree, kTable, {{"r1", "h1"}});
  SetCounter(kTable + "/log", 50'000'000);
  DropTable();
  Must(Planned().status());
  EXPECT_THAT(Planned().actions.at(0).details, ElementsAre(HasSubstr("000 steps, which takes")));
}

TEST_F(UndoTest, RefusesACounterThatNoServerHolds) {
  AddTable(tree, kTable, {{"r1", "h1"}});
  Put(tree, kTable + "/log/log-2147483648");
  DropTable();
  ExpectRefusal("counter-too-high");
}

// However far the run got, each entry is there once, in order, and the next one sorts after them.
TEST(UndoQueueTest, KeepsTheOrderOfEntriesWithHighNumbers) {
  const std::string queue = kSecond + "/queue";
  bool stopped = true;
  for (size_t step = 0; stopped; ++step) {
    SCOPED_TRACE(step);
    UndoScene scene;
    scene.AddUsedTable(/*r1_active=*/true);
    const std::string entry = scene.Value(queue + "/queue-0000000007");
    RemoveAll(scene.tree, queue);
    Must(scene.tree.Insert(queue, {"", {.czxid = 1, .cversion = 10'000'000}}));
    std::vector<std::string> entries;
    for (int i = 0; i < 60; ++i) {
      entries.push_back(std::string(entry).replace(entry.find("r1"), 2, std::to_string(i)));
      Put(scene.tree, fmt::format("{}/queue-{:010}", queue, 5'000'000 + i), entries.back());
    }
    stopped =
        !scene.Remove(Dropping(Repair::kDropReplica, {kSecond}), FaultAt(step, Fault::kCrashAfter))
             .status.ok();
    Must(scene.Revert().status);
    const Names names = Must(scene.tree.ListOne(queue));
    std::vector<std::string> restored;
    for (const std::string& name : names) restored.push_back(scene.Value(ChildPath(queue, name)));
    ASSERT_EQ(restored, entries);
    EXPECT_GT(fmt::format("queue-{:010}", scene.Stat(queue).next_sequence()), names.back());
  }
}

TEST_F(UndoTest, RefusesIfSomethingElseRemovedTheRest) {
  AddUsedTable(/*r1_active=*/true);
  ASSERT_FALSE(Remove(Dropping(Repair::kDropReplica, {kSecond}), FaultAt(0, Fault::kCrashAfter))
                   .status.ok());
  RemoveAll(tree, kSecond + "/parts");
  ExpectRefusal("journal-incomplete");
}

TEST(UndoJournalTest, AJournalCutShortNeverRestoresLessInSilence) {
  for (size_t percent = 1; percent < 100; percent += 3) {
    SCOPED_TRACE(percent);
    UndoScene scene;
    scene.AddUsedTable(/*r1_active=*/false);
    scene.AddDatabase({"h1"});
    const Contents before = ContentsOf(scene.tree);
    Must(scene.Remove(Dropping(Repair::kDropTable, {kTable, kDatabase})).status);
    const Contents after = ContentsOf(scene.tree);
    const std::string text = ReadText(scene.journal);
    WriteText(scene.journal, text.substr(0, text.size() * percent / 100));
    const absl::StatusOr<Plan> plan = PlanUndo(scene.tree, scene.journal);
    if (!scene.Revert().status.ok()) {
      EXPECT_EQ(ContentsOf(scene.tree), after);
    } else if (plan->skipped.empty()) {
      EXPECT_EQ(ContentsOf(scene.tree), before);
    }
  }
}

TEST_F(UndoTest, NamesWhatTheJournalHasLost) {
  AddTable(tree, kTable, {});
  AddTable(tree, kTable + "2", {});
  // A table this large is not in the batch of the other.
  for (int i = 0; i < 500; ++i) Put(tree, fmt::format("{}2/blocks/1_{}_0", kTable, i));
  Must(Remove(Dropping(Repair::kClean)).status);
  const std::string text = ReadText(journal);
  WriteText(journal, text.substr(0, text.rfind("{\"action\"")));
  EXPECT_EQ(Planned().skipped.at(0).path, kTable + "2");
}

TEST_F(UndoTest, RejectsAnEditedJournal) {
  AddUsedTable(/*r1_active=*/true);
  DropR2();
  std::string text = ReadText(journal);
  WriteText(journal, text.replace(text.rfind("1_45_45_0"), 1, "2"));
  EXPECT_THAT(Revert().status, FailsWith(absl::StatusCode::kInvalidArgument, "damaged"));
  EXPECT_FALSE(Exists(tree, kSecond));
}

TEST_F(UndoTest, ACancelledUndoNamesTheReplicasItLeftHalfRestored) {
  AddUsedTable(/*r1_active=*/true);
  DropR2();
  options.control.cancelled = [&] { return Exists(tree, kSecond); };
  const Outcome outcome = Revert();
  EXPECT_TRUE(absl::IsCancelled(outcome.status));
  EXPECT_THAT(outcome.unfinished, ElementsAre(kSecond));
}

TEST(UndoOnZooKeeperTest, RestoresAclsAndCounters) {
  UndoScene scene;
  scene.AddUsedTable(/*r1_active=*/false);
  scene.AddLocks();
  const LiveTree live;
  const Acl open{{31, "ip", "127.0.0.1"}};
  const auto acl_for = [&](const std::string& path) {
    Acl acl = open;
    for (const std::string& own : {kSecond + "/parts", kTable, kLocks + "/1_0_0_0/a"}) {
      if (IsAtOrUnder(path, own))
        acl.push_back({1, "digest", fmt::format("u{}:aGFzaA==", own.size())});
    }
    return acl;
  };
  for (const auto& [path, value] : ContentsOf(scene.tree)) {
    if (path == "/") continue;
    ASSERT_TRUE(live->CommitOne(Transaction().Create(path, value, acl_for(path))).applied());
  }
  Put(*live, kTable + "/metadata", scene.Value(kTable + "/metadata"));
  Contents before = ContentsOf(*live);

  // First a replica with its locks, then the whole table.
  for (const Request& request : {DroppingHost("h2"), Dropping(Repair::kDropTable, {kTable})}) {
    const std::string journal = scene.directory / ToString(request.repair);
    Must(Apply(*live, Must(MakePlan(*live, request)), {.journal = journal}).status);
    ASSERT_FALSE(Exists(*live, kSecond));
    Must(Undo(*live, journal).status);
    before[kSecond + "/is_lost"] = "1";
    EXPECT_EQ(ContentsOf(*live), before);
    for (const auto& [path, value] : before) {
      if (path == "/") continue;
      ASSERT_EQ(Must(live->ReadAcl({path}).front()), acl_for(path)) << path;
    }
  }
  EXPECT_EQ(Must(live->ReadOne(kTable + "/log")).stat.next_sequence(), 51);
  EXPECT_EQ(Must(live->ReadOne(kTable + "/metadata")).stat.version, 1);
}

}  // namespace
}  // namespace zkch::test
