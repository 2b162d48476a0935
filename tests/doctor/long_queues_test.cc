// The doctor that works table by table, and keeps only a part of long queues.
#include <fmt/format.h>

#include <random>

#include "base/json.h"
#include "doctor/patient.h"
#include "support/process.h"
#include "zkch/keeper/dump.h"
#include "zkch/report/views.h"

namespace zkch::test {
namespace {

std::string BlockPart(int block) { return fmt::format("1_{0}_{0}_0", block); }

std::set<std::string> StepsThatLoseData(const Report& report) {
  std::set<std::string> steps;
  for (const Finding& finding : report.findings) {
    for (const Alternative& alternative : finding.otherwise) {
      for (const RemedyStep& step : alternative.steps) {
        if (step.effect == RemedyStep::Effect::kLosesData)
          steps.insert(finding.path + " " + alternative.when);
      }
    }
  }
  return steps;
}

// Refuses to list one directory.
class OneListDenied : public TreeReader {
 public:
  OneListDenied(TreeReader& tree, std::string path) : tree_(tree), path_(std::move(path)) {}

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override { return tree_.Read(paths); }
  std::vector<absl::StatusOr<Names>> List(Paths paths) override {
    std::vector<absl::StatusOr<Names>> lists = tree_.List(paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (paths[i] == path_) lists[i] = absl::PermissionDeniedError("no permission");
    }
    return lists;
  }
  absl::Time Now() const override { return tree_.Now(); }
  std::string chroot() const override { return ""; }

 private:
  TreeReader& tree_;
  std::string path_;
};

class LongQueues : public Patient {
 protected:
  Report Sampled() { return ExamineByTable(tree_, {.max_entries = 3}); }
  void Queue(const std::string& replica, LogEntryType type, const std::string& part,
             const Names& sources = {}) {
    AddEntry(replica + "/queue", next_entry_++, type, part, sources);
  }
  // r1 has parts 0 to 19, and r2 waits for all of them. `between` runs halfway.
  void Lagging(const std::function<void()>& between = [] {}) {
    Names parts;
    for (int i = 0; i < 20; ++i) parts.push_back(BlockPart(i));
    AddTable(tree_, table_, {{"r1", "ch1", true, parts}, {"r2", "ch2", true}});
    for (int i = 0; i < 20; ++i) {
      if (i == 10) between();
      Queue(r2_, LogEntryType::kGet, BlockPart(i));
    }
  }

