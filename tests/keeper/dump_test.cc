#include "zkch/keeper/dump.h"

#include <algorithm>
#include <filesystem>

#include "support/trees.h"

namespace zkch::test {
namespace {

// Dumps like this one are on people's disks. It must load for ever: do not edit it.
constexpr std::string_view kVersionOneDump =
    R"({"zkch_dump": 1, "root": "/a/b", "captured_ms": 1798193862000}
{"path": "/a/b", "data": "é\n", "czxid": 2, "mzxid": 7, "ctime_ms": 10, "mtime_ms": 20, "version": 3, "cversion": 1, "ephemeral_owner": "0x0"}
{"path": "/a/b/c", "data_base64": "/wA=", "czxid": 4, "mzxid": 4, "ctime_ms": 15, "mtime_ms": 15, "version": 0, "cversion": 0, "ephemeral_owner": "0xff00000000000001"}
{"nodes": 2}
)";

class DumpTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<MemoryTree>> Load(std::string_view text) {
    WriteText(path_, text);
    return LoadDump(path_);
  }

  static std::string Edited(std::string_view from, std::string_view to) {
    std::string text(kVersionOneDump);
    return text.replace(text.find(from), from.size(), to);
  }

  TempDir files_;
  std::string path_ = files_ / "dump.jsonl";
};

TEST_F(DumpTest, ReadsVersionOne) {
  const auto tree = Must(Load(kVersionOneDump));
  EXPECT_EQ(tree->Now(), absl::FromUnixMillis(1798193862000));
  EXPECT_EQ(Must(tree->ReadOne("/a/b")), (Node{"é\n", {2, 7, 4, 10, 20, 0, 3, 1, 0, 1}}));
  const Node child = Must(tree->ReadOne("/a/b/c"));
  EXPECT_EQ(child.data, std::string("\xff\0", 2));
  EXPECT_EQ(static_cast<uint64_t>(child.stat.ephemeral_owner), 0xff00000000000001);
}

TEST_F(DumpTest, RoundTripsACaptureAndOddNames) {
  const auto tree = LoadCapture("debris");
  Put(*tree, "/not\xff utf-8/\x1b[2J\n", "\xc3");
  tree->SetChroot("/prod");
  Must(SaveDump(*tree, path_));
  const auto copy = Must(LoadDump(path_));
  EXPECT_EQ(ContentsOf(*copy), ContentsOf(*tree));
  EXPECT_EQ(copy->chroot(), "/prod");
  Must(SaveDump(*copy, files_ / "again"));
  EXPECT_EQ(ReadText(files_ / "again"), ReadText(path_));
}

TEST_F(DumpTest, IsPrivateAndReplacesAFileOnlyWhenComplete) {
  WriteText(path_, "before");
  const auto tree = LoadCapture("debris");
  EXPECT_TRUE(
      absl::IsCancelled(SaveDump(*tree, path_, {}, {.cancelled = [] { return true; }}).status()));
  EXPECT_THAT(SaveDump(*tree, path_, {"/absent"}),
              FailsWith(absl::StatusCode::kNotFound, "/absent"));
  EXPECT_EQ(ReadText(path_), "before");
  Must(SaveDump(*tree, path_, {"/clickhouse", {"/clickhouse/tables"}}));
  EXPECT_EQ(std::filesystem::status(path_).permissions(), std::filesystem::perms{0600});
  const auto copy = Must(LoadDump(path_));
  EXPECT_THAT(Must(copy->ListOne("/")), ElementsAre("clickhouse"));
  EXPECT_FALSE(Exists(*copy, "/clickhouse/tables"));
}

TEST_F(DumpTest, ACutAtAnyByteNamesTheLine) {
  // Without its last newline it is still whole.
  for (size_t size = 0; size + 1 < kVersionOneDump.size(); ++size) {
    const std::string_view text = kVersionOneDump.substr(0, size);
    const auto line = std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1);
    ASSERT_THAT(Load(text),
                FailsWith(absl::StatusCode::kInvalidArgument, "line " + std::to_string(line) + ":"))
        << size;
  }
}

TEST_F(DumpTest, IgnoresUnknownFieldsAndAnEditorsHabits) {
  const Contents expected = ContentsOf(*Must(Load(kVersionOneDump)));
  for (const std::string& text :
       {Edited("\"root\"", R"("new": [1], "root")"), Edited("\"czxid\"", R"("acl": {}, "czxid")"),
        Edited("\"nodes\"", R"("sum": null, "nodes")"),
        Edited("\"czxid\"", R"("unreadable": false, "czxid")"), Edited("{", "\xEF\xBB\xBF{"),
        Edited("}\n", "}\r\n\r\n"), Edited("2}\n", "2}")}) {
    EXPECT_EQ(ContentsOf(*Must(Load(text))), expected) << text;
  }
}

TEST_F(DumpTest, NamesWhatIsCorrupt) {
  const std::vector<std::array<std::string, 3>> edits{
      {"zkch_dump", "other", "line 1: this is not a zkch dump"},
      {"{", "\x1f\x8b", "the compressed data is damaged"},
      {"{", "\xff\xfe", "line 1: the file is UTF-16"},
      {"\n", "\r", "line 1: the header is not valid JSON"},
      {": 1,", ": 2,", "line 1: the dump has format version 2"},
      {"\"version\": 3", "\"version\": \"3\"", "version"},
      {"\"version\": 3", "\"version\": 4294967296", "version"},
      {"\"czxid\": 2, ", "", "czxid"},
      {"\"0x0\"", "\"zero\"", "line 2: ephemeral_owner"},
      {"/wA=", "!", "line 3: data_base64 is not base64"},
      {"/a/b/c", "/a/b/c/d", "line 3: /a/b/c/d has no parent"},
      {"/a/b/c", "/a/b", "line 3: /a/b is there already"},
      {"/a/b/c", "/a/x", "line 3: /a/x lies outside"},
      {"/a/b/c", "/a/b/..", "line 3: path"},
      {"\"nodes\": 2", "\"nodes\": 3", "line 4: the trailer counts 3"},
      {"2}\n", "2}\n{}\n", "line 5: there is more"}};
  for (const auto& [from, to, message] : edits) {
    EXPECT_THAT(Load(Edited(from, to)), FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
}

}  // namespace
}  // namespace zkch::test
