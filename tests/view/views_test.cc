#include "zkch/report/views.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "check/scene.h"
#include "support/process.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

using ::testing::ContainsRegex;

std::string ViewOf(const std::string& capture, Names args, int exit_code = 0) {
  args.insert(args.end(), {"--from", CapturePath(capture)});
  const RunResult run = Tool("zkch", args);
  EXPECT_EQ(run.exit_code, exit_code) << run;
  return run.out + run.err;
}

void PutEntry(TreeWriter& tree, int number, const LogEntry& entry,
              const std::string& prefix = "/t/log/log-") {
  Put(tree, SequenceName(prefix, number), ToString(entry));
}

LogEntry Insert(const std::string& part) {
  return {.create_time = "2025-01-01 00:00:00",
          .source_replica = "r1",
          .type = LogEntryType::kGet,
          .new_part = part};
}

LogEntry Merge(const std::string& part, Names sources) {
  LogEntry entry = Insert(part);
  entry.type = LogEntryType::kMerge;
  entry.source_parts = std::move(sources);
  return entry;
}

TEST(LogTail, ReadsOnlyTheNewestEntries) {
  MemoryTree tree;
  AddTable(tree, "/t", {{"r1", "ch-1", true}});
  Put(tree, "/t/log/log-0000000000", "not read, so no gap");
  for (int i = 1; i <= 3; ++i) PutEntry(tree, i, Insert(fmt::format("1_{0}_{0}_0", i)));
  Cluster cluster = Must(Scan(tree));
  const Selection selection = Must(SelectTables(cluster, "/t"));
  const auto newest = ElementsAre(::testing::Field(&EntryRow::summary, "1_2_2_0"),
                                  ::testing::Field(&EntryRow::summary, "1_3_3_0"));
  Must(LoadLogTail(tree, selection, 2, cluster));
  EXPECT_THAT(ViewLog(cluster, selection).rows.at(0).rows, newest);
  EXPECT_THAT(cluster.gaps, IsEmpty());

  LogFollower follower = Must(LogFollower::Start(tree, selection, {}, 2));
  EXPECT_THAT(Must(follower.Poll()).news.at(0).entries, newest);
  EXPECT_THAT(Must(follower.Poll()).news, IsEmpty());

  EXPECT_EQ(ViewOf("ch18-healthy", {"log", "shop.orders", "--tail", "1000"}),
            ViewOf("ch18-healthy", {"log", "shop.orders"}));
  ViewOf("ch18-healthy", {"log", "shop.orders", "--tail", "0"}, 2);
}

TEST(CapturedViews, ShowADeadHostFromEverySide) {
  const auto view = [](Names args) { return ViewOf("ch18-dead-host", std::move(args)); };
  EXPECT_THAT(view({"hosts"}), ContainsRegex("ch-3.lan:34509 +none +[0-9a-z]+ ago +0/2 "));
  EXPECT_THAT(view({"tables"}), AllOf(ContainsRegex("shop.orders +degraded +2/3"),
                                      ContainsRegex("shop.staging +down +0/1")));
  EXPECT_THAT(view({"replicas", "shop.orders"}),
              ContainsRegex("r3 +ch-3.lan:34509 +inactive +7 +1 +7 +35 "));
  EXPECT_THAT(view({"queue", "/clickhouse/tables/01/shop/orders/"}),
              ContainsRegex("r2 +queue-0000000006 +[0-9a-z]+ +r3 +get +202009_0_0_0"));
  EXPECT_THAT(view({"parts", "shop.orders"}),
              AllOf(ContainsRegex("202009_0_0_0 +queued +queued +has"),
                    ContainsRegex("202005_0_21_4 +has +has +MISSING +202005_0_26_5"),
                    Not(HasSubstr("202005_0_5_1"))));
  EXPECT_THAT(view({"ddl"}), AllOf(HasSubstr("pending  ch-3.lan:34509 (no sign of life)"),
                                   Not(HasSubstr("query-0000000000"))));
  EXPECT_THAT(view({"ddl", "--all"}), HasSubstr("query-0000000000"));
}

