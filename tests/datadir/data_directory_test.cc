#include <fmt/format.h>

#include "zkch/repair/data_directory.h"

#include <filesystem>
#include <set>

#include "datadir/copies.h"

namespace zkch::test {
namespace {

class DataDirectoryTest : public ::testing::Test {
 protected:
  static constexpr int32_t kHighCounter = 700'000'123;

  RunResult Restore(const Names& more = {"--apply"}, const DumpOptions& options = {}) {
    Must(SaveDump(*tree_, dump_, options));
    return Tool("zkch", Names{"restore", dump_, "--data-dir", directory_} + more);
  }

  void Install(const ZooKeeperServer& server) const {
    std::filesystem::copy(directory_, server.data_dir(), std::filesystem::copy_options::recursive);
  }

  void ExpectExactCopyAt(const std::string& address) const {
    EXPECT_THAT(
        Tool("zkch", {"diff", dump_, address, "--exact"}, {{"ZKCH_IDENTITY", kOwnerIdentity}}),
        Exits(0, "No difference"));
  }

  static void ExpectNextBlock(const std::string& address, int32_t number) {
    const auto client = ConnectAs(address);
    const std::string prefix = "/t/block_numbers/all/block-";
    CommitOrThrow(*client, Transaction().CreateEphemeralSequential(prefix));
    const Node block = Must(client->ReadOne(fmt::format("{}{:010}", prefix, number)));
    EXPECT_GT(block.stat.czxid, Must(client->ReadOne("/late")).stat.mzxid);
  }

  void SetUp() override { Must(tree_->Insert("/late", {"", {0x500000009, 0x70000002a}})); }

