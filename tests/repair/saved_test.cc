// Plans that are applied later, journals, and runs that are stopped.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "repair/action_kind.h"
#include "repair/fixture.h"
#include "repair/journal.h"

namespace zkch::test {
namespace {

constexpr auto kBadFile = absl::StatusCode::kInvalidArgument;

class SavedPlan : public RepairTest {
 protected:
  SavedPlan() {
    AddPair(tree_, kOrders);
    plan_ = Reloaded(PlanFor(DropReplicas({kR2})));
  }

  // Saving gives an edited plan a valid checksum.
  Plan Reloaded(const Plan& plan) {
    Must(SavePlan(plan, files_ / "plan"));
    return Must(LoadPlan(files_ / "plan"));
  }

  Plan plan_;
};

TEST_F(SavedPlan, SurvivesOrdinaryWorkOnAPeer) {
  RemoveAll(tree_, kR1 + "/is_active");
  ASSERT_TRUE(Activate(tree_, kR1, "ch1"));
  RemoveAll(tree_, kR1 + "/parts/1_1_1_0");
  Put(tree_, kR1 + "/parts/1_1_3_1");
  Must(Apply(tree_, plan_, Options()).status);
  EXPECT_FALSE(Exists(tree_, kR2));
}

TEST_F(SavedPlan, IsRefusedIfTheReplicaWasActiveMeanwhile) {
  ASSERT_TRUE(Activate(tree_, kR2, "ch2"));
  RemoveAll(tree_, kR2 + "/is_active");
  EXPECT_THAT(Refused(plan_), Refuses(kR2 + "/host", "tree-changed"));
}

TEST_F(SavedPlan, IsRefusedIfTheReplicaWasCreatedAnew) {
  RemoveAll(tree_, kR2);
  AddReplica(tree_, kOrders, {"r2", "ch2", false, Parts(3)});
  EXPECT_THAT(Refused(plan_), Refuses(kR2 + "/host", "created-anew"));
}

TEST_F(SavedPlan, IsRefusedIfAnotherPeerHoldsTheParts) {
  RemoveAll(tree_, kR1);
  AddReplica(tree_, kOrders, {"r3", "ch3", true, Parts(3)});
  EXPECT_THAT(Refused(plan_), Refuses(kR1 + "/host", "tree-changed"));
}

TEST_F(SavedPlan, AWaiverCoversOnlyThePartsThatWereListed) {
  const Plan plan = PlanFor(Accepting(DropReplicas({kR2}), {"data-loss"}));
  RemoveAll(tree_, kR1 + "/parts/1_1_1_0");
  EXPECT_THAT(Refused(plan), Refuses(kR2, "tree-changed"));
}

TEST_F(SavedPlan, IsRefusedOnAnotherEnsemble) {
  Plan other = plan_;
  ++other.ensemble.ctime_ms;
  EXPECT_THAT(Refused(other), Refuses("/clickhouse", "other-ensemble"));
  tree_.SetChroot("/elsewhere");
  EXPECT_THAT(Refused(plan_), Refuses("/", "other-ensemble"));
}

TEST_F(SavedPlan, AHandEditIsNoticed) {
  std::string text = PlanToJson(plan_);
  text.replace(text.find("replicas/r2"), 11, "replicas/r1");
  EXPECT_THAT(PlanFromJson(text), FailsWith(kBadFile, "edited or damaged"));
}

TEST_F(SavedPlan, AnAddedActionIsNotCarriedOut) {
  AddTable(tree_, kOrders2, {{"r5", "ch5"}, {"r6", "ch6"}});
  Put(tree_, "/other/data", "x");
  Plan edited = plan_;
  edited.actions.push_back(PlanFor(DropReplicas({kOrders2 + "/replicas/r5"})).actions.at(0));
  EXPECT_THAT(Refused(Reloaded(edited)), Refuses(kOrders2 + "/replicas/r5", "tree-changed"));
  for (const std::string& path : Names{kOrders, "/other", "/other/data"}) {
    for (const Action::Type type : AllActionTypes()) {
      if (type == Action::Type::kRestore) continue;
      edited.actions.back() = {.type = type,
                               .path = path,
                               .czxid = Must(tree_.ReadOne(path)).stat.czxid,
                               .judged_zxid = INT64_MAX,
                               .nodes = {"/other/data"}};
      if (type == Action::Type::kEdit) edited.actions.back().edit = {Edit::Type::kRemove};
      EXPECT_THAT(Refused(Reloaded(edited)), Refuses(path, "tree-changed"));
    }
  }
}

TEST_F(SavedPlan, RemovedRefusalsAndPremisesComeBack) {
  Plan edited = plan_;
  edited.request.targets = {kR1};
  edited.actions = {{Action::Type::kDropReplica, kR1, Must(tree_.ReadOne(kR1)).stat.czxid}};
  EXPECT_THAT(Refused(Reloaded(edited)), Refuses(kR1, "replica-active"));
}

TEST_F(SavedPlan, ARepeatedActionDoesNotStandInForAnUnlistedOne) {
  AddTable(tree_, kOrders2, {{"r5", "ch5"}});
  Plan edited = PlanFor(DropReplicas({kOrders2 + "/replicas/r5"}));
  edited.actions.at(1) = edited.actions.at(0);
  EXPECT_THAT(Refused(Reloaded(edited)), Refuses("/", "tree-changed"));
}

TEST_F(SavedPlan, WhatBecameAnOrphanLaterIsNotTaken) {
  const Plan plan = PlanFor(DropHostNamed("ch2"));
  AddPair(tree_, kOrders2);
  Must(Apply(tree_, plan, Options()).status);
  EXPECT_TRUE(Exists(tree_, kOrders2 + "/replicas/r2/host"));
}

TEST_F(SavedPlan, NeverReplacesAnotherKindOfFile) {
  WriteText(files_ / "notes", "mine");
  EXPECT_THAT(SavePlan(plan_, files_ / "notes"), FailsWith(kBadFile, "not a plan"));
  EXPECT_THAT(Apply(tree_, plan_, {files_ / "notes"}).status, FailsWith(kBadFile, "exists"));
  EXPECT_EQ(ReadText(files_ / "notes"), "mine");
  EXPECT_TRUE(Exists(tree_, kR2 + "/host"));
}

// Both files hold a drop-host of ch-3.lan on the capture ch18-dead-host. They must never be
// rewritten.
TEST(Formats, AVersion1PlanOpensAndApplies) {
  const Plan plan = Must(LoadPlan(DataPath("formats/plan-v1.json")));
  EXPECT_EQ(plan.request.repair, Repair::kDropHost);
  const auto tree = LoadCapture("ch18-dead-host");
  const TempDir files;
  ASSERT_THAT(plan.actions, Not(IsEmpty()));
  EXPECT_THAT(plan.actions[0].premises, Not(IsEmpty()));
  const Outcome outcome = Apply(*tree, plan, {files / "journal"});
  Must(outcome.status);
  EXPECT_EQ(outcome.actions_done, plan.actions.size());
}

TEST(Formats, AVersion1JournalOpensWhole) {
  const std::string path = DataPath("formats/journal-v1.jsonl");
  const JournalContents journal = Must(ReadJournal(path, /*with_nodes=*/true));
  EXPECT_EQ(journal.valid_bytes, std::filesystem::file_size(path));
  ASSERT_THAT(journal.plan.actions, Not(IsEmpty()));
  EXPECT_EQ(journal.done.size(), journal.plan.actions.size());
  const auto tree = LoadCapture("ch18-dead-host");
  for (size_t i = 0; i < journal.plan.actions.size(); ++i) {
    Contents saved;
    for (const auto& [name, item] : journal.nodes.at(i)) saved[name] = item.node.data;
    const Action& action = journal.plan.actions[i];
    if (action.type == Action::Type::kDropTable) continue;  // Its replicas are other actions'.
    EXPECT_EQ(saved, ContentsOf(*tree, action.path));
  }
}

TEST_F(SavedPlan, CutAtAnyByteItIsBadInput) {
  const std::string text = PlanToJson(plan_);
  for (size_t size = 0; size <= text.rfind('}'); ++size) {
    ASSERT_THAT(PlanFromJson(text.substr(0, size)), FailsWith(kBadFile, "")) << size;
  }
}

using Running = SavedPlan;

TEST_F(Running, AJournalCutAtAnyByteKeepsItsWholeBlocks) {
  const RunOptions options = Options();
  Must(Apply(tree_, plan_, options).status);
  const std::string text = ReadText(options.journal);
  std::set<size_t> ends{0};  // Of the blocks, without the last line break.
  for (size_t at = text.find("{\"crc32\""); at != std::string::npos;
       at = text.find("{\"crc32\"", at + 1)) {
    ends.insert(text.find('\n', at));
  }
  ASSERT_THAT(ends, SizeIs(4));
  for (size_t size = text.size(); size-- > 0;) {
    std::filesystem::resize_file(options.journal, size);
    const absl::StatusOr<JournalContents> read = ReadJournal(options.journal, false);
    const size_t end = *std::prev(ends.upper_bound(size));
    if (end == 0) {
      ASSERT_THAT(read, FailsWith(kBadFile, "line")) << size;
    } else {
      ASSERT_EQ(Must(read).valid_bytes, std::min(end + 1, size));
    }
  }
}

TEST_F(Running, ATornTailIsDroppedAndDamageIsNot) {
  FaultyTree faulty(tree_, [](size_t, const Transaction&) { return Fault::kCrashAfter; });
  const RunOptions options = Options();
  EXPECT_FALSE(Apply(faulty, plan_, options).status.ok());
  const std::string text = ReadText(options.journal);
  std::string damaged = text;
  damaged[damaged.rfind("/host")] = '_';
  WriteText(options.journal, damaged);
  EXPECT_THAT(Resume(tree_, options.journal).status, FailsWith(kBadFile, "damaged"));
  WriteText(options.journal, text + "{\"path\": \"/cl");
  Must(Resume(tree_, options.journal).status);
  EXPECT_FALSE(Exists(tree_, kR2));
  EXPECT_THAT(Must(ReadJournal(options.journal, true)).done, SizeIs(1));
}

TEST_F(Running, OneJournalServesOneRunAtATime) {
  const RunOptions options = Options();
  FaultyTree faulty(tree_, [&](size_t, const Transaction&) {
    EXPECT_THAT(Resume(tree_, options.journal).status,
                FailsWith(absl::StatusCode::kFailedPrecondition, "another run"));
    return Fault::kNone;
  });
  Must(Apply(faulty, plan_, options).status);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(options.journal).permissions(),
            perms::owner_read | perms::owner_write);
}

TEST_F(Running, BatchesStayUnderTheByteLimitWithAChroot) {
  tree_.SetChroot("/" + std::string(100, 'c'));
  AddTable(tree_, kOrders2, {{"r1", "ch1", true, Parts(1200)}});
  for (const size_t limit : {4096U, 50'000U}) {
    AddReplica(tree_, kOrders2, {"r2", "ch2", false, Parts(1200)});
    size_t largest = 0;
    FaultyTree faulty(tree_, [&](size_t, const Transaction& transaction) {
      largest = std::max(largest, transaction.WireSize(tree_.chroot().size()));
      return Fault::kNone;
    });
    Must(Apply(faulty, PlanFor(DropReplicas({kOrders2 + "/replicas/r2"})), Options(limit)).status);
    EXPECT_LE(largest, limit);
    EXPECT_GT(largest, limit * 9 / 10);
  }
}

// Makes writes past `bytes` fail in this process, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST_F(Running, AFullDiskStopsTheRunBeforeTheNextDelete) {
  AddPair(tree_, kOrders2, 200);
  const std::string replica = kOrders2 + "/replicas/r2";
  const Plan plan = PlanFor(DropReplicas({replica}));
  const auto apply = [&](rlim_t room) {
    const FileSizeLimit limit(room);
    return Apply(tree_, plan, Options());
  };
  Contents expected = ContentsOf(tree_);
  const Outcome never_began = apply(100);
  EXPECT_THAT(never_began.status, FailsWith(absl::StatusCode::kResourceExhausted, "journal"));
  EXPECT_EQ(never_began.journal, "");
  EXPECT_EQ(ContentsOf(tree_), expected);

  const Outcome fenced = apply(10'000);
  EXPECT_THAT(fenced.status, FailsWith(absl::StatusCode::kResourceExhausted, "journal"));
  EXPECT_THAT(fenced.unfinished, ElementsAre(replica));
  expected.erase(replica + "/host");
  expected[replica + "/is_lost"] = "1";
  EXPECT_EQ(ContentsOf(tree_), expected);
  Must(Resume(tree_, fenced.journal).status);
  EXPECT_FALSE(Exists(tree_, replica));
}

TEST_F(Running, CancellingAtAnyCheckpointLeavesWhatResumeFinishes) {
  int resumed = 0;
  for (int allowed = 0;; ++allowed) {
    MemoryTree tree;
    AddTable(tree, kOrders, {{"r2", "ch2"}});
    const Contents before = ContentsOf(tree);
    RunOptions options = Options(700);
    options.control.cancelled = [left = allowed]() mutable { return left-- <= 0; };
    const Outcome outcome = Apply(tree, Must(MakePlan(tree, DropTables({kOrders}))), options);
    if (outcome.status.ok()) break;
    ASSERT_TRUE(absl::IsCancelled(outcome.status)) << outcome.status;
    if (outcome.journal.empty()) {
      EXPECT_EQ(ContentsOf(tree), before);
      continue;
    }
    FaultyTree other_session(tree);
    Must(Resume(other_session, outcome.journal).status);
    EXPECT_FALSE(Exists(tree, kOrders));
    ++resumed;
  }
  EXPECT_GE(resumed, 4);
}

TEST_F(Running, AReplicaThatJoinsOneTableDoesNotStrandTheOthers) {
  AddPair(tree_, kOrders2);
  FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
    if (step == 0) AddReplica(tree_, kOrders2, {"r3", "ch3", true});
    return Fault::kNone;
  });
  const Outcome outcome =
      Apply(faulty, PlanFor(DropHostNamed("ch2")), Options(/*max_transaction_bytes=*/700));
  EXPECT_THAT(outcome, Refuses(kOrders2 + "/replicas", "tree-changed"));
  EXPECT_THAT(outcome.unfinished, ElementsAre(kR2));

