// No real Keeper wrote these files. ClickHouse 26.7 gives their blocks and their checksums.
#include "datadir/keeper_files.h"

#include <absl/strings/escaping.h>

#include <filesystem>

#include "base/text.h"
#include "datadir/copies.h"
#include "keeper/offline/compressed_blocks.h"
#include "offline/loading.h"
#include "support/modern.h"

namespace zkch::test {
namespace {

class KeeperFiles : public ::testing::Test {
 protected:
  // The table as the converter leaves it: cversion is the counter, and not about twice that.
  KeeperFiles() {
    const std::unique_ptr<MemoryTree> table = UsedTable();
    Put(*table, "/keeper");
    Put(*table, "/large", std::string(20000, 'x'));
    PutEphemeral(*table, "/session");
    for (auto& [path, item] : NodesOfSource(*Must(ViewAsSource(*table)))) {
      NodeStat& stat = item.node.stat;
      stat.stored_sequence = stat.next_sequence();
      stat.cversion = static_cast<int32_t>(stat.stored_sequence);
      nodes_.push_back(item);
    }
    for (const char* folder : {"coordination/snapshots", "coordination/log"}) {
      std::filesystem::create_directories(dir_ / folder);
    }
  }

  static ModernServer& ClickHouse() {
    static ModernCluster cluster({.servers = 1});
    return cluster.server(0);
  }
  static std::string Unhex(std::string_view bytes) {
    return "unhex('" + absl::BytesToHexString(std::string(bytes)) + "')";
  }
  static std::string Lz4Blocks(std::string_view plain) {
    std::string blocks =
        Must(ClickHouse().Query("SELECT " + Unhex(plain) + " FORMAT RawBLOB", {{"compress", "1"}}));
    EXPECT_EQ(blocks.at(16), '\x82');
    return blocks;
  }
  // HTTP gives only LZ4, but a column's file has the same blocks.
  static std::string ZstdBlocks(std::string_view plain) {
    Must(ClickHouse().Query("CREATE DATABASE IF NOT EXISTS d"));
    Must(
        ClickHouse().Query("CREATE OR REPLACE TABLE d.t (b UInt8 CODEC(ZSTD)) ENGINE = TinyLog AS "
                           "SELECT reinterpretAsUInt8(arrayJoin(splitByString('', " +
                           Unhex(plain) + ")))"));
    const std::string folder = Must(ClickHouse().Query(
        "SELECT data_paths[1] FROM system.tables WHERE database = 'd' FORMAT RawBLOB"));
    std::string blocks = ReadText(folder + "/b.bin");
    EXPECT_EQ(blocks.at(16), '\x90');
    return blocks;
  }
  static std::string Zstd(const std::string& plain) { return RunProgram({"zstd"}, {}, plain).out; }

  static std::string Changelog(const std::vector<uint64_t>& indexes) {
    std::string log;
    for (const uint64_t index : indexes) {
      const std::string record =
          KeeperBytes().Int(1, 2).Int(8, index).Int(8, 3).Int(4, 1).Int(8, 4).bytes + "blob";
      log += Must(ClickHouse().Query("SELECT reinterpretAsFixedString(sipHash64(" + Unhex(record) +
                                     ")) FORMAT RawBLOB")) +
             record;
    }
    return log;
  }

  SourceNode& At(const std::string& path) {
    return *std::ranges::find(nodes_, path, &SourceNode::path);
  }

  absl::StatusOr<std::unique_ptr<MemoryTree>> Load(const std::string& bytes) {
    WriteText(dir_ / "file", bytes);
    return load_(dir_ / "file");
  }

  void ExpectWhole(const absl::StatusOr<std::unique_ptr<MemoryTree>>& tree) {
    ASSERT_TRUE(tree.ok()) << tree.status();
    const auto loaded = NodesOfSource(*Must(ViewAsSource(**tree)));
    ASSERT_EQ(loaded.size(), nodes_.size());
    for (const SourceNode& item : nodes_) {
      EXPECT_TRUE(loaded.at(item.path).node == item.node) << item.path;
      EXPECT_TRUE(loaded.at(item.path).acl == item.acl) << item.path;
    }
    EXPECT_EQ(Must((*tree)->Origin()).server, ServerKind::kKeeper);
  }

