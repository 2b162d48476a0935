// The entry that tells a Replicated database's peers of a dropped or restored replica.
#include "repair/fixture.h"

namespace zkch::test {
namespace {

class DatabaseLog : public RepairTest {
 protected:
  DatabaseLog() {
    AddDatabase(tree_, kShop);
    AddDatabaseReplica(tree_, kShop, "ch1", true);
    idle_ = AddDatabaseReplica(tree_, kShop, "ch2", false);
  }

  Names Entries() { return Must(tree_.ListOne(kShop + "/log")); }

  std::string idle_;
  const std::string lock_ = kShop + "/counter_lock";
};

TEST_F(DatabaseLog, TheDropAndItsUndoEachAddAnEmptyCommittedEntry) {
  // As in a tree that was copied node by node: the counter is behind the log.
  Put(tree_, kShop + "/max_log_ptr", "8");
  const RunOptions options = Options();
  Must(Apply(tree_, PlanFor(DropReplicas({idle_})), options).status);
  const std::string entry = kShop + "/log/query-0000000009";
  EXPECT_EQ(ContentsOf(tree_, entry),
            (Contents{{entry, "version: 1\nquery: \nhosts: []\ninitiator: \n"},
                      {entry + "/active", ""},
                      {entry + "/committed", "s1|ch2"},
                      {entry + "/finished", ""},
                      {entry + "/synced", ""}}));
  Must(Undo(tree_, options.journal).status);
  EXPECT_THAT(Entries(), ElementsAre("query-0000000009", "query-0000000010"));
  EXPECT_EQ(Must(tree_.ReadOne(kShop + "/max_log_ptr")).data, "8");
  EXPECT_FALSE(Exists(tree_, lock_));
  EXPECT_THAT(Must(tree_.ListOne(kShop + "/counter")), IsEmpty());
}

TEST_F(DatabaseLog, NumbersAreDrawnAndUsedOnlyUnderTheLock) {
  size_t checked = 0;
  FaultyTree watched(tree_, [&](size_t, const Transaction& transaction) {
    for (const Operation& operation : transaction.operations()) {
      if (!operation.sequential && ParentPath(operation.path) != kShop + "/log") continue;
      EXPECT_TRUE(Exists(tree_, lock_)) << operation.path;
      ++checked;
    }
    return Fault::kNone;
  });
  Must(Apply(watched, PlanFor(DropReplicas({idle_})), Options()).status);
  EXPECT_EQ(checked, 3U);  // The first number shows that the counter is behind.
}

TEST_F(DatabaseLog, TheReplicaAndTheEntryCommitTogetherWhereverARunCrashes) {
  const Plan plan = PlanFor(DropReplicas({idle_}));
  for (size_t at = 0; Exists(tree_, idle_); ++at) {
    FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
      return step == at ? Fault::kCrashAfter : Fault::kNone;
    });
    Apply(faulty, plan, Options());
    ASSERT_THAT(Entries(), SizeIs(Exists(tree_, idle_) ? 0 : 1));
  }
}

TEST_F(DatabaseLog, AnotherSessionsLockIsNeverTaken) {
  ASSERT_TRUE(tree_.CommitAs(7, Transaction().CreateEphemeral(lock_)).applied());
  EXPECT_THAT(Refused(DropReplicas({idle_})), Refuses(lock_, "lock-held"));
}

TEST_F(DatabaseLog, ARunThatIsRefusedGivesUpTheLock) {
  FaultyTree waking(tree_, [&](size_t step, const Transaction&) {
    if (step == 1) PutEphemeral(tree_, idle_ + "/active");
    return Fault::kNone;
  });
  EXPECT_THAT(Apply(waking, PlanFor(DropReplicas({idle_})), Options()),
              Refuses(idle_ + "/active", "replica-active"));
  EXPECT_FALSE(Exists(tree_, lock_));
  EXPECT_THAT(Must(tree_.ListOne(kShop + "/counter")), IsEmpty());
  EXPECT_THAT(Entries(), IsEmpty());
}

}  // namespace
}  // namespace zkch::test
