#include "support/replicated_database.h"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

std::string ReplicaNodeName(const ModernServer& server) {
  return server.shard() + "|" + server.replica();
}

}  // namespace

ReplicatedDatabase::ReplicatedDatabase(ModernCluster& cluster, std::string name,
                                       std::string_view settings)
    : cluster_(cluster), tree_(*cluster.tree()), name_(std::move(name)) {
  for (const ModernServer* server : cluster_.RunningServers()) {
    Must(server->Query(
        fmt::format("CREATE DATABASE {} ENGINE = Replicated('{}', '{{shard}}', '{{replica}}') {}",
                    name_, path(), settings)));
    // A new replica starts with a recovery, which fails here. The database is empty, so skip it.
    Must(server->Query("DETACH DATABASE " + name_));
    Put(tree_, ReplicaPath(*server) + "/log_ptr",
        Must(tree_.ReadOne(path() + "/max_log_ptr")).data);
    Must(server->Query("ATTACH DATABASE " + name_));
  }
  WaitUntilCaughtUp();
}

std::string ReplicatedDatabase::ReplicaPath(const ModernServer& server) const {
  return path() + "/replicas/" + ReplicaNodeName(server);
}

std::string ReplicatedDatabase::EntryPath(int64_t number) const {
  return path() + SequenceName("/log/query-", number);
}

void ReplicatedDatabase::Run(std::string_view query) {
  const int64_t number = ReserveEntry();
  CommitEntry(number, query);
  AwaitEntry(number);
}

std::string ReplicatedDatabase::CreateTable(std::string_view table, std::string_view columns,
                                            std::string_view keys) {
  const std::string uuid(
      Trim(Must(cluster_.RunningServers().at(0)->Query("SELECT generateUUIDv4()"))));
  Run(CreateTableEntry(fmt::format("{}.{}", name_, table), uuid, columns, keys));
  return "/clickhouse/tables/" + uuid + "/01";
}

int64_t ReplicatedDatabase::ReserveEntry() {
  const std::string lock = path() + "/counter_lock";
  WaitUntil([&] { return tree_.CommitOne(Transaction().CreateEphemeral(lock)).applied(); }, lock);
  // Under the lock, this is the name that a sequential node would get.
  const int64_t number = Must(tree_.ReadOne(path() + "/counter")).stat.next_sequence();
  PutEphemeral(tree_, path() + SequenceName("/counter/cnt-", number));
  return number;
}

void ReplicatedDatabase::CommitEntry(int64_t number, std::string_view query) {
  const ModernServer& initiator = *cluster_.RunningServers().at(0);
  const DdlEntry entry{.version = 5,
                       .query = std::string(query),
                       .initiator = Must(tree_.ReadOne(ReplicaPath(initiator))).data};
  const std::string node = EntryPath(number);
  Transaction commit;
  commit.Create(node, ToString(entry))
      .Create(node + "/committed", ReplicaNodeName(initiator))
      .Create(node + "/active")
      .Create(node + "/finished")
      .Create(node + "/synced")
      .Set(path() + "/max_log_ptr", std::to_string(number), kAnyVersion)
      .Remove(path() + SequenceName("/counter/cnt-", number), kAnyVersion)
      .Remove(path() + "/counter_lock", kAnyVersion);
  const CommitResult result = tree_.CommitOne(commit);
  if (!result.applied()) throw std::runtime_error(ToString(result));
}

void ReplicatedDatabase::AwaitEntry(int64_t number) {
  for (const ModernServer* server : cluster_.RunningServers()) {
    const std::string finished = EntryPath(number) + "/finished/" + ReplicaNodeName(*server);
    WaitUntil([&] { return Exists(tree_, finished); }, finished);
    const DdlStatus status = Must(ParseDdlStatus(Must(tree_.ReadOne(finished)).data));
    if (status.code != 0) throw std::runtime_error(finished + ": " + status.message);
  }
  SyncTables();
  PublishMetadata();
}

// A database's worker only hands an ALTER to the table's own log.
void ReplicatedDatabase::SyncTables() {
  for (const ModernServer* server : cluster_.RunningServers()) {
    const std::string tables = Must(
        server->Query("SELECT table FROM system.replicas WHERE database = " + SqlString(name_)));
    for (const std::string_view table : Split(tables, '\n')) {
      if (table.empty()) continue;
      cluster_.WaitUntilWritable(fmt::format("{}.{}", name_, table));
      Must(server->Query(fmt::format("SYSTEM SYNC REPLICA {}.{}", name_, table)));
    }
  }
}

void ReplicatedDatabase::PublishMetadata() {
  const ModernServer& server = *cluster_.RunningServers().at(0);
  const std::string folder = Must(
      server.Query("SELECT metadata_path FROM system.databases WHERE name = " + SqlString(name_) +
                   " FORMAT RawBLOB"));
  Contents files;
  for (const auto& file : std::filesystem::directory_iterator(server.data_dir() + "/" + folder)) {
    if (file.path().extension() == ".sql") files[file.path().stem()] = ReadText(file.path());
  }
  const std::string metadata = path() + "/metadata";
  for (const std::string& table : Must(tree_.ListOne(metadata))) {
    if (!files.contains(table)) RemoveAll(tree_, ChildPath(metadata, table));
  }
  for (const auto& [table, text] : files) Put(tree_, ChildPath(metadata, table), text);
}

void ReplicatedDatabase::WaitUntilCaughtUp() {
  const int64_t last = ParseInt(Must(tree_.ReadOne(path() + "/max_log_ptr")).data).value();
  for (const ModernServer* server : cluster_.RunningServers()) {
    const std::string replica = ReplicaPath(*server);
    WaitUntil(
        [&] {
          return Exists(tree_, replica + "/active") &&
                 ParseInt(Must(tree_.ReadOne(replica + "/log_ptr")).data) >= last;
        },
        replica + " to run the whole log");
  }
  SyncTables();
}

std::string CreateTableEntry(std::string_view table, std::string_view uuid,
                             std::string_view columns, std::string_view keys) {
  return fmt::format(
      "CREATE TABLE {} UUID '{}' {} ENGINE = "
      "ReplicatedMergeTree('/clickhouse/tables/{{uuid}}/{{shard}}', '{{replica}}') {}",
      table, uuid, columns, keys);
}

}  // namespace zkch::test
