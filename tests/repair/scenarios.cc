#include "repair/scenarios.h"

#include "repair/shared_trees.h"

namespace zkch::test {
namespace {

const std::string kDbReplica = kShop + "/replicas/s1|ch2";
const std::string kTask = "/clickhouse/task_queue/ddl/query-0000000001";
const std::string kLockRoot = "/clickhouse/zero_copy/zero_copy_s3/" + kSharedId;
const std::string kFirstLock = kLockRoot + "/1_1_1_0/blob/r2";

Intrusion Activates(const std::string& table) {
  return [table](MemoryTree& tree) {
    return Activate(tree, table + "/replicas/r2", "ch2") ? std::optional(table) : std::nullopt;
  };
}

// Someone else clears what is left, and a new replica takes the name. It is not active yet, and
// its nodes have the names and versions of the old ones.
void Rejoin(MemoryTree& tree, const std::string& table) {
  RemoveAll(tree, table + "/replicas/r2");
  if (!Exists(tree, table + "/replicas")) {
    RemoveAll(tree, table);
    AddTable(tree, table, {});
  }
  AddReplica(tree, table, {"r2", "new", false, Parts(12)});
}

Intrusion Rejoins(const std::string& table, const std::string& alive) {
  return [=](MemoryTree& tree) {
    Rejoin(tree, table);
    return alive;
  };
}

std::optional<std::string> DatabaseWakes(MemoryTree& tree) {
  if (!Exists(tree, kDbReplica)) return std::nullopt;
  PutEphemeral(tree, kDbReplica + "/active");
  return kShop;
}

std::optional<std::string> DatabaseRejoins(MemoryTree& tree) {
  RemoveAll(tree, kDbReplica);
  if (!Exists(tree, kShop + "/replicas")) {
    RemoveAll(tree, kShop);
    AddDatabase(tree, kShop);
  }
  AddDatabaseReplica(tree, kShop, "ch2", false);
  return kShop;
}

// A worker creates both directories at once, which is what a tombstone defeats.
std::optional<std::string> TakesTask(MemoryTree& tree) {
  tree.CommitOne(Transaction().Create(kTask + "/active").Create(kTask + "/finished"));
  const Transaction take = Transaction().CreateEphemeral(kTask + "/active/" + HostNode("ch2"));
  return tree.CommitOne(take).applied() ? std::optional(kTask) : std::nullopt;
}

void AddUsedDatabase(MemoryTree& tree) {
  AddDatabase(tree, kShop);
  for (int i = 0; i < 20; ++i) {
    const std::string entry = fmt::format("{}/log/query-{:010}", kShop, i);
    Put(tree, entry, "version: 1\nquery: \nhosts: []\ninitiator: \n");
    Put(tree, entry + "/committed");
  }
  Put(tree, AddDatabaseReplica(tree, kShop, "ch2", false) + "/log_ptr", "19");
}

void AddLog(MemoryTree& tree) {
  for (int i = 0; i < 12; ++i) AddEntry(tree, kOrders + "/log/log-", i, "get\n1_1_1_0\n");
  Put(tree, kOrders + "/block_numbers/1");
}

void AddOwedTask(MemoryTree& tree, int finished_hosts) {
  Names finished;
  for (int i = 0; i < finished_hosts; ++i) finished.push_back(fmt::format("peer{}", i));
  Names hosts = finished;
  hosts.emplace_back("ch2");
  AddTask(tree, 1, "DROP TABLE t", hosts, finished);
}

void AddLocks(MemoryTree& tree, const std::string& table) {
  Put(tree, table + "/table_shared_id", kSharedId);
  for (const std::string& part : Parts(12)) AddLock(tree, part, "r2");
}

Request RemoveOwedTask() { return Accepting(RemoveTasks({kTask}), {"skipped-ddl"}); }

}  // namespace

std::vector<Scenario> Scenarios() {
  const Intrusion rejoins = Rejoins(kOrders, kOrders);
  std::vector<Scenario> all = {
      {"Replica",
       [](MemoryTree& tree) {
         AddPair(tree, kOrders, 12);
         return DropReplicas({kR2});
       },
       {kR2},
       5,
       Activates(kOrders),
       rejoins},
      {"LastReplica",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {{"r2", "ch2", false, Parts(12)}});
         AddLog(tree);
         return Accepting(DropReplicas({kR2}), {"data-loss"});
       },
       {kOrders},
       9,
       Activates(kOrders),
       rejoins},
      {"HalfDroppedReplica",
       [](MemoryTree& tree) {
         AddPair(tree, kOrders, 12);
         RemoveAll(tree, kR2 + "/host");
         return Request();
       },
       {kR2},
       5,
       Activates(kOrders),
       rejoins},
      {"HalfDroppedTable",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {});
         AddLog(tree);
         RemoveAll(tree, kOrders + "/replicas");
         Put(tree, kOrders + "/dropped");
         return DropTables({kOrders});
       },
       {kOrders},
       4,
       Activates(kOrders),
       rejoins},
      {"Host",
       [](MemoryTree& tree) {
         AddPair(tree, kOrders);
         AddPair(tree, kOrders2);
         AddLocks(tree, kOrders2);
         AddUsedDatabase(tree);
         AddDatabaseReplica(tree, kShop, "ch1", true);
         AddOwedTask(tree, 1);
         return DropHostNamed("ch2");
       },
       {kR2, kOrders2 + "/replicas/r2", kDbReplica, kTask, kFirstLock},
       10,
       Activates(kOrders2),
       Rejoins(kOrders2, kLockRoot)},
      // Several replicas, and several tasks, share each transaction.
      {"ManyReplicas",
       [](MemoryTree& tree) {
         for (int i = 0; i < 8; ++i) {
           AddPair(tree, i == 4 ? kOrders
                                : fmt::format("/clickhouse/tables/01/{}{}", i < 4 ? "a" : "z", i));
           AddTask(tree, i + 1, "DROP TABLE t", {"ch1", "ch2"}, {"ch1"});
         }
         return DropHostNamed("ch2");
       },
       {kR2, "/clickhouse/tables/01/a0/replicas/r2", "/clickhouse/tables/01/z7/replicas/r2", kTask},
       6,
       Activates(kOrders),
       rejoins,
       3000},
      {"ManyTables",
       [](MemoryTree& tree) {
         for (int i = 0; i < 6; ++i) {
           AddTable(
               tree,
               i == 3 ? kOrders : fmt::format("/clickhouse/tables/01/{}{}", i < 3 ? "a" : "z", i),
               {{"r2", "ch2"}});
         }
         return DropHostNamed("ch2");
       },
       {kOrders, "/clickhouse/tables/01/a0", "/clickhouse/tables/01/z5"},
       6,
       Activates(kOrders),
       rejoins,
       2200},
      {"HostWithItsTable",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {{"r2", "ch2"}});
         AddLocks(tree, kOrders);
         return Accepting(DropHostNamed("ch2"), {"zero-copy"});
       },
       {kOrders, kFirstLock},
       8,
       Activates(kOrders),
       [](MemoryTree& tree) {
         Rejoin(tree, kOrders);
         Put(tree, kOrders + "/table_shared_id", kSharedId);
         return kLockRoot;
       }},
      {"DatabaseReplica",
       [](MemoryTree& tree) {
         AddUsedDatabase(tree);
         AddDatabaseReplica(tree, kShop, "ch1", true);
         return DropReplicas({kDbReplica});
       },
       {kDbReplica},
       1,
       DatabaseWakes,
       DatabaseRejoins},
      {"LastDatabaseReplica",
       [](MemoryTree& tree) {
         AddUsedDatabase(tree);
         return DropReplicas({kDbReplica});
       },
       {kShop},
       6,
       DatabaseWakes,
       DatabaseRejoins},
      {"Locks",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {{"r1", "ch1", true}});
         AddLocks(tree, kOrders);
         return Request{.check = {.evidence = {.gone_replicas = {"r2"}}}};
       },
       {kFirstLock},
       2,
       Activates(kOrders),
       Rejoins(kOrders, kLockRoot)},
      {"SmallTask",
       [](MemoryTree& tree) {
         AddOwedTask(tree, 1);
         return RemoveOwedTask();
       },
       {kTask},
       1,
       TakesTask},
      {"LargeTask",
       [](MemoryTree& tree) {
         AddOwedTask(tree, 25);
         return RemoveOwedTask();
       },
       {kTask},
       5,
       TakesTask},
      {"Tombstone",
       [](MemoryTree& tree) {
         AddOwedTask(tree, 25);
         RemoveAll(tree, kTask + "/active");
         return RemoveTasks({kTask});
       },
       {kTask},
       4,
       TakesTask},
      {"Mark",
       [](MemoryTree& tree) {
         AddOwedTask(tree, 1);
         return Request{.repair = Repair::kMarkFinished, .hosts = {{"ch2"}}};
       },
       {},
       1,
       TakesTask},
      {"QueueEntries",
       [](MemoryTree& tree) {
         AddPair(tree, kOrders);
         for (int i = 0; i < 12; ++i) AddEntry(tree, kR2 + "/queue/queue-", i, "get\n2_1_1_0\n");
         return Request{.repair = Repair::kRemoveQueueEntries,
                        .queue = kR2,
                        .select = {.types = {LogEntryType::kGet}}};
       },
       {kR2 + "/queue/queue-0000000011"},
       2,
       Activates(kOrders),
       [](MemoryTree& tree) {
         Rejoin(tree, kOrders);
         for (int i = 0; i < 12; ++i) AddEntry(tree, kR2 + "/queue/queue-", i, "get\n1_1_1_0\n");
         return kOrders;
       }},
      {"SchemaVersions",
       [](MemoryTree& tree) {
         AddWrongVersions(tree, kOrders);
         return Fix({kOrders + "/replicas"});
       },
       {},
       2,
       // A server alters the table.
       [](MemoryTree& tree) {
         Put(tree, kOrders + "/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
         return kOrders;
       },
       {},
       kSmallSteps,
       [](MemoryTree& tree) {
         EXPECT_EQ(Must(tree.ReadOne(kR2 + "/metadata_version")).data, "1");
       }},
      {"Counter",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {{"r1", "ch1", true, {"1_0_20_1"}}});
         return Fix({kOrders});
       },
       {},
       6,
       // An insert draws a number, which stops nothing.
       [](MemoryTree& tree) {
         tree.CommitOne(Transaction().CheckAbsent(kOrders + "/block_numbers/1/block-"));
         return std::nullopt;
       },
       {},
       kSmallSteps,
       [](MemoryTree& tree) { EXPECT_GT(NextNumberAt(tree, kOrders + "/block_numbers/1"), 20); }},
      {"Log",
       [](MemoryTree& tree) {
         AddTable(tree, kOrders, {{"r1", "ch1", true}, {"r2", "ch2", false, {}, /*lost=*/true}});
         AddCopiedLog(tree, kOrders, 0, 30, {"r1"});
         return Fix({kOrders + "/log"});
       },
       {kOrders + "/log/log-0000000000", kOrders + "/log/log-0000000019"},
       3,
       Activates(kOrders)},
      {"DeadEntries",
       [](MemoryTree& tree) {
         AddPair(tree, kOrders);
         for (int i = 0; i < 12; ++i) {
           AddEntry(tree, kR2 + "/queue/queue-", i,
                    "merge\n1_3_3_0\n1_4_4_0\ninto\n1_3_4_1\ndeduplicate: 0\n");
         }
         return Fix({kR2});
       },
       {kR2 + "/queue/queue-0000000011"},
       2,
       Activates(kOrders)},
      {"PartRecords",
       [](MemoryTree& tree) { return AddRecordsNotOnDisk(tree, 9); },
       {kR1 + "/parts/1_1_1_0", kR1 + "/parts/1_9_9_0"},
       3,
       // The server finds the covering part broken.
       [](MemoryTree& tree) {
         RemoveAll(tree, kR1 + "/parts/1_1_20_1");
         return kR1;
       }},
      {"EmptyNode",
       [](MemoryTree& tree) {
         Put(tree, kOrders);
         return DropTables({kOrders});
       },
       {kOrders},
       1,
       [](MemoryTree& tree) {
         Put(tree, kOrders + "/metadata");
         return kOrders;
       },
       rejoins},
  };
  std::ranges::move(SharedTreeScenarios(), std::back_inserter(all));
  return all;
}

}  // namespace zkch::test
