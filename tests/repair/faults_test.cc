// Every kind of plan, disturbed in every way at every step.
#include <filesystem>
#include <set>

#include "repair/journal.h"
#include "repair/scenarios.h"

namespace zkch::test {
namespace {

// The ephemeral nodes with which a run numbers an entry of a database's log, reads a counter, or
// holds a tree.
bool IsRunsOwnLock(const std::string& path) {
  return path.ends_with("/counter_lock") || ParentPath(path).ends_with("/counter") ||
         BaseName(path).starts_with("zkch-") || path.ends_with("/drop");
}

// A tree, its plan, and runs that check each removal against the journal on disk.
class Trial {
 public:
  explicit Trial(const std::function<Request(MemoryTree&)>& build, size_t max_bytes = kSmallSteps)
      : max_bytes_(max_bytes) {
    AddTable(tree, "/clickhouse/tables/bystander", {{"r9", "ch9", true, Parts(1)}});
    request = build(tree);
    plan = Must(MakePlan(tree, request));
    Must(plan.status());
  }

  // Calls `disturb` just before the transaction of that number.
  Outcome Run(size_t at, const std::function<Fault()>& disturb) {
    FaultyTree faulty(tree, [&](size_t step, const Transaction& transaction) {
      ExpectJournalled(transaction);
      return step == at ? disturb() : Fault::kNone;
    });
    Outcome outcome = Apply(faulty, plan, OptionsFor(journal_));
    steps = faulty.steps();
    return outcome;
  }

  Outcome RunAgain() {
    FaultyTree faulty(tree, [&](size_t, const Transaction& transaction) {
      ExpectJournalled(transaction);
      return Fault::kNone;
    });
    return Resume(faulty, journal_, OptionsFor(""));
  }

  // In a session and a journal of its own.
  Outcome RunOther(const Plan& other) {
    FaultyTree session(tree);
    return Apply(session, other, OptionsFor(files_ / "other"));
  }

  MemoryTree tree;
  Request request;
  Plan plan;
  size_t steps = 0;

 private:
  // The servers say the same when they are asked again.
  RunOptions OptionsFor(std::string journal) const {
    return {.journal = std::move(journal),
            .max_transaction_bytes = max_bytes_,
            .answers = request.check.evidence.answers};
  }

  void ExpectJournalled(const Transaction& transaction) {
    if (const auto size = std::filesystem::file_size(journal_); size != journal_size_) {
      journal_size_ = size;
      for (const auto& [action, nodes] : Must(ReadJournal(journal_, true)).nodes) {
        for (const auto& node : nodes) journalled_.insert(node.first);
      }
    }
    std::set<std::string> probes;
    for (const Operation& operation : transaction.operations()) {
      const std::string& path = operation.path;
      if (operation.type == Operation::Type::kCreate) probes.insert(path);
      if (operation.type != Operation::Type::kRemove || probes.contains(path)) continue;
      if (path.ends_with("/dropped") || path.ends_with("/dropped/lock")) continue;
      if (IsRunsOwnLock(path)) continue;
      EXPECT_TRUE(journalled_.contains(path)) << path;
    }
  }

  const size_t max_bytes_;
  TempDir files_;
  const std::string journal_ = files_ / "journal";
  uintmax_t journal_size_ = 0;
  std::set<std::string> journalled_;
};

void ExpectKept(const Contents& alive, MemoryTree& tree) {
  for (const auto& [path, data] : alive) {
    if (IsRunsOwnLock(path)) continue;
    const std::optional<Node> node = Must(tree.Find(path));
    ASSERT_TRUE(node.has_value()) << path << " was removed";
    EXPECT_EQ(node->data, data) << path;
  }
}

class FaultMatrix : public ::testing::TestWithParam<Scenario> {
 protected:
  void SetUp() override {
    Trial calm(GetParam().build, GetParam().max_bytes);
    for (const std::string& path : GetParam().gone) ASSERT_TRUE(Exists(calm.tree, path)) << path;
    Must(calm.Run(SIZE_MAX, {}).status);
    for (const std::string& path : GetParam().gone) ASSERT_FALSE(Exists(calm.tree, path)) << path;
    ASSERT_GE(calm.steps, GetParam().min_steps);
    steps_ = calm.steps;
    end_ = WithoutEmptyEntries(ContentsOf(calm.tree));
  }

  void AtEveryStep(const std::function<void(Trial&, size_t)>& body) const {
    for (size_t step = 0; step < steps_ && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("step {} of {}", step, steps_));
      Trial trial(GetParam().build, GetParam().max_bytes);
      body(trial, step);
    }
  }

