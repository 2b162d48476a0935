// Counters on a Keeper, whose Stat hides them. The stand-in tells where they really are.
#include "doctor/patient.h"
#include "support/keeper_stand_in.h"
#include "support/zookeeper.h"
#include "tools/running.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

// The parameter says whether the tree was converted from ZooKeeper, or born on Keeper.
class KeeperCounters : public ::testing::TestWithParam<bool> {
 protected:
  // Only the log names block 2 of the dropped partition 2, only a queue block 11 of 3, and only a
  // mutation block 7 of 4. Nothing names the last blocks of partition 1.
  KeeperCounters() {
    AddTable(*live_, "/t", {{"r1", "ch1", false, {"1_0_30_2"}}});
    const std::string head =
        "format version: 4\ncreate_time: 2026-01-01 00:00:00\nsource replica: r1\nblock_id: \n";
    for (const auto& [path, count] : counters_) {
      if (!Exists(*live_, path)) Put(*live_, path);
      Spend(path, path.starts_with("/t/block_numbers") ? count : count - 1);
    }
    Put(*live_, "/t/log/log-0000000019", head + "drop\n2_0_2_999999999\n");
    Put(*live_, "/t/replicas/r1/queue/queue-0000000008", head + "get\n3_11_11_0\n");
    Put(*live_, "/t/mutations/0000000004",
        ToString(Mutation{.create_time = "2026-01-01 00:00:00",
                          .block_numbers = {{"4", 7}},
                          .commands = "DELETE WHERE 1"}));
    Put(*live_, "/t/replicas/r1/log_pointer", "20");
    Settle();
  }

  void Spend(const std::string& path, int64_t count) {
    Transaction steps;
    for (int64_t i = 0; i < count; ++i) steps.CheckAbsent(path + "/spent");
    EXPECT_TRUE(live_->CommitOne(steps).applied());
  }
  void Settle() {
    if (GetParam()) keeper_.Convert(live_.chroot());
  }
  int64_t Counter(const std::string& path) { return keeper_.Counter(live_.chroot() + path); }
  RunResult Zkch(const Names& args) {
    return Tool("zkch", args + Names{"--server", live_.address()});
  }

  void DoAndUndo(const Names& removal) {
    const std::string journal = files_ / std::to_string(++journals_);
    ASSERT_THAT(Zkch(removal + Names{"--apply", "--journal", journal}), Exits(0, ""));
    ASSERT_THAT(Zkch({"undo", journal, "--apply"}), Exits(0, ""));
  }

  void ExpectNoneWentBack(const std::string& chroot) {
    for (const auto& [path, count] : counters_)
      EXPECT_GE(keeper_.Counter(chroot + path), count) << path;
    EXPECT_EQ(keeper_.Counter(chroot + "/t/log"), 20);
  }

  KeeperStandIn& keeper_ = SharedKeeper();
  LiveTree live_{keeper_.address()};
  const std::map<std::string, int64_t> counters_ = {{"/t/block_numbers/1", 40},
                                                    {"/t/block_numbers/2", 3},
                                                    {"/t/block_numbers/3", 12},
                                                    {"/t/block_numbers/4", 8},
                                                    {"/t/log", 20},
                                                    {"/t/mutations", 5},
                                                    {"/t/replicas/r1/queue", 9}};
  TempDir files_;
  int journals_ = 0;
};

TEST_P(KeeperCounters, OnlyACounterThatIsCertainlyBehindIsReportedAndFixed) {
  const auto behind = [](TreeReader& tree) { return OfKind(Examine(tree), "counter-behind"); };
  EXPECT_THAT(behind(*live_), IsEmpty());
  EXPECT_THAT(Examine(*live_).unseen,
              Contains(HasSubstr("4 block counters")).Times(GetParam() ? 1 : 0));
  const std::unique_ptr<MemoryTree> dump = Must(LoadDump(SavedTree(*live_).path()));
  EXPECT_THAT(behind(*dump), IsEmpty());
  dump->SetOrigin({});
  EXPECT_THAT(behind(*dump), IsEmpty());
  dump->SetOrigin({ServerKind::kZooKeeper});
  EXPECT_THAT(behind(*dump), SizeIs(GetParam() ? 5 : 0));

  RemoveAll(*live_, "/t/block_numbers/1");
  Put(*live_, "/t/block_numbers/1");
  Spend("/t/block_numbers/1", 10);
  Settle();
  EXPECT_THAT(TheOnly(Examine(*live_), "counter-behind").summary,
              HasSubstr(GetParam() ? "gets block 10 at most," : "gets block 20 at most,"));
  EXPECT_THAT(Zkch({"fix", "--apply"}), Exits(0, ""));
  EXPECT_EQ(Counter("/t/block_numbers/1"), 32);  // One more was drawn as proof.
  EXPECT_THAT(behind(*live_), IsEmpty());
}

TEST_P(KeeperCounters, AnUndoTakesNoCounterBack) {
  DoAndUndo({"drop-table", "/t", "--accept", "data-loss=/t"});
  ExpectNoneWentBack(live_.chroot());
  for (const char* path : {"/t/block_numbers", "/t/log", "/t/mutations"}) {
    Settle();
    DoAndUndo({"rm", path, "--recursive", "--accept", "raw-edit=/t"});
  }
  ExpectNoneWentBack(live_.chroot());
}

