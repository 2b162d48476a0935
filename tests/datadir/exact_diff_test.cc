#include <fmt/format.h>

#include "zkch/view/exact_diff.h"

#include "datadir/copies.h"
#include "support/faulty_tree.h"

namespace zkch::test {
namespace {

class ExactDiffTest : public ::testing::Test {
 protected:
  // "kind path" for each difference.
  Names Compare(TreeReader& a, TreeReader& b, const ExactDiffOptions& options = {}) {
    diff_ = Must(DiffExactly(*Must(ViewAsSource(a)), *Must(ViewAsSource(b)), options));
    Names lines;
    for (const Difference& each : diff_.differences) lines.push_back(each.kind + " " + each.path);
    return lines;
  }
  Names Compare(const ExactDiffOptions& options = {}) { return Compare(*a_, *b_, options); }

  std::unique_ptr<MemoryTree> a_ = UsedTable();
  std::unique_ptr<MemoryTree> b_ = UsedTable();
  ClusterDiff diff_;
};

TEST_F(ExactDiffTest, LeavesAsideWhatACopyNeedNotHave) {
  PutEphemeral(*a_, "/t/replicas/r1/is_active");
  Put(*b_, "/zookeeper/quota");
  Put(*b_, "/t/log/log-0000000007", "entry");
  EXPECT_THAT(Compare(), IsEmpty());
  EXPECT_EQ(diff_.nodes_compared, ContentsOf(*UsedTable()).size());
}

TEST_F(ExactDiffTest, FindsEachKindOfDifference) {
  PutEphemeral(*a_, "/t/replicas/r1/is_active");
  Put(*b_, "/t/replicas/r1/is_active");
  Put(*a_, "/gone/a/b");
  Put(*b_, "/t/log/log-0000000007", "other");
  Put(*b_, "/t/metadata", Must(b_->ReadOne("/t/metadata")).data);
  ForceCounter(*b_, "/t/block_numbers/all", 41);
  CommitOrThrow(*b_, Transaction().Remove("/private", 0).Create("/private", "password"));
  EXPECT_THAT(
      Compare(),
      ElementsAre("node-removed /gone", "acl-changed /private",
                  "counter-changed /t/block_numbers/all", "value-changed /t/log/log-0000000007",
                  "version-changed /t/metadata", "node-added /t/replicas/r1/is_active"));
  EXPECT_EQ(diff_.differences.front().summary, "only in A, with 2 nodes below it");
  EXPECT_THAT(Compare({.paths = {"/private", "/gone"}, .exclude = {"/gone"}}),
              ElementsAre("acl-changed /private"));
  Put(*a_, "/gone too");
  EXPECT_THAT(Compare({.max_listed = 1}), SizeIs(6));
  EXPECT_EQ(diff_.unlisted, 1);
}

TEST_F(ExactDiffTest, ACounterThatLagsBehindThePartsIsNotTakenToBeRight) {
  a_ = UsedTable(4);
  b_ = UsedTable(0);
  EXPECT_THAT(Compare(), ElementsAre("counter-changed /t/block_numbers/all"));
  EXPECT_THAT(Compare(*b_, *a_), ElementsAre("counter-changed /t/block_numbers/all"));
  EXPECT_THAT(Compare(*UsedTable(1), *a_), SizeIs(1));
  EXPECT_THAT(Compare(*UsedTable(1), *a_, {.restored = true}), IsEmpty());
}

TEST_F(ExactDiffTest, OfKeepersCountersItKnowsOnlyBounds) {
  a_->SetOrigin({ServerKind::kKeeper});
  a_->SetChildVersion("/t/block_numbers/all", 40);  // As its converter leaves it.
  EXPECT_THAT(Compare(), IsEmpty());
  EXPECT_THAT(diff_.not_compared, Contains(HasSubstr("Keeper")));
  EXPECT_THAT(Compare(*b_, *a_), IsEmpty());
  EXPECT_THAT(Compare(*a_, *UsedTable(90)), IsEmpty());
  EXPECT_THAT(Compare(*a_, *UsedTable(20)), SizeIs(1));
  EXPECT_THAT(Compare(*UsedTable(90), *a_), SizeIs(1));
  ForceCounter(*b_, "/t/log", 9);
  EXPECT_THAT(Compare(), ElementsAre("counter-changed /t/log"));
}

TEST_F(ExactDiffTest, UnreadableIsNotAbsent) {
  b_->SetUnreadable("/t/replicas", absl::PermissionDeniedError("no"));
  EXPECT_THAT(Compare(), IsEmpty());
  EXPECT_THAT(diff_.gaps, SizeIs(1));
  EXPECT_THAT(Compare(*b_, *a_), IsEmpty());
  EXPECT_THAT(diff_.gaps, SizeIs(1));
}

TEST_F(ExactDiffTest, ReadsAnAssumedAclBeforeItCallsItDifferent) {
  MemoryTree tree;
  Transaction fill;
  for (int i = 0; i < 12000; ++i) {
    fill.Create(fmt::format("/n{:05}", i), "", i == 11001 ? OwnerAcl() : Acl());
  }
  CommitOrThrow(tree, fill);
  FaultyTree server(tree);
  EXPECT_THAT(Compare(tree, server), IsEmpty());
  EXPECT_THAT(diff_.not_compared, Contains(HasSubstr("assumed")));
}

TEST_F(ExactDiffTest, TheToolShowsUpANodeByNodeCopy) {
  const std::string original = CapturePath("ch26-healthy");
  LiveTree copy;
  copy.Load(*LoadCapture("ch26-healthy"));
  EXPECT_THAT(Tool("zkch", {"diff", original, copy.address()}),
              Exits(0, "Not compared: sequence counters, versions"));
  const RunResult run =
      Tool("zkch", {"diff", original, copy.address(), "--exact", "--format", "json"});
  EXPECT_EQ(run.exit_code, 1);
  const json::value report = json::parse(run.out);
  std::set<std::string> kinds;
  for (const json::value& each : report.at("differences").as_array()) {
    kinds.insert(TextOf(each.at("kind")));
  }
  EXPECT_THAT(kinds, ElementsAre("counter-changed", "version-changed"));
  EXPECT_THAT(Tool("zkch", {"diff", original, original, "--exact"}), Exits(0, "No difference"));
  EXPECT_THAT(Tool("zkch", {"diff", original, original, "--exact", "--root", "/typo"}),
              Exits(2, "nothing to compare"));
}

TEST_F(ExactDiffTest, TheToolPrintsNoValueAndNoHash) {
  CommitOrThrow(*b_, Transaction().Remove("/private", 0).Create("/private", "another"));
  const SavedTree a(*a_);
  const SavedTree b(*b_);
  for (const char* format : {"text", "json"}) {
    const RunResult run = Tool("zkch", {"diff", a.path(), b.path(), "--exact", "--format", format});
    EXPECT_THAT(run, AllOf(Exits(1, "acl-changed"), Exits(1, "value-changed")));
    EXPECT_THAT(run.out, AllOf(Not(HasSubstr("password")), Not(HasSubstr(kOwnerHash))));
  }
}

}  // namespace
}  // namespace zkch::test