  void ExpectFinished(MemoryTree& tree) const {
    EXPECT_EQ(WithoutEmptyEntries(ContentsOf(tree)), end_);
    if (GetParam().expect_at_end) GetParam().expect_at_end(tree);
  }

  size_t steps_ = 0;
  Contents end_;
};

TEST_P(FaultMatrix, ResumeFinishesACrashedRun) {
  for (const Fault fault : {Fault::kCrashBefore, Fault::kCrashAfter}) {
    AtEveryStep([&](Trial& trial, size_t step) {
      EXPECT_TRUE(absl::IsUnavailable(trial.Run(step, [&] { return fault; }).status));
      EXPECT_EQ(trial.RunAgain().status, absl::OkStatus());
      ExpectFinished(trial.tree);
    });
  }
}

TEST_P(FaultMatrix, ARunOutlivesALostRequestOrReply) {
  for (const Fault fault : {Fault::kLostRequest, Fault::kLostReply}) {
    AtEveryStep([&](Trial& trial, size_t step) {
      EXPECT_EQ(trial.Run(step, [&] { return fault; }).status, absl::OkStatus());
      ExpectFinished(trial.tree);
    });
  }
}

TEST_P(FaultMatrix, AServerThatWakesLosesNothing) {
  for (const Fault fault : {Fault::kNone, Fault::kCrashBefore}) {
    AtEveryStep([&](Trial& trial, size_t step) {
      Contents alive;
      const Outcome outcome = trial.Run(step, [&] {
        if (const auto root = GetParam().wake(trial.tree)) alive = ContentsOf(trial.tree, *root);
        return fault;
      });
      const Outcome resumed = trial.RunAgain();
      ExpectKept(alive, trial.tree);
      if (alive.empty()) {
        ExpectFinished(trial.tree);
      } else {
        EXPECT_FALSE(outcome.status.ok());
        EXPECT_TRUE(absl::IsFailedPrecondition(resumed.status)) << resumed.status;
      }
    });
  }
}

TEST_P(FaultMatrix, ASecondRunOfTheSameRequestDoesNoHarm) {
  for (const bool replanned : {false, true}) {
    AtEveryStep([&](Trial& trial, size_t step) {
      trial.Run(step, [&] {
        const auto other = replanned ? MakePlan(trial.tree, trial.request) : trial.plan;
        if (other.ok()) trial.RunOther(*other);
        return Fault::kNone;
      });
      EXPECT_EQ(trial.RunAgain().status, absl::OkStatus());
      ExpectFinished(trial.tree);
    });
  }
}

using ReplacementMatrix = FaultMatrix;

TEST_P(ReplacementMatrix, AReplacementOfTheSameNameLosesNothing) {
  for (const Fault fault : {Fault::kNone, Fault::kLostRequest, Fault::kCrashBefore}) {
    AtEveryStep([&](Trial& trial, size_t step) {
      Contents alive;
      trial.Run(step, [&] {
        alive = ContentsOf(trial.tree, GetParam().replace(trial.tree).value_or("/"));
        for (const std::string& table : {kOrders, kOrders2}) {
          const std::string replica = table + "/replicas/r2";
          const std::optional<Node> host = Must(trial.tree.Find(replica + "/host"));
          if (host && host->data.starts_with("host: new"))
            alive.merge(ContentsOf(trial.tree, table));
        }
        return fault;
      });
      EXPECT_EQ(trial.RunAgain().status, absl::OkStatus());
      ExpectKept(alive, trial.tree);
    });
  }
}

// The names of tasks are sequence numbers, which nothing takes again.
std::vector<Scenario> ReplaceableScenarios() {
  std::vector<Scenario> scenarios = Scenarios();
  std::erase_if(scenarios, [](const Scenario& scenario) { return !scenario.replace; });
  return scenarios;
}

INSTANTIATE_TEST_SUITE_P(Plans, FaultMatrix, ::testing::ValuesIn(Scenarios()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Plans, ReplacementMatrix, ::testing::ValuesIn(ReplaceableScenarios()),
                         ::testing::PrintToStringParamName());

// Calls `body` for each step that an undisturbed run takes.
void ForEachStep(const std::function<Request(MemoryTree&)>& build,
                 const std::function<void(Trial&, size_t)>& body) {
  Trial calm(build);
  Must(calm.Run(SIZE_MAX, {}).status);
  for (size_t step = 0; step < calm.steps; ++step) {
    SCOPED_TRACE(step);
    Trial trial(build);
    body(trial, step);
  }
}

TEST(Interleaving, TwoDropsNeverEachCountOnTheOthersReplica) {
  const auto build = [](MemoryTree& tree) {
    AddTable(tree, kOrders, {{"r1", "ch1", false, Parts(12)}, {"r2", "ch2", false, Parts(12)}});
    return DropReplicas({kR2});
  };
  for (const bool replanned : {false, true}) {
    ForEachStep(build, [&](Trial& trial, size_t step) {
      const Plan other = Must(MakePlan(trial.tree, DropReplicas({kR1})));
      const Contents survivor = ContentsOf(trial.tree, step == 0 ? kR2 : kR1);
      trial.Run(step, [&] {
        trial.RunOther(replanned ? Must(MakePlan(trial.tree, DropReplicas({kR1}))) : other);
        return Fault::kNone;
      });
      EXPECT_EQ(trial.RunAgain().status.ok(), step > 0);
      ExpectKept(survivor, trial.tree);
      EXPECT_THAT(Must(trial.tree.ListOne(kOrders + "/replicas")), SizeIs(1));
    });
  }
}

TEST(Interleaving, APartThatAppearsAfterTheFenceStopsTheRun) {
  const std::string part = kR2 + "/parts/1_99_99_0";
  int appeared = 0;
  ForEachStep(Scenarios().front().build, [&](Trial& trial, size_t step) {
    bool written = false;
    const Outcome outcome = trial.Run(step, [&] {
      written = trial.tree.CommitOne(Transaction().Create(part)).applied();
      return Fault::kNone;
    });
    EXPECT_EQ(outcome.status.ok(), !written);
    if (!written) return;
    ++appeared;
    EXPECT_THAT(outcome, Refuses(part, "new-part"));
    EXPECT_THAT(outcome.unfinished, ElementsAre(kR2));
    EXPECT_THAT(trial.RunAgain(), Refuses(part, "new-part"));
    EXPECT_TRUE(Exists(trial.tree, part));
    EXPECT_TRUE(Exists(trial.tree, kR2 + "/log_pointer"));

    EXPECT_THAT(Must(MakePlan(trial.tree, trial.request)),
                AllOf(Refuses(kR2, "data-loss"), Mentions("1_99_99_0")));
    Must(
        trial.RunOther(Must(MakePlan(trial.tree, Accepting(trial.request, {"data-loss"})))).status);
    EXPECT_EQ(trial.RunAgain().status, absl::OkStatus());
  });
  EXPECT_GE(appeared, 3);
}

// Transactions are sent without waiting, so those behind a failed one are applied.
TEST(Interleaving, ABatchThatFailsHalfWayEmptiesNothingAndCanBeUndone) {
  const std::vector<Scenario> all = Scenarios();
  const Scenario& many = *std::ranges::find(all, "ManyReplicas", &Scenario::name);
  Trial trial(many.build, many.max_bytes);
  const Contents before = ContentsOf(trial.tree);
  const Outcome outcome = trial.Run(0, [&] {
    EXPECT_TRUE(many.wake(trial.tree));
    return Fault::kNone;
  });
  EXPECT_THAT(outcome, Refuses(kR2 + "/is_active", "replica-active"));
  EXPECT_THAT(outcome.unfinished,
              AllOf(Not(IsEmpty()), Not(Contains(kR2)), SizeIs(::testing::Lt(8))));
  for (const auto& [path, data] : before) {
    const bool fence =
        std::ranges::count(outcome.unfinished, ParentPath(path)) > 0 && BaseName(path) == "host";
    EXPECT_NE(Exists(trial.tree, path), fence) << path;
  }
  Must(Undo(trial.tree, outcome.journal).status);
  for (const auto& [path, data] : before) EXPECT_TRUE(Exists(trial.tree, path)) << path;
}

TEST(Interleaving, CleanFinishesACrashedDropWithoutItsJournal) {
  ForEachStep(Scenarios().at(1).build, [](Trial& trial, size_t step) {
    trial.Run(step, [] { return Fault::kCrashAfter; });
    trial.tree.SetNow(absl::Now() + absl::Hours(2));
    Must(trial.RunOther(Must(MakePlan(trial.tree, Accepting({}, {"data-loss"})))).status);
    EXPECT_FALSE(Exists(trial.tree, kOrders));
  });
}

}  // namespace
}  // namespace zkch::test
