#include <fmt/format.h>

#include <filesystem>

#include "datadir/copies.h"
#include "support/faulty_tree.h"

namespace zkch::test {
namespace {

using AclState = NodeAcl::State;

class TreeSourceTest : public ::testing::Test {
 protected:
  std::map<std::string, SourceNode> Dumped(TreeReader& tree, const DumpOptions& options = {}) {
    summary_ = Must(SaveDump(tree, dump_, options));
    source_ = Must(OpenTreeSource(dump_));
    return NodesOfSource(*source_);
  }

  // Runs a line of shell among the test's files, with the built zkch on PATH.
  RunResult Shell(const std::string& line) {
    const std::string programs = std::filesystem::path(ProgramPath("zkch")).parent_path();
    return RunProgram({"sh", "-c", R"(cd "$1" && PATH="$2:$PATH" && eval "$3")", "sh",
                       files_.path(), programs, line});
  }

  TempDir files_;
  std::string dump_ = files_ / "dump";
  DumpSummary summary_;
  std::unique_ptr<TreeSource> source_;
};

TEST_F(TreeSourceTest, AclsComeFromAServerItsDumpItsLogAndItsSnapshot) {
  ZooKeeperServer server;
  const Acl shared{{1, "world", "anyone"}, OwnerAcl().front()};
  auto owner = ConnectAs(server.address(), kOwnerIdentity);
  CommitOrThrow(*owner, Transaction()
                            .Create("/a")
                            .Create("/a/open")
                            .Create("/a/own", "x", OwnerAcl())
                            .Create("/a/shared", "y", shared));
  const auto expect_acls = [&](const std::map<std::string, SourceNode>& nodes) {
    EXPECT_EQ(nodes.at("/a/open").acl, NodeAcl{});
    EXPECT_EQ(nodes.at("/a/own").acl, NodeAcl{OwnerAcl()});
    EXPECT_EQ(nodes.at("/a/shared").acl, NodeAcl{shared});
  };
  expect_acls(Dumped(*owner));
  expect_acls(Dumped(*Must(LoadDump(dump_))));
  EXPECT_EQ(source_->info().origin.server, ServerKind::kZooKeeper);

  // A stranger may read /a/shared, but is shown no hash. The chroot hides /zookeeper.
  const auto nodes = Dumped(*ConnectAs(server.address() + "/a"));
  EXPECT_EQ(nodes.at("/shared").acl.state, AclState::kHidden);
  EXPECT_TRUE(nodes.at("/own").unreadable);
  EXPECT_EQ(summary_.acls_hidden, 1);
  EXPECT_EQ(source_->info().origin.server, ServerKind::kZooKeeper);

  owner.reset();
  server.Stop();
  expect_acls(NodesOfSource(*Must(OpenTreeSource(server.data_dir()))));
  server.Start();  // It writes a snapshot.
  server.Stop();
  expect_acls(NodesOfSource(*Must(OpenTreeSource(server.data_dir()))));
}

TEST_F(TreeSourceTest, ALargeTreeIsSampledUntilTwoAclsDiffer) {
  MemoryTree tree;
  FaultyTree server(tree);  // Hides that the ACLs are at hand.
  Transaction fill;
  fill.Create("/d", "", OwnerAcl());
  for (int i = 0; i < 30000; ++i) fill.Create(fmt::format("/d/n{:05}", i), "", OwnerAcl());
  CommitOrThrow(tree, fill);
  EXPECT_EQ(Dumped(server).at("/d/n20001").acl, (NodeAcl{OwnerAcl(), AclState::kAssumed}));
  EXPECT_GT(summary_.acls_assumed, 19000);
  Dumped(server, {.acls = AclReading::kAll});
  EXPECT_EQ(summary_.acls_assumed, 0);

  // The first has a name of a new kind, and that leads to the second.
  CommitOrThrow(tree, Transaction().Create("/d/n0", "", OwnerAcl()));
  Must(tree.Insert("/d/other", {"", {.czxid = 1}}));
  Must(tree.Insert("/d/n29998x", {"", {.czxid = 1}}));
  const auto nodes = Dumped(server);
  EXPECT_EQ(nodes.at("/d/other").acl, NodeAcl{});
  EXPECT_EQ(nodes.at("/d/n29998x").acl, NodeAcl{});
}

TEST_F(TreeSourceTest, AnOlderDumpHasNoAclsAndNoCopyOfItClaimsAny) {
  const auto capture = LoadCapture("ch26-healthy");
  for (const auto& [path, item] : Dumped(*capture)) {
    ASSERT_EQ(item.acl.state, AclState::kNotRecorded) << path;
    ASSERT_EQ(item.node.stat.num_children, Must(capture->ReadOne(path)).stat.num_children) << path;
  }
}

TEST_F(TreeSourceTest, KeepsGapsAndCountersWhenChildrenAreLeftOut) {
  const auto tree = UsedTable();
  Put(*tree, "/keeper/api_version", "2");
  tree->SetOrigin({});
  tree->SetUnreadable("/t/replicas", absl::PermissionDeniedError("no"));
  const Names excluded{"/t/log/log-0000000007"};
  const auto nodes = Dumped(*tree, {"/t", excluded});
  EXPECT_EQ(nodes.at("/t/log").node.stat.next_sequence(), 8);
  EXPECT_EQ(Must(Must(LoadDump(dump_))->ReadOne("/t/log")).stat.next_sequence(), 8);
  EXPECT_TRUE(nodes.at("/t/replicas").unreadable);
  EXPECT_EQ(source_->info().origin.excluded, excluded);
  EXPECT_EQ(source_->info().origin.server, ServerKind::kKeeper);
  EXPECT_THAT(NodesOfSource(*source_, {"/t/block_numbers"}), SizeIs(2));

  Dumped(*Must(LoadDump(dump_)));
  EXPECT_EQ(source_->info().origin.root, "/t");
  EXPECT_EQ(source_->info().origin.excluded, excluded);
}

TEST_F(TreeSourceTest, RefusesADamagedDumpBeforeTheFirstNode) {
  Dumped(*UsedTable());
  const std::string text = ReadText(dump_);
  const auto open_edited = [&](std::string_view from, std::string_view to) {
    WriteText(dump_, std::string(text).replace(text.find(from), from.size(), to));
    return OpenTreeSource(dump_);
  };
  const auto refused = [](const char* why) {
    return FailsWith(absl::StatusCode::kInvalidArgument, why);
  };
  EXPECT_THAT(open_edited("\"/t/log\"", "\"/t/gol\""), refused("has no parent"));
  EXPECT_THAT(open_edited("\"/t/log\"", "\"/t\""), refused("is there already"));
  EXPECT_THAT(open_edited(text.substr(text.rfind('{')), ""), refused("cut short"));
  EXPECT_THAT(open_edited("\"permissions\"", "\"rights\""), refused("permissions"));
}

TEST_F(TreeSourceTest, ReadsStandardInput) {
  Dumped(*UsedTable());
  EXPECT_THAT(Shell("zkch get /private --from - < dump"), Exits(0, "password"));
  EXPECT_THAT(Shell("gzip < dump | zkch get /private --from -"), Exits(0, "password"));
  EXPECT_THAT(Shell("gzip < dump | zkch diff - dump --exact"), Exits(0, "No difference"));
  EXPECT_THAT(Shell("head -n 3 dump | zkch tables --from -"), Exits(2, "standard input, line 3"));
  EXPECT_THAT(Shell("zkch diff - - < dump"), Exits(2, "only one of A and B"));
}

TEST_F(TreeSourceTest, NamesEachPackingWithACommandThatWorks) {
  Dumped(*UsedTable());
  const std::string expected = Shell("zkch doctor --from - < dump").out;
  ASSERT_THAT(expected, HasSubstr("/t"));
  EXPECT_EQ(Shell("zstd -c dump | zkch doctor --from -").out, expected);
  for (const auto& [pack, name] : std::vector<std::pair<std::string, std::string>>{
           {"xz -c dump >", "compressed with xz"},
           {"bzip2 -c dump >", "compressed with bzip2"},
           {"lz4 -c dump >", "compressed with lz4"},
           {"zip -q packed.zip dump && mv packed.zip", "a zip archive"},
           {"tar -c dump >", "a tar archive"},
           {"tar -cz dump >", "a tar archive"}}) {
    const RunResult refused = Shell(pack + " \"it's packed\" && zkch doctor --from it*");
    ASSERT_THAT(refused, Exits(2, "it's packed is " + name));
    const size_t start = refused.err.find("file: ") + 6;
    const std::string command = refused.err.substr(start, refused.err.find("--from -") + 8 - start);
    EXPECT_EQ(Shell(command).out, expected) << command;
  }
}

TEST_F(TreeSourceTest, NamesAnExportOfTheZooKeeperTable) {
  for (const char* text :
       {"{\"name\":\"clickhouse\",\"value\":\"\",\"path\":\"\\/\"}\n", "name\tvalue\tpath\n",
        "\xEF\xBB\xBF\"name\",\"numChildren\"\r\n",
        "clickhouse\t\t2\t2\t2025-03-01 12:00:05\t2025-03-01 12:00:05\t0\t2\t0\t0\t0\t2\t9\t/\n"}) {
    WriteText(dump_, text);
    EXPECT_THAT(Shell("zkch doctor --from dump"), Exits(2, "is an export of system.zookeeper"));
  }
  WriteText(dump_, "some notes\n");
  EXPECT_THAT(Shell("zkch doctor --from dump"), Exits(2, "not a zkch dump"));
}

}  // namespace
}  // namespace zkch::test