TEST(CapturedViews, TraceMergesAndMutationsToATrimmedLog) {
  EXPECT_THAT(ViewOf("ch26-healthy", {"parts", "shop.orders", "--lineage", "202501_0_2_1_3"}),
              AllOf(ContainsRegex("\n  202501_0_2_1_3 +mutate .*0000000000: .MODIFY "
                                  "COLUMN[^;\n]*\n    202501_0_2_1 +merge"),
                    ContainsRegex("\n      202501_0_0_0 +[?] +its entry is no longer"),
                    ContainsRegex("\n      202501_1_1_0 +insert +r1")));
}

TEST(CapturedViews, TellAReplacedRangeFromAnAttachedOne) {
  EXPECT_THAT(ViewOf("ch26-healthy", {"log", "shop.orders"}),
              AllOf(HasSubstr("from shop.staging, replacing blocks 0 to 3 of partition 202502\n"),
                    HasSubstr("202503_5_5_0 from shop.staging\n")));
}

TEST(CapturedViews, AreAllValidJson) {
  for (const char* capture : {"ch18-dead-host", "ch26-healthy"}) {
    for (Names args : std::vector<Names>{{"hosts"},
                                         {"tables"},
                                         {"ddl", "--all"},
                                         {"replicas", "orders"},
                                         {"queue", "orders"},
                                         {"log", "orders"},
                                         {"mutations", "orders"},
                                         {"parts", "orders"},
                                         {"diff", CapturePath(capture)}}) {
      args.insert(args.end(), {"--format", "json"});
      EXPECT_TRUE(Must(ParseJsonObject(ViewOf(capture, args))).at("complete").as_bool());
    }
  }
}

TEST(CapturedViews, NameWhatIsWrongWithTheInput) {
  const auto refusal = [](Names args) { return ViewOf("ch26-healthy", std::move(args), 2); };
  EXPECT_THAT(refusal({"queue", "shop.ordres"}), HasSubstr("Near names: shop.orders"));
  EXPECT_THAT(refusal({"parts", "orders", "--lineage", "202501_0_2_9"}),
              HasSubstr("Near names: 202501_0_2_1"));
  EXPECT_THAT(refusal({"log", "orders", "--follow"}), HasSubstr("needs a server"));
  EXPECT_THAT(refusal({"diff", "/no/such/dump"}), HasSubstr("/no/such/dump"));
}

class BuiltViews : public Scene {
 protected:
  template <typename Make>
  auto Viewed(TableAspect aspect, Make make, const std::string& name = "db.t") {
    cluster_ = Scanned();
    const Selection selection = Must(SelectTables(cluster_, name));
    Must(LoadFor(aspect, tree_, selection, cluster_));
    return make(cluster_, selection);
  }

  Names DiffFrom(const Cluster& before) {
    Names lines;
    for (const Difference& item : DiffClusters(before, Must(ScanForDiff(tree_))).differences) {
      lines.push_back(item.kind + " " + item.path +
                      (item.removed.empty() ? "" : " -" + Join(item.removed)) +
                      (item.added.empty() ? "" : " +" + Join(item.added)));
    }
    return lines;
  }

  void PutMutation(const std::string& commands) {
    Put(tree_, "/t/mutations/0000000000",
        ToString(Mutation{.create_time = "2025-01-01 00:00:00",
                          .block_numbers = {{"all", 5}},
                          .commands = commands}));
  }

  Cluster cluster_;
};

TEST_F(BuiltViews, ANameMeansEveryShardAndNothingElseIsLoaded) {
  for (const char* path : {"/s1/t", "/s2/t", "/s1/other"}) AddPair(path);
  EXPECT_THAT(PathsOf(Viewed(TableAspect::kLog, ViewLog).rows), ElementsAre("/s1/t", "/s2/t"));
  EXPECT_FALSE(cluster_.FindTable("/s1/other")->log);
  Viewed(TableAspect::kMutations, ViewMutations);
  EXPECT_FALSE(cluster_.FindTable("/s1/t")->replicas[0].parts);
}

TEST_F(BuiltViews, AMutationWaitsForTheOlderPartsOfUnfinishedReplicas) {
  AddTable(tree_, "/t",
           {{"r1", "ch-1", true}, {"r2", "ch-2", false, {"all_0_0_0", "all_0_1_1", "all_6_6_0"}}});
  PutEntry(tree_, 0, Insert("all_2_2_0"), "/t/replicas/r2/queue/queue-");
  PutMutation("DELETE WHERE id = 1");
  Put(tree_, "/t/replicas/r1/mutation_pointer", "0000000000");
  EXPECT_THAT(
      RenderMutations(Viewed(TableAspect::kMutations, ViewMutations), Format::kText),
      HasSubstr("1/2  DELETE WHERE id = 1\n      waits for r2 (inactive): all_0_1_1, all_2_2_0\n"));
}

