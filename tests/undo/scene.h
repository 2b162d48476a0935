// A tree in memory, a run on it, and the undo of that run.
#pragma once

#include <fmt/format.h>

#include "support/faulty_tree.h"
#include "support/refusals.h"
#include "support/trees.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch::test {

inline const std::string kTable = "/clickhouse/tables/t";
inline const std::string kFirst = kTable + "/replicas/r1";
inline const std::string kSecond = kTable + "/replicas/r2";
inline const std::string kDatabase = "/clickhouse/databases/app";
inline const std::string kLocks =
    "/clickhouse/zero_copy/zero_copy_s3/98424df1-e04e-4db0-8590-5fc65902172d";

// With every waiver.
inline Request Dropping(Repair repair, std::vector<std::string> targets = {}) {
  return {.repair = repair,
          .targets = std::move(targets),
          .check = {.min_age = absl::ZeroDuration()},
          .waivers = {{Risk::kDataLoss, "/"}, {Risk::kOwnerAlive, "/"}, {Risk::kZeroCopy, "/"}}};
}

inline Request DroppingHost(const std::string& host) {
  Request request = Dropping(Repair::kDropHost);
  request.hosts = {Must(ParseServerName(host))};
  return request;
}

inline FaultyTree::Hook FaultAt(size_t at, Fault fault) {
  return [=](size_t step, const Transaction&) { return step == at ? fault : Fault::kNone; };
}

struct UndoScene {
  UndoScene() { tree.SetOrigin({ServerKind::kZooKeeper}); }

  MemoryTree tree;
  TempDir directory;
  std::string journal = directory / "journal";
  // Small transactions, so that there are many steps to fail at.
  RunOptions options{.journal = journal, .max_transaction_bytes = 4096};
  size_t steps = 0;  // Of the last run or undo.

  Outcome Remove(const Request& request, const FaultyTree::Hook& hook = {}) {
    FaultyTree view(tree, hook);
    Outcome outcome = Apply(view, Must(MakePlan(tree, request)), options);
    steps = view.steps();
    return outcome;
  }

  Outcome Revert(const FaultyTree::Hook& hook = {}) {
    FaultyTree view(tree, hook);
    Outcome outcome = Undo(view, journal, options);
    steps = view.steps();
    return outcome;
  }

  // Calls `event` just before that step of the undo.
  Outcome RevertWith(size_t at, const std::function<void()>& event) {
    return Revert([&](size_t step, const Transaction&) {
      if (step == at) event();
      return Fault::kNone;
    });
  }

  std::string Value(const std::string& path) { return Must(tree.ReadOne(path)).data; }
  NodeStat Stat(const std::string& path) { return Must(tree.ReadOne(path)).stat; }

  // Spends sequence numbers, as children that came and went do.
  void Spend(const std::string& path, int count) {
    for (int i = 0; i < count; ++i) {
      EXPECT_TRUE(tree.CommitOne(Transaction().CheckAbsent(path + "/spent")).applied());
    }
  }

  // A table that has been in use. r1 is on h1 and r2, which is inactive, on h2.
  void AddUsedTable(bool r1_active, const std::string& path = kTable) {
    std::vector<std::string> parts;
    parts.reserve(40);
    for (int i = 0; i < 40; ++i) parts.push_back(fmt::format("1_{0}_{0}_0", i));
    AddTable(tree, path, {{"r1", "h1", r1_active, parts}, {"r2", "h2", false, parts}});
    Put(tree, path + "/block_numbers/1");
    Spend(path + "/block_numbers/1", 60);
    Spend(path + "/log", 50);
    const std::string fetch =
        "format version: 4\ncreate_time: 2026-01-01 00:00:00\nsource replica: r1\nblock_id: \n"
        "get\n1_45_45_0\n";
    Put(tree, path + "/log/log-0000000050", fetch);
    Spend(path + "/replicas/r2/queue", 7);
    Put(tree, path + "/replicas/r2/queue/queue-0000000007", fetch);
    Spend(path + "/mutations", 5);
    for (int i = 0; i < 3; ++i) Put(tree, path + "/metadata", Value(path + "/metadata"));
  }

  // A Replicated database with a replica "s|HOST" for each host.
  void AddDatabase(const std::vector<std::string>& hosts) {
    Put(tree, kDatabase, "DatabaseReplicated");
    for (const char* child : {"/log", "/counter", "/replicas"}) Put(tree, kDatabase + child);
    Put(tree, kDatabase + "/metadata/t", "ATTACH TABLE _ (x UInt8) ENGINE = Log");
    Put(tree, kDatabase + "/max_log_ptr", "8");
    Put(tree, kDatabase + "/logs_to_keep", "1000");
    Spend(kDatabase + "/counter", 9);
    for (const std::string& host : hosts) {
      const std::string replica = fmt::format("{}/replicas/s|{}", kDatabase, host);
      Put(tree, replica, fmt::format("{}:9000:9baf19ff-b2e5-4bbc-8c69-8f4c86b0ee27", host));
      Put(tree, replica + "/log_ptr", "8");
      Put(tree, replica + "/digest", "0");
    }
  }

  // Both replicas of kTable lock two parts.
  void AddLocks() {
    Put(tree, kTable + "/table_shared_id", "98424df1-e04e-4db0-8590-5fc65902172d");
    for (const char* leaf : {"/1_0_0_0/a/r1", "/1_0_0_0/a/r2", "/1_1_1_0/b/r1", "/1_1_1_0/b/r2"}) {
      Put(tree, kLocks + leaf);
    }
  }
};

}  // namespace zkch::test
