// Runs and undos that fail, or meet a changing tree, at each of their steps.
#include <algorithm>

#include "undo/scene.h"
#include "zkch/keeper/path.h"

namespace zkch::test {
namespace {

// A table with two replicas; or a host with a replica beside a live peer, a table of its own, a
// database replica and locks; or a database.
enum class Loss : uint8_t { kTable, kHost, kDatabase };

Request Prepare(UndoScene& scene, Loss loss) {
  scene.AddUsedTable(/*r1_active=*/loss == Loss::kHost);
  if (loss == Loss::kTable) return Dropping(Repair::kDropTable, {kTable});
  scene.AddDatabase({"h1", "h2"});
  if (loss == Loss::kDatabase) return Dropping(Repair::kDropTable, {kDatabase});
  scene.AddLocks();
  AddTable(scene.tree, "/clickhouse/tables/solo", {{"r2", "h2", false, {"1_0_0_0"}}});
  AddTable(scene.tree, "/clickhouse/tables/solo2", {{"r2", "h2"}});
  return DroppingHost("h2");
}

void ExpectBack(UndoScene& scene, Contents before, Loss loss) {
  if (loss == Loss::kHost) before[kSecond + "/is_lost"] = "1";
  EXPECT_EQ(WithoutEmptyEntries(ContentsOf(scene.tree)), before);
  EXPECT_GE(scene.Stat(kTable + "/log").next_sequence(), 51);
  EXPECT_GE(scene.Stat(kTable + "/block_numbers/1").next_sequence(), 60);
  EXPECT_GE(scene.Stat(kTable + "/mutations").next_sequence(), 5);
  EXPECT_GE(scene.Stat(kSecond + "/queue").next_sequence(), 8);
  EXPECT_EQ(scene.Stat(kTable + "/metadata").version, 3);
  if (loss != Loss::kTable) {
    EXPECT_GE(scene.Stat(kDatabase + "/counter").next_sequence(), 9);
  }
}

// Calls `check` for each step of the undo, on a fresh tree on which the run is complete.
void AtEveryUndoStep(Loss loss,
                     const std::function<void(UndoScene&, const Contents&, size_t)>& check) {
  UndoScene trial;
  Must(trial.Remove(Prepare(trial, loss)).status);
  Must(trial.Revert().status);
  ASSERT_GT(trial.steps, 4U);
  for (size_t step = 0; step < trial.steps && !::testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("step {} of {}", step, trial.steps));
    UndoScene scene;
    const Request request = Prepare(scene, loss);
    const Contents before = ContentsOf(scene.tree);
    Must(scene.Remove(request).status);
    check(scene, before, step);
  }
}

// What a server would see must be whole, or marked so that it keeps away.
void ExpectNothingMisleading(UndoScene& scene, const Contents& before) {
  const Contents now = ContentsOf(scene.tree);
  const auto whole = [&](const std::string& root, const std::string& except) {
    return std::ranges::all_of(before, [&](const auto& item) {
      return !IsAtOrUnder(item.first, root) || IsAtOrUnder(item.first, except) ||
             now.contains(item.first);
    });
  };
  if (!now.contains(kTable)) return;
  EXPECT_NE(now.contains(kTable + "/replicas"), now.contains(kTable + "/dropped"));
  if (!now.contains(kTable + "/replicas")) return;
  EXPECT_TRUE(whole(kTable, kTable + "/replicas"));
  EXPECT_TRUE(now.contains(kFirst));
  if (now.contains(kSecond + "/host")) {
    EXPECT_TRUE(whole(kTable, "/none"));
    EXPECT_TRUE(whole(kLocks, "/none"));
  } else if (now.contains(kSecond)) {
    EXPECT_THAT(now, Contains(::testing::Pair(kSecond + "/is_lost", "1")));
    EXPECT_EQ(now.contains(kFirst + "/host"), now.contains(kFirst + "/is_active"));
  }
}

class UndoFaultsTest : public ::testing::TestWithParam<Loss> {};
INSTANTIATE_TEST_SUITE_P(, UndoFaultsTest,
                         ::testing::Values(Loss::kTable, Loss::kHost, Loss::kDatabase));

TEST_P(UndoFaultsTest, UndoesARunThatStoppedAtAnyStep) {
  UndoScene trial;
  Must(trial.Remove(Prepare(trial, GetParam())).status);
  for (size_t step = 0; step < 2 * trial.steps && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    UndoScene scene;
    const Request request = Prepare(scene, GetParam());
    Contents before = ContentsOf(scene.tree);
    const Fault fault = step % 2 == 0 ? Fault::kCrashBefore : Fault::kCrashAfter;
    ASSERT_FALSE(scene.Remove(request, FaultAt(step / 2, fault)).status.ok());
    if (ContentsOf(scene.tree) == before) {
      EXPECT_THAT(scene.Revert(), RefusesWith("nothing-to-undo"));
      continue;
    }
    // A replica that was fenced beside one that was not has a healthy peer.
    if (!Exists(scene.tree, kFirst + "/host") && Exists(scene.tree, kSecond + "/host")) {
      before[kFirst + "/is_lost"] = "1";
    }
    const bool untouched = Exists(scene.tree, kSecond + "/host");
    Must(scene.Revert().status);
    ExpectBack(scene, before, untouched ? Loss::kTable : GetParam());
  }
}

TEST_P(UndoFaultsTest, GoesOnAfterALostRequestOrReply) {
  for (const Fault fault : {Fault::kLostRequest, Fault::kLostReply}) {
    AtEveryUndoStep(GetParam(), [&](UndoScene& scene, const Contents& before, size_t step) {
      Must(scene.Revert(FaultAt(step, fault)).status);
      ExpectBack(scene, before, GetParam());
    });
  }
}

TEST_P(UndoFaultsTest, ASecondUndoFinishesOneThatCrashed) {
  for (const Fault fault : {Fault::kCrashBefore, Fault::kCrashAfter}) {
    AtEveryUndoStep(GetParam(), [&](UndoScene& scene, const Contents& before, size_t step) {
      ASSERT_FALSE(scene.Revert(FaultAt(step, fault)).status.ok());
      ExpectNothingMisleading(scene, before);
      EXPECT_THAT(Resume(scene.tree, scene.journal), RefusesWith("already-undone"));
      Must(scene.Revert().status);
      ExpectBack(scene, before, GetParam());
    });
  }
}

void Clean(UndoScene& scene, const FaultyTree::Hook& hook = {}) {
  FaultyTree view(scene.tree, hook);
  const absl::StatusOr<Plan> plan = MakePlan(view, Dropping(Repair::kClean));
  if (!plan.ok()) return;  // Nothing of ClickHouse's is there yet.
  Apply(view, *plan, {.journal = scene.directory / "clean", .max_transaction_bytes = 2048});
}

TEST_P(UndoFaultsTest, CleanAfterACrashedUndoCostsNothing) {
  AtEveryUndoStep(GetParam(), [&](UndoScene& scene, const Contents& before, size_t step) {
    ASSERT_FALSE(scene.Revert(FaultAt(step, Fault::kCrashAfter)).status.ok());
    const bool whole = Exists(scene.tree, kSecond + "/host");
    Clean(scene);
    EXPECT_EQ(Exists(scene.tree, kSecond), whole);
    Must(scene.Revert().status);
    ExpectBack(scene, before, GetParam());
  });
}

TEST(UndoRacesTest, NoticesACleanThatEmptiesTheReplicaMeanwhile) {
  AtEveryUndoStep(Loss::kHost, [](UndoScene& scene, const Contents& before, size_t step) {
    scene.options.max_transaction_bytes = 64 << 10;
    const auto clean_a_little = [&] { Clean(scene, FaultAt(1, Fault::kCrashAfter)); };
    Must(scene.RevertWith(step, clean_a_little).status);
    ExpectBack(scene, before, Loss::kHost);
  });
}

TEST(UndoRacesTest, NeverTouchesAReplacementOfTheSameName) {
  size_t refused = 0;
  AtEveryUndoStep(Loss::kHost, [&](UndoScene& scene, const Contents&, size_t step) {
    Contents replacement;
    const Outcome outcome = scene.RevertWith(step, [&] {
      if (Exists(scene.tree, kSecond + "/host")) return;
      if (Exists(scene.tree, kSecond)) RemoveAll(scene.tree, kSecond);
      AddReplica(scene.tree, kTable, {"r2", "new", true, {"1_0_39_1"}});
      replacement = ContentsOf(scene.tree, kSecond);
    });
    if (replacement.empty()) return Must(outcome.status);
    ++refused;
    EXPECT_THAT(outcome, RefusesWith("created-anew"));
    EXPECT_THAT(outcome.unfinished, Not(Contains(kSecond)));
    EXPECT_EQ(ContentsOf(scene.tree, kSecond), replacement);
  });
  EXPECT_GT(refused, 3U);
}

TEST(UndoRacesTest, NeverLeavesOldNodesInATableCreatedAnew) {
  for (const Loss loss : {Loss::kTable, Loss::kHost}) {
    AtEveryUndoStep(loss, [](UndoScene& scene, const Contents&, size_t step) {
      Contents successor;
      const Outcome outcome = scene.RevertWith(step, [&] {
        if (Exists(scene.tree, kSecond + "/host")) return;
        if (Exists(scene.tree, kTable)) RemoveAll(scene.tree, kTable);
        // Two replicas, so that `replicas` has the version that it had before.
        AddTable(scene.tree, kTable, {{"n1", "n1", true}, {"n2", "n2", true}});
        successor = ContentsOf(scene.tree, kTable);
      });
      if (successor.empty()) return Must(outcome.status);
      EXPECT_THAT(outcome, RefusesWith("created-anew"));
      EXPECT_EQ(ContentsOf(scene.tree, kTable), successor);
    });
  }
}

TEST(UndoRacesTest, IsNotLostIfItsPeerStopsBeingHealthy) {
  for (const bool fenced : {false, true}) {
    AtEveryUndoStep(Loss::kHost, [&](UndoScene& scene, const Contents&, size_t step) {
      bool in_time = false;
      const Outcome outcome = scene.RevertWith(step, [&] {
        in_time = !Exists(scene.tree, kSecond + "/host");
        fenced ? RemoveAll(scene.tree, kFirst + "/host")
               : Put(scene.tree, kFirst + "/is_lost", "1");
      });
      Must(outcome.status);
      EXPECT_EQ(scene.Value(kSecond + "/is_lost"), in_time ? "0" : "1");
      EXPECT_THAT(outcome.notes, SizeIs(in_time ? 1 : 0));
    });
  }
}

TEST(UndoRacesTest, IsLostIfAHealthyPeerAppears) {
  AtEveryUndoStep(Loss::kTable, [](UndoScene& scene, const Contents&, size_t step) {
    bool joined = false;
    Must(scene
             .RevertWith(step,
                         [&] {
                           joined = Exists(scene.tree, kTable + "/replicas");
                           if (joined) AddReplica(scene.tree, kTable, {"r3", "h3", true});
                         })
             .status);
    EXPECT_EQ(scene.Value(kFirst + "/is_lost"), joined ? "1" : "0");
    EXPECT_EQ(scene.Value(kSecond + "/is_lost"), joined ? "1" : "0");
  });
}

TEST(UndoRacesTest, GoesOnIfAPeerReleasesALockedPart) {
  AtEveryUndoStep(Loss::kHost, [](UndoScene& scene, const Contents&, size_t step) {
    Must(scene.RevertWith(step, [&] { RemoveAll(scene.tree, kLocks + "/1_0_0_0"); }).status);
    EXPECT_FALSE(Exists(scene.tree, kLocks + "/1_0_0_0"));
    EXPECT_TRUE(Exists(scene.tree, kLocks + "/1_1_1_0/b/r2"));
  });
}

}  // namespace
}  // namespace zkch::test
