// When a peer's smaller or unmutated parts stand for a part of a replica that is removed.
#include "repair/fixture.h"
#include "zkch/model/mutation.h"

namespace zkch::test {
namespace {

class PartProofTest : public RepairTest {
 protected:
  void Hold(const Names& peer, const Names& dead) {
    if (Exists(tree_, kOrders)) RemoveAll(tree_, kOrders);
    AddTable(tree_, kOrders, {{"r1", "ch1", true, peer}, {"r2", "ch2", false, dead}});
  }

  std::string LogMerge(const std::string& sources, const std::string& part,
                       const std::string& prefix = kOrders + "/log/log-") {
    return AddEntry(tree_, prefix, entries_++,
                    fmt::format("merge\n{}\ninto\n{}\ndeduplicate: 0\n", sources, part));
  }

  std::string Mutate(const std::string& partition, int64_t block) {
    std::string path = fmt::format("{}/mutations/{:010}", kOrders, entries_++);
    Put(tree_, path,
        ToString(Mutation{.create_time = "2025-01-01 00:00:00",
                          .source_replica = "r2",
                          .block_numbers = {{partition, block}},
                          .commands = "DELETE WHERE id = 1"}));
    return path;
  }

  Names Lost() { return PlanFor(DropReplicas({kR2})).actions.at(0).lost_parts; }

  int entries_ = 0;
};

TEST_F(PartProofTest, EveryBlockMustBeHeld) {
  Hold({"1_0_0_0", "1_1_2_1", "1_3_3_0"}, {"1_0_3_2"});
  EXPECT_THAT(Lost(), IsEmpty());
  for (const Names& peer : std::vector<Names>{{"1_0_0_0", "1_3_3_0"},
                                              {"1_0_0_0", "1_1_2_1"},
                                              {"1_1_2_1", "1_3_3_0"},
                                              {"1_0_0_0", "2_1_2_1", "1_3_3_0"},
                                              {"1_0_0_0", "1_1_4_1"}}) {
    Hold(peer, {"1_0_3_2"});
    EXPECT_THAT(Lost(), ElementsAre("1_0_3_2")) << ::testing::PrintToString(peer);
  }
}

TEST_F(PartProofTest, MergeEntriesShowThatAHoleIsEmpty) {
  Hold({"1_0_0_0", "1_2_2_0", "1_5_5_0"}, {"1_0_5_2"});
  LogMerge("1_0_2_1\n1_5_5_0", "1_0_5_2");
  EXPECT_THAT(Lost(), ElementsAre("1_0_5_2"));
  LogMerge("1_0_0_0\n1_2_2_0", "1_0_2_1", kR1 + "/queue/queue-");
  EXPECT_THAT(Lost(), IsEmpty());

  for (const char* sources : {"1_0_0_0\n1_1_1_0\n1_2_2_0", "1_0_0_0", "1_0_2_1"}) {
    Hold({"1_0_0_0", "1_2_2_0"}, {"1_0_2_1"});
    LogMerge(sources, "1_0_2_1");
    EXPECT_THAT(Lost(), ElementsAre("1_0_2_1")) << sources;
  }
}

TEST_F(PartProofTest, TheMutationMustStillExist) {
  Hold({"1_0_0_0", "1_1_1_0_4"}, {"1_0_0_0_4", "1_1_1_0_4"});
  Mutate("2", 4);
  Mutate("1", 5);
  EXPECT_THAT(Lost(), ElementsAre("1_0_0_0_4"));
  Mutate("1", 4);
  EXPECT_THAT(Lost(), IsEmpty());
}

TEST_F(PartProofTest, APeerThatIsLostOrWaitsToFetchProvesNothing) {
  Hold({"1_0_0_0", "1_1_1_0"}, {"1_0_1_1"});
  const std::string fetch = AddEntry(tree_, kR1 + "/queue/queue-", 0, "get\n1_0_1_1\n");
  EXPECT_THAT(Lost(), ElementsAre("1_0_1_1"));
  RemoveAll(tree_, fetch);
  Put(tree_, kR1 + "/is_lost", "1");
  EXPECT_THAT(Lost(), ElementsAre("1_0_1_1"));
}

TEST_F(PartProofTest, APlanStopsWhenItsProofIsGone) {
  for (size_t gone = 0; gone < 3; ++gone) {
    Hold({"1_0_0_0", "1_2_2_0"}, {"1_0_2_1_3"});
    const Names proof{LogMerge("1_0_0_0\n1_2_2_0", "1_0_2_1_3"), Mutate("1", 3),
                      kR1 + "/parts/1_2_2_0"};
    const Plan plan = PlanFor(DropReplicas({kR2}));
    Must(plan.status());
    RemoveAll(tree_, proof[gone]);
    Refused(plan);
  }
}

TEST_F(PartProofTest, AMutationThatIsKilledAfterTheRecheckStopsTheFence) {
  Hold({"1_0_0_0"}, {"1_0_0_0_1"});
  const std::string mutation = Mutate("1", 1);
  RunOptions options = Options();
  options.on_journal = [&](const std::string&) { RemoveAll(tree_, mutation); };
  const Outcome outcome = Apply(tree_, PlanFor(DropReplicas({kR2})), options);
  ASSERT_THAT(outcome.refusals, SizeIs(1)) << outcome.status;
  EXPECT_EQ(outcome.refusals[0].path, mutation);
  EXPECT_TRUE(Exists(tree_, kR2 + "/host"));
}

}  // namespace
}  // namespace zkch::test
