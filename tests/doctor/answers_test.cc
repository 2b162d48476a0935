// What the doctor makes of answers that the test servers cannot be brought to give.
#include "check/answers_index.h"
#include "doctor/patient.h"

namespace zkch::test {
namespace {

class Answered : public Patient {
 protected:
  Answered() {
    AddTable(tree_, table_, {{"r1", "ch1", true, {"1_1_1_0"}}, {"r2", "ch2", true, {"1_1_1_0"}}});
    for (const std::string number : {"1", "2", "3"}) {
      ServerAnswers& server =
          servers_.emplace_back(ServerAnswers{.server = {"ch" + number, 9000},
                                              .state = ServerAnswers::State::kAnswered,
                                              .facts = {.version = "25.3.1", .uptime_s = 9000}});
      server.restrictions.emplace();
      server.databases = {std::vector<ServerDatabase>{{.name = "db", .engine = "Atomic"}}};
      server.clusters.emplace();
      for (const char* host : {"ch1", "ch2", "ch3"})
        server.clusters->push_back({.cluster = "main", .host = host, .port = 9000});
      server.replicas.emplace();
      server.tables.emplace();
      server.columns.emplace();
      server.disagreements.emplace();
      if (number != "3") server.replicas->push_back({"db", "orders", "", table_, "r" + number});
    }
  }

  Report Asked() {
    Wait(absl::Hours(1));
    CheckOptions options;
    options.evidence.answers = servers_;
    return Examine(tree_, options);
  }

  void AddLocalTable(size_t server, const std::string& name, const std::string& uuid = "") {
    servers_[server].tables->push_back({"db", name, uuid, "MergeTree"});
    servers_[server].columns->push_back({"db", name, "id", "UInt32"});
  }

  void AddStuckMutation(const std::string& commands, const std::string& error) {
    Put(tree_, table_ + "/mutations/0000000000",
        ToString(Mutation{.create_time = "2023-11-14 22:13:20",
                          .block_numbers = {{"1", 5}},
                          .commands = commands,
                          .alter_version = -1}));
    for (const size_t i : {0, 1}) {
      servers_[i].mutations = {std::vector<MutationState>{{.database = "db",
                                                           .table = "orders",
                                                           .id = "0000000000",
                                                           .parts_to_do = 1,
                                                           .fail_reason = error}}};
    }
  }

  void AddWaitingEntry(LogEntryType type, QueueEntryState state) {
    AddEntry(r1_ + "/queue", 0, type, "1_1_1_0");
    state.database = "db";
    state.table = "orders";
    state.node = "queue-0000000000";
    servers_[0].queue = {std::vector{std::move(state)}};
  }

