// Mutations that fail, and those that only seem to.
#include "drills/fixtures.h"

namespace zkch::test {
namespace {

class MutationDrill : public ModernDrill {
 protected:
  MutationDrill() : ModernDrill(3) {}

  void StartAlter(const std::string& commands) {
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0, mutations_sync = 0");
  }

  void StartFailing(const std::string& commands) {
    StartAlter(commands);
    for (size_t i = 0; i < cluster_.size(); ++i)
      AwaitResult(i, "SELECT count() FROM system.mutations WHERE latest_fail_reason != ''", "1");
  }

  void ExpectStrings(const std::string& strings) {
    EXPECT_THAT(cluster_.QueryAll("SELECT s FROM shop.t ORDER BY id"), Each(strings));
  }
};

TEST_F(MutationDrill, MutationStuckOnThreeReplicasIsOneFinding) {
  StartFailing("UPDATE s = toString(toUInt32(s)) WHERE 1");
  WaitUntil([&] { return follower_.Findings().size() == 1; }, "the other partition to be mutated");
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckWithMergesStoppedIsSpared) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("UPDATE s = 'new' WHERE 1");
  follower_.Follow(follower_.Await("mutation-stuck"));
  follower_.knows = {"nobody has stopped merges"};
  follower_.Heal();
  ExpectStrings("new\nnew\nnew\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckBehindAFailingMergeIsInnocent) {
  // A merge computes the new column, and fails on the row whose s is 'x'.
  Sql(0, "ALTER TABLE shop.t ADD COLUMN n UInt32 DEFAULT toUInt32(s) SETTINGS alter_sync = 2");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 0");
  for (size_t i = 0; i < cluster_.size(); ++i)
    AwaitResult(i, "SELECT count() FROM system.replication_queue WHERE last_exception != ''", "1");
  StartAlter("UPDATE s = concat(s, '!') WHERE id = 1");
  json::object finding;
  WaitUntil([&] { return !(finding = follower_.Await("mutation-stuck")).at("cause").is_null(); },
            "the merge to be blamed");
  EXPECT_EQ(Field(finding.at("cause"), "kind"), "merge-stuck");
  for (const json::value& each : follower_.Findings()) follower_.Follow(each.as_object());
  EXPECT_THAT(follower_.output(), HasSubstr("Cannot parse string"));

  // Only a person knows what the default should be.
  StartAlter("MODIFY COLUMN n UInt32 DEFAULT toUInt32OrZero(s)");
  WaitUntil([&] { return follower_.Findings().empty(); }, "the merge and the mutation to finish");
  ExpectStrings("x!\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnGetsItsTypeBack) {
  StartFailing("MODIFY COLUMN s UInt32");
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck")), HasSubstr("The column s was String"));
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnIsBlamedAndNotTheAlterBehindIt) {
  Sql(0, "ALTER TABLE shop.t ADD COLUMN k UInt8 DEFAULT 1 SETTINGS alter_sync = 2");
  Sql(0, "ALTER TABLE shop.t MATERIALIZE COLUMN k SETTINGS mutations_sync = 2");
  StartFailing("MODIFY COLUMN s UInt32");
  StartAlter("MODIFY COLUMN k UInt64");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t PULL");
  WaitUntil([&] { return follower_.Findings().size() == 1; }, "one finding");
  EXPECT_THAT(Field(follower_.Await("mutation-stuck"), "summary"), HasSubstr("`s` UInt32"));
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  EXPECT_THAT(cluster_.QueryAll("SELECT sum(k), any(toTypeName(k)) FROM shop.t"),
              Each("3\tUInt64\n"));
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnThatDoesNotFailKeepsItsType) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("MODIFY COLUMN s Nullable(String)");
  for (size_t i = 0; i < cluster_.size(); ++i)
    AwaitResult(i, "SELECT any(toTypeName(s)) FROM shop.t", "Nullable(String)");
  EXPECT_THAT([&] { follower_.Follow(follower_.Await("mutation-stuck")); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("Code: 395")));
  follower_.knows = {"nobody has stopped merges"};
  follower_.Heal();
  EXPECT_EQ(Sql(0, "SELECT any(toTypeName(s)) FROM shop.t"), "Nullable(String)");
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
