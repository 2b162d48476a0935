// get, ls -l, ls -R, and mistyped command lines.
#include "base/text.h"
#include "tools/running.h"
#include "zkch/report/browse.h"

namespace zkch::test {
namespace {

using ::testing::ContainsRegex;

RunResult OnTree(TreeReader& tree, const Names& args) {
  return Tool("zkch", args + SavedTree(tree).flags());
}

TEST(GetTest, APipeGetsTheExactBytes) {
  MemoryTree tree;
  const std::string value("a\0\xff\x1b[2J\r\npassword = 'fake-pw'", 29);
  Put(tree, "/a/b", value);
  EXPECT_EQ(OnTree(tree, {"get", "/a/b"}).out, value);
  EXPECT_EQ(OnTree(tree, {"get", "/a"}).out, "");
  EXPECT_THAT(OnTree(tree, {"get", "/c"}), Exits(2, "/c"));
}

TEST(GetTest, ATerminalGetsThemEscapedAndMasked) {
  MemoryTree tree;
  const std::string task =
      AddTask(tree, 1, "CREATE USER `\x1b[2J` IDENTIFIED BY 'fake-pw-123'", {"ch1"}, {});
  const std::string status = task + "/finished/" + HostNode("ch1");
  Put(tree, status, "62\nSyntax error near fake-pw-123");
  EXPECT_EQ(Must(DisplayValue(tree, status)), "62\nSyntax error near [HIDDEN]\n");
  EXPECT_EQ(Must(DisplayValue(tree, task + "/active")), "");

  const SavedTree saved(tree);
  const std::string command =
      Join({ShellQuote(ProgramPath("zkch")), "get", task, "--from", ShellQuote(saved.path())}, " ");
  EXPECT_THAT(RunProgram({"script", "-qec", command, "/dev/null"}).out,
              AllOf(HasSubstr("version: 1\r\nquery: CREATE USER `\\x1b[2J`"), HasSubstr("[HIDDEN]"),
                    Not(HasSubstr("fake-pw")), Not(HasSubstr("\x1b[2J"))));
}

class ListingTest : public ::testing::Test {
 protected:
  ListingTest() {
    Put(tree_, "/a/b/c\x1b", "12345");
    PutEphemeral(tree_, "/a/d", "xy");
    Put(tree_, "/other");
  }

  MemoryTree tree_;
};

TEST_F(ListingTest, LongShowsTheStatsOfTheChildren) {
  const std::string out = OnTree(tree_, {"ls", "-l", "/a"}).out;
  EXPECT_THAT(Split(out, '\n'),
              ElementsAre(HasSubstr("BYTES"), ContainsRegex("^ +0 +1 +0 .* UTC  - +b$"),
                          ContainsRegex("^ +2 +0 +0 .* UTC  0x[0-9a-f]+ +d$"), ""));
}

TEST_F(ListingTest, RecursiveShowsEveryPathBelow) {
  EXPECT_EQ(OnTree(tree_, {"ls", "-R", "/a"}).out, "/a/b\n/a/d\n/a/b/c\\x1b\n");
  EXPECT_EQ(OnTree(tree_, {"ls", "-R", "/", "--exclude", "/a"}).out, "/other\n");
  EXPECT_THAT(OnTree(tree_, {"ls", "-R", "/none"}), Exits(2, "/none"));
  const json::value listing = json::parse(OnTree(tree_, {"ls", "-lR", "/a", "--format=json"}).out);
  ASSERT_THAT(listing.at("nodes").as_array(), SizeIs(3));
  EXPECT_EQ(listing.at_pointer("/nodes/2/path"), "/a/b/c\x1b");
  EXPECT_EQ(listing.at_pointer("/nodes/2/stat/bytes"), 5);
  EXPECT_THAT(json::parse(OnTree(tree_, {"ls", "-R", "/other", "--format=json"}).out)
                  .at("nodes")
                  .as_array(),
              IsEmpty());
}

TEST_F(ListingTest, AnUnreadableNodeIsNamedAndTheRestIsListed) {
  tree_.SetUnreadable("/a/b", absl::PermissionDeniedError("no"));
  EXPECT_THAT(OnTree(tree_, {"ls", "-R", "/"}),
              AllOf(Exits(4, "no permission to read /a/b"), Exits(4, "/a/d\n")));
  EXPECT_EQ(json::parse(OnTree(tree_, {"ls", "-l", "/a", "--format=json"}).out).at("unreadable"),
            json::array{"/a/b"});
}

TEST_F(ListingTest, OutputBeginsBeforeTheTreeIsRead) {
  int pieces = 0;
  const auto sink = [&](std::string_view text) {
    if (text.find("/a\n") != std::string_view::npos) Put(tree_, "/a/b/late");
    pieces += text.find("/a/b/late") != std::string_view::npos ? 1 : 0;
    return absl::OkStatus();
  };
  Must(ListNodes(tree_, "/", {.recursive = true}, sink));
  EXPECT_EQ(pieces, 1);
}

TEST(CommandLineTest, AnUnknownCommandIsNamedWithTheNearOnes) {
  EXPECT_THAT(Tool("zkch", {"docter", "/x"}),
              Exits(2, "unknown command 'docter'; did you mean doctor?"));
  EXPECT_THAT(Tool("zkch", {"drop", "tables"}), Exits(2, "drop-host, drop-replica, drop-table"));
  EXPECT_THAT(Tool("zkch", {"sql", "range"}), Exits(2, "ranges? 'zkch sql --help'"));
  EXPECT_THAT(Tool("zkch", {"xyzzy\x1b"}), Exits(2, "unknown command 'xyzzy\\x1b'; 'zkch --help'"));
}

TEST(CommandLineTest, UnexpectedArgumentsKeepTheirOrder) {
  EXPECT_THAT(Tool("zkch", {"ls", "/a", "one", "two", "--three"}),
              Exits(2, "not expected: one two --three"));
}

}  // namespace
}  // namespace zkch::test
