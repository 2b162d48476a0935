// Every kind of plan, its undo and a restore, on the stand-in for ClickHouse Keeper.
#include "repair/scenarios.h"
#include "support/keeper_stand_in.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/dump.h"

namespace zkch::test {
namespace {

class OnKeeper : public ::testing::TestWithParam<Scenario> {
 protected:
  void SetUp() override {
    AddTable(start_, "/clickhouse/tables/bystander", {{"r9", "ch9", true, Parts(1)}});
    request_ = GetParam().build(start_);
  }

  RunOptions Journal(const std::string& name) const {
    return {.journal = files_ / name, .answers = request_.check.evidence.answers};
  }
  static Contents Kept(TreeReader& tree) {
    return WithoutEmptyEntries(ContentsOf(tree, "/clickhouse"));
  }
  static std::unique_ptr<TreeWriter> Open(const KeeperStandIn& keeper) {
    return Must(Connect(Must(ParseEnsembleAddress(keeper.address())), {absl::Seconds(60)}));
  }

  MemoryTree start_;
  Request request_;
  TempDir files_;
};

// A run is first denied each right in turn, which the stand-in watches, and is then resumed.
TEST_P(OnKeeper, ADeniedRunHarmsNothingAndEndsAsOnZooKeeperOnceAllowed) {
  KeeperStandIn keeper({.release = KeeperRelease::k2023});
  keeper.Import(start_);
  const auto tree = Open(keeper);
  const auto grant = [&](int32_t rights) {
    for (const auto& [path, data] : ContentsOf(*tree, "/clickhouse"))
      keeper.SetAcl(path, {{rights, "world", "anyone"}});
  };
  const Plan plan = Must(MakePlan(*tree, request_));
  const Contents before = Kept(*tree);
  Must(Apply(start_, Must(MakePlan(start_, request_)), Journal("model")).status);

  grant(wire::kRead);
  const RunOptions options = Journal("run");
  absl::Status status = Apply(*tree, plan, options).status;
  EXPECT_TRUE(absl::IsPermissionDenied(status)) << status;
  EXPECT_EQ(Kept(*tree), before);
  for (const int32_t lacking : {wire::kDelete, wire::kCreate, wire::kWrite, wire::kAdmin}) {
    if (!absl::IsPermissionDenied(status)) break;
    grant(wire::kAll - lacking);
    status = Resume(*tree, options.journal, options).status;
  }
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_EQ(Kept(*tree), Kept(start_));
}

TEST_P(OnKeeper, UndoEndsAsOnZooKeeperAndIsNotDoneWhileDenied) {
  KeeperStandIn keeper({.release = KeeperRelease::k2023});
  keeper.Import(start_);
  const auto tree = Open(keeper);
  Must(Apply(*tree, Must(MakePlan(*tree, request_)), Journal("run")).status);
  Must(Apply(start_, Must(MakePlan(start_, request_)), Journal("model")).status);
  const Contents done = Kept(*tree);
  const absl::Status expected = Undo(start_, files_ / "model").status;

  for (const auto& [path, data] : done) keeper.SetAcl(path, {{wire::kRead, "world", "anyone"}});
  if (Kept(start_) != done) {
    EXPECT_THAT(Undo(*tree, files_ / "run").status,
                FailsWith(absl::StatusCode::kPermissionDenied, ""));
    EXPECT_EQ(Kept(*tree), done);
  }
  for (const auto& [path, data] : done) keeper.SetAcl(path, {});
  EXPECT_EQ(Undo(*tree, files_ / "run").status.code(), expected.code());
  EXPECT_EQ(Kept(*tree), Kept(start_));
}

INSTANTIATE_TEST_SUITE_P(Plans, OnKeeper, ::testing::ValuesIn(Scenarios()),
                         ::testing::PrintToStringParamName());

TEST(RestoreOnKeeper, IsNotDoneWhileDenied) {
  MemoryTree source;
  AddTable(source, kOrders, {{"r2", "ch2", false, Parts(3)}});
  const TempDir files;
  Must(SaveDump(source, files / "dump"));
  KeeperStandIn& keeper = SharedKeeper(KeeperRelease::k2023);
  const LiveTree live(keeper.address());
  const Plan plan = Must(MakePlan(*live, {.repair = Repair::kRestore, .source = {files / "dump"}}));
  keeper.SetAcl(live.chroot(), {{wire::kRead, "world", "anyone"}});
  EXPECT_THAT(Apply(*live, plan, {.journal = files / "journal"}).status,
              FailsWith(absl::StatusCode::kPermissionDenied, "/clickhouse"));
  EXPECT_THAT(ContentsOf(*live), SizeIs(1));
  keeper.SetAcl(live.chroot(), {});
  EXPECT_EQ(Resume(*live, files / "journal").status, absl::OkStatus());
  EXPECT_EQ(ContentsOf(*live), ContentsOf(source));
}

}  // namespace
}  // namespace zkch::test
