// S3Queue tables that read from SeaweedFS. CTest leaves these out; `scripts/release-check s3queue`
// fetches `weed`, puts it on PATH and runs them.
#include "drills/shared_trees.h"

namespace zkch::test {
namespace {

// On loopback, with one fixed identity and no telemetry.
class ObjectStore {
 public:
  ObjectStore() {
    WriteText(files_ / "s3.json",
              R"({"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                  "credentials": [{"accessKey": "test", "secretKey": "testtest"}]}]})");
    Names argv{"weed",
               "server",
               "-s3",
               "-dir=" + files_ / "",
               "-ip=127.0.0.1",
               "-ip.bind=127.0.0.1",
               "-s3.ip.bind=127.0.0.1",
               "-master.telemetry=false",
               "-master.volumeSizeLimitMB=16",
               "-s3.port.iceberg=0",
               "-s3.config=" + files_ / "s3.json"};
    for (const std::string_view part : {"master", "volume", "filer", "s3"}) {
      argv.push_back(fmt::format("-{}.port={}", part, part == "s3" ? port_ : FreePort()));
      argv.push_back(fmt::format("-{}.port.grpc={}", part, FreePort()));
    }
    process_.emplace(argv, Env{{"AWS_EC2_METADATA_DISABLED", "true"}});
    process_->WaitUntilReady([&] { return ConnectTo(port_).valid(); }, "SeaweedFS");
  }

  // The first arguments of s3() and S3Queue().
  std::string Arguments(const std::string& path) const {
    return fmt::format("'http://{}/{}', 'test', 'testtest', 'CSV'", LoopbackAddress(port_), path);
  }

 private:
  TempDir files_;
  int port_ = FreePort();
  std::optional<Process> process_;
};

class S3QueueDrill : public SharedTreeDrill {
 protected:
  S3QueueDrill() {
    cluster_.QueryAll("CREATE TABLE shop.sink (n UInt32) ENGINE = MergeTree ORDER BY n");
    for (const char* n : {"1", "2", "3"}) Upload(n, n);
    follower_.by_hand["Restart each server"] = [this] {
      server(0).Kill();
      server(0).Start();
    };
  }

  void Upload(const std::string& name, const std::string& value) {
    Sql(0,
        fmt::format("INSERT INTO FUNCTION s3({}, 'n String') SETTINGS s3_truncate_on_insert = 1, "
                    "async_insert = 0 VALUES ('{}')",
                    store_.Arguments("inbox/" + name + ".csv"), value));
  }

  std::string CreateQueue(const std::string& name, const std::string& type = "UInt32") const {
    return fmt::format(
        "CREATE TABLE shop.{0} (n {1}) ENGINE = S3Queue({2}) SETTINGS mode = 'unordered', "
        "keeper_path = '/s3queue/{0}', polling_max_timeout_ms = 1000, polling_backoff_ms = 0, "
        "loading_retries = 0",
        name, type, store_.Arguments("inbox/*.csv"));
  }

  void Read(size_t index, const std::string& name, const std::string& condition = "1") {
    Sql(index, fmt::format("CREATE MATERIALIZED VIEW shop.{0}_view TO shop.sink AS "
                           "SELECT n FROM shop.{0} WHERE {1}",
                           name, condition));
  }

  void AwaitRows(size_t index, const std::string& rows) {
    AwaitResult(index, "SELECT arraySort(groupArray(n)) FROM shop.sink", rows);
  }

  void AwaitChildren(const std::string& path, int32_t count) {
    WaitUntil([&] { return Must(tree().ReadOne(path)).stat.num_children == count; },
              fmt::format("{} children of {}", count, path));
  }

  ObjectStore store_;
};

TEST_F(S3QueueDrill, S3queueStalledByAKilledReader) {
  cluster_.QueryAll(CreateQueue("q"));
  // A minute for each block. One call sleeps three seconds at most, and equal calls are made once.
  std::string sleep = "0";
  for (int i = 0; i < 20; ++i) sleep += fmt::format(" + sleep(2.9{:02})", i);
  Read(1, "q", "NOT ignore(" + sleep + ")");
  const auto locks = [&] { return Must(tree().ListOne("/s3queue/q/processing")).size(); };
  WaitUntil([&] { return locks() > 0; }, "a file to be locked");
  server(1).Kill();
  Change({"drop-host", server(1).host()});
  const size_t skipped = locks();
  Upload("4", "4");
  Read(0, "q");
  AwaitResult(0, "SELECT count(), max(n) FROM shop.sink", fmt::format("{}\t4", 4 - skipped));
  AwaitChildren("/s3queue/q/processing", static_cast<int32_t>(skipped));

  follower_.knows = {"has died"};
  follower_.Heal();
  AwaitRows(0, "[1,2,3,4]");
}

TEST_F(S3QueueDrill, AbandonedS3queueBlocksItsPath) {
  cluster_.QueryAll(CreateQueue("both"));
  Sql(1, CreateQueue("lonely"));
  Read(1, "lonely");
  Read(0, "both");
  for (const char* queue : {"both", "lonely"})
    AwaitChildren(fmt::format("/s3queue/{}/processed", queue), 3);
  LoseSecondServer();
  EXPECT_FALSE(server(0).Query(CreateQueue("lonely", "String")).ok());

  follower_.Heal();
  EXPECT_THAT(follower_.output(), HasSubstr("only record of 3 processed files"));
  Sql(0, CreateQueue("lonely", "String"));
  Upload("4", "4");
  AwaitRows(0, "[1,2,3,4]");
  Sql(0, "DROP TABLE shop.both_view SYNC");
  Sql(0, "DROP TABLE shop.both SYNC");
  EXPECT_FALSE(Exists(tree(), "/s3queue/both"));
}

TEST_F(S3QueueDrill, S3queueFailedFilesAreReadAgain) {
  Upload("2", "two");
  Sql(0, CreateQueue("q"));
  Read(0, "q");
  AwaitRows(0, "[1,3]");
  AwaitChildren("/s3queue/q/processed", 2);
  AwaitChildren("/s3queue/q/failed", 1);

  Upload("2", "2");
  follower_.knows = {"has been corrected"};
  follower_.Heal();
  AwaitRows(0, "[1,2,3]");
}

TEST_F(S3QueueDrill, ACreateFailsUnderTheLockAndThenUsesWhatAKilledRunLeft) {
  Sql(1, CreateQueue("q"));
  for (int i = 0; i < 1000; ++i)
    Put(tree(), fmt::format("/s3queue/q/processed/{}", i), R"({"file_path":"old.csv"})");
  const std::string uuid = UuidOfTable(1, "q");
  server(1).Kill();
  KillZkchWhen(Applying({"clean", "/s3queue/q", "--gone-replica", uuid, "--accept", "data-loss",
                         "--accept", "owner-alive"}),
               [&] { return Exists(tree(), "/s3queue/q/drop"); });
  // The killed run's session may end at any moment, so the test's own takes its place.
  RemoveAll(tree(), "/s3queue/q/drop");
  PutEphemeral(tree(), "/s3queue/q/drop");
  EXPECT_FALSE(server(0).Query(CreateQueue("q")).ok());
  Sql(0, "DROP TABLE IF EXISTS shop.q SYNC");
  RemoveAll(tree(), "/s3queue/q/drop");

  Sql(0, CreateQueue("q"));
  Read(0, "q");
  Zkch(0, {"resume", journal_, "--apply"});
  AwaitRows(0, "[1,2,3]");
  AwaitChildren("/s3queue/q/processed", 1003);
}

}  // namespace
}  // namespace zkch::test
