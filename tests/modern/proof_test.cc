// A dead replica is ahead of its peer, which has the same rows unmerged or unmutated.
#include "modern/drill.h"

namespace zkch::test {
namespace {

class AheadOfItsPeer : public DrillTest {
 protected:
  AheadOfItsPeer() : DrillTest(2) {
    cluster_.QueryAll(CreateQuery("t"));
    cluster_.InsertEverywhere("shop.t", "VALUES (1, 'x'), (2, '5'), (3, '7')");
    Sql(0, "SYSTEM STOP MERGES shop.t");
  }

  void MutateOnTheSecondAndLoseIt() {
    Sql(1, "ALTER TABLE shop.t UPDATE s = 'new' WHERE id = 3 SETTINGS mutations_sync = 1");
    server(1).Wipe();
  }

  const Names drop_{"drop-replica", "shop.t/replicas/r2"};
};

TEST_F(AheadOfItsPeer, ItGoesWithoutAWaiverAndThePeerCatchesUp) {
  Sql(1, "OPTIMIZE TABLE shop.t FINAL SETTINGS alter_sync = 1");
  MutateOnTheSecondAndLoseIt();
  EXPECT_THAT(Zkch(0, Applying(drop_)), HasSubstr("in smaller or unmutated parts"));
  Sql(0, "SYSTEM START MERGES shop.t");
  AwaitResult(0, "SELECT arraySort(groupArray((id, s))) FROM shop.t",
              "[(1,'x'),(2,'5'),(3,'new')]");
  ExpectWorking("shop.t");
}

TEST_F(AheadOfItsPeer, AKilledMutationIsALoss) {
  MutateOnTheSecondAndLoseIt();
  Zkch(0, drop_);
  Sql(0, "KILL MUTATION WHERE table = 't'");
  WaitUntil([&] { return Must(tree().ListOne("/tables/t/mutations")).empty(); }, "the KILL");
  EXPECT_THAT(Zkch(3, drop_), HasSubstr("--accept data-loss"));
}

}  // namespace
}  // namespace zkch::test
