// Trees on which an earlier release was wrong, put to the tools.
#include "tools/running.h"

namespace zkch::test::generated {
namespace {

const std::string kShopTables = "/clickhouse/tables/01/shop";
const std::string kOrdersTable = kShopTables + "/orders";
const std::string kDropR2 = "drop-replica " + kOrdersTable + "/replicas/r2";
const Names kSecondHostGone = {"--gone-host", "ch-2"};

RunResult RunOn(const std::string& tree, const std::string& tool, const Names& arguments) {
  return Tool(tool, arguments + Names{"--from", DataPath("faults/" + tree + ".jsonl.gz"),
                                      "--format", "json"});
}

// One field of each item in a list of the plan.
Names Column(const RunResult& run, const std::string& list, const std::string& field) {
  const json::value plan = json::parse(run.out);
  Names values;
  for (const json::value& item : plan.at(list).as_array()) values.push_back(TextOf(item.at(field)));
  return values;
}

Names ActionsIn(const RunResult& run) {
  Names actions = Column(run, "actions", "type");
  const Names paths = Column(run, "actions", "path");
  for (size_t i = 0; i < actions.size(); ++i) actions[i] += " " + paths[i];
  return actions;
}

// `clean` leaves the table and names what is in the way. Naming the table does not help.
void ExpectOrdersKeptFor(const std::string& tree, const std::string& obstacle) {
  const RunResult clean = RunOn(tree, "zkch", Names{"clean"} + kSecondHostGone);
  EXPECT_EQ(clean.exit_code, 0) << clean;
  EXPECT_THAT(ActionsIn(clean), Not(Contains("drop-table " + kOrdersTable)));
  EXPECT_THAT(Column(clean, "skipped", "reason") + Column(clean, "skipped", "path"),
              Contains(HasSubstr(obstacle)));
  EXPECT_THAT(FindingsIn(RunOn(tree, "zkch-orphans", kSecondHostGone)),
              Contains("abandoned-table " + kOrdersTable + " suspect"));
  EXPECT_EQ(RunOn(tree, "zkch", {"drop-table", kOrdersTable, "--accept", "data-loss"}).exit_code,
            3);
}

TEST(FaultTrees, TablesNamedLikeATablesChildrenAreTwoSuspects) {
  const std::string tree = "tables_named_like_children";
  const RunResult clean = RunOn(tree, "zkch", {"clean"});
  EXPECT_EQ(clean.exit_code, 0) << clean;
  EXPECT_THAT(ActionsIn(clean), IsEmpty());
  EXPECT_THAT(FindingsIn(RunOn(tree, "zkch-orphans", {})),
              ElementsAre("abandoned-table /clickhouse/tables/01/eth/block_numbers suspect",
                          "abandoned-table /clickhouse/tables/01/eth/blocks suspect"));
}

TEST(FaultTrees, ANestedTableKeepsTheOuterOne) { ExpectOrdersKeptFor("nested_table", "temp/x"); }

TEST(FaultTrees, AForeignNodeKeepsItsTable) {
  ExpectOrdersKeptFor("foreign_nodes", "other_service_config");
}

TEST(FaultTrees, AMovedReplicaDoesNotJoinTwoServers) {
  const RunResult clean = RunOn("moved_replica", "zkch", Names{"clean"} + kSecondHostGone);
  EXPECT_EQ(clean.exit_code, 0) << clean;
  EXPECT_THAT(ActionsIn(clean), ElementsAre(kDropR2));
}

TEST(FaultTrees, APendingDetachDoesNotExcuseALoss) {
  const Names command = Names{"clean"} + kSecondHostGone;
  const RunResult refused = RunOn("pending_detach", "zkch", command);
  EXPECT_EQ(refused.exit_code, 3) << refused;
  EXPECT_THAT(Column(refused, "refusals", "path"), ElementsAre(kOrdersTable + "/replicas/r2"));
  EXPECT_THAT(FindingsIn(RunOn("pending_detach", "zkch-orphans", kSecondHostGone)),
              ElementsAre("inactive-replica " + kOrdersTable + "/replicas/r2 orphan"));
  const RunResult waived =
      RunOn("pending_detach", "zkch", command + Names{"--accept", "data-loss"});
  EXPECT_EQ(waived.exit_code, 0) << waived;
  EXPECT_THAT(ActionsIn(waived), ElementsAre(kDropR2));
}

TEST(FaultTrees, AnotherServersInventoryIsBadInput) {
  const std::string file = DataPath("faults/wrong_inventory.ch-1.json");
  EXPECT_THAT(RunOn("wrong_inventory", "zkch", {"clean", "--inventory", "ch-3=" + file}),
              Exits(2, kShopTables + "/events/replicas/r1"));
}

TEST(FaultTrees, ATableInTheMiddleOfItsCreateIsLeftAlone) {
  const RunResult clean = RunOn("young_table", "zkch", {"clean"});
  EXPECT_EQ(clean.exit_code, 0) << clean;
  EXPECT_THAT(ActionsIn(clean), IsEmpty());
  EXPECT_THAT(ActionsIn(RunOn("young_table", "zkch", {"clean", "--min-age", "0s"})),
              ElementsAre("drop-table " + kShopTables + "/orders_new"));
}

TEST(FaultTrees, WhatCleanCannotTakeIsNoOrphan) {
  const RunResult clean = RunOn("orphan_then_refused", "zkch", Names{"clean"} + kSecondHostGone);
  EXPECT_EQ(clean.exit_code, 0) << clean;
  EXPECT_THAT(ActionsIn(clean), ElementsAre(kDropR2));
  Names orphans = FindingsIn(RunOn("orphan_then_refused", "zkch-orphans", kSecondHostGone));
  std::erase_if(orphans, [](const std::string& line) { return !line.ends_with(" orphan"); });
  EXPECT_THAT(orphans, ElementsAre("inactive-replica " + kOrdersTable + "/replicas/r2 orphan"));
}

TEST(FaultTrees, ALivePodIsNotMarkedUnderItsServicesName) {
  EXPECT_THAT(RunOn("kubernetes_names", "zkch-rmtask", {"--mark-finished", "chi-demo-main-0-2"}),
              Exits(3, "chi-demo-main-0-2-0.chi-demo-main-0-2.ch.svc.cluster.local"));
}

TEST(FaultTrees, ALiveServerIsNotMarkedUnderItsSecurePort) {
  const RunResult run = RunOn("secure_port", "zkch-rmtask", {"--mark-finished", "ch-2:9440"});
  EXPECT_EQ(run.exit_code, 3) << run;
  EXPECT_THAT(ActionsIn(run), IsEmpty());
}

TEST(FaultTrees, ALiveServerKeepsItsLocks) {
  const RunResult run =
      RunOn("locks_of_a_live_server", "zkch", {"drop-host", "ch-2", "--accept", "owner-alive"});
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(ActionsIn(run), ElementsAre(kDropR2));
}

TEST(FaultTrees, LocksOutsideTheRootNeedTheWaiver) {
  const Names command = {"drop-table", kOrdersTable, "--root", "/clickhouse/tables"};
  const RunResult refused = RunOn("locks_outside_root", "zkch", command);
  EXPECT_EQ(refused.exit_code, 3) << refused;
  const RunResult waived =
      RunOn("locks_outside_root", "zkch", command + Names{"--accept", "zero-copy"});
  EXPECT_EQ(waived.exit_code, 0) << waived;
  EXPECT_THAT(ActionsIn(waived), Contains("drop-table " + kOrdersTable));
}

}  // namespace
}  // namespace zkch::test::generated
