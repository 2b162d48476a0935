// Removing, and putting back, what S3Queue, Kafka, KeeperMap and backups leave. The fault matrix
// has their crashes, lost replies and waking servers.
#include "repair/shared_trees.h"

#include "repair/actions/tree_entries.h"

namespace zkch::test {
namespace {

class SharedTreeRepair : public RepairTest {
 protected:
  SharedTreeRepair() { AddTable(tree_, "/clickhouse/tables/bystander", {{"r9", "ch9", true}}); }

  // Returns the journal.
  std::string Applied(const Request& request) {
    const Outcome outcome = Apply(tree_, PlanFor(request), Options());
    Must(outcome.status);
    return outcome.journal;
  }
  std::string Registry() { return Must(tree_.ReadOne(kInbox + "/registry")).data; }
};

// The name and the value are those that ClickHouse 26.7 wrote.
TEST(S3QueueReader, HasTheNodeThatClickHouseGivesIt) {
  EXPECT_EQ(ReaderNodeName("1\nvm\nc8c6e24f-048c-4890-a3d1-0beb0b50b1e9\n"
                           "00000000-0000-0000-0000-000000000000\n"),
            "203269047557293353690122198427483800478");
}

TEST_F(SharedTreeRepair, TheOnlyCopyNeedsAWaiverAndThePlanSaysWhatItIs) {
  AddDeadInbox(tree_, 3);
  AddDeadPrices(tree_, 2);
  Request request = AddDeadClicks(tree_, 1);
  EXPECT_THAT(PlanFor({}).actions, IsEmpty());
  EXPECT_THAT(Refused(request), AllOf(Refuses(kInbox, "data-loss"), Mentions("3 processed files"),
                                      Mentions("2 rows"), Mentions("clicks/0 at 17")));
  request = Accepting(request, {"data-loss=/clickhouse"});
  const Plan plan = Must(PlanFromJson(PlanToJson(PlanFor(request))));
  EXPECT_THAT(ActionsOf(plan), ElementsAre("drop-s3queue " + kInbox, "drop-kafka-tree " + kClicks,
                                           "drop-keeper-map " + kPrices));
  EXPECT_THAT(plan.actions.back().loss, HasSubstr("2 rows"));

  // Nobody has accepted the loss of this row.
  Put(tree_, kPrices + "/data/AW0=", "newer");
  EXPECT_THAT(Refused(plan), Refuses(kPrices, "written-since"));
}

TEST_F(SharedTreeRepair, DropHostTakesItsOwnEntriesAndLocksAndUndoPutsThemBack) {
  AddStalledInbox(tree_, 2);
  JoinInbox(tree_, 3);
  for (const int server : {1, 2, 3}) JoinPrices(tree_, server);
  JoinClicks(tree_, 2);
  AddPair(tree_, kOrders);
  Request request = DropHostNamed("ch2");
  EXPECT_THAT(PlanFor(request).skipped, Contains(::testing::Field(&Refusal::code, "lock-in-use")));
  request.check.stuck_after = absl::ZeroDuration();
  request.check.evidence.gone_hosts = {{UuidOfServer(3)}};
  request.check.evidence.aliases = {{{"ch2"}, {UuidOfServer(2)}}};
  const Plan plan = Must(PlanFromJson(PlanToJson(PlanFor(request))));
  EXPECT_THAT(ActionsOf(plan), ElementsAre("drop-replica " + kR2, "remove-file-locks " + kInbox,
                                           "unregister-tables " + kInbox + "/registry",
                                           "remove-table-entry " + PricesEntry(2)));
  ASSERT_THAT(plan.skipped, SizeIs(1));
  EXPECT_THAT(plan.skipped[0].reason, HasSubstr("--gone-replica r2"));
  const Outcome outcome = Apply(tree_, plan, Options());
  Must(outcome.status);
  EXPECT_EQ(Registry(), InboxEntry(1) + "," + InboxEntry(3));

  JoinInbox(tree_, 4);
  Put(tree_, kInbox + "/processed/1", R"({"file_path":"b.csv"})");
  Must(Undo(tree_, outcome.journal).status);
  EXPECT_EQ(Registry(),
            fmt::format("{},{},{},{}", InboxEntry(1), InboxEntry(2), InboxEntry(3), InboxEntry(4)));
  EXPECT_THAT(Must(tree_.ListOne(kInbox + "/processing")), ElementsAre("0"));
  EXPECT_TRUE(Exists(tree_, PricesEntry(2)));
}

TEST_F(SharedTreeRepair, AnEntryDoesNotGoBackIntoAnotherTree) {
  for (const int server : {1, 2}) JoinPrices(tree_, server);
  const std::string journal = Applied(DropHostNamed(UuidOfServer(2)));
  RemoveAll(tree_, kPrices);
  EXPECT_THAT(Undo(tree_, journal), RefusesWith("owner-gone"));
  JoinPrices(tree_, 3);
  EXPECT_THAT(Undo(tree_, journal), RefusesWith("created-anew"));
}

TEST_F(SharedTreeRepair, AnInventoryDoesNotClearTheEntryOfAClone) {
  JoinInbox(tree_, 2);
  tree_.SetNow(absl::Now() + absl::Hours(2));
  Inventory empty{.taken_ms = absl::ToUnixMillis(tree_.Now()), .server_uuid = UuidOfServer(2)};
  empty.other_tables.emplace();
  Request request;
  request.check.evidence.inventories = {{{"ch7"}, empty}};
  EXPECT_THAT(ActionsOf(PlanFor(request)), IsEmpty());
  request.check.evidence.aliases = {{{"ch7"}, {"ch2"}}};
  EXPECT_THAT(ActionsOf(PlanFor(request)), ElementsAre("drop-s3queue " + kInbox));
}

TEST_F(SharedTreeRepair, NamingAKafkaReplicaLeavesItsOffsets) {
  Request request = AddDeadClicks(tree_, 1);
  request.check.paths = {kClicks + "/replicas/r2"};
  EXPECT_THAT(ActionsOf(PlanFor(request)),
              ElementsAre("remove-table-entry " + kClicks + "/replicas/r2"));
}

TEST_F(SharedTreeRepair, FixTakesALockThatMayBeHeldOnlyUnderAWaiver) {
  Request request = AddStalledInbox(tree_, 2);
  PutEphemeral(tree_, kInbox + "/processing/7", R"({"hostname":"ch1"})");
  const Plan cautious = PlanFor(request);
  EXPECT_THAT(ActionsOf(cautious), IsEmpty());
  ASSERT_THAT(cautious.skipped, SizeIs(1));
  EXPECT_EQ(cautious.skipped[0].code, "owner-alive");
  Do(Accepting(request, {"owner-alive"}));
  EXPECT_THAT(Must(tree_.ListOne(kInbox + "/processing")), ElementsAre("7"));
}

TEST_F(SharedTreeRepair, ARowWrittenDuringTheRemovalStopsItAndSurvives) {
  const Request request = AddDeadPrices(tree_, 25);
  Contents expected = ContentsOf(tree_);
  FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
    if (step == 2) Put(tree_, kPrices + "/data/AW9=", expected[kPrices + "/data/AW9="] = "newer");
    return Fault::kNone;
  });
  const Outcome outcome = Apply(faulty, PlanFor(request), Options(kSmallSteps));
  EXPECT_THAT(outcome, Refuses(kPrices + "/data/AW9=", "written-since"));
  Must(Undo(tree_, outcome.journal).status);
  EXPECT_EQ(ContentsOf(tree_), expected);
}

