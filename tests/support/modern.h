// A cluster of ClickHouse 26.7 servers with active replicas. All but Query throw on failure.
//
//   ModernCluster cluster;
//   cluster.QueryAll("CREATE DATABASE shop");
//   cluster.QueryAll("CREATE TABLE shop.t (id UInt32) "
//                    "ENGINE = ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY id");
//   cluster.InsertEverywhere("shop.t", "VALUES (1), (2)");
//   cluster.server(2).Wipe();
//   Tool("zkch", {"drop-host", cluster.server(2).host(), "--server", cluster.tree().address()});
//
// Fetches fail, so a part that is inserted on one server never reaches the other replicas.
// There is no ON CLUSTER. docs/testing.md has all the limits; replicated_database.h has databases.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"
#include "support/trees.h"

namespace zkch::test {

// For the SETTINGS of a replicated table that shall take zero-copy locks.
inline constexpr std::string_view kZeroCopySettings =
    "storage_policy = 'blobs', allow_remote_fs_zero_copy_replication = 1";

struct ModernOptions {
  std::string zookeeper;  // Its address; empty for the shared server. The chroot is always fresh.
  size_t servers = 3;
  size_t shards = 1;   // Servers are dealt to them in turn; the macro {shard} is 01, 02, ...
  std::string config;  // More XML for every server.
};

class ModernCluster;

class ModernServer {
 public:
  // "127.0.0.11", "127.0.0.12", ... All servers of a cluster use the same port numbers.
  std::string host() const { return "127.0.0." + std::to_string(10 + number_); }
  // The macros: "r1", "r2", ... and "01", ...
  std::string replica() const { return "r" + std::to_string(number_); }
  const std::string& shard() const { return shard_; }
  // "http://127.0.0.11:PORT/". The user `default` has no password.
  std::string http_url() const;
  std::string config_file() const { return directory_ / "config.xml"; }
  std::string data_dir() const { return directory_ / "data"; }

  // The result as tab-separated text. Unknown with the server's text if the query fails;
  // Unavailable if there is no answer. Name each table with its database. Thread-safe.
  absl::StatusOr<std::string> Query(std::string_view sql,
                                    const std::map<std::string, std::string>& settings = {}) const;

  // All that it has logged, across restarts.
  std::string Log() const;
  bool running() const { return process_ && process_->Running(); }

  // Returns once it answers queries. Its replicas may become active a little later.
  void Start();
  // SIGKILL. Its ephemeral nodes then go at once, as they would when its session timed out.
  void Kill();
  // SIGKILL alone: its replicas look active for another 30 seconds.
  void KillKeepingSession() { process_.reset(); }
  // Kills it and deletes its data, as if the disk were replaced.
  void Wipe();

 private:
  friend class ModernCluster;

  ModernServer(const ModernCluster& cluster, size_t number, std::string shard)
      : cluster_(cluster), number_(number), shard_(std::move(shard)) {}
  void Launch();

  const ModernCluster& cluster_;
  size_t number_;
  std::string shard_;
  TempDir directory_;
  std::optional<Process> process_;
};

// The configured cluster is named `main`. Not thread-safe.
class ModernCluster {
 public:
  explicit ModernCluster(const ModernOptions& options = {});
  ModernCluster(const ModernCluster&) = delete;
  ModernCluster& operator=(const ModernCluster&) = delete;
  // If the test has failed, prints each server's last errors.
  ~ModernCluster();

  size_t size() const { return servers_.size(); }
  // Counts from 0, so server(0) is r1.
  ModernServer& server(size_t index) { return *servers_.at(index); }
  std::vector<ModernServer*> RunningServers() const;
  // The servers' chroot in ZooKeeper.
  const LiveTree& tree() const { return tree_; }
  int tcp_port() const { return tcp_port_; }
  int http_port() const { return http_port_; }

  // Runs it on each running server in turn, in place of ON CLUSTER. Returns each one's result.
  std::vector<std::string> QueryAll(std::string_view sql);

  // Gives every running replica of `table` ("shop.t", on one shard) the same new parts, and returns
  // once all have them. `rows` is what follows INSERT INTO and the table: VALUES or a SELECT.
  // The table's sorting and partition keys must be its only keys, and it must not be zero-copy.
  void InsertEverywhere(const std::string& table, std::string_view rows);

  // Waits until no running server has `table` read-only.
  void WaitUntilWritable(const std::string& table);

 private:
  friend class ModernServer;

  LiveTree tree_;
  int tcp_port_ = FreePort();
  int http_port_ = FreePort();
  int interserver_port_ = FreePort();  // Registered, but nothing listens on it.
  std::vector<std::unique_ptr<ModernServer>> servers_;
};

}  // namespace zkch::test
