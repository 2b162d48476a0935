// Files made byte by byte, for the states that a real server is hard to catch in.
#include <filesystem>

#include "keeper/jute.h"
#include "keeper/offline/txn.h"
#include "offline/loading.h"
#include "support/process.h"
#include "support/trees.h"

namespace zkch::test {
namespace {

constexpr int64_t kSession = 77;
constexpr int64_t kEpoch = int64_t{1} << 32;

// A transaction's time is 2023-11-14 22:13:20 UTC plus as many seconds as its counter.
int64_t TimeOf(int64_t zxid) { return 1'700'000'000'000 + zxid % kEpoch * 1000; }

void Seal(std::string& bytes) { JuteWriter(bytes).Long(Adler32(bytes)).String("/"); }

struct MadeNode {
  std::string path;
  int64_t zxid = 0;
  int64_t owner = 0;
};

std::string MadeSnapshot(std::vector<MadeNode> nodes = {}, int64_t end_zxid = 0) {
  std::string bytes = "ZKSN";
  JuteWriter out(bytes);
  out.Int(2).Long(-1).Int(1).Long(kSession).Int(3000).Int(0);
  nodes.insert(nodes.begin(), MadeNode{});
  for (const auto& [path, zxid, owner] : nodes) {
    out.String(path).String("").Long(-1).Long(zxid).Long(zxid).Long(TimeOf(zxid));
    out.Long(TimeOf(zxid)).Int(0).Int(0).Int(0).Long(owner).Long(zxid);
  }
  out.String("/");
  Seal(bytes);
  if (end_zxid != 0) {
    out.Long(end_zxid).Int(2).Long(12345);
    Seal(bytes);
  }
  return bytes;
}

std::string Record(int64_t zxid, int32_t type, const std::string& body) {
  std::string payload;
  JuteWriter(payload).Long(kSession).Int(1).Long(zxid).Long(TimeOf(zxid)).Int(type);
  payload += body;
  std::string record;
  JuteWriter(record).Long(Adler32(payload)).String(payload).Byte('B');
  return record;
}

std::string Creation(int64_t zxid, const std::string& path) {
  std::string body;
  JuteWriter(body).String(path).String("value").Int(0).Byte(0).Int(static_cast<int32_t>(zxid));
  return Record(zxid, 1, body);
}

std::string Deletion(int64_t zxid, const std::string& path) {
  std::string body;
  JuteWriter(body).String(path);
  return Record(zxid, 2, body);
}

std::string MadeLog(const std::string& records, size_t padding = 300) {
  std::string bytes = "ZKLG";
  JuteWriter(bytes).Int(2).Long(0);
  return bytes + records + std::string(padding, '\0');
}

class OfflineFilesTest : public ::testing::Test {
 protected:
  OfflineFilesTest() { Write("snapshot.0", MadeSnapshot()); }

  void Write(const std::string& name, const std::string& bytes) { WriteText(dir_ / name, bytes); }
  auto Load(const std::string& at = "") { return load_(dir_.path(), {.at = at}); }
  Names Top(const std::string& at = "") { return Must(Must(Load(at))->ListOne("/")); }

