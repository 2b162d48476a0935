// The files of real servers, against what those servers told their clients.
#include <absl/time/clock.h>

#include <filesystem>
#include <random>

#include "keeper/jute.h"
#include "keeper/offline/data_files.h"
#include "keeper/offline/snapshot.h"
#include "offline/loading.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"

namespace zkch::test {
namespace {

std::unique_ptr<TreeWriter> SessionOn(const std::string& address) {
  return Must(Connect(Must(ParseEnsembleAddress(address)), {absl::Seconds(40)}));
}

// Writes what the library never does: sequential, container and TTL nodes, and an ACL.
void WriteUnusualNodes(int port) {
  const Descriptor socket = ConnectTo(port);
  std::string hello;
  JuteWriter(hello).Int(0).Long(0).Int(60000).Long(0).String(std::string(16, '\0')).Byte(0);
  ASSERT_TRUE(SendFrame(socket, hello) && ReceiveFrame(socket));
  int32_t xid = 0;
  const auto call = [&](int32_t opcode, const std::string& path, int32_t flags) {
    std::string request;
    JuteWriter out(request);
    out.Int(++xid).Int(opcode).String(path);
    if (opcode != 7) out.Int(-1);  // A null value.
    out.Int(1).Int(31).String("world").String("anyone").Int(flags);
    if (opcode == 21) out.Long(3'600'000);
    SendFrame(socket, request);
    const std::string reply = ReceiveFrame(socket).value();
    EXPECT_EQ(JuteReader(std::string_view(reply).substr(12)).Int(), 0) << path;
  };
  call(19, "/container", 4);
  call(15, "/container/item-", 2);
  call(21, "/ttl", 5);
  call(7, "/ttl", -1);
}

// Nodes come and go under the same few names, so that snapshots catch several lives of each.
void Churn(TreeWriter& tree, std::mt19937& random) {
  std::vector<Transaction> batch(300);
  for (Transaction& transaction : batch) {
    const std::string parent = fmt::format("/load/{}/busy", random() % 20);
    const std::string child = fmt::format("{}/{}", parent, random() % 2);
    const std::string value = std::to_string(random());
    const std::vector<Transaction> choices{
        Transaction().Create(parent, value).Create(child, value),
        Transaction().Create(child, value),
        Transaction().CreateEphemeral(child, value),
        Transaction().Set(child, value, kAnyVersion).Set(parent, value, kAnyVersion),
        Transaction().Remove(child, kAnyVersion),
        Transaction().Remove(child, kAnyVersion).Remove(parent, kAnyVersion),
        Transaction().Remove(parent, kAnyVersion),
        Transaction().Create("/never").Set("/load", value, kAnyVersion).Check("/absent", 0),
        Transaction().Check("/load", kAnyVersion).Set("/load", value, kAnyVersion)};
    transaction = choices[random() % choices.size()];
  }
  const std::vector<CommitResult> results = tree.Commit(batch);
  EXPECT_TRUE(std::ranges::any_of(results, &CommitResult::applied));
  EXPECT_TRUE(std::ranges::any_of(results, &CommitResult::conflict));
}

// The finished snapshots that hold changes made after they were begun.
std::vector<DataFile> FuzzySnapshots(const std::string& directory) {
  std::vector<DataFile> files = Must(ListDataFiles(directory)).snapshots;
  std::erase_if(files, [](const DataFile& file) {
    InputStream in = Must(InputStream::Open(file.path));
    const absl::StatusOr<Snapshot> snapshot = ReadSnapshot(in);
    return !snapshot.ok() || snapshot->newest_zxid <= file.zxid;
  });
  return files;
}

class CompressionTest : public ::testing::TestWithParam<std::string> {};

TEST_P(CompressionTest, EverySnapshotTakenUnderLoadLeadsToTheLiveTree) {
  ZooKeeperServer server(
      {.jvm_flags = {"-Dzookeeper.snapCount=400", "-Dzookeeper.extendedTypesEnabled=true",
                     "-Dzookeeper.snapshot.compression.method=" + GetParam()}});
  auto tree = SessionOn(server.address());
  WriteUnusualNodes(server.port());
  Transaction filler = Transaction().Create("/load");
  for (int i = 0; i < 20; ++i) filler.Create(fmt::format("/load/{}", i));
  for (int i = 0; i < 1500; ++i) filler.Create(fmt::format("/load/{}/{}", i % 20, i), "filler");
  ASSERT_TRUE(tree->CommitOne(filler).applied());
  PutEphemeral(*tree, "/still-open");

  std::mt19937 random(1);
  std::map<int64_t, Picture> moments;
  std::vector<DataFile> fuzzy;
  for (int round = 0; round < 40 && (round < 3 || fuzzy.size() < 2); ++round) {
    Churn(*SessionOn(server.address()), random);
    Churn(*tree, random);
    Put(*tree, "/mark", std::to_string(round));
    if (round < 3) moments[Must(tree->ReadOne("/mark")).stat.mzxid] = PictureOf(*tree);
    fuzzy = FuzzySnapshots(server.data_dir());
  }
  ASSERT_GE(fuzzy.size(), 2U);
  EXPECT_THAT(fuzzy[0].path, ::testing::EndsWith(GetParam()));
  const Picture live = PictureOf(*tree);
  const int64_t last_ms = Must(tree->ReadOne("/mark")).stat.mtime_ms;
  server.Kill();

  Loader load;
  const std::string data = server.data_dir();
  const auto recovered = Must(load(data));
  EXPECT_THAT(Differences(live, PictureOf(*recovered)), IsEmpty());
  EXPECT_EQ(recovered->Now(), absl::FromUnixMillis(last_ms));
  EXPECT_TRUE(Must(recovered->ReadOne("/still-open")).stat.ephemeral());
  const std::string first = Must(ListDataFiles(data)).snapshots.front().path;
  fuzzy.resize(std::min<size_t>(fuzzy.size(), 4));
  for (const DataFile& file : fuzzy) {
    SCOPED_TRACE(file.path);
    EXPECT_THAT(Differences(live, PictureOf(*Must(load(file.path, {.log_dir = data})))), IsEmpty());
    // This snapshot holds changes past its name, so it must not be the one chosen.
    const std::string at = ZxidText(file.zxid);
    EXPECT_THAT(Differences(PictureOf(*Must(load(first, {.log_dir = data, .at = at}))),
                            PictureOf(*Must(load(data, {.at = at})))),
                IsEmpty());
  }
  for (const auto& [zxid, picture] : moments) {
    const auto then = Must(load(data + "/version-2", {.at = std::to_string(zxid)}));
    EXPECT_THAT(Differences(picture, PictureOf(*then)), IsEmpty()) << zxid;
  }
}

INSTANTIATE_TEST_SUITE_P(Offline, CompressionTest, ::testing::Values("", "gz", "snappy"));

TEST(OfflineEnsembleTest, ReplaysAcrossAnElection) {
  ZooKeeperEnsemble ensemble;
  Put(*SessionOn(ensemble.address()), "/before", "1");
  ensemble.Leader().Kill();
  ZooKeeperServer& survivor = ensemble.Leader();
  const auto tree = SessionOn(survivor.address());
  Put(*tree, "/after", "2");
  ASSERT_GT(Must(tree->ReadOne("/after")).stat.czxid >> 32,
            Must(tree->ReadOne("/before")).stat.czxid >> 32);
  Picture live = PictureOf(*tree);
  survivor.Kill();

  Loader load;
  const std::string data = survivor.data_dir();
  // Each server sets this node for itself, outside the log.
  live.erase("/zookeeper/config");
  for (const DataFile& snapshot : Must(ListDataFiles(data)).snapshots) {
    Picture offline = PictureOf(*Must(load(snapshot.path, {.log_dir = data})));
    offline.erase("/zookeeper/config");
    EXPECT_THAT(Differences(live, offline), IsEmpty()) << snapshot.path;
  }
  EXPECT_TRUE(Exists(*Must(load(data)), "/after"));
}

TEST(OfflineToolsTest, WorkOnAStoppedServerAndGoBackBeforeADeletion) {
  const TempDir logs;
  ZooKeeperServer server({.config = {"dataLogDir=" + logs.path()}});
  const std::string table = "/clickhouse/tables/events";
  const auto tree = SessionOn(server.address());
  AddTable(*tree, table, {{"r1", "one.lan", true}, {"r2", "two.lan", false}});
  const int64_t last_ms = absl::ToUnixMillis(absl::Now());
  const Contents before = ContentsOf(*tree);
  WaitUntil([&] { return absl::ToUnixMillis(absl::Now()) > last_ms; }, "the next millisecond");
  RemoveAll(*tree, table + "/replicas/r2");
  server.Kill();

  const auto zkch = [&](std::vector<std::string> args) {
    args.insert(args.end(), {"--from", server.data_dir(), "--log-dir", logs.path()});
    return Tool("zkch", args);
  };
  const RunResult now = zkch({"ls", table + "/replicas"});
  EXPECT_EQ(now.exit_code, 0) << now;
  EXPECT_THAT(now.out, AllOf(HasSubstr("r1"), Not(HasSubstr("r2"))));
  EXPECT_THAT(now.err, HasSubstr("snapshot.0 and "));

  const TempDir out;
  const std::string at = absl::FormatTime(absl::FromUnixMillis(last_ms), absl::FixedTimeZone(7200));
  const RunResult dumped = zkch({"dump", "--at", at, "--output", out / "then.jsonl.gz"});
  ASSERT_EQ(dumped.exit_code, 0) << dumped;
  EXPECT_EQ(RunProgram({"gzip", "--test", out / "then.jsonl.gz"}).exit_code, 0);
  EXPECT_EQ(ContentsOf(*Must(Loader()(out / "then.jsonl.gz"))), before);

  const RunResult orphans = Tool("zkch-orphans", {"--from", server.data_dir(), "--log-dir",
                                                  logs.path(), "--at", at, "--min-age", "0"});
  EXPECT_THAT(orphans.out, HasSubstr("two.lan")) << orphans;

  const RunResult without_logs = Tool("zkch", {"doctor", "--from", server.data_dir()});
  EXPECT_EQ(without_logs.exit_code, 2);
  EXPECT_THAT(without_logs.err, HasSubstr("dataLogDir as --log-dir"));
}

}  // namespace
}  // namespace zkch::test
