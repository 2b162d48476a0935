// What members say of themselves, and what the tools make of it.
#include <fmt/format.h>

#include <filesystem>

#include "support/keeper_stand_in.h"
#include "support/zookeeper.h"
#include "tools/running.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

using ::testing::AllOf;

RunResult OnMembers(const std::string& command, const std::string& servers,
                    const Names& more = {}) {
  return Tool("zkch", Names{command, "--server", servers} + more);
}

// Makes a stopped member forget all but its first snapshot, and still claim the zxid.
void LoseNodes(const ZooKeeperServer& member, int64_t zxid) {
  namespace fs = std::filesystem;
  const fs::path directory = member.data_dir() + "/version-2";
  std::set<fs::path> files(fs::directory_iterator(directory), {});
  std::erase_if(files, [](const fs::path& file) { return !file.has_extension(); });
  const std::string empty = ReadText(directory / "snapshot.0");
  for (const fs::path& file : files) fs::remove(file);
  WriteText(directory / fmt::format("snapshot.{:x}", zxid), empty);
}

TEST(Members, ThreeZooKeepersLoseOneThenTwoThenNodes) {
  ZooKeeperEnsemble ensemble;
  const std::string all = ensemble.address();
  const auto view = [&] { return Must(ViewEnsemble({.server = all})); };
  const auto await_in_sync = [&](int64_t voters) {
    WaitUntil([&] { return view().state.voters_in_sync == voters; }, "the leader's count");
  };
  ZooKeeperServer& leader = ensemble.Leader();
  await_in_sync(3);
  {
    const auto tree = Must(Connect(Must(ParseEnsembleAddress(leader.address()))));
    AddTask(*tree, 0, "DROP TABLE a", {"ch1"}, {"ch1"});
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        tree->CommitOne(Transaction().Create("/a").Create("/b"));
        tree->CommitOne(Transaction().Remove("/a", kAnyVersion).Remove("/b", kAnyVersion));
      }
    });
    for (int i = 0; i < 10; ++i) EXPECT_THAT(view().state.differences, IsEmpty());
  }
  EXPECT_THAT(OnMembers("ensemble", all), Exits(0, "All 3 voters are in sync, and 1 may fail."));
  EXPECT_THAT(OnMembers("doctor", all), Exits(0, "1 DDL task"));

  ZooKeeperServer& first = ensemble.Follower();
  first.Kill();
  await_in_sync(2);
  for (const char* command : {"ensemble", "doctor"}) {
    EXPECT_THAT(OnMembers(command, all),
                AllOf(Exits(1, "[warning] ensemble-unhealthy /"), Exits(1, "all writes stop"),
                      Exits(1, "Start " + first.address() + " with")));
  }
  // The leader tells of a member that was not given.
  EXPECT_THAT(OnMembers("doctor", leader.address()), Exits(1, "Only 2 of 3 voters"));
  const RunResult metrics = OnMembers("metrics", all);
  EXPECT_THAT(metrics, Exits(0, "zkch_ensemble_spare_voters 0\n"));
  EXPECT_EQ(RunProgram({"promtool", "check", "metrics"}, {}, metrics.out).exit_code, 0);

  ensemble.Follower().Kill();
  WaitUntil([&] { return leader.Mode().empty(); }, "the leader to step down");
  const RunResult lost = OnMembers("ensemble", all, {"--format", "json"});
  EXPECT_EQ(lost.exit_code, 1) << lost;
  EXPECT_EQ(json::parse(lost.out).at("has_quorum"), false);
  EXPECT_EQ(json::parse(lost.out).at("findings").at(0).at("severity"), "critical");
  EXPECT_THAT(OnMembers("doctor", all, {"--timeout", "2s"}),
              AllOf(Exits(4, leader.address() + " runs, but is not serving requests"),
                    Exits(4, first.address() + " is unreachable: connection refused")));
  EXPECT_THAT(OnMembers("metrics", all, {"--timeout", "2s"}),
              Exits(4, "zkch_ensemble_has_quorum 0\n"));

  ensemble.Start();
  await_in_sync(3);
  EXPECT_THAT(OnMembers("doctor", all), Exits(0, "1 DDL task"));

  ZooKeeperServer& damaged = ensemble.Follower();
  damaged.Kill();
  const auto zxid =
      Must(ViewEnsemble({.server = ensemble.Leader().address()})).state.members[0].zxid;
  LoseNodes(damaged, zxid.value_or(0));
  damaged.Start();
  for (const char* command : {"ensemble", "doctor"}) {
    const RunResult run = OnMembers(command, all);
    EXPECT_THAT(run.out + run.err, HasSubstr("members-disagree")) << run;
    EXPECT_THAT(run.out, ::testing::ContainsRegex("at zxid 0x.* they hold [0-9]+ and 5 nodes"));
  }
}