  RemoveAll(tree_, kOrders2 + "/replicas/r1/parts/1_1_1_0");
  EXPECT_THAT(Resume(tree_, outcome.journal), Refuses(kOrders2 + "/replicas/r2", "data-loss"));
  Put(tree_, kOrders2 + "/replicas/r3/parts/1_1_1_0");
  Must(Resume(tree_, outcome.journal).status);
  EXPECT_FALSE(Exists(tree_, kR2));
  EXPECT_THAT(Must(tree_.ListOne(kOrders2 + "/replicas")), ElementsAre("r1", "r3"));
}

TEST_F(Running, AResumeThatIsRefusedForGoodNamesTheWayOut) {
  const std::string task = AddTask(tree_, 1, "DROP TABLE t", {"ch2"}, {});
  FaultyTree faulty(tree_, [](size_t, const Transaction&) { return Fault::kCrashAfter; });
  const Outcome crashed = Apply(faulty, PlanFor(DropHostNamed("ch2")), Options());
  AddTable(tree_, kOrders2, {{"r2", "ch2", true}});
  EXPECT_THAT(Resume(tree_, crashed.journal),
              AllOf(Refuses(kR2, "half-dropped"), Mentions("zkch clean")));
  Do({});
  EXPECT_FALSE(Exists(tree_, kR2));
  EXPECT_TRUE(Exists(tree_, task));
}

