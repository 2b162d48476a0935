// The trees of tests/data/incidents, and others of their kinds.
#include "base/text.h"
#include "doctor/patient.h"
#include "zkch/report/script.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

class Incident {
 public:
  explicit Incident(const std::string& name, const std::string& host = "")
      : tree(Must(LoadDump(DataPath("incidents/" + name + ".jsonl.gz")))) {
    if (host.empty()) return;
    options.evidence.inventories = {
        Must(LoadServerInventory(host + "=" + DataPath("incidents/" + name + ".inventory.json")))};
  }

  Report Examined() const { return Examine(*tree, options); }
  std::vector<InventoryItem>& items() { return options.evidence.inventories[0].inventory.items; }

  std::unique_ptr<MemoryTree> tree;
  CheckOptions options;
};

const std::string kIncidentOrders = "/clickhouse/tables/01/shop/orders";

Names SqlIn(const std::vector<RemedyStep>& steps) {
  Names statements;
  for (const RemedyStep& step : steps) {
    if (!step.sql.empty()) statements.push_back(step.host + " " + step.sql);
  }
  return statements;
}

TEST(Incidents, AnAttachedReplicaThatIsNotActiveIsReadOnly) {
  Incident incident("read_only_replica", "ch-1");
  Report report = incident.Examined();
  EXPECT_THAT(report.findings, SizeIs(1));
  Finding finding = TheOnly(report, "replica-read-only");
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_THAT(SqlIn(finding.steps), Contains("ch-1:9000 SYSTEM RESTART REPLICA shop.orders"));

  RemoveAll(*incident.tree, kIncidentOrders + "/replicas/r2/is_active");
  EXPECT_EQ(TheOnly(incident.Examined(), "replica-read-only").severity, Severity::kCritical);

  // The server has stopped since its inventory.
  RemoveAll(*incident.tree, "/clickhouse/tables/01/shop/events/replicas/r1/is_active");
  for (const Finding& each : OfKind(incident.Examined(), "replica-read-only"))
    EXPECT_THAT(SqlIn(each.steps), IsEmpty());
}

TEST(Incidents, ADelayedDropSaysHowLongItHasLeft) {
  Incident incident("drop_pending", "ch-1");
  const Finding finding = TheOnly(incident.Examined(), "drop-pending");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_THAT(TextOf(finding), HasSubstr("at most 7m59s left"));
  EXPECT_THAT(SqlIn(finding.steps), IsEmpty());
}

TEST(Incidents, ADelayedDropOverALiveTableIsCriticalUnlessItWasNotReplicated) {
  Incident incident("drop_pending", "ch-1");
  incident.items().push_back({.state = InventoryItem::State::kDropped,
                              .database = "shop",
                              .table = "orders",
                              .uuid = "00000099-1111-4222-8333-444455556666"});
  incident.options.paths = {kIncidentOrders};
  EXPECT_EQ(TheOnly(incident.Examined(), "drop-pending").severity, Severity::kCritical);
  incident.items().back().engine = "MergeTree";
  EXPECT_THAT(incident.Examined().findings, IsEmpty());
}

TEST(Incidents, AWipedKeeperIsNotTakenForTheWrongChroot) {
  const Client client = Must(Client::Open({.from = DataPath("incidents/keeper_wiped.jsonl.gz")}));
  EXPECT_THAT(client.Diagnose(), FailsWith(absl::StatusCode::kUnavailable, "inventories"));
  const Report report = Must(client.Diagnose(Incident("keeper_wiped", "ch-1").options)).report;
  EXPECT_THAT(report.warnings, IsEmpty());
  EXPECT_THAT(SqlIn(TheOnly(report, "missing-in-keeper").steps),
              Contains("ch-1 SYSTEM RESTORE REPLICA shop.orders"));
}

TEST(Incidents, WithoutCountsOfRowsNoReplicaIsRestoredFirst) {
  Incident incident("keeper_wiped", "ch-1");
  ServerInventory second = incident.options.evidence.inventories[0];
  second.server.host = "ch-2";
  second.inventory.items.back().replica = "r2";
  incident.options.evidence.inventories.push_back(second);
  const auto statements = [&] {
    Names all;
    for (const Finding& finding : incident.Examined().findings) {
      for (const std::string& sql : SqlIn(finding.steps)) {
        if (sql.find("RESTORE") != std::string::npos) all.push_back(sql.substr(0, 4));
      }
    }
    return all;
  };
  EXPECT_THAT(statements(), IsEmpty());
  incident.items().back().rows = 5;
  incident.options.evidence.inventories[1].inventory.items.back().rows = 6;
  EXPECT_THAT(statements(), ElementsAre("ch-2", "ch-1"));
}

TEST(Incidents, APodWithAnEmptyVolumeLeavesOrphansAndGetsItsTablesBack) {
  const Incident incident("pod_with_empty_volume", "ch-2");
  const Report report = incident.Examined();
  EXPECT_THAT(report.findings,
              AllOf(SizeIs(2), Each(::testing::Field(&Finding::verdict, Verdict::kOrphan))));
  const std::string script =
      RenderScript(Must(MakeScript(Must(Scan(*incident.tree)), incident.options, report, {"ch-2"})),
                   Format::kText);
  EXPECT_THAT(script, AllOf(HasSubstr("\nCREATE DATABASE app ENGINE = Replicated("),
                            HasSubstr("\nCREATE TABLE `shop`.`orders`")));
  EXPECT_THAT(MakeScript(Must(Scan(*incident.tree)), incident.options, report, {"ch2"}),
              FailsWith(absl::StatusCode::kNotFound, "ch-2"));
}