  TempDir dir_;
  Loader load_;
  const std::string a_ = Creation(1, "/a");
  const std::string b_ = Creation(2, "/b");
  const std::string c_ = Creation(3, "/c");
};

TEST_F(OfflineFilesTest, ATornLastRecordIsLeftOutWhereverItTears) {
  for (size_t size = 0; size < b_.size(); ++size) {
    for (const size_t padding : {0, 300}) {
      Write("log.1", MadeLog(a_ + b_.substr(0, size), padding));
      EXPECT_THAT(Top(), ElementsAre("a")) << size;
    }
  }
}

TEST_F(OfflineFilesTest, ReadsOnAfterACrashAndARestart) {
  Write("log.1", MadeLog(a_ + b_.substr(0, 30)));
  Write("log.2", MadeLog(b_));
  Write("log.3", "");
  EXPECT_THAT(Top(), ElementsAre("a", "b"));
  EXPECT_EQ(Must(Load())->Now(), absl::FromUnixMillis(TimeOf(2)));
}

TEST_F(OfflineFilesTest, DamageToAnyByteOfARecordNamesItsOffset) {
  const std::string place = fmt::format("{}, offset {}: ", dir_ / "log.1", 16 + a_.size());
  for (size_t i = 0; i < b_.size(); ++i) {
    for (const int flip : {0x01, 0x42, 0x80}) {
      std::string damaged = b_;
      damaged[i] = static_cast<char>(damaged[i] ^ flip);
      Write("log.1", MadeLog(a_ + damaged + c_));
      EXPECT_THAT(Load(), AllOf(Refused(place), Refused("option \"at\" 0x1 "))) << i;
    }
  }
  EXPECT_THAT(Top("0x1"), ElementsAre("a"));
  Write("log.1", MadeLog(a_ + std::string(b_.size(), '\0') + c_));
  EXPECT_THAT(Load(), Refused(place + "the record is blank"));
}

TEST_F(OfflineFilesTest, AGapIsAnError) {
  Write("log.3", MadeLog(c_));
  EXPECT_THAT(Load(), Refused("between 0x0 and 0x3 are missing"));
  Write("log.1", MadeLog(a_));
  EXPECT_THAT(Load(), Refused("log.3, offset 16: the log has a gap"));
  EXPECT_THAT(Load("2023-11-14 22:13:22"), Refused("gap"));
}

TEST_F(OfflineFilesTest, ANewEpochIsAGapOnlyIfSomethingShowsOne) {
  Write("log.1", MadeLog(a_ + Creation(kEpoch + 2, "/b")));
  EXPECT_THAT(Load(), Refused("gap"));
  Write("log.1", MadeLog(a_ + Creation(kEpoch + 1, "/b")));
  EXPECT_THAT(Top(), ElementsAre("a", "b"));
  Write("snapshot.5", "");
  EXPECT_THAT(Load(), Refused("gap"));
}

TEST_F(OfflineFilesTest, FallsBackFromASnapshotCutAnywhere) {
  Write("log.1", MadeLog(a_ + b_));
  const std::string whole = MadeSnapshot({{"/a", 1}});
  for (size_t size = 0; size < whole.size(); ++size) {
    Write("snapshot.1", whole.substr(0, size));
    EXPECT_THAT(Top(), ElementsAre("a", "b"));
    EXPECT_THAT(load_.notes, HasSubstr("snapshot.1 is unfinished")) << size;
  }
  std::filesystem::remove(dir_ / "snapshot.0");
  EXPECT_THAT(Load(), Refused("no snapshot can be used"));
  EXPECT_THAT(load_(dir_ / "snapshot.1"), Refused("the snapshot is unfinished"));
}

TEST_F(OfflineFilesTest, FallsBackFromUnfinishedCompression) {
  Write("log.1", MadeLog(a_));
  const std::string packed = RunProgram({"gzip"}, {}, MadeSnapshot({{"/a", 1}})).out;
  Write("snapshot.1.gz", packed.substr(0, packed.size() / 2));
  Write("snapshot.1.snappy", std::string("\x82SNAPPY\0\0\0\0\1\0\0\0\1\0\0\0\x20xy", 22));
  EXPECT_THAT(Top(), ElementsAre("a"));
  EXPECT_THAT(load_.notes, AllOf(HasSubstr("gz is unfinished"), HasSubstr("snappy is unfinished")));
}

TEST_F(OfflineFilesTest, ADamagedSnapshotIsAnError) {
  Write("log.1", MadeLog(a_));
  std::string bytes = MadeSnapshot({{"/a", 1}});
  bytes[bytes.find("/a") + 1] = 'x';
  Write("snapshot.1", bytes);
  EXPECT_THAT(Load(),
              Refused(fmt::format("snapshot.1, offset {}: the checksum", bytes.size() - 13)));
  EXPECT_TRUE(Exists(*Must(load_(dir_ / "snapshot.0", {.log_dir = dir_.path()})), "/a"));
}

TEST_F(OfflineFilesTest, AtAvoidsASnapshotThatALaterDeletionGotInto) {
  Write("log.1", MadeLog(a_ + b_ + Deletion(3, "/a") + Creation(4, "/d")));
  // Begun after 1. No node in it shows that 3 is in it too.
  for (const int64_t end_zxid : {0, 2, 3}) {
    Write("snapshot.1", MadeSnapshot({}, end_zxid));
    EXPECT_THAT(Top("2"), ElementsAre("a", "b")) << end_zxid;
  }
  EXPECT_THAT(Top("4"), ElementsAre("b", "d"));
  EXPECT_THAT(load_.notes, HasSubstr("snapshot.1 and 3 transactions"));

  std::filesystem::remove(dir_ / "snapshot.0");
  EXPECT_THAT(Load("2"), Refused("no snapshot is old enough for 0x2"));
  Write("snapshot.1", MadeSnapshot());
  EXPECT_THAT(Top("2"), ElementsAre("b"));
  EXPECT_THAT(load_.notes, HasSubstr("may be missing"));
}

TEST_F(OfflineFilesTest, ReadsTheTrailerOfZooKeeper39) {
  Write("log.1", MadeLog(a_ + b_ + c_));
  std::string bytes = MadeSnapshot({{"/a", 1}}, 1);
  JuteWriter(bytes).Long(3);
  Seal(bytes);
  Write("snapshot.1", bytes);
  EXPECT_THAT(load_(dir_ / "snapshot.1", {.log_dir = dir_.path(), .at = "2"}),
              Refused("reaches to at least 0x3"));
}

TEST_F(OfflineFilesTest, AtTakesTimes) {
  Write("log.1", MadeLog(a_ + b_));
  Write("log.3", MadeLog(c_));
  for (const char* at : {"2023-11-14 22:13:22", "2023-11-14T22:13:22.999Z",
                         "2023-11-14 22:13:22 UTC", "2023-11-15T00:13:22+02:00", " 0X2 "}) {
    EXPECT_THAT(Top(at), ElementsAre("a", "b")) << at;
  }
  EXPECT_THAT(Top("2023-11-14 22:14"), SizeIs(3));
  EXPECT_THAT(Load("2023-11-14 22:13"), Refused("no transaction as early as"));
  EXPECT_THAT(Load("4"), Refused("the log ends at 0x3, before 0x4"));
  for (const char* at : {"-1", "1a", "0x", "yesterday", "2023-11-14", "2023-13-01 00:00",
                         "2023-11-14 22:13 CET", "infinite-future"}) {
    EXPECT_THAT(Load(at), Refused("option \"at\" takes")) << at;
  }
}

TEST_F(OfflineFilesTest, SaysWhenTheLogEndsBeforeTheSnapshot) {
  Write("log.1", MadeLog(a_));
  Write("snapshot.1", MadeSnapshot({{"/a", 1}, {"/c", 3}}));
  EXPECT_THAT(Top(), ElementsAre("a", "c"));
  EXPECT_THAT(load_.notes, HasSubstr("the log ends at 0x1, but a snapshot shows that 0x3"));
}

TEST_F(OfflineFilesTest, ASessionClosedWithoutAListLosesItsNodes) {
  Write("snapshot.1", MadeSnapshot({{"/mine", 1, kSession}, {"/other", 1, 5}}));
  std::string digest;
  JuteWriter(digest).Int(2).Long(1);
  for (const std::string& body : {std::string(), digest}) {
    Write("log.2", MadeLog(Record(2, -11, body)));
    EXPECT_THAT(Top(), ElementsAre("other"));
  }
}

TEST_F(OfflineFilesTest, RefusesWhatIsBeyondTheLimitsOrUnknown) {
  std::string deep;
  for (int i = 0; i < 1001; ++i) deep += "/d";
  Write("log.1", MadeLog(Creation(1, deep)));
  EXPECT_THAT(Load(), Refused("deeper than the limit of 1000"));
  Write("log.1", MadeLog(Record(1, 99, "")));
  EXPECT_THAT(Load(), Refused("unknown type 99"));
  Write("log.1", MadeLog(std::string(12, '\x7f')));
  EXPECT_THAT(Load(), Refused("over the limit"));
  Write("snapshot.0", MadeSnapshot().substr(0, 36) + "\x7f\x7f\x7f\x7f");
  EXPECT_THAT(Load(), Refused("offset 36: a length of"));
  std::filesystem::resize_file(dir_ / "snapshot.0", uint64_t{65} << 30);
  EXPECT_THAT(Load(), Refused("limit of 64 GiB"));
}

TEST_F(OfflineFilesTest, SaysWhatElseItWasGiven) {
  EXPECT_THAT(Load(), Refused("holds no transaction log"));
  EXPECT_THAT(load_(dir_ / "snapshot.0", {.at = "1"}), Refused("give option \"log_dir\""));
  Must(load_(dir_ / "snapshot.0"));
  EXPECT_THAT(load_.notes, HasSubstr("without the log"));
  EXPECT_THAT(load_(CapturePath("debris"), {.at = "1"}), Refused("need a ZooKeeper data"));
  Write("log.1", MadeLog(a_));
  EXPECT_THAT(load_(dir_ / "log.1"), Refused("is a transaction log"));
  std::filesystem::remove(dir_ / "snapshot.0");
  EXPECT_THAT(Load(), Refused("this directory as option \"log_dir\""));
}

TEST(OfflineSampleTest, TheLogLeadsToWhatTheServerThenSaved) {
  Loader load;
  const std::string data = DataPath("zookeeper");
  const auto replayed = Must(load(data + "/snapshot.0", {.log_dir = data}));
  EXPECT_THAT(Must(replayed->ListOne("/")), ElementsAre("a", "container", "ttl", "zookeeper"));
  for (const char* name : {"", "/snapshot.b.gz", "/snapshot.b.snappy"}) {
    EXPECT_THAT(Differences(PictureOf(*replayed), PictureOf(*Must(load(data + name)))), IsEmpty());
  }
  EXPECT_EQ(Must(load(data))->Now(), replayed->Now());
}

TEST(GzipDumpTest, ReadsWhatGzipWritesAndNoticesDamage) {
  const TempDir dir;
  const std::string text = ReadText(CapturePath("debris"));
  const auto pack = [](const std::string& plain) { return RunProgram({"gzip"}, {}, plain).out; };
  const auto load = [&](const std::string& bytes) {
    WriteText(dir / "dump", bytes);
    return Loader()(dir / "dump");
  };
  std::string packed = pack(text.substr(0, 999)) + pack(text.substr(999));
  EXPECT_EQ(PictureOf(*Must(load(packed))), PictureOf(*LoadCapture("debris")));
  EXPECT_THAT(load(packed.substr(0, packed.size() - 1)), Refused("cut short"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(load(packed), Refused("the compressed data is damaged"));
}

}  // namespace
}  // namespace zkch::test