TEST_F(Running, ANewTableThatHasNoReplicaYetIsLeftWhole) {
  AddTable(tree_, kOrders2, {});
  const Contents whole = ContentsOf(tree_);
  FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
    if (step > 0) return Fault::kNone;
    RemoveAll(tree_, kOrders2);
    AddTable(tree_, kOrders2, {});
    return Fault::kNone;
  });
  Must(Apply(faulty, PlanFor(DropTables({kOrders2})), Options()).status);
  EXPECT_EQ(ContentsOf(tree_), whole);
}

TEST_F(Running, ANewSessionOnAnotherEnsembleStopsTheRun) {
  FaultyTree faulty(tree_, [&](size_t, const Transaction&) {
    RemoveAll(tree_, "/clickhouse");
    AddPair(tree_, kOrders);
    return Fault::kLostRequest;
  });
  const Outcome outcome = Apply(faulty, plan_, Options());
  EXPECT_THAT(outcome, Refuses("/clickhouse", "other-ensemble"));
  EXPECT_THAT(Must(ReadJournal(outcome.journal, false)).done, IsEmpty());
}

TEST_F(Running, ANewDatabaseThatHasNoReplicaYetIsLeftWhole) {
  AddDatabase(tree_, kShop);
  const Contents whole = ContentsOf(tree_);
  FaultyTree faulty(tree_, [&](size_t step, const Transaction&) {
    if (step > 0) return Fault::kNone;
    RemoveAll(tree_, kShop);
    AddDatabase(tree_, kShop);
    return Fault::kNone;
  });
  Must(Apply(faulty, PlanFor(DropTables({kShop})), Options()).status);
  EXPECT_EQ(ContentsOf(tree_), whole);
}

}  // namespace
}  // namespace zkch::test
