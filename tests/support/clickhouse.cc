#include "support/clickhouse.h"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

#include "base/status.h"
#include "base/text.h"
#include "support/clickhouse_config.h"
#include "support/clickhouse_http.h"

namespace zkch::test {
namespace {

constexpr std::string_view kClickHouseConfig = R"(<yandex>
  <logger><level>debug</level><console>1</console></logger>
  <path>{data}/</path>
  <mark_cache_size>5368709120</mark_cache_size>
  <users_config>users.xml</users_config>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{tcp}</tcp_port>
  <http_port>{http}</http_port>
  <interserver_http_host>{host}</interserver_http_host>
  <interserver_http_port>{interserver}</interserver_http_port>
  <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
  <remote_servers><main>{shards}</main></remote_servers>
  {zookeeper}
  {macros}
  {more}
</yandex>
)";

constexpr std::string_view kClickHouseUsers = R"(<yandex>
  <profiles><default><background_pool_size>4</background_pool_size></default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
</yandex>
)";

}  // namespace

absl::StatusOr<std::string> ClickHouseServer::Query(
    std::string_view sql, const std::map<std::string, std::string>& settings) const {
  if (auto answer = PostQuery("127.0.0.1", http_port_, sql, settings)) return *answer;
  return Error(absl::StatusCode::kUnavailable, "{} did not answer. Its log:\n{}", host(), Log());
}

void ClickHouseServer::AwaitEndInQueryLog(std::string_view words) const {
  const std::string sql = fmt::format(
      "SELECT 1 FROM system.query_log WHERE toUInt8(type) != 1 AND position(query, {}) > 0",
      SqlString(words));
  WaitUntil([&] { return !Query(sql).value_or("").empty(); }, sql);
}

std::string ClickHouseServer::Log() const { return process_ ? process_->err() : ""; }

void ClickHouseServer::Launch() {
  if (process_) return;
  // nss_wrapper gives the servers a hosts file of their own.
  const Env env = {{"LD_PRELOAD", "libnss_wrapper.so"},
                   {"NSS_WRAPPER_HOSTS", directory_ / "hosts"},
                   {"NSS_WRAPPER_HOSTNAME", host()}};
  if (!RunProgram({"true"}, env).err.empty()) {
    throw std::runtime_error("libnss-wrapper is not installed; run scripts/install-packages test");
  }
  std::filesystem::create_directory(data_dir());
  process_.emplace(
      std::vector<std::string>{"/usr/sbin/clickhouse-server", "--config-file=" + config_file()},
      env);
}

void ClickHouseServer::Start() {
  Launch();
  // 18.16 crashes on an ON CLUSTER query that arrives before its DDL worker has a session.
  const auto ready = [&] {
    return Log().find("DDLWorker: Processing tasks") != std::string::npos && Query("SELECT 1").ok();
  };
  process_->WaitUntilReady(ready, "ClickHouse on " + host());
}

void ClickHouseServer::Wipe() {
  Kill();
  std::filesystem::remove_all(data_dir());
}

ClickHouseCluster::ClickHouseCluster(const ClickHouseOptions& options) {
  std::string hosts = "127.0.0.1 localhost\n";
  std::vector<std::string> shards(options.shards);
  for (size_t i = 0; i < options.servers; ++i) {
    const ClickHouseServer& added = *servers_.emplace_back(new ClickHouseServer(i + 1));
    hosts += fmt::format("127.0.0.1 {}\n", added.host());
    shards[i % shards.size()] += fmt::format("<replica><host>{}</host><port>{}</port></replica>",
                                             added.host(), added.tcp_port());
  }
  for (std::string& shard : shards) {
    shard =
        fmt::format("<shard><internal_replication>true</internal_replication>{}</shard>", shard);
  }
  for (size_t i = 0; i < size(); ++i) {
    ClickHouseServer& one = server(i);
    WriteText(one.directory_ / "hosts", hosts);
    WriteText(one.directory_ / "users.xml", kClickHouseUsers);
    WriteText(
        one.config_file(),
        fmt::format(
            kClickHouseConfig, fmt::arg("data", one.data_dir()), fmt::arg("tcp", one.tcp_port()),
            fmt::arg("http", one.http_port()), fmt::arg("host", one.host()),
            fmt::arg("interserver", one.interserver_port()), fmt::arg("shards", Join(shards, "")),
            fmt::arg("zookeeper",
                     ZooKeeperXml(options.zookeeper, options.root, options.session_timeout_ms)),
            fmt::arg("macros", MacrosXml({{"shard", std::to_string(i % shards.size() + 1)},
                                          {"replica", one.replica()}})),
            fmt::arg("more", options.config)));
    one.Launch();
  }
  for (const auto& one : servers_) one->Start();
}

}  // namespace zkch::test