TEST(Incidents, AServerThatKeptItsUuidMayHaveDetachedTheDatabase) {
  const Incident incident("pod_with_empty_volume", "ch-2");
  Put(*incident.tree, "/clickhouse/task_queue/replicas/ch%2D2:9000/active",
      "00000002-1111-4222-8333-444455556666");
  const Finding finding = TheOnly(incident.Examined(), "inactive-replica");
  EXPECT_EQ(finding.verdict, Verdict::kSuspect);
  EXPECT_THAT(finding.steps,
              ElementsAre(::testing::Field(&RemedyStep::text, HasSubstr("data directory"))));
}

TEST(Incidents, AHeavyLogExplainsAReplicaThatKeepsActivating) {
  Incident incident("log_too_heavy");
  const Report report = incident.Examined();
  EXPECT_THAT(TheOnly(report, "log-too-heavy").summary, HasSubstr("12 entries"));
  EXPECT_EQ(CauseOf(TheOnly(report, "inactive-replica")), "log-too-heavy");
  incident.options.max_buffer = 2 << 20;
  EXPECT_THAT(OfKind(incident.Examined(), "log-too-heavy"), IsEmpty());
}

TEST(Incidents, ASplitTableIsFoundOnlyWithinOneCluster) {
  const Incident incident("split_table");
  EXPECT_THAT(TheOnly(incident.Examined(), "split-table").path, HasSubstr("0000003e"));
  const auto add_task = [&](int number, std::vector<std::string> hosts) {
    const std::string path = "/ddl/" + SequenceName("query-", number);
    Put(*incident.tree, path,
        ToString(DdlEntry{.query = "SYSTEM RELOAD CONFIG",
                          .hosts = std::move(hosts),
                          .initiator = "ch%2D1:9000"}));
  };
  add_task(0, {"ch%2D1:9000", "ch%2D2:9000"});
  add_task(1, {"ch%2D3:9000"});
  EXPECT_THAT(OfKind(incident.Examined(), "split-table"), IsEmpty());
  add_task(2, {"ch%2D2:9000", "ch%2D3:9000"});
  EXPECT_THAT(OfKind(incident.Examined(), "split-table"), SizeIs(1));
}

TEST(Incidents, AnExhaustedCounterIsRebuiltBlindlyOnlyIfNoRowIsAtStake) {
  const Incident incident("counter_exhausted");
  Finding finding = TheOnly(incident.Examined(), "counter-near-limit");
  EXPECT_THAT(finding.summary, HasSubstr("has run out"));
  EXPECT_THAT(SqlIn(finding.steps), Contains("ch-1:9000 SYSTEM RESTORE REPLICA shop.orders"));

  Put(*incident.tree, kIncidentOrders + "/replicas/r1/parts/1_0_0_0");
  Put(*incident.tree, kIncidentOrders + "/replicas/r2/parts/2_0_0_0");
  finding = TheOnly(incident.Examined(), "counter-near-limit");
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_THAT(TextOf(finding), AllOf(HasSubstr("lacks: 2_0_0_0"), HasSubstr("can lose rows")));
}

TEST(Incidents, AnOrphanIsNeverTheFullestReplica) {
  Incident incident("counter_exhausted");
  AddTable(*incident.tree, "/other", {{"a", "ch-1", true}});
  RemoveAll(*incident.tree, kIncidentOrders + "/replicas/r1/is_active");
  Put(*incident.tree, kIncidentOrders + "/replicas/r1/parts/1_0_0_0");
  incident.options.evidence.gone_replicas = {"r1"};
  const Finding finding = TheOnly(incident.Examined(), "counter-near-limit");
  EXPECT_THAT(finding.steps, IsEmpty());
  EXPECT_THAT(TextOf(finding), HasSubstr("The fullest replica, r2, lacks: 1_0_0_0"));
}

class DoctorReport : public Patient {};

TEST_F(DoctorReport, ManyPartitionsAreAllInTheJsonAndFoldedInTheText) {
  AddTable(tree_, table_, {{"r1", "ch1", true}});
  for (int i = 0; i < 4434; ++i) Put(tree_, table_ + "/block_numbers/" + std::to_string(i));
  const Report report = Examine(tree_);
  EXPECT_THAT(TheOnly(report, "too-many-partitions").summary, HasSubstr("4434 partitions"));
  EXPECT_THAT(TheOnly(report, "stale-block-numbers").otherwise.at(0).steps, SizeIs(4434));
  EXPECT_THAT(RenderReport(report, Format::kJson),
              HasSubstr(R"("sql": "ALTER TABLE db.orders FORGET PARTITION ID '999'")"));
  EXPECT_THAT(RenderReport(report, Format::kText), HasSubstr("... and 4429 more"));
}

TEST_F(DoctorReport, CommandsCarryTheSourceAsWords) {
  AddTable(tree_, table_, {{"r1", "ch1", true}, {"r2", "ch2", false}});
  const std::vector<std::string> words{"--from", "it's a\tdump", "--root", "/a b", "\\'"};
  CheckOptions options;
  for (const std::string& word : words) options.command_flags += " " + ShellQuote(word);
  options.evidence.gone_hosts = {{"ch2"}};
  const std::vector<std::string> argv =
      TheOnly(Examine(tree_, options), "inactive-replica").steps.at(0).argv;
  EXPECT_EQ(Names(argv.end() - 5, argv.end()), words);
}

TEST_F(DoctorReport, YoungWorkIsMentioned) {
  AddTable(tree_, table_, {{"r1", "ch1", true}});
  AddEntry(r1_ + "/queue", 0, LogEntryType::kGet, "1_0_0_0");
  EXPECT_THAT(Examine(tree_).unseen, Contains(HasSubstr("younger than 10m: 1 queue entry")));
}

}  // namespace
}  // namespace zkch::test
