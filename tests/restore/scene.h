// A tree to dump, and an empty one to restore it into, both in memory.
#pragma once

#include <fmt/format.h>

#include "support/faulty_tree.h"
#include "support/refusals.h"
#include "support/trees.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch::test {

class RestoreScene : public ::testing::Test {
 protected:
  static inline const std::string kSales = "/clickhouse/tables/01/sales";
  static inline const std::string kVisits = "/clickhouse/tables/01/visits";
  static inline const std::string kApp = "/clickhouse/databases/app";
  static inline const std::string kDdl = "/clickhouse/task_queue/ddl";
  static inline const std::string kLockId = "5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a";
  static inline const std::string kLocks = "/clickhouse/zero_copy/zero_copy_s3/" + kLockId;

  // Two tables, a database and three finished tasks, with counters past their children.
  RestoreScene() {
    for (const std::string& table : {kSales, kVisits}) {
      AddTable(old_, table, {{"r1", "h1", false, {"1_0_6_1"}}, {"r2", "h2", false, {"1_0_6_1"}}});
      Put(old_, table + "/block_numbers/1");
      Draw(table + "/block_numbers/1", 9);
      Draw(table + "/log", 20);
      Put(old_, table + "/log/log-0000000020", "entry");
      Draw(table + "/mutations", 2);
      Draw(table + "/replicas/r1/queue", 21);
    }
    for (int i = 0; i < 3; ++i) Put(old_, kSales + "/metadata", Value(old_, kSales + "/metadata"));
    Put(old_, kSales + "/table_shared_id", kLockId);
    Put(old_, kSales + "/zero_copy_s3/shared");
    Put(old_, kLocks + "/1_0_6_1/blob/r1");

    Put(old_, kApp, "DatabaseReplicated");
    Put(old_, kApp + "/max_log_ptr", "4");
    Put(old_, kApp + "/counter");
    Draw(kApp + "/counter", 5);
    Put(old_, kApp + "/log/query-0000000004", "version: 1\nquery: \nhosts: []\ninitiator: \n");
    Put(old_, kApp + "/log/query-0000000004/committed", "01|r1");
    Put(old_, kApp + "/replicas/01|r1", "h1:9000:" + kLockId);
    Put(old_, kApp + "/replicas/01|r1/log_ptr", "4");

    Put(old_, kDdl);
    Draw(kDdl, 7);
    for (int i = 7; i < 10; ++i) AddTask(old_, i, "DROP TABLE t", {"h1", "h2"}, {"h1", "h2"});
    Put(old_, "/zookeeper/quota");
  }

  static std::string Value(TreeReader& tree, const std::string& path) {
    return Must(tree.ReadOne(path)).data;
  }

  // Spends sequence numbers.
  void Draw(const std::string& path, int count) {
    Transaction steps;
    for (int i = 0; i < count; ++i) steps.CheckAbsent(path + "/drawn");
    if (!old_.CommitOne(steps).applied()) throw std::runtime_error("cannot draw from " + path);
  }

  // Dumps the old tree as it is now.
  Request Restoring(Names paths = {}, const Names& waivers = {}, const DumpOptions& dump = {}) {
    Must(SaveDump(old_, dump_, dump));
    Request request{.repair = Repair::kRestore, .targets = std::move(paths), .source = {dump_}};
    for (const std::string& waiver : waivers) request.waivers.push_back(Must(ParseWaiver(waiver)));
    return request;
  }

  RunOptions NewRun(size_t max_transaction_bytes = RunOptions().max_transaction_bytes) {
    journal_ = files_ / std::to_string(++runs_);
    return {.journal = journal_, .max_transaction_bytes = max_transaction_bytes};
  }

  Plan Planned(const Request& request) { return Must(MakePlan(new_, request)); }

  Outcome Restore(const Request& request) {
    Outcome outcome = Apply(new_, Planned(request), NewRun());
    Must(outcome.status);
    return outcome;
  }

  static int64_t NextNumber(TreeReader& tree, const std::string& path) {
    return Must(tree.ReadOne(path)).stat.next_sequence();
  }

  static void ExpectWholeTable(TreeReader& original, TreeReader& copy, const std::string& table) {
    EXPECT_EQ(ContentsOf(copy, table), ContentsOf(original, table));
    for (const char* name : {"/log", "/mutations", "/block_numbers/1", "/replicas/r1/queue"})
      EXPECT_EQ(NextNumber(copy, table + name), NextNumber(original, table + name)) << name;
    EXPECT_EQ(Must(copy.ReadOne(table + "/metadata")).stat.version,
              Must(original.ReadOne(table + "/metadata")).stat.version);
  }

  void ExpectWholeCopy(TreeReader& copy) {
    EXPECT_EQ(ContentsOf(copy, "/clickhouse"), ContentsOf(old_, "/clickhouse"));
    for (const std::string& table : {kSales, kVisits}) ExpectWholeTable(old_, copy, table);
    EXPECT_EQ(NextNumber(copy, kApp + "/counter"), 5);
    EXPECT_EQ(NextNumber(copy, kDdl), NextNumber(old_, kDdl));
  }

  MemoryTree old_;
  MemoryTree new_;
  TempDir files_;
  const std::string dump_ = files_ / "dump.jsonl";
  std::string journal_;

 private:
  int runs_ = 0;
};

}  // namespace zkch::test