  std::vector<SourceNode> nodes_;
  TempDir dir_;
  std::string snapshot_ = dir_ / "coordination/snapshots/snapshot_100.bin.zstd";
  Loader load_;
};

TEST_F(KeeperFiles, EveryVersionAndPackingGivesTheTree) {
  for (const int version : {5, 6, 7, 8}) {
    const std::string plain = KeeperSnapshotOf(nodes_, version);
    for (const std::string& bytes :
         {plain, Zstd(plain), InKeeperBlocks(plain), Lz4Blocks(plain), ZstdBlocks(plain)}) {
      ExpectWhole(Load(bytes));
      EXPECT_THAT(
          load_.notes,
          AllOf(HasSubstr(fmt::format("version {} up to log entry 100", version)),
                HasSubstr("not been tried on a real snapshot"), HasSubstr("unknown how stale")));
    }
  }
}

// The checksum takes another route for each range of lengths.
TEST_F(KeeperFiles, RealBlocksOfEveryLengthPassTheirChecksums) {
  std::string blocks;
  std::string plain;
  std::string piece;
  for (std::mt19937 random(1); piece.size() < 420; plain += piece) {
    piece += static_cast<char>(random());
    blocks += Lz4Blocks(piece);
  }
  WriteText(dir_ / "blocks", blocks);
  InputStream in = UnpackBlocks(Must(InputStream::Open(dir_ / "blocks")));
  EXPECT_TRUE(Must(in.Peek(plain.size() + 1)) == plain);
}

TEST_F(KeeperFiles, RefusesWhatItCannotAccountFor) {
  const std::string plain = KeeperSnapshotOf(nodes_, 6);
  EXPECT_THAT(Load(Zstd(plain + "x")), Refused("more after the end"));
  for (const char version : {'\4', '\x09'}) {
    EXPECT_THAT(Load(Zstd(version + plain.substr(1))), Refused("reads versions 5 to 8"));
  }
  for (const char version : {'\5', '\7', '\x08'}) {
    EXPECT_THAT(Load(version + plain.substr(1)), Refused("offset")) << int{version};
  }
  EXPECT_THAT(Load("CKFS" + plain), Refused("chunked"));
  std::string blocks = InKeeperBlocks(plain);
  blocks[1030] ^= 1;
  EXPECT_THAT(Load(blocks), Refused("offset 1000: the compressed data is damaged"));
  nodes_.push_back(At("/t"));
  EXPECT_THAT(Load(KeeperSnapshotOf(nodes_, 6)), Refused("/t comes twice"));
  EXPECT_THAT(Load(KeeperSnapshotOf({At("/t")}, 6)), Refused("no root"));
  EXPECT_THAT(Load(KeeperSnapshotOf({At("/"), {"password"}}, 6)), Refused("no valid path starts"));
}

TEST_F(KeeperFiles, AFileThatIsCutAnywhereIsRefused) {
  nodes_ = {At("/"), At("/private")};
  const std::string plain = KeeperSnapshotOf(nodes_, 5);
  for (const std::string& bytes : {plain, Zstd(plain), InKeeperBlocks(plain)}) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      WriteText(snapshot_, bytes.substr(0, size));
      ASSERT_THAT(load_(snapshot_), Refused("snapshot_100")) << size;
    }
  }
}

TEST_F(KeeperFiles, ListsNodesWithoutAParentAndGoesOn) {
  std::vector<SourceNode> damaged = nodes_;
  for (const char* path : {"/gone/a", "/gone/a-1", "/gone/a/b", "/gone/a/b/c", "/t/blocks/x/y"}) {
    damaged.push_back({path});
  }
  ExpectWhole(Load(KeeperSnapshotOf(damaged, 6)));
  EXPECT_THAT(load_.notes,
              AllOf(HasSubstr("3 nodes whose parent is missing"),
                    HasSubstr("no parent: /gone/a, with 2 nodes below it\nno parent: /gone/a-1\n"
                              "no parent: /t/blocks/x/y\n")));
}