  std::vector<ServerAnswers> servers_;
};

Names SqlOfSteps(const std::vector<RemedyStep>& steps) {
  Names all;
  for (const RemedyStep& step : steps) {
    if (!step.sql.empty()) all.push_back(step.sql);
  }
  return all;
}

TEST_F(Answered, AMutationThatLacksMemoryIsNotKilled) {
  AddStuckMutation("UPDATE a = 1 WHERE 1", "Code: 241. (MEMORY_LIMIT_EXCEEDED)");
  EXPECT_THAT(TextOf(TheOnly(Asked(), "mutation-stuck")),
              AllOf(HasSubstr("Code: 241"), Not(HasSubstr("KILL")), Not(HasSubstr("SELECT"))));
}

TEST_F(Answered, ADeleteThatIsHeldBackResumesOnlyByADecision) {
  AddStuckMutation("DELETE WHERE 1", "");
  const Finding finding = TheOnly(Asked(), "mutation-stuck");
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_THAT(TextOf(finding), AllOf(HasSubstr("START MERGES"), Not(HasSubstr("KILL"))));
}

TEST_F(Answered, SavedAnswersAddEvidenceAndLeaveTheSteps) {
  AddStuckMutation("UPDATE a = 1 WHERE 1", "Code: 6. Cannot parse");
  for (ServerAnswers& server : servers_) server.file = "saved.json";
  const Finding finding = TheOnly(Asked(), "mutation-stuck");
  EXPECT_THAT(TextOf(finding), HasSubstr("Cannot parse"));
  EXPECT_EQ(finding.steps, One("mutation-stuck").steps);
}

TEST_F(Answered, TheAnswersOfANamesakeAreNotUsed) {
  AddStuckMutation("UPDATE a = 1 WHERE 1", "Code: 6. Cannot parse");
  for (const size_t i : {0, 1}) servers_[i].replicas->front().path = "/t/other";
  EXPECT_THAT(TextOf(TheOnly(Asked(), "mutation-stuck")), Not(HasSubstr("Cannot parse")));
}

TEST_F(Answered, AnAlterThatWaitsForOneThatKeeperLacksNeedsARestart) {
  AddWaitingEntry(LogEntryType::kAlter,
                  {.type = "ALTER_METADATA",
                   .times_postponed = 70,
                   .postpone_reason = "Cannot execute alter metadata queue-0000000000 with version "
                                      "9 because another alter 7 must be executed before"});
  const Finding finding = TheOnly(Asked(), "replica-lag");
  EXPECT_THAT(SqlOfSteps(finding.steps), ElementsAre("SYSTEM RESTART REPLICA db.orders"));

  servers_[0].disagreements = {
      std::vector<Disagreement>{{.replica = r1_, .not_registered = {"1_7_7_0"}}}};
  EXPECT_THAT(TextOf(TheOnly(Asked(), "replica-lag")),
              AllOf(HasSubstr("Mend part-not-registered"), Not(HasSubstr("RESTART REPLICA"))));
}

TEST_F(Answered, AMutationThatKeeperLeavesNothingToDoNeedsARestart) {
  servers_[0].mutations = {
      std::vector<MutationState>{{"db", "orders", "0000000004", "UPDATE a = 1 WHERE 1"}}};
  servers_[0].disagreements = {
      std::vector<Disagreement>{{.replica = r1_, .mutations = {"0000000004"}}}};
  EXPECT_THAT(SqlOfSteps(TheOnly(Asked(), "mutation-stuck").steps),
              ElementsAre("SYSTEM RESTART REPLICA db.orders"));
}

TEST_F(Answered, AnAlterThatKeeperKnowsNothingOfNamesTheQueryBeforeIt) {
  servers_[0].processes = {std::vector<RunningQuery>{
      {"elsewhere", "u", 3'000'000, false, "SELECT * FROM other.orders"},
      {"load", "u", 2'500'000, false, "INSERT INTO db.orders SELECT 1"},
      {"it's", "u", 2'000'000, false, "/* x */ SELECT * FROM `db`.`orders`"},
      {"alter", "u", 1'000'000, false, "ALTER TABLE db.orders DROP COLUMN a"},
      {"newer", "u", 900'000, false, "SELECT * FROM db.orders"}}};
  const Finding finding = TheOnly(Asked(), "ddl-blocked");
  EXPECT_THAT(SqlOfSteps(finding.steps), ElementsAre("KILL QUERY WHERE query_id = 'it\\'s'"));
  EXPECT_THAT(SqlOfSteps(finding.otherwise.at(0).steps), ElementsAre(HasSubstr("'load'")));

  AddEntry(r2_ + "/queue", 0, LogEntryType::kGet, "1_1_1_0");
  EXPECT_THAT(OfKind(Asked(), "ddl-blocked"), IsEmpty());
}

TEST_F(Answered, APartWhoseRowsAPeerHasMergedIsNeverAttachedAgain) {
  Put(tree_, r2_ + "/parts/1_2_9_1");
  servers_[0].disagreements = {
      std::vector<Disagreement>{{.replica = r1_, .not_registered = {"1_7_7_0"}}}};
  const Finding finding = TheOnly(Asked(), "part-not-registered");
  EXPECT_THAT(SqlOfSteps(finding.steps), IsEmpty());
  EXPECT_THAT(TextOf(finding), Not(HasSubstr("ATTACH PART")));
}

TEST_F(Answered, OfTwoOverlappingRecordsTheOneThatIsNotOnDiskGoes) {
  for (const char* part : {"/parts/1_2_4_1", "/parts/1_3_5_1"}) Put(tree_, r1_ + part);
  servers_[0].disagreements =
      std::vector<Disagreement>{{.replica = r1_, .not_on_disk = {{"1_3_5_1"}}}};
  const Finding finding = TheOnly(Asked(), "intersecting-parts");
  ASSERT_THAT(finding.steps, SizeIs(1));
  EXPECT_THAT(finding.steps[0].argv, Contains(r1_ + "/parts/1_3_5_1"));
  EXPECT_THAT(finding.otherwise, IsEmpty());
}

TEST_F(Answered, AServerWithoutASessionIsNotRestartedFirst) {
  RemoveAll(tree_, r1_ + "/is_active");
  Wait(absl::Hours(1));
  servers_[0].facts.now_ms = absl::ToUnixMillis(tree_.Now());
  servers_[0].replicas->front().read_only = true;
  servers_[0].replicas->front().session_expired = true;
  CheckOptions options;
  AddAnswers({servers_[0]}, options.evidence);
  const Finding finding = TheOnly(Examine(tree_, options), "replica-read-only");
  EXPECT_THAT(TextOf(finding), HasSubstr("session with Keeper has expired"));
  EXPECT_THAT(SqlOfSteps(finding.steps), IsEmpty());
}

TEST(TwoReadings, ConfirmOnlyWhatBothShow) {
  const Disagreement both =
      ShownByBoth({.not_on_disk = {{"a"}, {"b"}}, .not_registered = {"c"}, .alters = {"queue-1"}},
                  {.not_on_disk = {{"b"}, {"c"}}, .not_registered = {"a"}, .alters = {"queue-1"}});
  ASSERT_THAT(both.not_on_disk, SizeIs(1));
  EXPECT_EQ(both.not_on_disk[0].name, "b");
  EXPECT_THAT(both.not_registered, IsEmpty());
  EXPECT_THAT(both.alters, ElementsAre("queue-1"));
}

class Drifting : public Answered {
 protected:
  Drifting() {
    AddTask(tree_, 0, "CREATE DATABASE db", {"ch1", "ch2", "ch3"}, {"ch1", "ch2", "ch3"});
    for (const size_t i : {0, 1}) AddLocalTable(i, "events", "one-uuid");
  }

  std::vector<Finding> Drift() { return OfKind(Asked(), "schema-drift"); }
};

TEST_F(Drifting, OneUuidShowsThatATableWasMeantForAll) {
  const Finding finding = TheOnly(Asked(), "schema-drift");
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_EQ(finding.path, "/clickhouse/task_queue/ddl");
  EXPECT_THAT(TextOf(finding),
              HasSubstr("db.events is on 2 servers of cluster main, but not on ch3"));
  EXPECT_THAT(SqlOfSteps(finding.steps), ElementsAre("SHOW CREATE TABLE db.events"));

  servers_[1].tables->front().uuid = "another";
  EXPECT_EQ(TheOnly(Asked(), "schema-drift").severity, Severity::kInfo);
}

TEST_F(Drifting, ATableOnOneServerIsLocal) {
  AddLocalTable(2, "events", "one-uuid");
  AddLocalTable(0, "scratch");
  EXPECT_THAT(Drift(), IsEmpty());
}

TEST_F(Drifting, ATableOfASmallerClusterIsNotMissed) {
  for (const char* host : {"ch1", "ch2"})
    servers_[0].clusters->push_back({.cluster = "pair", .host = host, .port = 9000});
  EXPECT_THAT(Drift(), IsEmpty());
}

TEST_F(Drifting, NothingIsSaidWithoutTheWholePicture) {
  const ServerAnswers whole = servers_[2];
  const std::vector<std::function<void(ServerAnswers&)>> blindnesses{
      [](ServerAnswers& server) { server.state = ServerAnswers::State::kSilent; },
      [](ServerAnswers& server) { server.restrictions = Names{"a row policy"}; },
      [](ServerAnswers& server) { server.columns.reset(); },
      [](ServerAnswers& server) {
        server.detached_tables = std::vector<ServerTable>{{"db", "events"}};
      }};
  for (const auto& blind : blindnesses) {
    blind(servers_[2]);
    EXPECT_THAT(Drift(), IsEmpty());
    servers_[2] = whole;
  }
  EXPECT_THAT(Drift(), SizeIs(1));
  AddTask(tree_, 1, "CREATE TABLE db.events (id UInt32) ENGINE = Log", {"ch1", "ch2", "ch3"},
          {"ch1", "ch2"});
  EXPECT_THAT(Drift(), IsEmpty());
}

}  // namespace
}  // namespace zkch::test
