// The tools, against real ZooKeeper servers and the Keeper stand-in, which fail.
#include <atomic>
#include <thread>

#include "repair/fixture.h"
#include "support/keeper_stand_in.h"
#include "support/proxy.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/members.h"

namespace zkch::test {
namespace {

// Enough for several transactions.
constexpr int kManyParts = 1200;

// The dead ch2 has a replica beside a live one, and a table of its own. Returns what must remain.
Contents AddDeadHost(LiveTree& live) {
  MemoryTree source;
  AddPair(source, kOrders, kManyParts);
  AddTable(source, kOrders2, {{"r2", "ch2"}});
  live.Load(source);
  RemoveAll(source, kR2);
  RemoveAll(source, kOrders2);
  return ContentsOf(source);
}

class LiveRepair : public ::testing::Test {
 protected:
  Names DropHostArgs(const std::string& server) const {
    return {"drop-host", "ch2", "--apply", "--server", server, "--journal", journal_};
  }

  RunResult ResumeOn(const std::string& server) const {
    return Tool("zkch", {"resume", "--apply", journal_, "--server", server});
  }

  // Sends the signal while the proxy holds the tool's `nth` transaction.
  RunResult Interrupt(const LiveTree& live, int nth, int signal, const std::string& timeout) {
    ZooKeeperProxy proxy(live.server());
    std::promise<const Process*> started;
    proxy.Before(Opcode::kMulti, nth, [&] { started.get_future().get()->Kill(signal); });
    Names args = DropHostArgs(proxy.address() + live.chroot());
    args.insert(args.end(), {"--timeout", timeout});
    const Process tool = StartTool("zkch", args);
    started.set_value(&tool);
    return tool.Wait();
  }