TEST_F(BuiltViews, UnreadableIsNeitherMissingNorInactive) {
  AddTable(tree_, "/t", {{"r1", "ch-1", true, {"all_0_0_0"}}, {"r2", "ch-2", true}});
  AddPair("/other");
  const Cluster before = Must(ScanForDiff(tree_));
  for (const char* path : {"/t/replicas/r2/parts", "/t/replicas/r1/is_active", "/hidden"}) {
    Put(tree_, path);
    Deny(path);
  }
  EXPECT_THAT(Viewed(TableAspect::kParts, ViewParts).rows.at(0).rows.at(0).holdings,
              ElementsAre(Holding::kHas, Holding::kUnknown));
  EXPECT_EQ(Viewed(TableAspect::kReplicas, ViewReplicas).rows.at(0).rows.at(0).state,
            ReplicaState::kUnknown);
  EXPECT_THAT(Viewed(TableAspect::kLog, ViewLog, "/other").gaps, IsEmpty());
  EXPECT_THAT(PathsOf(Viewed(TableAspect::kLog, ViewLog, "db.other").gaps), ElementsAre("/hidden"));
  EXPECT_THAT(SelectTables(cluster_, "/hidden/t"),
              FailsWith(absl::StatusCode::kUnavailable, "/hidden"));
  EXPECT_THAT(DiffFrom(before), IsEmpty());
}

TEST_F(BuiltViews, SecretsAndEscapesNeverReachTheOutput) {
  AddPair();
  const Cluster before = Must(ScanForDiff(tree_));
  const std::string call = "mysql('h:1', 'd', 't', 'u', 'hunter2') \x1b[2J";
  const std::string task = AddTask(tree_, 0, "CREATE TABLE x AS " + call, {"ch-1", "ch-2"}, {});
  Put(tree_, task + "/finished/" + HostNode("ch-1"), ToString(DdlStatus{62, "near 'hunter2'"}));
  PutMutation("DELETE WHERE id IN " + call);
  const std::string columns =
      "columns format version: 1\n1 columns:\n`id` UInt8\tDEFAULT\t" + call + "\n";
  Put(tree_, "/t/columns", columns);
  LogEntry alter = Insert("");
  alter.type = LogEntryType::kAlter;
  alter.alter_version = 1;
  alter.columns = columns;
  PutEntry(tree_, 0, alter);
  Names outputs{RenderLog(Viewed(TableAspect::kLog, ViewLog), Format::kJson)};
  for (const Format format : {Format::kText, Format::kJson}) {
    outputs.push_back(RenderDdl(ViewDdl(Scanned()), format));
    outputs.push_back(RenderMutations(Viewed(TableAspect::kMutations, ViewMutations), format));
    outputs.push_back(RenderDiff(DiffClusters(before, Must(ScanForDiff(tree_))), format));
  }
  EXPECT_THAT(outputs, Each(AllOf(HasSubstr("[HIDDEN]"), Not(HasSubstr("hunter2")),
                                  Not(HasSubstr("\x1b")))));
}

TEST_F(BuiltViews, ACycleInTheLogEndsTheLineage) {
  AddPair();
  PutEntry(tree_, 0, Merge("all_0_0_1", {"all_0_0_2"}));
  PutEntry(tree_, 1, Merge("all_0_0_2", {"all_0_0_1"}));
  const auto trace = [](const Cluster& cluster, const Selection& selection) {
    return Must(ViewLineage(cluster, selection, "all_0_0_1"));
  };
  EXPECT_THAT(Viewed(TableAspect::kLineage, trace).rows.at(0).rows, SizeIs(3));
}