TEST_P(KeeperCounters, ARestoreTakesNoCounterBack) {
  const SavedTree saved(*live_);
  const LiveTree copy(keeper_.address());
  ASSERT_THAT(Tool("zkch", {"restore", saved.path(), "--server", copy.address(), "--apply"}),
              Exits(0, ""));
  ExpectNoneWentBack(copy.chroot());

  // An old dump does not name its server. With a replica active, its Stats do not show it either.
  PutEphemeral(*live_, "/t/replicas/r1/is_active");
  Settle();
  const std::unique_ptr<MemoryTree> old = Must(LoadDump(SavedTree(*live_).path()));
  old->SetOrigin({});
  const LiveTree other(keeper_.address());
  ASSERT_THAT(Tool("zkch", {"restore", SavedTree(*old).path(), "--server", other.address(),
                            "--apply", "--accept", "stale-dump=/t"}),
              Exits(0, ""));
  for (const char* path : {"/t/block_numbers/2", "/t/block_numbers/3", "/t/block_numbers/4"})
    EXPECT_GE(keeper_.Counter(other.chroot() + path), counters_.at(path)) << path;
}

TEST_P(KeeperCounters, ADatabasesLogGetsNoGap) {
  Put(*live_, "/db", "DatabaseReplicated");
  for (const char* child : {"/db/log", "/db/counter", "/db/metadata"}) Put(*live_, child);
  Put(*live_, "/db/max_log_ptr", "99");
  for (const std::string host : {"ch2", "ch3"}) {
    Put(*live_, "/db/replicas/s|" + host,
        host + ":9000:9baf19ff-b2e5-4bbc-8c69-8f4c86b0ee2" + host.back());
    Put(*live_, "/db/replicas/s|" + host + "/log_ptr", "99");
  }
  Spend("/db/counter", 100);
  Settle();
  ASSERT_THAT(Zkch({"drop-replica", "/db/replicas/s|ch2", "--apply"}), Exits(0, ""));
  EXPECT_THAT(Must(live_->ListOne("/db/log")), ElementsAre("query-0000000100"));
}

INSTANTIATE_TEST_SUITE_P(Converted, KeeperCounters, ::testing::Bool());

class HiddenCounters : public Patient {
 protected:
  HiddenCounters() { tree_.SetOrigin({ServerKind::kKeeper}); }
};

TEST_F(HiddenCounters, PartsShowOneNearItsLimitAndAWrappedOneIsNotBehind) {
  AddTable(tree_, table_, {{"r1", "ch1", true, {"1_0_2100000000_9", "2_0_2147483700_9"}}});
  Must(tree_.Insert(table_ + "/block_numbers/1", {"", {.cversion = 2'100'000'001}}));
  Must(tree_.Insert(table_ + "/block_numbers/2", {"", {.cversion = 106}}));
  EXPECT_THAT(TextOf(One("counter-near-limit")), HasSubstr("write_snapshot_version 7 or later"));
  EXPECT_THAT(All("counter-behind"), IsEmpty());
}

TEST_F(HiddenCounters, AStoredOneIsExact) {
  AddTable(tree_, table_, {{"r1", "ch1", true, {"1_0_30_2"}}});
  Must(tree_.Insert(table_ + "/block_numbers/1", {"", {.cversion = 60, .stored_sequence = 30}}));
  EXPECT_THAT(One("counter-behind").summary, HasSubstr("gets block 30, but"));
}

TEST_F(HiddenCounters, TheNewestEntryShowsThatALogStartedAnew) {
  AddTable(tree_, table_, {{"r1", "ch1", true}});
  AddEntry(table_ + "/log", 99, LogEntryType::kGet, "1_1_1_0");
  tree_.SetChildVersion(table_ + "/log", 199);
  Put(tree_, r1_ + "/log_pointer", "150");
  const auto about_the_log = [&] {
    return std::ranges::count(All("counter-behind"), table_ + "/log", &Finding::path);
  };
  EXPECT_EQ(about_the_log(), 1);
  // The same Stat, after a conversion.
  AddEntry(table_ + "/log", 149, LogEntryType::kGet, "1_1_1_0");
  tree_.SetChildVersion(table_ + "/log", 199);
  EXPECT_EQ(about_the_log(), 0);
}

TEST_F(HiddenCounters, TheEndOfALongLogIsFound) {
  AddTable(tree_, table_, {{"r1", "ch1", true}});
  Put(tree_, r1_ + "/log_pointer", "100000");
  const std::string entry =
      Must(tree_.ReadOne(AddEntry(table_ + "/log", 100'000, LogEntryType::kGet, "1_1_1_0"))).data;
  for (int number = 100'001; number < 121'000; ++number)
    Must(tree_.Insert(table_ + SequenceName("/log/log-", number), {entry}));
  tree_.SetChildVersion(table_ + "/log", 121'000);
  Cluster cluster = Must(Scan(tree_));
  Must(LoadDetails(tree_, DetailsForDoctor(cluster, {}), cluster));
  EXPECT_THAT(cluster.tables.at(0).log_names, ::testing::Optional(Contains("log-0000120999")));
}

}  // namespace
}  // namespace zkch::test