TEST_F(KeeperFiles, ANodeWhoseAclIsMissingIsNotOpen) {
  At("/private").acl = {{}, NodeAcl::State::kHidden};
  ExpectWhole(Load(KeeperSnapshotOf(nodes_, 6)));
  EXPECT_THAT(load_.notes, HasSubstr("lacks the ACL of 1 node"));
}

TEST_F(KeeperFiles, ADirectoryGivesItsNewestFinishedSnapshot) {
  const std::string folder = dir_ / "coordination/snapshots/";
  const std::string other = KeeperSnapshotOf({At("/")}, 6);
  WriteText(snapshot_, Zstd(KeeperSnapshotOf(nodes_, 6)));
  WriteText(folder + "snapshot_99.bin", InKeeperBlocks(other));
  WriteText(folder + "snapshot_1000.bin.zstd", Zstd(other));
  WriteText(folder + "tmp_snapshot_1000.bin.zstd", "");
  WriteText(folder + "snapshot_200.bin.zstd", Zstd(other).substr(0, 40));
  for (const char* name : {"", "coordination", "coordination/snapshots/"}) {
    ExpectWhole(load_(dir_ / name));
    EXPECT_THAT(load_.notes, HasSubstr("cut short, so the snapshot before it is used"));
  }
  EXPECT_THAT(load_(folder, {.at = "0x5"}), Refused("not replayed"));
  WriteText(folder + "snapshot_200.bin.zstd", Zstd(other + "x"));
  EXPECT_THAT(load_(folder), Refused("name " + snapshot_));
}

TEST_F(KeeperFiles, SaysHowManyEntriesLieBeyondTheSnapshot) {
  const std::string first = dir_ / "coordination/log/changelog_99_102.bin";
  const std::string second = dir_ / "coordination/log/changelog_103_200.bin.zstd";
  WriteText(first, Changelog({99, 100}));
  EXPECT_THAT(load_(dir_ / "coordination"), Refused("no finished snapshot"));
  EXPECT_THAT(load_(first), Refused("is a changelog"));
  WriteText(snapshot_, Zstd(KeeperSnapshotOf(nodes_, 6)));
  const auto notes = [&](const std::string& path, const OfflineOptions& options = {}) {
    Must(load_(path, options));
    return load_.notes;
  };
  EXPECT_THAT(notes(snapshot_), HasSubstr("no changelog entry lies beyond"));

  // A new leader replaced entry 104, and with it 105. Then a crash tore a record.
  WriteText(first, Changelog({99, 100, 101, 102}));
  WriteText(second, Zstd(Changelog({103, 104, 105})) + Zstd(Changelog({104})) +
                        Zstd(Changelog({105})).substr(0, 20));
  for (const char* name : {"coordination", "coordination/snapshots"}) {
    EXPECT_THAT(notes(dir_ / name), HasSubstr("stale by 4 changelog entries"));
  }
  std::filesystem::copy_file(snapshot_, dir_ / "copy");
  EXPECT_THAT(notes(dir_ / "copy", {.log_dir = dir_ / "coordination/log"}),
              HasSubstr("stale by 4"));

  std::string damaged = Changelog({99, 100, 101, 102});
  damaged.back() ^= 1;
  WriteText(first, damaged);
  EXPECT_THAT(notes(snapshot_),
              AllOf(HasSubstr("at least 4"), HasSubstr("offset 123: a record is damaged"),
                    HasSubstr("entries 102 to 102 are missing")));
}