  int next_entry_ = 0;
};

TEST_F(LongQueues, AreCountedInFullAndTheReportSaysWhatWasNotChecked) {
  Lagging();
  EXPECT_THAT(Sampled().unseen, Contains(HasSubstr("younger than 10m: 20 queue entries")));
  Wait(absl::Hours(1));
  const Report report = Sampled();
  EXPECT_THAT(TextOf(TheOnly(report, "replica-lag")), HasSubstr("Its queue has 20 entries"));
  EXPECT_THAT(report.unseen, Contains(AllOf(StartsWith("16 entries of " + r2_ + "/queue"),
                                            HasSubstr("--max-entries 20"))));
}

TEST_F(LongQueues, HideNeitherAnUnservedFetchNorAHighBlock) {
  Lagging([&] {
    AddReplica(tree_, table_, {"r3", "ch3", false, {"2_0_0_0"}});
    Queue(r2_, LogEntryType::kGet, "2_0_0_0");
    for (const int block : {30, 31, 32, 33, 900, 34})
      Queue(r2_, LogEntryType::kGet, BlockPart(block));
  });
  Wait(absl::Hours(1));
  const Report report = Sampled();
  EXPECT_THAT(TextOf(TheOnly(report, "part-unavailable")),
              AllOf(HasSubstr("Only on the inactive r3: 2_0_0_0"), HasSubstr("There may be more")));
  EXPECT_THAT(OfKind(report, "counter-behind").at(0).summary, HasSubstr("names block 900"));
}

TEST_F(LongQueues, AMutationIsNotKilledOverAnEntryThatWasNotChecked) {
  AddTable(tree_, table_, {{"r1", "ch1", true, {"1_0_0_0", "1_1_1_0"}}});
  Put(tree_, table_ + "/mutations/0000000000",
      ToString(Mutation{.create_time = "2023-11-14 22:13:20",
                        .block_numbers = {{"1", 2}},
                        .commands = "DELETE WHERE 1"}));
  for (int i = 1; i <= 9; ++i) {
    const int first = i == 5 ? 0 : 10 * i;
    Queue(r1_, LogEntryType::kMerge, fmt::format("1_{}_{}_1", first, first + 1),
          {BlockPart(first), BlockPart(first + 1)});
  }
  Wait(absl::Hours(1));
  EXPECT_THAT(TextOf(One("mutation-stuck")), HasSubstr("it waits for the merge into 1_0_1_1"));
  EXPECT_THAT(TextOf(TheOnly(Sampled(), "mutation-stuck")),
              AllOf(HasSubstr("--max-entries 18"), Not(HasSubstr("KILL"))));
}

// Random parts and queues, judged whole and in part.
TEST_F(LongQueues, NeverCondemnMoreThanTheWholeQueueDoes) {
  using enum LogEntryType;
  size_t condemned = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 dice(seed);
    const auto below = [&](int bound) { return static_cast<int>(dice() % unsigned(bound)); };
    if (seed > 0) RemoveAll(tree_, table_);
    std::vector<ReplicaSpec> replicas{{"r1", "ch1", true}, {"r2", "ch2", true}, {"r3", "ch3"}};
    for (ReplicaSpec& replica : replicas) {
      for (int block = 0; block < 12; ++block) {
        if (below(3) == 0) replica.parts.push_back(BlockPart(block));
      }
    }
    AddTable(tree_, table_, replicas);
    for (const ReplicaSpec& replica : replicas) {
      const std::string path = table_ + "/replicas/" + replica.name;
      for (int left = below(14); left > 0; --left) {
        const int block = below(12);
        const std::string pair = fmt::format("1_{}_{}_", block, block + 1);
        const int roll = below(seed % 2 == 0 ? 10 : 6);
        if (roll < 5) Queue(path, kGet, roll < 3 ? BlockPart(block) : pair + "1");
        if (roll >= 5 && roll < 8)
          Queue(path, kMerge, pair + "1", {BlockPart(block), BlockPart(block + 1)});
        if (roll >= 8) Queue(path, below(2) == 0 ? kDrop : kDetach, pair + "999999999");
      }
    }
    Wait(absl::Hours(1));
    const Report whole = Examine(tree_);
    const Report part = ExamineByTable(tree_, {.max_entries = 1});
    EXPECT_EQ(part.alarming(), whole.alarming());
    EXPECT_THAT(StepsThatLoseData(part), ::testing::IsSubsetOf(StepsThatLoseData(whole)));
    for (const char* kind : {"counter-behind", "replica-lag", "inactive-replica"}) {
      const std::vector<Finding> expected = OfKind(whole, kind);
      const std::vector<Finding> found = OfKind(part, kind);
      ASSERT_EQ(found.size(), expected.size()) << kind;
      for (size_t i = 0; i < found.size(); ++i) {
        EXPECT_EQ(found[i].summary, expected[i].summary);
        if (found[i].verdict) {
          EXPECT_EQ(found[i].otherwise, expected[i].otherwise);
        }
      }
    }
    const std::vector<Finding> merges = OfKind(whole, "merge-stuck");
    for (const Finding& merge : OfKind(part, "merge-stuck")) {
      if (TextOf(merge).find("It can never run") == std::string::npos) continue;
      ++condemned;
      const auto same = std::ranges::find(merges, merge.path, &Finding::path);
      ASSERT_NE(same, merges.end());
      EXPECT_THAT(TextOf(*same), HasSubstr("It can never run"));
    }
  }
  EXPECT_GT(condemned, 10);
}

TEST_F(LongQueues, OnlyTheOldEntryPointKeepsDetails) {
  Lagging();
  for (const bool keep : {true, false}) {
    Cluster cluster = Must(Scan(tree_));
    Must(DiagnoseInGroups(tree_, cluster, {.max_entries = 3}, {.keep_details = keep}));
    const Replica& replica = *cluster.FindReplica(r2_);
    EXPECT_EQ(replica.queue ? replica.queue->size() : 0, keep ? 20 : 0);
    EXPECT_EQ(replica.parts.has_value(), keep);
  }
}

TEST_F(LongQueues, AreShownInFullWithoutBeingLoaded) {
  Lagging();
  const std::string fetch = Must(tree_.ReadOne(r2_ + "/queue/queue-0000000000")).data;
  for (int i = 0; i < 10'000; ++i)
    Must(tree_.Insert(r1_ + "/queue/" + SequenceName("queue-", i), {i == 9000 ? "junk" : fetch}));
  const TempDir files;
  Must(SaveDump(tree_, files / "dump"));
  Cluster cluster = Must(Scan(tree_));
  const Selection all = SelectAllTables(cluster);
  Must(LoadFor(TableAspect::kQueue, tree_, all, cluster));
  const RunResult run = Tool("zkch", {"queue", "--from", files / "dump", "--format", "json"});
  EXPECT_EQ(run.exit_code, 4);
  EXPECT_THAT(run.out.substr(0, 100), Not(HasSubstr("complete")));
  EXPECT_TRUE(json::parse(run.out) ==
              json::parse(RenderQueue(ViewQueue(cluster, all), Format::kJson)));
}

TEST_F(LongQueues, AGapInALaterTableTakesBackEarlierVerdicts) {
  for (const char* table : {"/t/a", "/t/b"})
    AddTable(tree_, table, {{"r1", "ch1", true}, {"r2", "ch2", false}});
  const CheckOptions options{.evidence = {.gone_hosts = {{"ch2"}}}};
  EXPECT_EQ(Examine(tree_, options).findings.at(0).verdict, Verdict::kOrphan);
  OneListDenied denied(tree_, "/t/b/mutations");
  const Report report = ExamineByTable(denied, options);
  EXPECT_FALSE(report.complete());
  EXPECT_EQ(TheOnly(report, "inactive-replica").verdict, Verdict::kSuspect);
}

}  // namespace
}  // namespace zkch::test
