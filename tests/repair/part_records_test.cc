// The records of parts that a server does not have.
#include "repair/fixture.h"

namespace zkch::test {
namespace {

class PartRecords : public RepairTest {
 protected:
  std::vector<ServerAnswers>& answers() { return request_.check.evidence.answers; }
  MissingPart& missing() { return answers()[0].disagreements->at(0).not_on_disk.at(0); }

  Outcome ApplyAsking(const Plan& plan) {
    RunOptions options = Options();
    options.answers = answers();
    return Apply(tree_, plan, options);
  }

  Request request_ = AddRecordsNotOnDisk(tree_, 1);
  const std::string record_ = kR1 + "/parts/1_1_1_0";
};

TEST_F(PartRecords, GoAndComeBackWhole) {
  const Contents before = ContentsOf(tree_);
  const Outcome outcome = ApplyAsking(Must(PlanFromJson(PlanToJson(PlanFor(request_)))));
  Must(outcome.status);
  EXPECT_THAT(Must(tree_.ListOne(kR1 + "/parts")), ElementsAre("1_1_20_1"));
  Must(Undo(tree_, outcome.journal).status);
  EXPECT_EQ(ContentsOf(tree_), before);
}

TEST_F(PartRecords, DoNotComeBackIntoAnotherReplica) {
  const Outcome outcome = ApplyAsking(PlanFor(request_));
  Must(outcome.status);
  RemoveAll(tree_, kR1);
  AddReplica(tree_, kOrders, {"r1", "ch1", true});
  Undo(tree_, outcome.journal).status.IgnoreError();
  EXPECT_FALSE(Exists(tree_, record_));
}

TEST_F(PartRecords, StayUnlessTheServerSaysSoAgain) {
  const Plan plan = PlanFor(request_);
  ASSERT_THAT(plan.actions, SizeIs(1));
  Refused(plan);
  missing().covered_by.clear();
  EXPECT_TRUE(absl::IsFailedPrecondition(ApplyAsking(plan).status));
  EXPECT_TRUE(Exists(tree_, record_));
}

TEST_F(PartRecords, StayIfNothingCoversThem) {
  missing().covered_by.clear();
  const Plan plan = PlanFor(request_);
  EXPECT_THAT(plan.actions, IsEmpty());
  ASSERT_THAT(plan.skipped, SizeIs(1));
  EXPECT_EQ(plan.skipped[0].code, "part-not-covered");

  Put(tree_, kR1 + "/parts/1_2_20_1");
  missing().covered_by = "1_2_20_1";
  EXPECT_THAT(PlanFor(request_), Refuses(record_, "part-not-covered"));
}

TEST_F(PartRecords, StayOnTheWordOfSavedAnswers) {
  answers()[0].file = "ch1.json";
  EXPECT_THAT(PlanFor(request_).actions, IsEmpty());
}

TEST_F(PartRecords, StayIfTheyHoldSomethingForeign) {
  Put(tree_, record_ + "/notes", "mine");
  EXPECT_THAT(ApplyAsking(PlanFor(request_)), Refuses(record_ + "/notes", "foreign-node"));
  EXPECT_TRUE(Exists(tree_, record_ + "/columns"));
}

}  // namespace
}  // namespace zkch::test
