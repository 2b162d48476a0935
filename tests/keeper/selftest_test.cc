#include "zkch/repair/selftest.h"

#include <future>

#include "base/json.h"
#include "support/keeper_stand_in.h"
#include "support/proxy.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/report/selftest.h"

namespace zkch::test {
namespace {

using CheckResult = SelftestCheck::Result;

absl::StatusOr<SelftestReport> SelftestOn(const std::string& address, int seconds = 60) {
  return RunSelftest(Must(ParseEnsembleAddress(address)), {absl::Seconds(seconds)},
                     {.apply = true});
}

Names ChecksThat(CheckResult result, const SelftestReport& report) {
  Names names;
  for (const SelftestCheck& check : report.checks) {
    if (check.result == result) names.push_back(check.name);
  }
  return names;
}

TEST(Selftest, PassesOnZooKeeperAndBothKeepers) {
  for (const std::string& server : {SharedServerAddress(), SharedKeeper().address(),
                                    SharedKeeper(KeeperRelease::k2023).address()}) {
    const LiveTree live(server);
    const SelftestReport report = Must(SelftestOn(live.address()));
    EXPECT_THAT(ChecksThat(CheckResult::kPassed, report), SizeIs(report.checks.size()))
        << RenderSelftest(report, Format::kText);
    EXPECT_TRUE(report.passed());
    EXPECT_THAT(report.server_version, ::testing::ContainsRegex("[0-9]\\.[0-9]"));
    EXPECT_EQ(report.server == ServerKind::kKeeper, server != SharedServerAddress());
    EXPECT_THAT(Must(live->ListOne("/")), IsEmpty());
  }
}

TEST(Selftest, FailsOnAServerThatBreaksAnyOneAssumption) {
  using enum KeeperFlaw;
  const std::map<std::string, std::vector<KeeperFlaw>> flaws_by_check{
      {"multi-order", {kMultiMissesItsCreates}},
      {"multi-rollback", {kMultiKeepsItsStart, kMultiBlamesItsFirst}},
      {"versions",
       {kCheckIgnoresVersion, kCheckPassesAbsentNode, kSetIgnoresVersion, kRemoveIgnoresVersion}},
      {"absence", {kCreateIgnoresExisting}},
      {"not-empty", {kRemoveIgnoresChildren}},
      {"node-stat", {kSetKeepsVersion, kSetKeepsMzxid, kCzxidIsConstant}},
      {"parent-stat",
       {kCreateKeepsCversion, kCreateKeepsPzxid, kRemoveKeepsCversion, kChildCountIsZero}},
      {"counter", {kCounterSkipsPlainCreates, kCounterFallsOnRemove}},
      {"ephemerals", {kEphemeralHasNoOwner, kEphemeralOutlivesSession}},
      {"denied-write", {kDeniedWriteLooksApplied}},
      {"denied-read", {kDeniedReadLooksAbsent}},
      {"multi-read", {kMultiReadOmitsAChild, kMultiReadGivesWrongStat}},
      {"sync", {kSyncDoesNotCatchUp}},
      {"limits", {kLargeValueIsCut, kLongListingIsCut}}};
  int tried = 0;
  for (const auto& [check, flaws] : flaws_by_check) {
    for (const KeeperFlaw flaw : flaws) {
      const KeeperStandIn keeper({.min_session_timeout = absl::Seconds(1), .flaw = flaw});
      // That flaw shows only once the session has timed out.
      const SelftestReport report =
          Must(SelftestOn(keeper.address(), flaw == kEphemeralOutlivesSession ? 3 : 60));
      SCOPED_TRACE(RenderSelftest(report, Format::kText));
      EXPECT_THAT(ChecksThat(CheckResult::kFailed, report), Contains(check))
          << static_cast<int>(flaw);
      EXPECT_FALSE(report.passed());
      EXPECT_EQ(report.status, absl::OkStatus());
      EXPECT_THAT(report.checks, SizeIs(flaws_by_check.size()));
      const auto tree = Must(Connect(Must(ParseEnsembleAddress(keeper.address()))));
      EXPECT_THAT(Must(tree->ListOne("/")), ElementsAre("keeper"));
      ++tried;
    }
  }
  EXPECT_EQ(tried, static_cast<int>(kLastKeeperFlaw));
}

TEST(Selftest, PassesWhatZkchWorksAround) {
  const KeeperStandIn modest({.multi_read = false, .max_request_size = 10'000});
  const SelftestReport report = Must(SelftestOn(modest.address()));
  EXPECT_TRUE(report.passed()) << RenderSelftest(report, Format::kText);
  EXPECT_THAT(ChecksThat(CheckResult::kSkipped, report), ElementsAre("multi-read"));
  EXPECT_THAT(report.checks.back().detail, HasSubstr("8 KiB"));

  const KeeperStandIn tiny({.max_request_size = 1000});
  EXPECT_THAT(ChecksThat(CheckResult::kFailed, Must(SelftestOn(tiny.address()))),
              ElementsAre("limits"));
}

TEST(Selftest, LeavesAloneWhatItDidNotMake) {
  const LiveTree live(SharedKeeper(KeeperRelease::k2023).address());
  const auto refused = FailsWith(absl::StatusCode::kFailedPrecondition, "did not make");
  Put(*live, "/zkch-selftest", "someone's");
  EXPECT_THAT(SelftestOn(live.address()), refused);
  Put(*live, "/zkch-selftest", "Scratch node of zkch selftest");
  Put(*live, "/zkch-selftest/someone");
  EXPECT_THAT(SelftestOn(live.address()), refused);
  RemoveAll(*live, "/zkch-selftest");

  // It makes no node that it could not remove.
  SharedKeeper(KeeperRelease::k2023)
      .SetAcl(live.chroot(), {{wire::kAll - wire::kDelete, "world", "anyone"}});
  EXPECT_THAT(SelftestOn(live.address()), FailsWith(absl::StatusCode::kPermissionDenied, "parent"));
  EXPECT_THAT(Must(live->ListOne("/")), IsEmpty());
}

class SelftestCommand : public ::testing::Test {
 protected:
  // Sends the signal while a transaction of the third check is on its way.
  RunResult Interrupt(int signal) {
    std::promise<const Process*> started;
    proxy_.Before(Opcode::kMulti, 9, [&] { started.get_future().get()->Kill(signal); });
    const Process tool = StartTool("zkch", Args());
    started.set_value(&tool);
    return tool.Wait();
  }
  Names Args() const {
    return {"selftest",  "--apply", "--server", proxy_.address() + live_.chroot(),
            "--timeout", "60s"};
  }

  const KeeperStandIn keeper_{{.dropped_session_timeout = absl::Milliseconds(700)}};
  const LiveTree live_{keeper_.address()};
  ZooKeeperProxy proxy_{live_.server()};
};

TEST_F(SelftestCommand, WritesNothingWithoutApply) {
  Names args = Args();
  std::erase(args, "--apply");
  const RunResult dry = Tool("zkch", args);
  EXPECT_EQ(dry.exit_code, 0) << dry;
  EXPECT_THAT(dry.out,
              AllOf(HasSubstr("multi-rollback"), HasSubstr("Dry run"), Not(HasSubstr("passed"))));
  EXPECT_EQ(proxy_.Count(Opcode::kMulti), 0);
  args.emplace_back("/absent");
  EXPECT_EQ(Tool("zkch", args).exit_code, 2);
}

TEST_F(SelftestCommand, ExitsWith1AndNamesTheFailedCheck) {
  const KeeperStandIn keeper({.flaw = KeeperFlaw::kRemoveIgnoresChildren});
  const RunResult run =
      Tool("zkch", {"selftest", "--apply", "--format", "json", "--server", keeper.address()});
  EXPECT_EQ(run.exit_code, 1) << run;
  const json::object report = Must(ParseJsonObject(run.out));
  EXPECT_EQ(report.at("passed"), false);
  EXPECT_EQ(report.at("checks").at(4).at("name"), "not-empty");
  EXPECT_EQ(report.at("checks").at(4).at("result"), "failed");
}

TEST_F(SelftestCommand, CleansUpAtOnceAfterSigtermAndInTheNextRunAfterSigkill) {
  const RunResult stopped = Interrupt(SIGTERM);
  EXPECT_EQ(stopped.exit_code, 4) << stopped;
  EXPECT_THAT(Must(live_->ListOne("/")), IsEmpty());

  EXPECT_EQ(Interrupt(SIGKILL).exit_code, 128 + SIGKILL);
  EXPECT_TRUE(Exists(*live_, "/zkch-selftest/multi-order"));
  const RunResult next = Tool("zkch", Args());
  EXPECT_EQ(next.exit_code, 0) << next;
  EXPECT_THAT(next.out, HasSubstr("an earlier run"));
  EXPECT_THAT(Must(live_->ListOne("/")), IsEmpty());
}

TEST_F(SelftestCommand, ALostConnectionFailsNoCheckAndLeavesNothing) {
  proxy_.LoseReply(Opcode::kMulti, 9);
  const RunResult run = Tool("zkch", Args());
  EXPECT_EQ(run.exit_code, 4) << run;
  EXPECT_THAT(run.out, AllOf(HasSubstr("did not finish"), Not(HasSubstr("FAILED"))));
  EXPECT_THAT(Must(live_->ListOne("/")), IsEmpty());
}

}  // namespace
}  // namespace zkch::test
