// A cluster of real ClickHouse 18.16 servers on 127.0.0.1. All but Query throw on failure.
//
//   ClickHouseCluster cluster({.zookeeper = SharedServerAddress(), .root = prefix});
//   Must(cluster.server(0).Query("CREATE DATABASE db ON CLUSTER main"));
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"

namespace zkch::test {

struct ClickHouseOptions {
  std::string zookeeper;  // Its address.
  std::string root;       // The chroot, whose node must exist; empty for none.
  size_t servers = 3;
  size_t shards = 1;  // Servers are dealt to them in turn; the macro {shard} is 1, 2, ...
  int session_timeout_ms = 3000;  // How long a killed server still looks active.
  std::string config;             // More XML for every server.
};

class ClickHouseServer {
 public:
  // "ch-1.lan", ...: its name in the cluster and to other replicas. Only the servers resolve it.
  std::string host() const { return "ch-" + std::to_string(number_) + ".lan"; }
  // "r1", ...: the macro {replica}.
  std::string replica() const { return "r" + std::to_string(number_); }
  // "ch-1.lan:PORT", which DDL tasks list in escaped form.
  std::string address() const { return host() + ":" + std::to_string(tcp_port_); }
  int tcp_port() const { return tcp_port_; }
  int http_port() const { return http_port_; }
  int interserver_port() const { return interserver_port_; }
  std::string config_file() const { return directory_ / "config.xml"; }
  std::string data_dir() const { return directory_ / "data"; }

  // The result as tab-separated text. Unknown with the server's text if the query fails, even after
  // some rows; Unavailable if there is no answer. Thread-safe.
  absl::StatusOr<std::string> Query(std::string_view sql,
                                    const std::map<std::string, std::string>& settings = {}) const;

  // Waits until system.query_log has the last row of a query with these words. This release's
  // SYSTEM FLUSH LOGS does not wait.
  void AwaitEndInQueryLog(std::string_view words) const;

  // What it has logged since it last started; empty while it is stopped.
  std::string Log() const;

  // Returns once it answers queries and works on the DDL queue, which needs ZooKeeper.
  void Start();
  // SIGKILL. Its session lives on until it times out.
  void Kill() { process_.reset(); }
  // Kills it and deletes its data, as if the disk were replaced.
  void Wipe();

 private:
  friend class ClickHouseCluster;

  explicit ClickHouseServer(size_t number) : number_(number) {}
  void Launch();

  size_t number_;
  TempDir directory_;
  int tcp_port_ = FreePort();
  int http_port_ = FreePort();
  int interserver_port_ = FreePort();
  std::optional<Process> process_;
};

// The cluster is named `main`, and its DDL queue is /clickhouse/task_queue/ddl under the chroot.
class ClickHouseCluster {
 public:
  explicit ClickHouseCluster(const ClickHouseOptions& options);

  size_t size() const { return servers_.size(); }
  // Counts from 0, so server(0) is ch-1.lan.
  ClickHouseServer& server(size_t index) { return *servers_.at(index); }

 private:
  std::vector<std::unique_ptr<ClickHouseServer>> servers_;
};

}  // namespace zkch::test
