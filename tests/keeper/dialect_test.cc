// What a connection does differently on ClickHouse Keeper, tried on the stand-in.
#include <fmt/format.h>

#include "keeper/dial.h"
#include "keeper/jute.h"
#include "support/keeper_stand_in.h"
#include "support/proxy.h"
#include "support/trees.h"
#include "support/zookeeper.h"

namespace zkch::test {
namespace {

class KeeperDialect : public ::testing::Test {
 protected:
  static constexpr auto kApplied = CommitResult::Outcome::kApplied;
  static constexpr auto kDenied = CommitResult::Outcome::kDenied;

  static Acl Lacking(int32_t rights) { return {{wire::kAll & ~rights, "world", "anyone"}}; }
  std::unique_ptr<TreeWriter> Proxied(const std::string& identity = "") {
    return Must(Connect(Must(ParseEnsembleAddress(proxy_.address() + live_.chroot())),
                        {.timeout = absl::Seconds(60), .identity = identity}));
  }

  KeeperStandIn& keeper_ = SharedKeeper(KeeperRelease::k2023);
  LiveTree live_{keeper_.address()};
  ZooKeeperProxy proxy_{live_.server()};
};

TEST_F(KeeperDialect, ATransactionThatWouldBeDeniedIsNeverSent) {
  Put(*live_, "/a/child");
  const auto tree = Proxied();
  const Contents before = ContentsOf(*live_);
  for (const auto& [rights, denied] : std::vector<std::pair<int32_t, Transaction>>{
           {wire::kCreate, Transaction().Create("/a/new")},
           {wire::kDelete, Transaction().Remove("/a/child", 0)},
           {wire::kWrite, Transaction().Set("/a", "new", 0)},
           {wire::kRead, Transaction().Check("/a", 0)},
           // Then not even its ACL can be read.
           {wire::kAll, Transaction().Create("/a/new")}}) {
    keeper_.SetAcl(live_.chroot() + "/a", Lacking(rights));
    const CommitResult result =
        tree->CommitOne(Transaction().Create("/first").Append(denied).Create("/last"));
    EXPECT_EQ(result.outcome, kDenied) << rights;
    EXPECT_EQ(result.path, denied.operations().front().path);
  }
  EXPECT_EQ(proxy_.Count(Opcode::kMulti), 0);
  keeper_.SetAcl(live_.chroot() + "/a", {});
  EXPECT_EQ(ContentsOf(*live_), before);
}

TEST_F(KeeperDialect, NorOneThatAnEarlierTransactionShutsOut) {
  const std::vector<CommitResult> results = Proxied()->Commit(
      {Transaction().Create("/a", "", Lacking(wire::kCreate)),
       Transaction().Create("/b").Create("/a/child"), Transaction().Create("/c")});
  EXPECT_THAT(results, ElementsAre(::testing::Field(&CommitResult::outcome, kApplied),
                                   ::testing::Field(&CommitResult::outcome, kDenied),
                                   ::testing::Field(&CommitResult::outcome, kApplied)));
  EXPECT_THAT(Must(live_->ListOne("/")), ElementsAre("a", "c"));
}

TEST_F(KeeperDialect, EachAclIsTriedOnceAndTheTrialChangesNothing) {
  const auto tree = Proxied("ch:secret");
  Transaction change;
  for (const std::string path : {"/a", "/b", "/c"}) {
    ASSERT_TRUE(
        tree->CommitOne(Transaction().Create(path, "old", {{wire::kAll, "auth", ""}})).applied());
    change.Check(path, 0).Set(path, "new", 0).CheckAbsent(path + "/child");
  }
  EXPECT_EQ(live_->CommitOne(change).outcome, kDenied);
  EXPECT_TRUE(tree->CommitOne(change).applied());
  for (const Opcode opcode : {Opcode::kCreate, Opcode::kDelete, Opcode::kSetData})
    EXPECT_EQ(proxy_.Count(opcode), 1);
  const NodeStat stat = Must(tree->ReadOne("/a")).stat;
  EXPECT_EQ(std::tuple(stat.version, stat.cversion, stat.num_children), std::tuple(1, 2, 0));
}

TEST_F(KeeperDialect, ADenialThatComesAfterTheTrialIsStillAFailure) {
  Put(*live_, "/a/child");
  proxy_.Before(Opcode::kMulti, 1,
                [&] { keeper_.SetAcl(live_.chroot() + "/a", Lacking(wire::kDelete)); });
  EXPECT_EQ(Proxied()->CommitOne(Transaction().Check("/a", 0).Remove("/a/child", 0)).outcome,
            kDenied);
  EXPECT_TRUE(Exists(*live_, "/a/child"));
}

TEST_F(KeeperDialect, RmtaskDoesNotCallADeniedRemovalDone) {
  const std::string task = AddTask(*live_, 1, "DROP TABLE t", {"h1"}, {"h1"});
  keeper_.SetAcl(live_.chroot() + task, Lacking(wire::kDelete));
  const Contents before = ContentsOf(*live_);
  const RunResult run = Tool("zkch-rmtask", {task, "--apply", "--server", live_.address()});
  EXPECT_EQ(run.exit_code, 4) << run;
  EXPECT_THAT(run.out + run.err, AllOf(HasSubstr("no permission"), Not(HasSubstr("Done"))));
  EXPECT_EQ(ContentsOf(*live_), before);
}

TEST_F(KeeperDialect, AKeeperShortOfMemoryIsNamed) {
  keeper_.SetMemoryFull();
  const RunResult run = Tool("zkch", {"create", "/a", "--apply", "--server", live_.address()});
  keeper_.SetMemoryFull(false);
  EXPECT_EQ(run.exit_code, 4) << run;
  EXPECT_THAT(run.out + run.err, HasSubstr("max_memory_usage_soft_limit"));
}

TEST_F(KeeperDialect, AnAbsentAvailabilityZoneIsNeverAskedFor) {
  const auto tree =
      Must(Connect(Must(ParseEnsembleAddress(keeper_.address())), {absl::Seconds(60)}));
  const auto nodes = tree->Read({"/keeper/availability_zone", "/keeper/api_version"});
  EXPECT_THAT(nodes[0], FailsWith(absl::StatusCode::kNotFound, "/keeper/availability_zone"));
  EXPECT_EQ(Must(nodes[1]).data, "2");
  EXPECT_EQ(Tool("zkch", {"show", "/availability_zone", "--server", keeper_.address() + "/keeper"})
                .exit_code,
            2);

  MemoryTree zone;
  Put(zone, "/", "eu-1");
  KeeperStandIn zoned;
  zoned.Import(zone, "/keeper/availability_zone");
  EXPECT_EQ(Tool("zkch", {"get", "/keeper/availability_zone", "--server", zoned.address()}).out,
            "eu-1");
}

TEST(KeeperPassword, IsSentByBothReadersAndNeverPrinted) {
  const KeeperStandIn keeper({.password = "sixteen-byte-key"});
  const TempDir files;
  const auto run = [&](const std::string& password, const char* reader, const Env& env = {}) {
    WriteText(
        files / "config.xml",
        fmt::format("<clickhouse><zookeeper><node><host>127.0.0.1</host><port>{}</port></node>"
                    "<password>{}</password></zookeeper></clickhouse>",
                    keeper.port(), password));
    // A refused client keeps trying until its timeout.
    const bool right = password.ends_with("key") || !env.empty();
    RunResult result = Tool("zkch",
                            {"ls", "/", "--config", files / "config.xml", "--reader", reader,
                             "--timeout", right ? "60s" : "1s"},
                            env);
    EXPECT_THAT(result.out + result.err, Not(HasSubstr("sixteen")));
    return result;
  };
  EXPECT_EQ(run("sixteen-byte-key", "bulk").out, "keeper\n");
  EXPECT_EQ(run("sixteen-byte-key", "classic").out, "keeper\n");
  EXPECT_EQ(run("sixteen", "bulk").exit_code, 4);
  EXPECT_EQ(run("sixteen", "bulk", {{"ZKCH_KEEPER_PASSWORD", "sixteen-byte-key"}}).exit_code, 0);
  EXPECT_EQ(run("", "bulk", {{"ZKCH_KEEPER_PASSWORD", "sixteen-bytes-and-more"}}).exit_code, 2);
  // ZooKeeper ignores it.
  Must(Connect(Must(ParseEnsembleAddress(SharedServerAddress())), {.password = "any"}));
}

// Other tests rely on the stand-in to notice these.
TEST(KeeperStandInTest, NoticesWhatHarmsAKeeper) {
  std::atomic<int> harms = 0;
  KeeperStandIn keeper(
      {.release = KeeperRelease::k2023, .on_harm = [&](const std::string&) { ++harms; }});
  const Destination destination{{absl::Seconds(60)}, Must(ParseEnsembleAddress(keeper.address()))};
  absl::StatusOr<Node> node;
  Must(Dial(destination, false))->Fetch({"/keeper/availability_zone"}, &node);
  EXPECT_EQ(harms, 1);

  keeper.SetAcl("/", {{wire::kRead, "world", "anyone"}});
  Must(Dial(destination, false))->Commit({Transaction().Check("/", kAnyVersion).Create("/a")});
  EXPECT_EQ(harms, 2);

  std::string empty_multi;
  JuteWriter(empty_multi).Int(44).Int(0).Long(0).Int(0).Long(0).String(std::string(16, '\0'));
  JuteWriter(empty_multi).Int(17).Int(1).Int(14).Int(-1).Byte(1).Int(-1);
  Exchange(keeper.port(), empty_multi, 60);
  EXPECT_EQ(harms, 3);
}

TEST_F(KeeperDialect, TheStandInCountsAsKeeperDoes) {
  for (const char* path : {"/a/1", "/a/2", "/a/3", "/a/3", "/a/3"}) Put(*live_, path);
  const int64_t pzxid = Must(live_->ReadOne("/a")).stat.pzxid;
  RemoveAll(*live_, "/a/1");
  EXPECT_EQ(Must(live_->ReadOne("/a")).stat.pzxid, pzxid);
  EXPECT_EQ(Must(live_->ReadOne("/a")).stat.next_sequence(), 4);
  keeper_.Convert(live_.chroot());
  EXPECT_EQ(Must(live_->ReadOne("/a")).stat.next_sequence(), 2);
  ASSERT_TRUE(live_->CommitOne(Transaction().CreateEphemeralSequential("/a/n")).applied());
  EXPECT_TRUE(Exists(*live_, "/a/n0000000003"));
}

}  // namespace
}  // namespace zkch::test
