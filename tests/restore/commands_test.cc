// The built zkch against ZooKeeper.

#include "restore/scene.h"
#include "support/process.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"

namespace zkch::test {
namespace {

class RestoreCommand : public RestoreScene {
 protected:
  RunResult Zkch(const std::vector<std::string>& args, Env env = {}, std::string_view input = {}) {
    env["ZKCH_SERVER"] = live_.address();
    return Tool("zkch", args, env, input);
  }

  LiveTree live_;
};

TEST_F(RestoreCommand, IsADryRunUntilApplyAndCanBeUndone) {
  Restoring();
  const RunResult dry = Zkch({"restore", dump_, "--plan", files_ / "plan"});
  ASSERT_EQ(dry.exit_code, 0) << dry;
  EXPECT_THAT(dry.out, AllOf(HasSubstr("Dry run"), HasSubstr("Table " + kSales)));
  EXPECT_THAT(ContentsOf(*live_), SizeIs(1));

  const RunResult applied = Zkch({"apply", files_ / "plan", "--journal", files_ / "j"});
  ASSERT_EQ(applied.exit_code, 0) << applied;
  EXPECT_THAT(applied.out, HasSubstr("no difference"));
  ExpectWholeCopy(*live_);
  EXPECT_EQ(Zkch({"restore", dump_, "--apply"}).exit_code, 3);

  EXPECT_EQ(Zkch({"undo", files_ / "j", "--apply"}).exit_code, 0);
  EXPECT_THAT(ContentsOf(*live_), SizeIs(1));
}

TEST_F(RestoreCommand, ReadsStandardInputAndWritesNothingFromADumpThatIsCut) {
  Restoring();
  const std::string dump = ReadText(dump_);
  const RunResult cut = Zkch({"restore", "-", "--apply"}, {}, dump.substr(0, dump.size() / 2));
  EXPECT_EQ(cut.exit_code, 2) << cut;
  EXPECT_THAT(ContentsOf(*live_), SizeIs(1));
  const RunResult whole = Zkch({"restore", "-", "--apply"}, {}, dump);
  ASSERT_EQ(whole.exit_code, 0) << whole;
  ExpectWholeCopy(*live_);
}

TEST_F(RestoreCommand, KeepsAclsAndRefusesThoseThatShutItOut) {
  const Env owner{{"ZKCH_IDENTITY", "ch:secret"}};
  const LiveTree original;
  const std::unique_ptr<TreeWriter> writer =
      Must(Connect(Must(ParseEnsembleAddress(original.address())), {.identity = "ch:secret"}));
  const Acl own{{31, "auth", ""}};
  ASSERT_TRUE(
      writer
          ->CommitOne(Transaction().Create("/a", "", own).Create("/a/b", "x", own).Create("/open"))
          .applied());
  ASSERT_EQ(
      Tool("zkch", {"dump", "--output", dump_, "--server", original.address()}, owner).exit_code,
      0);

  const RunResult stranger = Zkch({"restore", dump_, "--apply", "--format", "json"});
  EXPECT_EQ(stranger.exit_code, 3) << stranger;
  EXPECT_THAT(stranger.out, HasSubstr("acl-denies"));
  EXPECT_THAT(ContentsOf(*live_), SizeIs(1));

  const RunResult restored = Zkch({"restore", dump_, "--apply"}, owner);
  ASSERT_EQ(restored.exit_code, 0) << restored;
  const std::unique_ptr<TreeWriter> reader =
      Must(Connect(Must(ParseEnsembleAddress(live_.address())), {.identity = "ch:secret"}));
  for (const std::string& path : Names{"/a", "/a/b", "/open"})
    EXPECT_EQ(Must(reader->ReadAcl({path})[0]), Must(writer->ReadAcl({path})[0])) << path;
  EXPECT_TRUE(absl::IsPermissionDenied(live_->ReadOne("/a/b").status()));
}

TEST(RestoreFromLog, BringsBackATableAsItWasJustBeforeItWasDeleted) {
  const ZooKeeperServer server;
  const std::unique_ptr<TreeWriter> tree =
      Must(Connect(Must(ParseEnsembleAddress(server.address()))));
  AddTable(*tree, "/tables/t", {{"r1", "h1", false, {"1_0_0_0"}}});
  ASSERT_TRUE(tree->CommitOne(Transaction().CheckAbsent("/tables/t/log/x")).applied());
  Put(*tree, "/tables/later");
  const int64_t before = Must(tree->ReadOne("/tables/later")).stat.czxid;
  const Contents contents = ContentsOf(*tree, "/tables");
  RemoveAll(*tree, "/tables/t");

  std::vector<std::string> args{"restore", server.data_dir(), "/tables/t",
                                "--apply", "--server",        server.address()};
  EXPECT_EQ(Tool("zkch", args).exit_code, 2);
  args.insert(args.end(), {"--at", fmt::format("{:#x}", before)});
  const RunResult result = Tool("zkch", args);
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_EQ(ContentsOf(*tree, "/tables"), contents);
  EXPECT_EQ(Must(tree->ReadOne("/tables/t/log")).stat.next_sequence(), 1);
}

}  // namespace
}  // namespace zkch::test
