// set, create and rm: their guards, their inverses, and runs that are disturbed.
#include "repair/fixture.h"
#include "support/process.h"
#include "zkch/report/plan.h"

namespace zkch::test {
namespace {

Request Setting(const std::string& path, const std::string& value) {
  return {.repair = Repair::kSet, .targets = {path}, .value = value};
}

Request Creating(const std::string& path, const std::string& value = "", bool parents = false) {
  return {.repair = Repair::kCreate, .targets = {path}, .value = value, .recursive = parents};
}

Request Removing(const std::string& path, bool recursive = true) {
  return {.repair = Repair::kRemove, .targets = {path}, .recursive = recursive};
}

Request Raw(Request request) { return Accepting(std::move(request), {"raw-edit"}); }

void AddApplication(TreeWriter& tree) {
  Put(tree, "/app/config", "old");
  for (int i = 0; i < 30; ++i) Put(tree, fmt::format("/app/jobs/{}/state", i), "\xff");
}

class Edits : public RepairTest {
 protected:
  Edits() { AddApplication(tree_); }

  // Returns the journal.
  std::string Done(const Request& request) {
    const Outcome outcome =
        Apply(tree_, Must(PlanFromJson(PlanToJson(PlanFor(request)))), Options());
    Must(outcome.status);
    return outcome.journal;
  }
};

TEST_F(Edits, EachSurvivesAnyFaultAtAnyStepAndIsUndone) {
  for (const Request& request : {Setting("/app/config", std::string("\0\xfe", 2)),
                                 Creating("/app/a/b/c", "new", true), Removing("/app")}) {
    MemoryTree calm;
    AddApplication(calm);
    const Contents before = ContentsOf(calm);
    FaultyTree counted(calm);
    Must(Apply(counted, Must(MakePlan(calm, request)), Options(700)).status);
    ASSERT_NE(ContentsOf(calm), before);
    for (const Fault fault :
         {Fault::kLostRequest, Fault::kLostReply, Fault::kCrashBefore, Fault::kCrashAfter}) {
      for (size_t at = 0; at < counted.steps(); ++at) {
        SCOPED_TRACE(fmt::format("{}, fault {} at {}", ToString(request.repair),
                                 static_cast<int>(fault), at));
        const auto hook = [&](size_t step, const Transaction&) {
          return step == at ? fault : Fault::kNone;
        };
        MemoryTree tree;
        AddApplication(tree);
        const RunOptions options = Options(700);
        FaultyTree running(tree, hook);
        if (!Apply(running, Must(MakePlan(tree, request)), options).status.ok())
          Must(Resume(tree, options.journal).status);
        ASSERT_EQ(ContentsOf(tree), ContentsOf(calm));
        FaultyTree undoing(tree, hook);
        if (!Undo(undoing, options.journal, options).status.ok())
          Must(Undo(tree, options.journal).status);
        ASSERT_EQ(ContentsOf(tree), before);
      }
    }
  }
}

TEST_F(Edits, APlanIsRefusedIfSomeoneHasWrittenSince) {
  const Plan set = PlanFor(Setting("/app/config", "new"));
  const Plan create = PlanFor(Creating("/app/extra"));
  const Plan remove = PlanFor(Removing("/app/jobs"));
  Put(tree_, "/app/config", "old");
  Put(tree_, "/app/extra");
  Put(tree_, "/app/jobs/7/state", "running");
  EXPECT_THAT(Refused(set), Refuses("/app/config", "tree-changed"));
  EXPECT_THAT(Refused(create), Refuses("/app/extra", "node-exists"));
  EXPECT_THAT(Refused(remove), Refuses("/app/jobs", "written-since"));
}

TEST_F(Edits, AWriteJustBeforeTheCommitWins) {
  for (const Request& request :
       {Setting("/app/config", "mine"), Removing("/app/config"), Removing("/app")}) {
    FaultyTree racing(tree_, [&](size_t step, const Transaction&) {
      if (step == 0) Put(tree_, "/app/config", "theirs");
      return Fault::kNone;
    });
    EXPECT_TRUE(absl::IsFailedPrecondition(Apply(racing, PlanFor(request), Options()).status));
    EXPECT_EQ(Must(tree_.ReadOne("/app/config")).data, "theirs");
  }
}

TEST_F(Edits, UndoIsRefusedIfSomeoneHasWrittenSince) {
  const auto expect_refused = [&](const Request& request, const std::function<void()>& write,
                                  const char* code) {
    const std::string journal = Done(request);
    write();
    const Contents before = ContentsOf(tree_);
    EXPECT_THAT(Undo(tree_, journal), RefusesWith(code));
    EXPECT_EQ(ContentsOf(tree_), before);
  };
  expect_refused(
      Setting("/app/config", "new"), [&] { Put(tree_, "/app/config", "new"); }, "written-since");
  expect_refused(
      Creating("/app/a"), [&] { Put(tree_, "/app/a", "x"); }, "written-since");
  expect_refused(
      Creating("/app/b/c", "", true), [&] { Put(tree_, "/app/b/other"); }, "written-since");
  const auto recreate = [&](const std::string& path) {
    return [this, path] {
      if (Exists(tree_, path)) RemoveAll(tree_, path);
      Put(tree_, path);
    };
  };
  expect_refused(Creating("/app/d"), recreate("/app/d"), "written-since");
  expect_refused(Removing("/app/jobs/1"), recreate("/app/jobs/1"), "created-anew");
  expect_refused(Removing("/app/jobs/2"), recreate("/app/jobs"), "created-anew");
}

TEST_F(Edits, InOrAboveATreeOfClickHousesItNeedsAWaiver) {
  AddPair(tree_, "/x/t");
  AddDatabase(tree_, "/y/db");
  const std::string task = AddTask(tree_, 1, "DROP TABLE t", {"ch1"}, {}, "/z/q");
  const std::string lock = AddLock(tree_, "1_1_1_0", "r2");
  Put(tree_, "/clickhouse/sessions/zookeeper/id");
  for (const Request& request :
       {Setting("/x/t/replicas/r1/log_pointer", "5"),
        Creating("/x/t/replicas/r2/flags/force_restore_data"), Creating("/x/t/a/b", "", true),
        Setting("/x", "v"), Setting("/y/db/max_log_ptr", "9"), Removing("/y"),
        Creating("/z/q/note"), Removing(task), Removing(lock),
        Setting("/clickhouse/sessions/zookeeper/id", "")}) {
    EXPECT_THAT(Refused(request), Refuses(request.targets[0], "raw-edit"));
    Must(PlanFor(Raw(request)).status());
  }
  for (const Request& request :
       {Creating("/x/beside"), Creating("/clickhouse/notes"), Removing("/app")}) {
    Must(PlanFor(request).status());
  }
}

TEST_F(Edits, SomeAreRefusedWhateverIsAccepted) {
  AddPair(tree_, kOrders);
  Put(tree_, "/zookeeper/config");
  PutEphemeral(tree_, "/app/jobs/3/lock");
  const std::vector<std::pair<Request, const char*>> cases{
      {Setting(kOrders + "/metadata", "x"), "protected-node"},
      {Removing(kOrders + "/metadata"), "protected-node"},
      {Setting("/zookeeper/config", "x"), "protected-node"},
      {Removing("/"), "protected-node"},
      {Removing("/clickhouse"), "replica-active"},
      {Removing(kR1 + "/is_active"), "ephemeral-node"},
      {Setting(kR1 + "/is_active", "x"), "ephemeral-node"},
      {Creating("/app/jobs/3/lock/child"), "ephemeral-node"},
      {Removing("/app"), "ephemeral-node"},
      {Removing("/app/jobs/1", /*recursive=*/false), "not-empty"},
      {Creating("/app/config"), "node-exists"},
      {Creating("/app/a\tb"), "unwritable-name"}};
  for (const auto& [request, code] : cases)
    EXPECT_THAT(Refused(Raw(request)), RefusesWith(code)) << request.targets[0];
  Request narrowed = Removing("/app/jobs/1");
  narrowed.scan.exclude = {"/app/jobs/1/state"};
  EXPECT_THAT(Refused(narrowed), RefusesWith("excluded"));
  tree_.SetUnreadable("/app/jobs/4/state", absl::PermissionDeniedError("denied"));
  EXPECT_TRUE(absl::IsUnavailable(PlanFor(Raw(Removing("/app/jobs/4"))).status()));
}

TEST_F(Edits, RmPointsToTheProperCommand) {
  AddTable(tree_, kOrders, {{"r2", "ch2"}});
  for (const bool recursive : {false, true}) {
    EXPECT_THAT(Refused(Removing(kOrders, recursive)), Mentions("zkch drop-table " + kOrders));
    EXPECT_THAT(Refused(Removing(kR2, recursive)), Mentions("zkch drop-replica " + kR2));
  }
}

TEST_F(Edits, AReplicaThatWakesDuringAnRmLosesNothing) {
  AddTable(tree_, kOrders, {{"r2", "ch2", false, Parts(40)}});
  Contents alive;
  FaultyTree waking(tree_, [&](size_t step, const Transaction&) {
    EXPECT_EQ(Activate(tree_, kR2, "ch2"), step == 0);
    if (step == 0) alive = ContentsOf(tree_);
    return Fault::kNone;
  });
  EXPECT_THAT(Apply(waking, PlanFor(Raw(Removing(kOrders))), Options(700)),
              RefusesWith("written-since"));
  EXPECT_EQ(ContentsOf(tree_), alive);
}

TEST_F(Edits, TheUndoOfAnRmKeepsWhatClickHouseReliesOn) {
  AddPair(tree_, kOrders);
  const std::string replica = Done(Raw(Removing(kR2)));
  Must(Undo(tree_, replica).status);
  EXPECT_EQ(Must(tree_.ReadOne(kR2 + "/is_lost")).data, "1");

  RemoveAll(tree_, kR1 + "/is_active");
  Put(tree_, kOrders + "/metadata", Must(tree_.ReadOne(kOrders + "/metadata")).data);
  Must(tree_.Insert(kOrders + "/block_numbers/1", {"", {.czxid = 1, .cversion = 80}}));
  const std::string task = AddTask(tree_, 0, "DROP TABLE t", {"ch1"}, {});
  Must(Undo(tree_, Done(Raw(Removing("/clickhouse")))).status);
  EXPECT_EQ(Must(tree_.ReadOne(kOrders + "/metadata")).stat.version, 1);
  EXPECT_GE(Must(tree_.ReadOne(kOrders + "/block_numbers/1")).stat.next_sequence(), 40);
  EXPECT_GE(Must(tree_.ReadOne(std::string(ParentPath(task)))).stat.next_sequence(), 1);
  EXPECT_FALSE(Exists(tree_, task));
}

TEST_F(Edits, NoActiveReplicaEverSeesACounterOnItsWayBack) {
  AddPair(tree_, kOrders);
  const std::string counter = kOrders + "/block_numbers/1";
  for (const int32_t next : {40, 5000}) {
    SCOPED_TRACE(next);
    RemoveAll(tree_, counter);
    Must(tree_.Insert(counter, {"", {.czxid = 1, .cversion = 2 * next}}));
    const Request request = Removing(kOrders + "/block_numbers");
    EXPECT_THAT(Refused(request), AllOf(Mentions("active: r1"), Mentions("counters")));
    const std::string journal = Done(Raw(request));
    const auto expect_hidden_or_right = [&] {
      if (!Exists(tree_, counter) || !Exists(tree_, kR1 + "/is_active")) return;
      EXPECT_GE(Must(tree_.ReadOne(counter)).stat.next_sequence(), next);
    };
    FaultyTree watched(tree_, [&](size_t, const Transaction&) {
      expect_hidden_or_right();
      return Fault::kNone;
    });
    if (next > 100) {
      EXPECT_THAT(Undo(watched, journal), Refuses(kR1 + "/is_active", "replica-active"));
      RemoveAll(tree_, kR1 + "/is_active");
    }
    Must(Undo(watched, journal).status);
    EXPECT_EQ(Must(tree_.ReadOne(counter)).stat.next_sequence(), next);
  }
}

TEST_F(Edits, AHashOrATimeInANameIsNoSequenceNumber) {
  for (const char* name : {"202001_48418_7318549868636349021", "at-1700000000", "n-0000000001"})
    Put(tree_, std::string("/app/mixed/") + name);
  const Contents before = ContentsOf(tree_);
  Must(Undo(tree_, Done(Removing("/app"))).status);
  EXPECT_EQ(ContentsOf(tree_), before);
  EXPECT_EQ(Must(tree_.ReadOne("/app/mixed")).stat.next_sequence(), 3);
}

TEST_F(Edits, ItsReadsDoNotGrowWithTheCluster) {
  const auto reads = [&] {
    FaultyTree counted(tree_);
    Must(Apply(counted, Must(MakePlan(counted, Raw(Setting(kR2 + "/log_pointer", "1")))), Options())
             .status);
    return counted.reads();
  };
  AddPair(tree_, kOrders);
  const size_t few = reads();
  for (int i = 0; i < 20; ++i) AddPair(tree_, fmt::format("{}{}", kOrders, i));
  EXPECT_EQ(reads(), few);
}

TEST_F(Edits, ASecretInAValueIsSavedAndNeverPrinted) {
  Put(tree_, "/app/config", "CREATE USER u IDENTIFIED BY 'old-secret'");
  const Plan plan = PlanFor(Setting("/app/config", "CREATE USER u IDENTIFIED BY 'new-secret'"));
  const Outcome outcome = Apply(tree_, Must(PlanFromJson(PlanToJson(plan))), Options());
  EXPECT_THAT(Must(tree_.ReadOne("/app/config")).data, HasSubstr("new-secret"));
  for (const Format format : {Format::kText, Format::kJson}) {
    EXPECT_THAT(RenderPlan(plan, format) + RenderOutcome(plan, outcome, format, "", false) +
                    RenderPlan(Must(PlanUndo(tree_, outcome.journal)), format),
                Not(HasSubstr("-secret")));
  }
  EXPECT_THAT(PlanFromJson(RenderPlan(plan, Format::kJson)),
              FailsWith(absl::StatusCode::kInvalidArgument, "save the plan"));
}

TEST(EditCommands, WriteExactBytesToAServerOnlyWithApply) {
  const LiveTree live;
  const TempDir files;
  const auto run = [&](const Names& args, const std::string& input = "") {
    return Tool("zkch", args, {{"ZKCH_SERVER", live.address()}}, input).exit_code;
  };
  const std::string bytes(
      "\xEF\xBB\xBF"
      "a\0\r\n",
      7);
  EXPECT_EQ(run({"create", "/a/b", "v", "--apply"}), 2);
  EXPECT_EQ(run({"create", "/a/b", "v", "--parents"}), 0);
  EXPECT_FALSE(Exists(*live, "/a"));
  EXPECT_EQ(run({"create", "/a/b", "v", "--parents", "--apply"}), 0);
  EXPECT_EQ(run({"set", "/a/b", "--file", "-", "--apply", "--journal", files / "set"}, bytes), 0);
  EXPECT_EQ(Must(live->ReadOne("/a/b")).data, bytes);
  EXPECT_EQ(run({"set", "/a/b", "--apply"}), 2);
  EXPECT_EQ(run({"set", "/a/b", "x", "--file", "-", "--apply"}, "y"), 2);
  EXPECT_EQ(run({"set", "/a/b", "--file", "/dev/zero", "--apply"}), 2);
  EXPECT_EQ(run({"set", "/a/missing", "x", "--apply"}), 2);
  EXPECT_EQ(run({"undo", files / "set", "--apply"}), 0);
  EXPECT_EQ(Must(live->ReadOne("/a/b")).data, "v");
  for (const char* value : {"{}", "[1,2]", "-1", "a b", "{shard}", "ls"}) {
    EXPECT_EQ(run({"set", "--apply", "/a/b", value}), 0) << value;
    EXPECT_EQ(Must(live->ReadOne("/a/b")).data, value);
  }
  EXPECT_EQ(run({"set", "/a/b", "", "--plan", files / "plan"}), 0);
  EXPECT_EQ(run({"apply", files / "plan"}), 0);
  EXPECT_EQ(run({"set", "/a", "--file", "-", "--apply"}, std::string(Request::kMaxValueBytes, 'x')),
            0);
  const Contents before = ContentsOf(*live);
  EXPECT_EQ(before.at("/a/b"), "");
  EXPECT_EQ(run({"rm", "/a", "--apply"}), 3);
  EXPECT_EQ(run({"rm", "/a", "--recursive", "--apply", "--journal", files / "rm"}), 0);
  EXPECT_FALSE(Exists(*live, "/a"));
  EXPECT_EQ(run({"undo", files / "rm", "--apply"}), 0);
  EXPECT_EQ(ContentsOf(*live), before);
}

}  // namespace
}  // namespace zkch::test