struct DeadTree {
  std::string name;
  std::string root;
  Request (*build)(MemoryTree&, int);
  bool (*join)(MemoryTree&, int);
};

// A run on a tree of its own, and its undo.
struct DeadTreeRun {
  DeadTreeRun(const DeadTree& dead, int size) {
    AddTable(tree, "/clickhouse/tables/bystander", {{"r9", "ch9", true}});
    request = dead.build(tree, size);
    before = ContentsOf(tree);
  }

  // Calls `event` before that step. False if there are fewer steps.
  bool At(bool undoing, size_t at, const std::function<Fault()>& event) {
    FaultyTree faulty(
        tree, [&](size_t step, const Transaction&) { return step == at ? event() : Fault::kNone; });
    outcome = undoing ? Undo(faulty, options.journal, options)
                      : Apply(faulty, Must(MakePlan(tree, request)), options);
    return faulty.steps() > at;
  }

  MemoryTree tree;
  TempDir files;
  RunOptions options{.journal = files / "journal", .max_transaction_bytes = 2 * kSmallSteps};
  Request request;
  Contents before;
  Outcome outcome;
};

class DeadTrees : public ::testing::TestWithParam<DeadTree> {
 protected:
  // Until `body` says that the step is past the last.
  void ForAllSteps(bool undoing, const std::function<bool(DeadTreeRun&, size_t)>& body) {
    size_t step = 0;
    for (; !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      DeadTreeRun run(GetParam(), 30);
      if (undoing) run.At(false, SIZE_MAX, {});
      if (!body(run, step)) break;
    }
    EXPECT_GE(step, 5U);
  }
};
INSTANTIATE_TEST_SUITE_P(, DeadTrees,
                         ::testing::Values(DeadTree{"S3Queue", kInbox, AddDeadInbox, JoinInbox},
                                           DeadTree{"Kafka", kClicks, AddDeadClicks, JoinClicks},
                                           DeadTree{"KeeperMap", kPrices, AddDeadPrices,
                                                    JoinPrices},
                                           DeadTree{"Backup", kDeadBackup, AddDeadBackup}),
                         [](const auto& each) { return each.param.name; });