TEST_F(BuiltViews, DiffSpeaksOfTablesReplicasAndTasks) {
  AddPair();
  AddPair("/old");
  const std::string task = AddTask(tree_, 0, "DROP TABLE x", {"ch-1"}, {}, "/task_queue/ddl");
  const Cluster before = Must(ScanForDiff(tree_));
  RemoveAll(tree_, "/old");
  RemoveAll(tree_, "/t/replicas/r1/is_active");
  Put(tree_, "/t/replicas/r1/parts/all_0_0_0");
  Put(tree_, "/t/replicas/r2/is_lost", "1");
  AddReplica(tree_, "/t", {"r3", "ch-3"});
  Put(tree_, "/t/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
  PutMutation("DELETE WHERE 1");
  Put(tree_, task + "/finished/" + HostNode("ch-1"), "0\n");
  EXPECT_THAT(DiffFrom(before),
              ElementsAre("table-removed /old", "schema-changed /t -`ym` UInt32",
                          "replica-deactivated /t/replicas/r1",
                          "parts-changed /t/replicas/r1 +all_0_0_0", "replica-lost /t/replicas/r2",
                          "replica-added /t/replicas/r3", "mutation-added /t/mutations/0000000000",
                          "task-progress " + task + " -ch-1:9000 pending +ch-1:9000 done"));
}

TEST_F(BuiltViews, FollowingSurvivesTrimmingAndRecreation) {
  AddPair();
  PutEntry(tree_, 0, Insert("all_0_0_0"));
  cluster_ = Scanned();
  LogFollower follower = Must(LogFollower::Start(tree_, Must(SelectTables(cluster_, "/t"))));
  const auto poll = [&] { return RenderLogPoll(Must(follower.Poll()), Format::kText, false); };
  EXPECT_EQ(poll(), "");
  RemoveAll(tree_, "/t/log/log-0000000000");
  PutEntry(tree_, 3, Insert("all_3_3_0"));
  tree_.SetUnreadable("/t/log/log-0000000003", absl::UnavailableError("lost"));
  EXPECT_THAT(follower.Poll(), FailsWith(absl::StatusCode::kUnavailable, "lost"));
  tree_.SetUnreadable("/t/log/log-0000000003", absl::OkStatus());
  EXPECT_THAT(poll(), AllOf(HasSubstr("Missed 2 entries"), HasSubstr("all_3_3_0")));
  EXPECT_EQ(poll(), "");
  RemoveAll(tree_, "/t");
  EXPECT_THAT(poll(), HasSubstr("is gone"));
  EXPECT_EQ(poll(), "");
  AddPair();
  PutEntry(tree_, 0, Insert("new_0_0_0"));
  EXPECT_THAT(poll(),
              AllOf(HasSubstr("created anew"), HasSubstr("new_0_0_0"), Not(HasSubstr("Missed"))));
}

TEST(LiveViews, FollowPrintsNewEntriesUntilInterrupted) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch-1", true}});
  PutEntry(*live, 0, Insert("all_0_0_0"));
  const Process follow = StartTool("zkch", {"log", "db.t", "--follow", "--interval", "20ms",
                                            "--format", "json", "--server", live.address()});
  follow.WaitUntilReady([&] { return follow.err().find("waiting") != std::string::npos; }, "start");
  PutEntry(*live, 1, Insert("all_1_1_0"));
  follow.WaitUntilReady([&] { return follow.out().ends_with('\n'); }, "the entry");
  follow.Kill(SIGINT);
  const RunResult run = follow.Wait();
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_EQ(Must(ParseJsonObject(run.out)).at("summary").as_string(), "all_1_1_0");
}

TEST(LiveViews, DiffComparesADumpWithAServerAndGapsOutrankIt) {
  LiveTree live;
  live.Load(*LoadCapture("ch26-healthy"));
  const auto diff = [&] {
    return Tool("zkch", {"diff", CapturePath("ch26-healthy"), live.address()});
  };
  EXPECT_EQ(diff().exit_code, 0) << diff();
  const std::string table = "/clickhouse/tables/01/shop/orders";
  RemoveAll(*live, table + "/replicas/r1/is_active");
  EXPECT_EQ(diff().exit_code, 1) << diff();
  Put(*live, table + "/mutations/0000000000", "garbage");
  EXPECT_EQ(diff().exit_code, 4) << diff();
  const RunResult run = Tool("zkch", {"mutations", table, "--server", live.address()});
  EXPECT_EQ(run.exit_code, 4) << run;
  EXPECT_THAT(run.out, AllOf(HasSubstr("0000000001"), HasSubstr("cannot be parsed")));
}

}  // namespace
}  // namespace zkch::test
