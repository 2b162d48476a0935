// A Replicated database on a ModernCluster. Everything here throws on failure.
//
//   ReplicatedDatabase app(cluster, "app");
//   const std::string path = app.CreateTable("events", "(id UInt32)", "ORDER BY id");
//   app.Run("ALTER TABLE app.events ADD COLUMN n UInt8");
//
// These servers run the entries of a database's log, but refuse to write DDL into it. So this class
// plays the initiator, by ClickHouse's protocol. Never add a replica to a database that has tables:
// these servers cannot recover one.
#pragma once

#include <string>
#include <string_view>

#include "support/modern.h"

namespace zkch::test {

class ReplicatedDatabase {
 public:
  // Creates it on every running server, and returns once all its replicas are active.
  // `settings` is a SETTINGS clause, or empty.
  ReplicatedDatabase(ModernCluster& cluster, std::string name, std::string_view settings = {});

  const std::string& name() const { return name_; }
  // "/clickhouse/databases/NAME", and its "replicas/01|r1".
  std::string path() const { return "/clickhouse/databases/" + name_; }
  std::string ReplicaPath(const ModernServer& server) const;

  // Submits the query, and waits until every running server has run it without an error. Name
  // tables with their database. CREATE needs a UUID and the engine's arguments.
  void Run(std::string_view query);
  // Runs a CREATE of a ReplicatedMergeTree table. Returns the table's path for the first shard.
  std::string CreateTable(std::string_view table, std::string_view columns, std::string_view keys);

  // The steps of Run, for a test that does something between them.
  // Takes `counter_lock`, waiting while another holds it, and then the entry's number.
  int64_t ReserveEntry();
  // Writes the entry and releases the lock, in one transaction.
  void CommitEntry(int64_t number, std::string_view query);
  // Waits for the servers and their tables, and then copies the tables' definitions into
  // `metadata`.
  void AwaitEntry(int64_t number);

  // Waits until the replicas of all running servers are active and have run the whole log. Empty
  // entries, which only announce a change of replicas, leave no trace and are not waited for.
  void WaitUntilCaughtUp();

 private:
  std::string EntryPath(int64_t number) const;
  void SyncTables();
  void PublishMetadata();

  ModernCluster& cluster_;
  TreeWriter& tree_;
  std::string name_;
};

// A query for ReplicatedDatabase::Run that creates `table` ("app.events") with this UUID.
std::string CreateTableEntry(std::string_view table, std::string_view uuid,
                             std::string_view columns, std::string_view keys);

}  // namespace zkch::test
