// The doctor's advice, followed on real servers. Every test ends by counting the rows.
#include "base/text.h"
#include "doctor/patient.h"
#include "modern/drill.h"
#include "zkch/config/inventory.h"

namespace zkch::test {
namespace {

class RemedyDrill : public DrillTest {
 protected:
  RemedyDrill() : DrillTest(2) { CreateFilled("t"); }

  std::vector<Finding> Await(const std::string& kind, CheckOptions options = {}) {
    options.stuck_after = absl::ZeroDuration();
    std::vector<Finding> found;
    WaitUntil([&] { return !(found = OfKind(Examine(tree(), options), kind)).empty(); }, kind);
    return found;
  }

  // Runs the remedy's lines that start with `verb`, of which there must be one or more.
  std::string Follow(const Finding& finding, size_t index, std::string_view verb) {
    std::optional<std::string> output;
    for (const std::string& line : finding.remedy) {
      if (line.starts_with(verb)) output = output.value_or("") + Sql(index, line) + "\n";
    }
    if (!output) throw std::runtime_error(fmt::format("no {} in: {}", verb, TextOf(finding)));
    return *output;
  }

  void StartAlter(const std::string& commands) {
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0, mutations_sync = 0");
  }

  void AwaitFailure() {
    AwaitResult(0, "SELECT count() FROM system.mutations WHERE latest_fail_reason != ''", "1");
  }

  // The steps that all-replicas-lost gives.
  void RestoreFromScratch() {
    cluster_.QueryAll("DETACH TABLE shop.t SYNC");
    Change({"drop-table", "/tables/t", "--accept", "data-loss", "--accept", "owner-alive"});
    cluster_.QueryAll("ATTACH TABLE shop.t");
    cluster_.QueryAll("SYSTEM RESTORE REPLICA shop.t");
  }
};

TEST_F(RemedyDrill, ATableWhoseReplicasAreAllLostIsRestored) {
  for (const std::string name : {"r1", "r2"})
    Put(tree(), "/tables/t/replicas/" + name + "/is_lost", "1");
  EXPECT_THAT(TextOf(Await("all-replicas-lost").at(0)), HasSubstr("error 517"));
  RestoreFromScratch();
  ExpectWorking("shop.t");
}

TEST_F(RemedyDrill, ATableMovesToANewPathByItsPartitions) {
  cluster_.QueryAll(CreateQuery("moved"));
  cluster_.WaitUntilWritable("shop.moved");
  for (const char* partition : {"0", "1"}) {
    Sql(0, fmt::format("ALTER TABLE shop.moved ATTACH PARTITION {} FROM shop.t", partition));
  }
  ExpectWorking("shop.moved");
}

TEST_F(RemedyDrill, AFailingUpdateIsKilled) {
  StartAlter("UPDATE s = toString(toUInt32(s)) WHERE 1");
  AwaitFailure();
  Follow(Await("mutation-stuck").at(0), 0, "KILL MUTATION");
  ExpectWorking("shop.t");
}

TEST_F(RemedyDrill, TheKillSparesAMutationThatOnlyWaits) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("UPDATE s = 'new' WHERE 1");
  Follow(Await("mutation-stuck").at(0), 0, "KILL MUTATION");
  cluster_.QueryAll("SYSTEM START MERGES shop.t");
  ExpectWorking("shop.t");
  EXPECT_THAT(cluster_.QueryAll("SELECT DISTINCT s FROM shop.t"), Each("new\n"));
}

TEST_F(RemedyDrill, AMutationBehindAMergeIsNotToBeKilled) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 0");
  Await("merge-stuck");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t PULL");
  StartAlter("UPDATE s = 'new' WHERE 1");
  EXPECT_THAT(
      TextOf(Await("mutation-stuck").at(0)),
      AllOf(HasSubstr("waits for the merge into 1_0_0_1"), Not(HasSubstr("KILL MUTATION"))));
  cluster_.QueryAll("SYSTEM START MERGES shop.t");
  ExpectWorking("shop.t");
  EXPECT_THAT(cluster_.QueryAll("SELECT DISTINCT s FROM shop.t"), Each("new\n"));
}

TEST_F(RemedyDrill, AFailedModifyColumnIsChangedBackBeforeItIsKilled) {
  StartAlter("MODIFY COLUMN s UInt32");
  AwaitFailure();
  const Finding finding = Await("mutation-stuck").at(0);
  EXPECT_THAT(TextOf(finding),
              AllOf(HasSubstr("first change the type back"), Not(HasSubstr("KILL MUTATION"))));
  EXPECT_THAT(Follow(finding, 0, "SELECT DISTINCT"), HasSubstr("s\tString"));

  StartAlter("MODIFY COLUMN s String");
  Sql(0, "KILL MUTATION WHERE mutation_id = '0000000000'");
  for (const size_t index : {0, 1}) {
    AwaitResult(index, "SELECT groupArray(is_done) FROM system.mutations", "[1]");
  }
  EXPECT_THAT(cluster_.QueryAll("SELECT s FROM shop.t ORDER BY id"), Each("x\n5\n7\n"));
  ExpectWorking("shop.t");
}

}  // namespace
}  // namespace zkch::test
