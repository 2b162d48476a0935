// Restores and their undos, cut off or disturbed at every transaction.
#include "restore/scene.h"
#include "zkch/cluster/scan.h"

namespace zkch::test {
namespace {

class RestoreFaults : public RestoreScene {
 protected:
  // So small that a table takes several transactions, and one task does not fit in one.
  static constexpr size_t kSmall = 2048;

  RestoreFaults() {
    Names hosts;
    for (int i = 0; i < 40; ++i) hosts.push_back(fmt::format("host{}", i));
    AddTask(old_, 10, "DROP TABLE u", hosts, hosts);
    request_ = Restoring();
  }

  // What a server may find at any moment: all of a table, database or task, or nothing it can use.
  void ExpectNothingHalfUsable(MemoryTree& tree) {
    for (const std::string& table : {kSales, kVisits}) {
      const std::optional<Node> metadata = Must(tree.Find(table + "/metadata"));
      if ((metadata && metadata->data.starts_with("metadata format")) ||
          Exists(tree, table + "/replicas/r1/host") || Exists(tree, table + "/replicas/r2/host")) {
        ExpectWholeTable(old_, tree, table);
        EXPECT_EQ(ContentsOf(tree, kLocks), ContentsOf(old_, kLocks));
      }
    }
    if (Exists(tree, kApp + "/replicas")) {
      EXPECT_EQ(ContentsOf(tree, kApp), ContentsOf(old_, kApp));
      EXPECT_EQ(NextNumber(tree, kApp + "/counter"), 5);
    }
    for (const std::string& name : tree.ListOne(kDdl).value_or(Names())) {
      const std::string task = ChildPath(kDdl, name);
      if (Value(tree, task).find("hosts: []") != std::string::npos) continue;
      EXPECT_EQ(ContentsOf(tree, task), ContentsOf(old_, task));
    }
  }

  FaultyTree::Hook FailingAt(MemoryTree& tree, size_t at, Fault fault) {
    return [this, &tree, at, fault](size_t step, const Transaction&) {
      if (step >= at) ExpectNothingHalfUsable(tree);
      return step == at ? fault : Fault::kNone;
    };
  }

  Outcome RunOn(TreeWriter& tree) {
    return Apply(tree, Must(MakePlan(tree, request_)), NewRun(kSmall));
  }

  size_t CountSteps() {
    MemoryTree tree;
    FaultyTree counted(tree);
    Must(RunOn(counted).status);
    return counted.steps();
  }

