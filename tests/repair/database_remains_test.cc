// A Replicated database that has no replica left.
#include "doctor/patient.h"
#include "repair/fixture.h"

namespace zkch::test {
namespace {

class DatabaseRemainsTest : public RepairTest {
 protected:
  DatabaseRemainsTest() {
    tree_.SetNow(absl::FromUnixSeconds(1'700'000'000));
    AddPair(tree_, kOrders);
    AddDatabase(tree_, kShop);
    Put(tree_, kShop + "/metadata/events",
        fmt::format("ATTACH TABLE _ UUID '{}' (id UInt8) ENGINE = ReplicatedMergeTree", kSharedId));
    RemoveAll(tree_, kShop + "/replicas");
    tree_.SetNow(tree_.Now() + absl::Hours(2));
  }

  Finding Found() { return TheOnly(Examine(tree_, clean_.check), "half-dropped-database"); }

  void ExpectKept(std::string_view code) {
    EXPECT_EQ(Found().verdict, Verdict::kSuspect);
    const Plan plan = PlanFor(clean_);
    EXPECT_THAT(plan.actions, IsEmpty());
    EXPECT_THAT(plan.skipped, ElementsAre(::testing::Field(&Refusal::code, std::string(code))));
  }

  Request clean_{.repair = Repair::kClean};
};

TEST_F(DatabaseRemainsTest, AreCleanedAndPutBack) {
  EXPECT_EQ(Found().verdict, Verdict::kOrphan);
  EXPECT_THAT(Found().steps.at(0).argv, ElementsAre("zkch", "clean", kShop));
  const Contents before = ContentsOf(tree_);
  const RunOptions options = Options();
  Must(Apply(tree_, PlanFor(clean_), options).status);
  EXPECT_FALSE(Exists(tree_, kShop));
  Must(Undo(tree_, options.journal, {}).status);
  EXPECT_EQ(ContentsOf(tree_), before);
}

TEST_F(DatabaseRemainsTest, DefinitionsThatAServerCouldStillUseNeedAWaiver) {
  Put(tree_, kShop + "/replicas");
  EXPECT_THAT(Found().steps, IsEmpty());
  EXPECT_THAT(Found().otherwise.back().steps.at(0).argv, Contains("data-loss=" + kShop));
  Refused(clean_);
  Do(Accepting(clean_, {"data-loss=" + kShop}));
  EXPECT_FALSE(Exists(tree_, kShop));
}

TEST_F(DatabaseRemainsTest, StayWhileYoung) {
  clean_.check.min_age = absl::Hours(3);
  ExpectKept(refusal::kTooYoung);
}

TEST_F(DatabaseRemainsTest, StayAroundAForeignOrEphemeralNode) {
  Put(tree_, kShop + "/log/notes", "mine");
  ExpectKept(refusal::kForeignNode);
  RemoveAll(tree_, kShop + "/log/notes");
  PutEphemeral(tree_, kShop + "/counter_lock");
  ExpectKept(refusal::kEphemeralNode);
}

TEST_F(DatabaseRemainsTest, StayWhileATableOfTheirsIsActive) {
  AddPair(tree_, "/clickhouse/tables/" + kSharedId + "/01");
  ExpectKept(refusal::kReplicaActive);
  Refused(DropTables({kShop}));
}

TEST_F(DatabaseRemainsTest, StayWhileAnInventoryClaimsThem) {
  clean_.check.evidence.inventories = {
      {{"ch9"}, {.items = {{.database = "shop", .path = "/clickhouse/databases/{database}"}}}}};
  ExpectKept(refusal::kClaimed);
  clean_.check.evidence.inventories[0].inventory.items[0].database = "other";
  EXPECT_EQ(Found().verdict, Verdict::kOrphan);
}

TEST_F(DatabaseRemainsTest, AreNotInferredFromWhatIsUnreadable) {
  AddDatabaseReplica(tree_, kShop, "ch1", true);
  tree_.SetUnreadable(kShop + "/replicas", absl::PermissionDeniedError(""));
  EXPECT_THAT(OfKind(Examine(tree_), "half-dropped-database"), IsEmpty());
  EXPECT_THAT(PlanFor(clean_).actions, IsEmpty());
}

}  // namespace
}  // namespace zkch::test
