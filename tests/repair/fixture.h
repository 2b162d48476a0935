// Small trees and requests that the tests of repairs share.
#pragma once

#include <fmt/format.h>

#include "support/faulty_tree.h"
#include "support/refusals.h"
#include "support/trees.h"
#include "zkch/keeper/path.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch::test {

inline const std::string kOrders = "/clickhouse/tables/01/orders";
inline const std::string kOrders2 = "/clickhouse/tables/02/orders";
inline const std::string kR1 = kOrders + "/replicas/r1";
inline const std::string kR2 = kOrders + "/replicas/r2";
inline const std::string kShop = "/clickhouse/databases/shop";
inline const std::string kSharedId = "5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a";

// 1_1_1_0, 1_2_2_0, ...
Names Parts(int count);

// A table with the active r1 on ch1 and the inactive r2 on ch2, which hold the same parts.
void AddPair(TreeWriter& tree, const std::string& table, int parts = 3);

void AddDatabase(TreeWriter& tree, const std::string& path);
// These return the new node's path.
std::string AddDatabaseReplica(TreeWriter& tree, const std::string& database,
                               const std::string& host, bool active);
std::string AddLock(TreeWriter& tree, const std::string& part, const std::string& replica);
// `body` is the entry from its type on, such as "get\n1_9_9_0\n".
std::string AddEntry(TreeWriter& tree, const std::string& prefix, int number,
                     const std::string& body);

// The active r1 and r2 at schema version 0, in a table that is at version 1.
void AddWrongVersions(TreeWriter& tree, const std::string& table);
// Entries from `first` up to `end`, which those replicas have copied.
void AddCopiedLog(TreeWriter& tree, const std::string& table, int first, int end,
                  const Names& replicas);
int64_t NextNumberAt(TreeReader& tree, const std::string& path);

// The active r1 lists 1_1_20_1, and the first `count` of Parts with their children. Returns a fix
// with the answer that its server has only the former.
Request AddRecordsNotOnDisk(TreeWriter& tree, int count);

Request Fix(Names paths = {});
Request DropReplicas(Names paths);
Request DropTables(Names paths);
Request DropHostNamed(const std::string& host);
Request RemoveTasks(Names names);
Request Accepting(Request request, const Names& waivers);

// "drop-replica /path" for each action.
Names ActionsOf(const Plan& plan);

// For what a refusal must tell the operator, such as a part's name or a flag.
MATCHER_P(Mentions, text, "") {
  return std::ranges::any_of(arg.refusals, [&](const Refusal& refusal) {
    return refusal.reason.find(text) != std::string::npos;
  });
}

class RepairTest : public ::testing::Test {
 protected:
  RepairTest() { tree_.SetOrigin({ServerKind::kZooKeeper}); }

  Plan PlanFor(const Request& request) { return Must(MakePlan(tree_, request)); }

  // With a new journal each time.
  RunOptions Options(size_t max_transaction_bytes = RunOptions().max_transaction_bytes) {
    return {.journal = files_ / std::to_string(++journals_),
            .max_transaction_bytes = max_transaction_bytes};
  }

  // Plans and applies. Throws unless both succeed.
  void Do(const Request& request) { Must(Apply(tree_, PlanFor(request), Options()).status); }

  // Applies a plan that must be refused without any change.
  Outcome Refused(const Plan& plan) {
    const Contents before = ContentsOf(tree_);
    const RunOptions options = Options();
    Outcome outcome = Apply(tree_, plan, options);
    EXPECT_TRUE(absl::IsFailedPrecondition(outcome.status)) << outcome.status;
    EXPECT_EQ(ContentsOf(tree_), before);
    EXPECT_EQ(outcome.journal, "");
    return outcome;
  }
  Outcome Refused(const Request& request) { return Refused(PlanFor(request)); }

  MemoryTree tree_;
  TempDir files_;

 private:
  int journals_ = 0;
};

}  // namespace zkch::test
