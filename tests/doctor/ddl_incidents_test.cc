// The trees of tests/data/ddl.
#include "doctor/patient.h"
#include "zkch/keeper/dump.h"
#include "zkch/view/overview.h"

namespace zkch::test {
namespace {

std::unique_ptr<MemoryTree> DdlIncident(const std::string& name) {
  return Must(LoadDump(DataPath("ddl/" + name + ".jsonl.gz")));
}

Names KindsIn(const Report& report) {
  Names kinds;
  for (const Finding& finding : report.findings) kinds.push_back(finding.kind);
  return kinds;
}

// No step of a finding about the log, blind or not, runs a command that writes.
void ExpectTheLogUntouched(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (!finding.kind.starts_with("ddl-")) continue;
    EXPECT_THAT(TextOf(finding), AllOf(Not(HasSubstr("zkch-rmtask")), Not(HasSubstr("--apply"))));
  }
}

const CheckOptions kAtOnce{.min_age = absl::ZeroDuration(), .stuck_after = absl::ZeroDuration()};

TEST(DdlIncidents, AnEntryOfADatabaseIsOutOfTries) {
  const Report report = Examine(*DdlIncident("database_entry_out_of_tries"));
  const Finding finding = TheOnly(report, "ddl-retries-exhausted");
  EXPECT_THAT(finding.summary, HasSubstr("ALTER TABLE app.orders ADD COLUMN c UInt8"));
  EXPECT_EQ(finding.steps.at(0).host, "ch-2:9000");
  EXPECT_EQ(CauseOf(TheOnly(report, "replica-lag")), "ddl-retries-exhausted");
  ExpectTheLogUntouched(report);
}

TEST(DdlIncidents, ServersShareLocalhost) {
  const Finding finding =
      TheOnly(Examine(*DdlIncident("localhost_registration")), "shared-identity");
  EXPECT_EQ(finding.path, "/clickhouse/task_queue/replicas/localhost:9000");
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_THAT(TextOf(finding), AllOf(HasSubstr("That is ch-1:9000"), HasSubstr("Start ch-2:9000")));
}

TEST(DdlIncidents, AHostDoesNotKnowItselfByTheTasksName) {
  const auto tree = DdlIncident("task_names_host_otherwise");
  for (const CheckOptions& options : {CheckOptions(), kAtOnce}) {
    const Finding finding = TheOnly(Examine(*tree, options), "ddl-unclaimed");
    EXPECT_THAT(finding.evidence.at(0), HasSubstr("not know itself by that name"));
    EXPECT_THAT(finding.steps.at(1).text, StartsWith("Restart chi-a-0-0:9000"));
    EXPECT_EQ(finding.cause, std::nullopt);
  }
}

TEST(DdlIncidents, OldTasksNameAGoneHost) {
  const auto tree = DdlIncident("old_tasks_name_gone_host");
  EXPECT_THAT(KindsIn(Examine(*tree)), ElementsAre("ddl-unclaimed"));
  EXPECT_THAT(TextOf(TheOnly(Examine(*tree), "ddl-unclaimed")), HasSubstr("--gone-host ch-2:9000"));
  const CheckOptions gone{.evidence = {.gone_hosts = {{"ch-2"}}}};
  const Report report = Examine(*tree, gone);
  EXPECT_THAT(TheOnly(report, "ddl-names-gone-host").steps.at(0).argv,
              AllOf(Contains("zkch-rmtask"), Contains("--finished")));
  EXPECT_EQ(CauseOf(TheOnly(report, "ddl-unclaimed")), "ddl-names-gone-host");
  // A server that registers is too new for that fault.
  PutEphemeral(*tree, "/clickhouse/task_queue/replicas/" + HostNode("ch-1") + "/active");
  EXPECT_THAT(KindsIn(Examine(*tree, gone)), ElementsAre("ddl-unclaimed"));
}

TEST(DdlIncidents, AnAlterFailedOnItsExecutor) {
  EXPECT_THAT(KindsIn(Examine(*DdlIncident("alter_failed_on_its_executor"))),
              ElementsAre("ddl-failed"));
}

TEST(DdlIncidents, TheLastTryIsRunning) {
  const auto tree = DdlIncident("last_try_running");
  EXPECT_THAT(KindsIn(Examine(*tree)), ElementsAre("ddl-running"));
  EXPECT_THAT(OfKind(Examine(*tree, kAtOnce), "ddl-retries-exhausted"), IsEmpty());
}

TEST(DdlIncidents, AShardHasNoLeader) {
  EXPECT_THAT(TextOf(TheOnly(Examine(*DdlIncident("shard_without_leader")), "ddl-blocked")),
              AllOf(HasSubstr("No query runs"), Not(HasSubstr("system.processes"))));
}

TEST(DdlIncidents, ATaskLacksFinished) {
  const Report report = Examine(*DdlIncident("task_without_finished"));
  ASSERT_THAT(KindsIn(report), ElementsAre("ddl-blocked"));
  const Finding& finding = report.findings[0];
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_THAT(finding.steps.at(0).argv, Contains(finding.path + "/finished"));
}

TEST(DdlIncidents, AnOldTaskWasPassedOver) {
  const Report report = Examine(*DdlIncident("old_task_passed_over"));
  EXPECT_EQ(BaseName(TheOnly(report, "ddl-unclaimed").path), "query-0000000003");
  EXPECT_EQ(BaseName(TheOnly(report, "ddl-skipped").path), "query-0000000001");
}

TEST(DdlIncidents, AnAlterRanOutOfTriesOnWrongSchemaVersions) {
  const Report report = Examine(*DdlIncident("versions_all_zero"));
  const Finding finding = TheOnly(report, "ddl-retries-exhausted");
  EXPECT_EQ(CauseOf(finding), "metadata-mismatch");
  EXPECT_EQ(finding.steps.at(0).sql, "ALTER TABLE shop.orders ADD COLUMN IF NOT EXISTS c UInt8");
  EXPECT_THAT(OfKind(report, "ddl-failed"), IsEmpty());
}

TEST(DatabaseIncidents, AHealthyLogIsQuiet) {
  EXPECT_THAT(Examine(*DdlIncident("db-healthy"), kAtOnce).findings, IsEmpty());
}

TEST(DatabaseIncidents, AnEntryFailsAndItsReplicaThenRecovers) {
  const auto failing = DdlIncident("db-entry-fails");
  EXPECT_THAT(KindsIn(Examine(*failing)), ElementsAre("ddl-running", "ddl-running"));
  EXPECT_THAT(TheOnly(Examine(*failing, kAtOnce), "ddl-unclaimed").summary,
              StartsWith("127.0.0.2:43635 has not run: CREATE TABLE app.events"));
  const Report report = Examine(*DdlIncident("db-recovering"), kAtOnce);
  EXPECT_EQ(BaseName(TheOnly(report, "database-recovering").path), "01|r2");
  EXPECT_EQ(CauseOf(TheOnly(report, "inactive-database-replica")), "database-recovering");
  EXPECT_EQ(CauseOf(TheOnly(report, "ddl-unclaimed")), "database-recovering");
  ExpectTheLogUntouched(report);
}

TEST(DatabaseIncidents, ADeadReplicasEntriesAreNeitherAbandonedNorMarked) {
  const auto tree = DdlIncident("db-dead-replica");
  Put(*tree, "/clickhouse/databases/app/replicas/01|r3/digest", "42");
  CheckOptions gone = kAtOnce;
  gone.evidence.gone_hosts = {{"127.0.0.3"}};
  for (const CheckOptions& options : {kAtOnce, gone}) {
    const Report report = Examine(*tree, options);
    EXPECT_EQ(CauseOf(TheOnly(report, "ddl-unclaimed")), "inactive-database-replica");
    EXPECT_THAT(KindsIn(report),
                AllOf(Not(Contains("abandoned-task")), Not(Contains("database-recovering"))));
    ExpectTheLogUntouched(report);
  }
}

TEST(DatabaseIncidents, OnlyCommittedEntriesAreOwed) {
  const auto tree = DdlIncident("db-entry-fails");
  const std::string entry = "/clickhouse/databases/app/log/query-0000000004";
  RemoveAll(*tree, entry + "/committed");
  EXPECT_EQ(BaseName(TheOnly(Examine(*tree, kAtOnce), "ddl-unclaimed").path), "query-0000000005");
  PutEphemeral(*tree, entry + "/try", "01|r1");
  const Report report = Examine(*tree, kAtOnce);
  EXPECT_THAT(OfKind(report, "ddl-unclaimed"), IsEmpty());
  EXPECT_EQ(OfKind(report, "ddl-running").at(0).path, entry);
}

TEST(DatabaseIncidents, TheLogIsInTheViews) {
  const auto tree = DdlIncident("db-dead-replica");
  Cluster cluster = Must(Scan(*tree));
  Must(LoadDatabaseLogs(*tree, /*all=*/true, cluster));
  const DdlView view = ViewDdl(cluster);
  ASSERT_THAT(view.rows, SizeIs(2));
  EXPECT_EQ(view.hidden, 3);
  EXPECT_EQ(view.rows[0].query, "DROP TABLE app.scratch SYNC");
  EXPECT_EQ(view.rows[0].hosts.back().host, "127.0.0.3:39767");
  EXPECT_EQ(view.rows[0].hosts.back().state, RunState::kPending);
  EXPECT_THAT(ViewHosts(cluster).rows.back().owed_tasks,
              ElementsAre(view.rows[0].path, view.rows[1].path));
}

}  // namespace
}  // namespace zkch::test