  Request request_;
};

TEST_F(RestoreFaults, ARunThatIsKilledAtAnyStepIsResumedOrUndone) {
  const size_t steps = CountSteps();
  ASSERT_GT(steps, 20);
  for (size_t at = 0; at < steps; ++at) {
    for (const bool undo : {false, true}) {
      SCOPED_TRACE(fmt::format("step {}, undo {}", at, undo));
      MemoryTree tree;
      FaultyTree killed(tree, FailingAt(tree, at, Fault::kCrashAfter));
      EXPECT_FALSE(RunOn(killed).status.ok());
      ExpectNothingHalfUsable(tree);
      if (undo) {
        Must(Undo(tree, journal_).status);
        EXPECT_THAT(ContentsOf(tree), SizeIs(1));
      } else {
        Must(Resume(tree, journal_).status);
        ExpectWholeCopy(tree);
      }
    }
  }
}

TEST_F(RestoreFaults, ARunSurvivesALostRequestOrReplyAtAnyStep) {
  const size_t steps = CountSteps();
  for (size_t at = 0; at < steps; ++at) {
    for (const Fault fault : {Fault::kLostRequest, Fault::kLostReply}) {
      SCOPED_TRACE(at);
      MemoryTree tree;
      FaultyTree flaky(tree, FailingAt(tree, at, fault));
      Must(RunOn(flaky).status);
      ExpectWholeCopy(tree);
    }
  }
}

TEST_F(RestoreFaults, AnUndoThatIsKilledAtAnyStepIsFinishedByAnother) {
  for (size_t at = 0;; ++at) {
    SCOPED_TRACE(at);
    MemoryTree tree;
    Must(RunOn(tree).status);
    FaultyTree killed(tree, FailingAt(tree, at, Fault::kCrashAfter));
    const bool finished = Undo(killed, journal_, {.max_transaction_bytes = kSmall}).status.ok();
    ExpectNothingHalfUsable(tree);
    if (!finished) Must(Undo(tree, journal_).status);
    EXPECT_THAT(ContentsOf(tree), SizeIs(1));
    if (!finished) continue;
    EXPECT_GT(at, 5);
    break;
  }
}

TEST_F(RestoreFaults, CleanLeavesAHalfRestoredTableAndASecondRestoreNamesTheJournal) {
  FaultyTree killed(new_, [&](size_t, const Transaction&) {
    const bool filled = Exists(new_, kVisits + "/replicas/r2/parts/1_0_6_1");
    return filled ? Fault::kCrashBefore : Fault::kNone;
  });
  EXPECT_FALSE(RunOn(killed).status.ok());
  EXPECT_THAT(Planned(request_), Refuses(kVisits, "half-restored"));
  EXPECT_THAT(Must(Scan(new_)).gaps, ::testing::Contains(::testing::Field(&Gap::path, kVisits)));
  const Contents before = ContentsOf(new_, kVisits);
  const Request clean{.check = {.min_age = absl::ZeroDuration()}};
  Apply(new_, Planned(clean), {.journal = files_ / "clean"});
  EXPECT_EQ(ContentsOf(new_, kVisits), before);
  Must(Resume(new_, journal_).status);
  ExpectWholeCopy(new_);
}

TEST_F(RestoreFaults, PutsNothingIntoATableThatIsCreatedMeanwhile) {
  Put(new_, "/clickhouse/tables/01");
  Contents created;
  FaultyTree raced(new_, [&](size_t step, const Transaction&) {
    if (step == 0) {
      AddTable(new_, kSales, {{"r1", "h1", true}});
      created = ContentsOf(new_, kSales);
    }
    return Fault::kNone;
  });
  EXPECT_THAT(RunOn(raced), Refuses(kSales, "created-anew"));
  EXPECT_EQ(ContentsOf(new_, kSales), created);
}

TEST_F(RestoreFaults, ACopyThatDiffersStaysClosed) {
  const std::vector<std::function<void(MemoryTree&)>> writes{
      [](MemoryTree& tree) { Put(tree, kSales + "/blocks/1_2_3", "1_9_9_0"); },
      [](MemoryTree& tree) { Put(tree, kSales + "/columns", "other"); },
      [](MemoryTree& tree) { RemoveAll(tree, kSales + "/replicas/r1/parts/1_0_6_1"); },
      [](MemoryTree& tree) { tree.SetChildVersion(kSales + "/mutations", 100); },
  };
  for (const auto& write : writes) {
    MemoryTree tree;
    bool written = false;
    FaultyTree raced(tree, [&](size_t, const Transaction& transaction) {
      const bool versions = transaction.operations().back().type == Operation::Type::kSet;
      if (versions && !std::exchange(written, true)) write(tree);
      return Fault::kNone;
    });
    EXPECT_THAT(RunOn(raced), RefusesWith("copy-differs"));
    EXPECT_FALSE(Exists(tree, kSales + "/replicas/r1/host"));
  }
}

TEST_F(RestoreFaults, ResumesAfterServersHaveStartedOnTheOpenTables) {
  FaultyTree killed(new_, [&](size_t, const Transaction&) {
    return Exists(new_, kApp + "/replicas") ? Fault::kCrashBefore : Fault::kNone;
  });
  EXPECT_FALSE(RunOn(killed).status.ok());
  ASSERT_TRUE(Activate(new_, kSales + "/replicas/r1", "h1"));
  RemoveAll(new_, kSales + "/log/log-0000000020");
  Must(Resume(new_, journal_).status);
  EXPECT_FALSE(Exists(new_, kSales + "/log/log-0000000020"));
  EXPECT_EQ(ContentsOf(new_, kDdl), ContentsOf(old_, kDdl));
}

TEST_F(RestoreFaults, AnUndoStopsForAServerThatWakesDuringIt) {
  Restore(Restoring({kSales}));
  FaultyTree raced(new_, [&](size_t step, const Transaction&) {
    if (step == 0) Activate(new_, kSales + "/replicas/r2", "h2");
    return Fault::kNone;
  });
  EXPECT_THAT(Undo(raced, journal_), RefusesWith("written-since"));
  RemoveAll(new_, kSales + "/replicas/r2/is_active");
  ExpectWholeTable(old_, new_, kSales);
  EXPECT_EQ(ContentsOf(new_, kLocks), ContentsOf(old_, kLocks));
}

}  // namespace
}  // namespace zkch::test