  TempDir files_;
  const std::string journal_ = files_ / "journal";
};

class RepairOnEachServer : public LiveRepair, public ::testing::WithParamInterface<std::string> {
 protected:
  static std::string Server() {
    return GetParam() == "Keeper" ? SharedKeeper().address() : SharedServerAddress();
  }
};

INSTANTIATE_TEST_SUITE_P(Live, RepairOnEachServer, ::testing::Values("ZooKeeper", "Keeper"),
                         [](const auto& server) { return server.param; });

TEST_P(RepairOnEachServer, ResumeFinishesAKilledRun) {
  LiveTree live(Server());
  const Contents expected = AddDeadHost(live);
  EXPECT_EQ(Interrupt(live, 2, SIGKILL, "10s").exit_code, 128 + SIGKILL);
  EXPECT_TRUE(Exists(*live, kR2));
  EXPECT_FALSE(Exists(*live, kR2 + "/host"));
  const RunResult resumed = ResumeOn(live.address());
  EXPECT_EQ(resumed.exit_code, 0) << resumed;
  EXPECT_EQ(ContentsOf(*live), expected);
}

TEST_P(RepairOnEachServer, ResumeWaitsForTheLockOfAKilledRun) {
  LiveTree live(Server());
  AddTable(*live, kOrders, {{"r2", "ch2"}});
  // Too much for one transaction, so that the one in flight at the kill does not finish the job.
  for (int i = 0; i < 600; ++i) AddEntry(*live, kOrders + "/log/log-", i, "get\n1_1_1_0\n");
  // After the fence, the replica and the taking of the lock.
  EXPECT_EQ(Interrupt(live, 4, SIGKILL, "5s").exit_code, 128 + SIGKILL);
  ASSERT_TRUE(Exists(*live, kOrders + "/dropped/lock"));
  const RunResult resumed = ResumeOn(live.address());
  EXPECT_EQ(resumed.exit_code, 0) << resumed;
  EXPECT_FALSE(Exists(*live, kOrders));
}

TEST_P(RepairOnEachServer, CtrlCPrintsTheResumeCommand) {
  LiveTree live(Server());
  const Contents expected = AddDeadHost(live);
  const RunResult stopped = Interrupt(live, 1, SIGINT, "10s");
  EXPECT_EQ(stopped.exit_code, 4) << stopped;
  EXPECT_THAT(stopped.out, AllOf(HasSubstr("zkch resume"), HasSubstr(journal_)));
  EXPECT_EQ(ResumeOn(live.address()).exit_code, 0);
  EXPECT_EQ(ContentsOf(*live), expected);
}

TEST_P(RepairOnEachServer, ARunOutlivesCutConnections) {
  LiveTree live(Server());
  const Contents expected = AddDeadHost(live);
  ZooKeeperProxy proxy(live.server());
  proxy.LoseReply(Opcode::kMulti, 1);
  proxy.LoseRequest(Opcode::kMulti, 2);
  proxy.LoseReply(Opcode::kMulti, 4);
  proxy.LoseRequest(Opcode::kGetAcl, 3);
  const RunResult run = Tool("zkch", DropHostArgs(proxy.address() + live.chroot()));
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_GE(proxy.Count(Opcode::kConnect), 4);
  EXPECT_EQ(ContentsOf(*live), expected);
}

TEST_P(RepairOnEachServer, DropHostWaitsForTheSessionToEnd) {
  LiveTree live(Server());
  AddPair(*live, kOrders);
  ASSERT_TRUE(Activate(*live, kR2, "ch2"));
  ZooKeeperProxy proxy(live.server());
  Names args = DropHostArgs(proxy.address() + live.chroot());
  args.insert(args.end(), {"--reader", "classic", "--wait", "1s"});
  const RunResult impatient = Tool("zkch", args);
  EXPECT_EQ(impatient.exit_code, 3) << impatient;

  // The first run scanned twice, so with as many reads this one is past its first scan.
  const int reads = proxy.Count(Opcode::kGetData);
  proxy.Before(Opcode::kGetData, reads * 2 / 3, [&] { RemoveAll(*live, kR2 + "/is_active"); });
  args.back() = "2m";
  const RunResult patient = Tool("zkch", args);
  EXPECT_EQ(patient.exit_code, 0) << patient;
  EXPECT_FALSE(Exists(*live, kR2));
}

TEST_F(LiveRepair, BatchesShrinkToALowLimitAndUnrelatedServersAreRefused) {
  const ZooKeeperServer small({.jvm_flags = {"-Djute.maxbuffer=8192"}});
  LiveTree live(small.address());
  AddTable(*live, kOrders, {{"r1", "ch1", true}, {"r2", "ch2"}});
  for (int i = 0; i < 200; ++i) AddEntry(*live, kR2 + "/queue/queue-", i, "get\n1_1_1_0\n");

  const std::string stranger = SharedServerAddress();
  const auto twin = Must(Connect(Must(ParseEnsembleAddress(stranger))));
  AddTable(*twin, live.chroot() + kOrders, {{"r1", "ch1", true}, {"r2", "ch2"}});
  const RunResult mixed = Tool("zkch", DropHostArgs(stranger + "," + live.address()));
  EXPECT_EQ(mixed.exit_code, 3) << mixed;
  EXPECT_THAT(mixed.out, HasSubstr("disagree"));
  EXPECT_TRUE(Exists(*twin, live.chroot() + kR2 + "/host"));
  EXPECT_TRUE(Exists(*live, kR2 + "/host"));

  const RunResult run = Tool("zkch", DropHostArgs(live.address()));
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_FALSE(Exists(*live, kR2));
}

TEST_F(LiveRepair, ABusyEnsembleIsOneAndMayLoseItsLeader) {
  ZooKeeperEnsemble ensemble;
  ZooKeeperServer& follower = ensemble.Follower();
  LiveTree live(follower.address());
  AddDeadHost(live);
  // The loss of the leader ends this session too.
  RemoveAll(*live, kR1 + "/is_active");
  const Contents survivor = ContentsOf(*live, kR1);
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        live->CommitOne(Transaction().Create("/flicker"));
        live->CommitOne(Transaction().Remove("/flicker", kAnyVersion).Set("/clickhouse", "", -1));
      }
    });
    const EnsembleAddress all = Must(ParseEnsembleAddress(ensemble.address() + live.chroot()));
    for (int i = 0; i < 20; ++i) {
      const MemberComparison comparison =
          Must(CompareMembers(all, {}, {"/flicker", "/clickhouse"}));
      EXPECT_THAT(comparison.differences, IsEmpty());
      EXPECT_THAT(comparison.unreachable, IsEmpty());
    }
    const RunResult dry =
        Tool("zkch", {"drop-host", "ch2", "--server", ensemble.address() + live.chroot()});
    EXPECT_EQ(dry.exit_code, 0) << dry;
  }

  ZooKeeperServer& leader = ensemble.Leader();
  ZooKeeperProxy proxy(follower.address());
  proxy.Before(Opcode::kMulti, 4, [&] { leader.Kill(); });
  Names args = DropHostArgs(proxy.address() + live.chroot());
  args.insert(args.end(), {"--timeout", "60s"});
  const RunResult run = Tool("zkch", args);
  EXPECT_EQ(leader.Mode(), "");
  // Whether it sees the election out or gives up, the same journal leads to the same end.
  EXPECT_THAT(run.exit_code, ::testing::AnyOf(0, 4)) << run;
  ensemble.Leader();
  WaitUntil([&] { return live->Sync().ok(); }, "the follower to serve again");
  const RunResult resumed = ResumeOn(ensemble.address() + live.chroot());
  EXPECT_EQ(resumed.exit_code, 0) << resumed;
  EXPECT_FALSE(Exists(*live, kR2));
  EXPECT_FALSE(Exists(*live, kOrders2));
  EXPECT_EQ(ContentsOf(*live, kR1), survivor);
}

}  // namespace
}  // namespace zkch::test