TEST_F(KeeperFiles, RestoreGetsTheExactCountersAlsoThroughADump) {
  // Neither twice nor half of cversion gives this one.
  At("/t/block_numbers/all").node.stat.cversion = 300;
  WriteText(snapshot_, Zstd(KeeperSnapshotOf(nodes_, 6)));
  const RunResult dumped = Tool("zkch", {"dump", "--from", snapshot_, "--output", dir_ / "dump"});
  ASSERT_EQ(dumped.exit_code, 0) << dumped;
  EXPECT_THAT(ReadText(dir_ / "dump") + dumped.err, Not(HasSubstr(std::string(kSessionSecret))));
  for (const std::string& source : {dir_ / "coordination", dir_ / "dump"}) {
    const LiveTree live;
    const TempDir files;
    const RunResult restored = Tool("zkch", {"restore", source, "/t", "--server", live.address(),
                                             "--journal", files / "j", "--apply"});
    ASSERT_EQ(restored.exit_code, 0) << restored;
    EXPECT_THAT(restored.out, Not(HasSubstr("does not reveal")));
    const RunResult written =
        Tool("zkch", {"restore", source, "--data-dir", files / "d", "--apply"});
    ASSERT_EQ(written.exit_code, 0) << written;
    const std::unique_ptr<MemoryTree> copy = Must(LoadOffline(files / "d"));
    for (TreeReader* tree : std::vector<TreeReader*>{&*live, copy.get()}) {
      EXPECT_EQ(Must(tree->ReadOne("/t/block_numbers/all")).stat.next_sequence(), 40);
      EXPECT_EQ(Must(tree->ReadOne("/t/log")).stat.next_sequence(), 8);
    }
    EXPECT_THAT(Tool("zkch", {"diff", source, files / "d", "--exact"}), Exits(0, "No difference"));
  }
}

TEST_F(KeeperFiles, AStaleOrDamagedSnapshotIsNoAllClearAndNeedsWaivers) {
  nodes_.push_back({"/zero_copy/lock"});
  WriteText(snapshot_, Zstd(KeeperSnapshotOf(nodes_, 6)));
  WriteText(dir_ / "coordination/log/changelog_100_200.bin", Changelog({100, 101, 102}));
  ASSERT_EQ(Tool("zkch", {"dump", "--from", snapshot_, "--output", dir_ / "dump"}).exit_code, 0);
  for (const std::string& source : {snapshot_, dir_ / "dump"}) {
    const auto flaws =
        AllOf(HasSubstr("after it, in 2 changelog entries"), HasSubstr("it lacks /zero_copy"));
    EXPECT_THAT(Tool("zkch", {"doctor", "--from", source, "--format", "json"}).out, flaws);
    const Names restore{"restore", source, "--data-dir", dir_ / "d"};
    EXPECT_THAT(Tool("zkch", restore).out, flaws);
    for (const char* one : {"stale-dump", "data-loss"})
      EXPECT_EQ(Tool("zkch", restore + Names{"--accept", one}).exit_code, 3) << one;
    EXPECT_EQ(
        Tool("zkch", restore + Names{"--accept", "stale-dump", "--accept", "data-loss"}).exit_code,
        0);
  }
}

TEST_F(KeeperFiles, ACounterPastWhatZooKeeperHoldsIsReadAndNotRestored) {
  At("/t/block_numbers/all").node.stat.stored_sequence = 5'000'000'000;
  ExpectWhole(Load(KeeperSnapshotOf(nodes_, 7)));
  EXPECT_THAT(Tool("zkch", {"restore", dir_ / "file", "--data-dir", dir_ / "d", "--apply"}),
              Exits(3, "5000000000"));
}

TEST_F(KeeperFiles, TheSamplesOpen) {
  for (const char* name : {"v5.zstd", "v6.blocks", "v7.plain", "v8.plain"}) {
    const auto tree = Must(load_(DataPath(std::string("keeper/") + name)));
    EXPECT_EQ(Must(tree->ReadOne("/t/log")).stat.next_sequence(), 8) << name;
  }
}

}  // namespace
}  // namespace zkch::test