  std::unique_ptr<MemoryTree> tree_ = UsedTable(kHighCounter);
  TempDir files_;
  std::string dump_ = files_ / "dump.gz";
  std::string directory_ = files_ / "data";
};

TEST_F(DataDirectoryTest, AServerStartsOnItAndCountsOn) {
  PutEphemeral(*tree_, "/t/leader_election/leader_election-0000000000");
  ASSERT_THAT(Restore({}), Exits(0, "Dry run"));
  EXPECT_FALSE(std::filesystem::exists(directory_));
  ASSERT_THAT(Restore(), Exits(0, "Wrote"));
  ExpectExactCopyAt(directory_);

  const TempDir logs;
  ZooKeeperServer server({.config = {"dataLogDir=" + logs.path()}, .start = false});
  Install(server);
  server.Start();
  ExpectExactCopyAt(server.address());
  EXPECT_TRUE(absl::IsPermissionDenied(ConnectAs(server.address())->ReadOne("/private").status()));
  EXPECT_THAT(Must(ConnectAs(server.address())->ListOne("/t/leader_election")), IsEmpty());
  ExpectNextBlock(server.address(), kHighCounter);
  server.Kill();
  // Now the snapshot alone is out of date.
  EXPECT_THAT(Tool("zkch", {"tables", "--from", server.data_dir()}), Exits(2, "--log-dir"));
  server.Start();
  ExpectNextBlock(server.address(), kHighCounter + 1);
}

TEST_F(DataDirectoryTest, AnEnsembleStartsOnIt) {
  ASSERT_THAT(Restore(), Exits(0, "Wrote"));
  ZooKeeperEnsemble ensemble({.start = false});
  for (size_t i = 0; i < 3; ++i) Install(ensemble.member(i));
  ensemble.Start();
  for (size_t i = 0; i < 3; ++i) ExpectExactCopyAt(ensemble.member(i).address());
  ExpectNextBlock(ensemble.Follower().address(), kHighCounter);

  // A member that comes back empty gets all of it from the new leader.
  ZooKeeperServer& replaced = ensemble.Leader();
  replaced.Kill();
  std::filesystem::remove_all(replaced.data_dir() + "/version-2");
  ensemble.Leader();
  ensemble.Start();
  ExpectNextBlock(replaced.address(), kHighCounter + 1);
}

TEST_F(DataDirectoryTest, CopiesEachCaptureExactly) {
  for (const char* name : {"ch26-healthy", "ch18-dead-host", "debris"}) {
    const std::string directory = files_ / name;
    ASSERT_THAT(
        Tool("zkch", {"restore", "-", "--data-dir", directory, "--apply", "--accept", "stale-dump"},
             {}, ReadText(CapturePath(name))),
        Exits(0, "Wrote"));
    EXPECT_THAT(Tool("zkch", {"diff", CapturePath(name), directory, "--exact"}),
                Exits(0, "No difference"));
  }
}

TEST_F(DataDirectoryTest, TakesSomePathsOfAPartialDump) {
  AddTable(*tree_, "/a/b/one", {{"r1", "ch1"}});
  AddTable(*tree_, "/a/b/two", {{"r1", "ch1"}});
  ASSERT_THAT(Restore({"/a/b/two", "--apply"}, {"/a/b"}), Exits(0, "1 table"));
  const auto copy = Must(LoadOffline(directory_));
  EXPECT_THAT(Must(copy->ListOne("/")), ElementsAre("a", "zookeeper"));
  EXPECT_THAT(Must(copy->ListOne("/a/b")), ElementsAre("two"));
  EXPECT_EQ(ContentsOf(*copy, "/a/b/two"), ContentsOf(*tree_, "/a/b/two"));
}

TEST_F(DataDirectoryTest, FromKeeperNoCounterIsTooLow) {
  tree_->SetOrigin({ServerKind::kKeeper});
  Put(*tree_, "/keeper/api_version", "2");
  tree_->SetChildVersion("/t/block_numbers/all", 1000);  // As its converter leaves it.
  ASSERT_THAT(Restore(), Exits(0, "Keeper"));
  const auto copy = Must(LoadOffline(directory_));
  EXPECT_EQ(Must(copy->ReadOne("/t/block_numbers/all")).stat.next_sequence(), 1000);
  EXPECT_EQ(Must(copy->ReadOne("/t/log")).stat.next_sequence(), 8);
  EXPECT_FALSE(Exists(*copy, "/keeper"));
}

TEST_F(DataDirectoryTest, RefusesWhatWouldHurt) {
  const Names as_json{"--apply", "--format", "json"};
  Put(*tree_, "/bell\a");
  EXPECT_THAT(Restore(as_json), Exits(3, "unwritable-name"));
  RemoveAll(*tree_, "/bell\a");
  EXPECT_THAT(Restore(as_json, {"/", {"/t/log"}}), Exits(3, "unreadable"));
  EXPECT_THAT(Restore({"--apply", "--server", "127.0.0.1:1"}), Exits(2, "--server"));
  PutEphemeral(*tree_, "/t/replicas/r1/is_active");
  EXPECT_THAT(Restore(), Exits(3, "--accept stale-dump"));
  EXPECT_FALSE(std::filesystem::exists(directory_));

  const Names waived = as_json + Names{"--accept", "stale-dump"};
  std::filesystem::create_directory(directory_);
  WriteText(directory_ + "/myid", "1");
  EXPECT_THAT(Restore(waived), Exits(3, "not-empty"));
  std::filesystem::remove(directory_ + "/myid");
  EXPECT_THAT(Restore(waived), Exits(0, "\"done\": true"));
  EXPECT_THAT(Restore(waived), Exits(3, "not-empty"));
}

TEST_F(DataDirectoryTest, AFailedWriteLeavesNothing) {
  Put(*tree_, "/large", std::string(900'000, 'x'));
  Must(SaveDump(*tree_, dump_));
  // Past this limit a write fails, as on a full disk.
  EXPECT_THAT(RunProgram({"sh", "-c", R"(ulimit -f 200; exec "$@")", "sh", ProgramPath("zkch"),
                          "restore", dump_, "--data-dir", directory_, "--apply"}),
              Exits(4, "cannot write"));
  EXPECT_FALSE(std::filesystem::exists(directory_));
}

TEST_F(DataDirectoryTest, HasNothingToLeaveWhileItWritesAndChecks) {
  for (int i = 0; i < 5000; ++i) Put(*tree_, fmt::format("/many/{}", i), std::string(100, 'x'));
  Must(SaveDump(*tree_, dump_));
  std::set<std::string> activities;
  const Control look{.on_progress = [&](const Progress& progress) {
    if (!std::filesystem::exists(directory_)) return;
    activities.emplace(progress.activity);
    EXPECT_TRUE(std::filesystem::is_empty(directory_));
  }};
  const Request request{.repair = Repair::kRestore, .source = {dump_}};
  EXPECT_TRUE(Must(RestoreToDataDirectory(request, directory_, true, look)).written);
  EXPECT_THAT(activities, ElementsAre("checking", "comparing", "writing"));
  std::filesystem::remove_all(directory_);

  // What a kill in the last moment leaves does not stop the next run.
  std::filesystem::create_directories(directory_ + "/.zkch-unfinished");
  WriteText(directory_ + "/.zkch-unfinished/currentEpoch", "1");
  EXPECT_THAT(Restore(), Exits(0, "Wrote"));
  EXPECT_FALSE(std::filesystem::exists(directory_ + "/.zkch-unfinished"));
}

}  // namespace
}  // namespace zkch::test