// Three Keepers, of which the first leads. The stand-in fails a test that changes its state.
class KeeperMembers : public ::testing::Test {
 protected:
  KeeperMembers() {
    for (size_t i = 0; i < keepers_.size(); ++i) Say(i, 50'000, 138);
    keepers_[0].SetAnswer("mntr",
                          "zk_server_state\tleader\nzk_followers\t2\nzk_synced_followers\t2\n");
  }

  void Say(size_t member, int zxid, int nodes, const char* mode = nullptr) {
    if (mode == nullptr) mode = member == 0 ? "leader" : "follower";
    keepers_.at(member).SetAnswer(
        "srvr",
        fmt::format("ClickHouse Keeper version: v26.7\x1b[2J\nZxid: {}\nMode: {}\nNode count: {}\n",
                    zxid, mode, nodes));
  }

  std::string all() const {
    return keepers_[0].address() + "," + keepers_[1].address() + "," + keepers_[2].address();
  }
  RunResult Ensemble() const { return OnMembers("ensemble", all()); }

  std::array<KeeperStandIn, 3> keepers_;
};

TEST_F(KeeperMembers, OnlyAWideGapIsLagAndOnlyOneZxidIsCompared) {
  Say(1, 49'000, 638);
  Say(2, 50'000, 139);  // A newer release has one more node of its own.
  const RunResult near = Ensemble();
  EXPECT_THAT(near, AllOf(Exits(0, "1 may fail"), Exits(0, "Whether " + keepers_[1].address())));
  EXPECT_THAT(near.out, Not(HasSubstr("\x1b")));
  Say(1, 10'000, 638);
  EXPECT_THAT(Ensemble(), Exits(1, "at least 40000 transactions behind"));
  Say(1, 50'000, 638);
  EXPECT_THAT(Ensemble(), Exits(1, "they hold 138 and 638 nodes"));
  Say(1, 50'000, 138, "leader");
  keepers_[1].SetAnswer("conf", "server_id=2\n");
  EXPECT_THAT(Ensemble(), Exits(1, "Several servers lead"));
}

TEST_F(KeeperMembers, ALeaderThatStillCountsAFailedFollowerIsNotBelieved) {
  keepers_[2].SetAnswer("srvr", "This instance is not currently serving requests");
  EXPECT_THAT(Ensemble(), Exits(1, "Only 2 of 3 voters"));
}

TEST_F(KeeperMembers, FollowersThatWereNotAskedAreNoSpares) {
  EXPECT_THAT(OnMembers("ensemble", keepers_[0].address()), Exits(0, "may fail is not known"));
}

TEST(Members, AForbiddenWordIsAGapAndNoAlarm) {
  KeeperStandIn keeper;
  const LiveTree live(keeper.address());
  AddTask(*live, 0, "DROP TABLE a", {"ch1"}, {"ch1"});
  EXPECT_THAT(OnMembers("ensemble", live.address()), Exits(0, "One server, which serves."));
  keeper.SetAnswer("mntr", "");
  EXPECT_THAT(OnMembers("ensemble", live.address()),
              Exits(4, "Add mntr to <four_letter_word_allow_list>"));
  keeper.SetAnswer("srvr", "");
  EXPECT_THAT(OnMembers("doctor", live.address()), Exits(0, "It does not answer srvr, mntr."));

  // As ZooKeeper comes.
  const ZooKeeperServer plain({.config = {"4lw.commands.whitelist=srvr"}});
  EXPECT_THAT(OnMembers("ensemble", plain.address()),
              AllOf(Exits(4, "standalone"), Exits(4, "Add mntr, conf to 4lw.commands.whitelist")));
  EXPECT_THAT(Tool("zkch", {"ensemble", "--from", CapturePath("ch18-healthy")}),
              Exits(2, "no members"));
}

TEST(Members, AnUnreadableNodeShowsItsAclIfThatIsAllowed) {
  const LiveTree live;
  const AclEntry alice{31, "digest", "alice:c2VjcmV0aGFzaA=="};
  const AclEntry anyone_administers{16, "world", "anyone"};
  ASSERT_TRUE(live->CommitOne(Transaction()
                                  .Create("/shown", "", {alice, anyone_administers})
                                  .Create("/hidden", "", {alice}))
                  .applied());
  const std::vector<absl::StatusOr<Node>> nodes = live->Read({"/hidden", "/", "/shown"});
  EXPECT_THAT(std::string(nodes[0].status().message()), ::testing::EndsWith("was given)"));
  EXPECT_THAT(std::string(nodes[2].status().message()),
              ::testing::EndsWith("; its ACL is digest:alice rwcda, world:anyone a"));
  EXPECT_THAT(OnMembers("doctor", live.address()), Exits(4, "digest:alice rwcda,"));
}

}  // namespace
}  // namespace zkch::test