TEST_P(DeadTrees, ComeBackFromARunOrAnUndoThatWasKilledAtAnyStep) {
  for (const bool undoing : {false, true}) {
    for (const Fault fault : {Fault::kCrashBefore, Fault::kCrashAfter, Fault::kLostReply}) {
      ForAllSteps(undoing, [&](DeadTreeRun& run, size_t step) {
        const bool reached = run.At(undoing, step, [&] { return fault; });
        if (ContentsOf(run.tree) != run.before) Must(Undo(run.tree, run.options.journal).status);
        EXPECT_EQ(ContentsOf(run.tree), run.before);
        return reached;
      });
    }
  }
}

TEST_P(DeadTrees, AreFinishedByCleanWithoutTheJournal) {
  const std::string& root = GetParam().root;
  ForAllSteps(false, [&](DeadTreeRun& run, size_t step) {
    const bool reached = run.At(false, step, [] { return Fault::kCrashAfter; });
    Request again = Accepting({.check = {.min_age = absl::ZeroDuration()}}, {"data-loss"});
    again.check.evidence.gone_hosts = {{UuidOfServer(2)}};
    again.check.evidence.gone_replicas = {"r2", root};
    Must(Apply(run.tree, Must(MakePlan(run.tree, again)), {.journal = run.files / "again"}).status);
    EXPECT_FALSE(Exists(run.tree, root));
    return reached;
  });
}

class JoinableTrees : public DeadTrees {};
INSTANTIATE_TEST_SUITE_P(, JoinableTrees,
                         ::testing::Values(DeadTree{"S3Queue", kInbox, AddDeadInbox, JoinInbox},
                                           DeadTree{"Kafka", kClicks, AddDeadClicks, JoinClicks},
                                           DeadTree{"KeeperMap", kPrices, AddDeadPrices,
                                                    JoinPrices}),
                         [](const auto& each) { return each.param.name; });

Contents WithoutPins(Contents contents) {
  std::erase_if(contents,
                [](const auto& node) { return BaseName(node.first).starts_with("zkch-"); });
  return contents;
}

TEST_P(JoinableTrees, KeepAllThatATableFindsWhenItJoinsARunOrAnUndo) {
  const DeadTree& dead = GetParam();
  for (const bool undoing : {false, true}) {
    size_t joined = 0;
    ForAllSteps(undoing, [&](DeadTreeRun& run, size_t step) {
      Contents found;
      const bool reached = run.At(undoing, step, [&] {
        if (dead.join(run.tree, 3)) found = WithoutPins(ContentsOf(run.tree, dead.root));
        return Fault::kNone;
      });
      EXPECT_EQ(run.outcome.status.ok(), !undoing || found.empty()) << run.outcome.status;
      if (found.empty()) return reached;
      ++joined;
      EXPECT_EQ(ContentsOf(run.tree, dead.root), found);
      return reached;
    });
    EXPECT_GT(joined, 0U);
  }
}

TEST_P(JoinableTrees, TakeANewTableAfterARunWasKilledAtAnyStep) {
  const DeadTree& dead = GetParam();
  ForAllSteps(false, [&](DeadTreeRun& run, size_t step) {
    const bool reached = run.At(false, step, [] { return Fault::kCrashAfter; });
    EXPECT_TRUE(dead.join(run.tree, 3));
    const Contents found = ContentsOf(run.tree);
    EXPECT_EQ(Resume(run.tree, run.options.journal).status, absl::OkStatus());
    EXPECT_THAT(Undo(run.tree, run.options.journal),
                RefusesWith(step == 0 ? "nothing-to-undo" : "created-anew"));
    EXPECT_EQ(ContentsOf(run.tree), found);
    return reached;
  });
}

}  // namespace
}  // namespace zkch::test
