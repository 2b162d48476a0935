#include <algorithm>

#include "check/scene.h"
#include "support/faulty_tree.h"

namespace zkch::test {
namespace {

using ScanTest = Scene;

// Runs `change` just before `path` is first read.
class ChangingTree : public FaultyTree {
 public:
  ChangingTree(MemoryTree& tree, std::string path, std::function<void()> change)
      : FaultyTree(tree), path_(std::move(path)), change_(std::move(change)) {}

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override {
    if (change_ && std::ranges::count(paths, path_) > 0) std::exchange(change_, {})();
    return FaultyTree::Read(paths);
  }

 private:
  std::string path_;
  std::function<void()> change_;
};

TEST_F(ScanTest, FindsTablesWhereverTheySit) {
  const Names paths{"/a b/01-02/é",
                    std::string("/clickhouse/tables/") + kSceneUuid + "/01",
                    "/t",
                    "/t/inner/deeper",
                    "/x/log",
                    "/x/metadata",
                    "/x/query-0000000001",
                    "/x/replicas",
                    "/y/replicas/t"};
  for (const std::string& path : paths) AddPair(path);
  const Cluster cluster = Scanned();
  EXPECT_EQ(PathsOf(cluster.tables), paths);
  EXPECT_TRUE(cluster.complete());
  for (const Table& table : cluster.tables) EXPECT_THAT(table.replicas, SizeIs(2)) << table.path;
  EXPECT_THAT(cluster.FindTable("/t")->foreign_children, ElementsAre("inner"));
}

TEST_F(ScanTest, FindsSeveralQueuesAndTellsThemFromADatabasesLog) {
  AddTask(tree_, 1, "DROP TABLE a", {"ch-1"}, {}, "/one");
  AddTask(tree_, 1, "DROP TABLE b", {"ch-1"}, {"ch-1"}, "/two/ddl");
  AddDatabase();
  AddTask(tree_, 1, "DROP TABLE c", {"ch-9"}, {}, "/db/log");
  const Cluster cluster = Scanned();
  ASSERT_THAT(PathsOf(cluster.queues), ElementsAre("/one", "/two/ddl"));
  EXPECT_THAT(cluster.queues[0].tasks.at(0).OwedBy(), ElementsAre("ch%2D1:9000"));
  EXPECT_THAT(cluster.queues[1].tasks.at(0).OwedBy(), IsEmpty());
  EXPECT_THAT(PathsOf(cluster.databases), ElementsAre("/db"));
}

TEST_F(ScanTest, KnowsAnUnmarkedDatabaseByItsValuesWhateverElseItHolds) {
  AddDatabase();
  Put(tree_, "/db");
  for (const char* name :
       {"log", "replicas", "counter", "metadata", "max_log_ptr", "logs_to_keep"}) {
    Put(tree_, std::string("/db/") + name);
    AddPair(std::string("/folder/") + name);
  }
  Put(tree_, "/db/max_log_ptr", "1");
  Put(tree_, "/db/logs_to_keep", "1000");
  Put(tree_, "/db/log/stranger", "x");
  const Cluster cluster = Scanned();
  EXPECT_THAT(PathsOf(cluster.databases), ElementsAre("/db"));
  EXPECT_THAT(cluster.tables, SizeIs(6));
}

TEST_F(ScanTest, AStrangerAmongADatabasesReplicasBlocksNothingElse) {
  AddDatabase();
  Put(tree_, "/db/replicas/stranger", "x");
  const Cluster cluster = Scanned();
  EXPECT_TRUE(cluster.complete());
  EXPECT_THAT(cluster.databases.at(0).replicas, SizeIs(2));
  EXPECT_THAT(cluster.databases.at(0).foreign_children, ElementsAre("replicas/stranger"));
}

TEST_F(ScanTest, AFolderWithAnUnwritableNameIsNotATablesRemains) {
  const Names paths{"/two\nlines/block_numbers", "/two\nlines/blocks"};
  for (const std::string& path : paths) AddPair(path);
  EXPECT_EQ(PathsOf(Scanned().tables), paths);
}

TEST_F(ScanTest, ANodeThatIsOnlyNamedLikeAnEntryIsAMisfit) {
  AddPair();
  AddDatabase();
  Put(tree_, "/t/mutations/01");
  Put(tree_, "/db/log/query-0000000009");
  Cluster cluster = Scanned();
  Must(LoadDetails(tree_, {{.inspect = {"/t", "/db"}}}, cluster));
  EXPECT_EQ(cluster.inspections.at("/t").misfit.value().path, "/t/mutations/01");
  EXPECT_EQ(cluster.inspections.at("/db").misfit.value().path, "/db/log/query-0000000009");
}

TEST_F(ScanTest, IgnoresLookAlikes) {
  for (const char* path :
       {"/a/dropped", "/b/block_numbers", "/b/stranger", "/c/replicas/r1/host", "/c/metadata",
        "/c/log", "/d/query-0000000001/finished", "/zero_copy_s3/not-a-uuid/all_0_0_0/blob/r1"}) {
    Put(tree_, path, "x");
  }
  const Cluster cluster = Scanned();
  EXPECT_TRUE(cluster.empty());
  EXPECT_THAT(RequireClickHouse(cluster, scan_),
              FailsWith(absl::StatusCode::kUnavailable, "no ClickHouse table"));
}

TEST_F(ScanTest, TakesNoReplicaForATableWhenStartedInsideOne) {
  AddPair();
  for (const char* root : {"/t/replicas", "/t/replicas/r1", "/t/replicas/r2", "/t/log"}) {
    scan_.root = root;
    EXPECT_THAT(Scanned().tables, IsEmpty()) << root;
    EXPECT_THAT(Found(), IsEmpty()) << root;
  }
  scan_.root = "/t";
  EXPECT_THAT(PathsOf(Scanned().tables), ElementsAre("/t"));
}

TEST_F(ScanTest, ReadsNoMoreOfALargeTableThanOfASmallOne) {
  AddPair();
  const auto reads = [&] {
    FaultyTree counting(tree_);
    Must(Scan(counting));
    return counting.reads();
  };
  const size_t small = reads();
  for (int i = 0; i < 500; ++i) {
    for (const char* directory : {"log", "blocks", "block_numbers", "mutations",
                                  "replicas/r1/parts", "replicas/r2/parts", "replicas/r2/queue"}) {
      Put(tree_, std::string("/t/") + directory + "/" + std::to_string(i));
    }
  }
  EXPECT_EQ(reads(), small);
  EXPECT_EQ(Scanned().FindReplica("/t/replicas/r2")->part_count(), 500);
}

TEST_F(ScanTest, DoesNotReadWhatIsExcluded) {
  AddPair();
  for (const char* path : {"/kafka", "/metadata"}) {
    Put(tree_, path);
    Deny(path);
    EXPECT_THAT(PathsOf(Scanned().gaps), ElementsAre(path));
    scan_.exclude.emplace_back(path);
    EXPECT_THAT(Scanned().gaps, IsEmpty());
    EXPECT_THAT(Scanned().tables, SizeIs(1));
  }
}

TEST_F(ScanTest, LosesNothingBesideAMetadataNodeThatVanishes) {
  AddPair();
  Put(tree_, "/metadata");
  ChangingTree changing(tree_, "/metadata", [&] { RemoveAll(tree_, "/metadata"); });
  EXPECT_THAT(PathsOf(Must(Scan(changing)).tables), ElementsAre("/t"));
}

TEST_F(ScanTest, TakesNothingThatIsDroppedMeanwhileForALeftover) {
  for (const char* moment : {"/t/metadata", "/t/replicas", "/t/replicas/r1/host"}) {
    AddPair();
    ChangingTree changing(tree_, moment, [&] { RemoveAll(tree_, "/t"); });
    const Report report = FindOrphans(Must(Scan(changing)));
    EXPECT_THAT(PathsOf(report.findings), IsEmpty()) << moment;
    EXPECT_TRUE(report.complete()) << moment;
  }
}

TEST_F(ScanTest, FailsWhenTheServerIsLostOrTheCallerCancels) {
  AddPair();
  EXPECT_TRUE(absl::IsCancelled(Scan(tree_, {}, {.cancelled = [] { return true; }}).status()));
  tree_.SetUnreadable("/t/replicas", absl::UnavailableError("lost"));
  EXPECT_THAT(Scan(tree_), FailsWith(absl::StatusCode::kUnavailable, "lost"));
}

// Whichever single node is unreadable, no leftover is invented, and the gap is reported.
TEST_F(ScanTest, UnreadableIsNeverAbsent) {
  AddTable(tree_, "/t", {{"r1", "ch-1", true}, {"r2", "ch-2", true}});
  AddDatabase();
  PutEphemeral(tree_, "/db/replicas/s|r2/active");
  AddLock("r1");
  AddTask(tree_, 1, "DROP TABLE a", {"ch-1", "ch-3"}, {"ch-1", "ch-3"});
  Pass(absl::Hours(2));
  size_t gaps = 0;
  for (const auto& [path, value] : ContentsOf(tree_)) {
    Deny(path);
    const Report report = Check();
    gaps += report.gaps.size();
    for (const Finding& finding : report.findings) {
      // A lock cannot be tied to a table that is hidden, and says so.
      EXPECT_EQ(finding.kind, "stale-zero-copy-lock") << path;
      EXPECT_EQ(finding.verdict, Verdict::kSuspect) << path;
      EXPECT_THAT(finding.evidence, Contains(HasSubstr("may be in " + path)));
      EXPECT_THAT(path, Not(StartsWith("/t/replicas")));
    }
    tree_.SetUnreadable(path, absl::OkStatus());
  }
  EXPECT_GT(gaps, 30);
}

TEST_F(ScanTest, AGapThatMayHideLifeKeepsEverythingSuspect) {
  AddPair();
  AddTask(tree_, 1, "DROP TABLE a", {"ch-2"}, {});
  Put(tree_, "/other");
  Deny("/other");
  Pass(absl::Hours(2));
  Gone("ch-2");
  EXPECT_THAT(Found(), AllOf(SizeIs(2), Each(StartsWith("suspect"))));
  EXPECT_FALSE(Check().complete());
  scan_.exclude = {"/other"};
  EXPECT_THAT(Found(), AllOf(SizeIs(2), Each(StartsWith("orphan"))));
}

TEST_F(ScanTest, AValueThatDoesNotParseIsAGap) {
  AddPair();
  Put(tree_, "/t/replicas/r2/host", "nonsense");
  EXPECT_THAT(PathsOf(Check().gaps), ElementsAre("/t/replicas/r2/host"));
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(ScanTest, ANewerFormatIsAWarningAndNoOrphan) {
  AddPair();
  const std::string host = "/t/replicas/r2/host";
  Put(tree_, host, Must(tree_.ReadOne(host)).data + "zone: a\n");
  const std::string task = AddTask(tree_, 1, "DROP TABLE a", {"ch-2"}, {});
  Put(tree_, task, Must(tree_.ReadOne(task)).data.replace(0, 10, "version: 99"));
  Pass(absl::Hours(2));
  Gone("ch-2");
  EXPECT_TRUE(Check().complete());
  EXPECT_THAT(Check().warnings, ElementsAre(HasSubstr(task), HasSubstr(host)));
  EXPECT_THAT(Found(), AllOf(Contains("orphan inactive-replica /t/replicas/r2"),
                             Not(Contains("orphan abandoned-task " + task))));
}

}  // namespace
}  // namespace zkch::test
