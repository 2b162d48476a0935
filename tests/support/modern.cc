#include "support/modern.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <deque>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <stdexcept>

#include "base/status.h"
#include "support/chdb.h"
#include "support/clickhouse_config.h"
#include "support/clickhouse_http.h"
#include "zkch/keeper/walk.h"

namespace zkch::test {
namespace {

// - With a `default` database, system.detached_tables fails.
// - All servers have the zero UUID: with one sessions_path, each would end the others' sessions.
// - The session timeout outlasts a busy machine; Kill does not wait for it.
// - The disk's path is part of each zero-copy lock's name, so it is the same on all servers.
constexpr std::string_view kModernConfig = R"(<clickhouse>
  <listen_host>{host}</listen_host>
  <tcp_port>{tcp}</tcp_port>
  <http_port>{http}</http_port>
  <default_database/>
  <database>system</database>
  <users_config>users.xml</users_config>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>
  <s3><use_environment_credentials>false</use_environment_credentials></s3>
  <keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix>
  <remote_servers><main>{shards}</main></remote_servers>
  <storage_configuration>
    <disks><blobs>
      <type>object_storage</type><object_storage_type>local</object_storage_type>
      <metadata_type>local</metadata_type><path>blobs/</path>
    </blobs></disks>
    <policies><blobs><volumes><main><disk>blobs</disk></main></volumes></blobs></policies>
  </storage_configuration>
  {zookeeper}
  {macros}
  {more}
</clickhouse>
)";
constexpr int kModernSessionTimeoutMs = 30000;

constexpr std::string_view kModernUsers = R"(<clickhouse>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.0/8</ip></networks>
  </default></users>
</clickhouse>
)";

// Reads the library once in each test program.
const std::string& PinnedChdbLibrary() {
  constexpr std::string_view kSha256 =
      "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5";
  static const std::string library = ChdbLibrary();
  static const RunResult digest = RunProgram({"openssl", "dgst", "-sha256", "-r", library});
  if (!digest.out.starts_with(kSha256)) {
    throw std::runtime_error(
        fmt::format("{} is not the build of chDB that scripts/fetch-chdb fetches, whose SHA-256 is "
                    "{}. openssl says: {}{}",
                    library, kSha256, digest.out, digest.err));
  }
  return library;
}

// Does what ZooKeeper does when a session expires, for the sessions that keep `replica` active.
void RemoveEphemeralsOfReplica(TreeWriter& tree, const std::string& replica) {
  std::set<int64_t> sessions;
  std::map<std::string, int64_t> owners;
  Must(Walk(tree, "/", [&](const std::vector<WalkedNode>& batch) {
    for (const auto& [path, node] : batch) {
      if (!node.stat.ephemeral()) continue;
      owners[path] = node.stat.ephemeral_owner;
      if (path.ends_with("/" + replica + "/is_active") ||
          path.ends_with("|" + replica + "/active")) {
        sessions.insert(node.stat.ephemeral_owner);
      }
    }
    return absl::OkStatus();
  }));
  for (const auto& [path, owner] : owners) {
    if (sessions.contains(owner)) RemoveAll(tree, path);
  }
}

// The condition that picks "shop.t" in a system table whose column `column` holds the "t".
std::string WhereTableIs(const std::string& table, std::string_view column = "table") {
  return fmt::format("WHERE concat(database, '.', {}) = {}", column, SqlString(table));
}

std::string FirstLineOf(const ModernServer& server, const std::string& select) {
  return std::string(Split(Must(server.Query(select + " FORMAT TSVRaw")), '\n').front());
}

}  // namespace

std::string ModernServer::http_url() const {
  return fmt::format("http://{}:{}/", host(), cluster_.http_port());
}

absl::StatusOr<std::string> ModernServer::Query(
    std::string_view sql, const std::map<std::string, std::string>& settings) const {
  if (auto answer = PostQuery(host(), cluster_.http_port(), sql, settings)) return *answer;
  return Error(absl::StatusCode::kUnavailable, "{} did not answer. {}", host(),
               process_ ? process_->err() : "It is stopped.");
}

std::string ModernServer::Log() const { return ReadText(directory_ / "log"); }

void ModernServer::Launch() {
  if (running()) return;
  // Without this folder the server never finishes a DROP.
  std::filesystem::create_directories(data_dir() + "/metadata");
  process_.emplace(
      std::vector<std::string>{"env", "--chdir=" + data_dir(), ZKCH_CHDB_HOST,
                               std::filesystem::absolute(PinnedChdbLibrary()), "--serve",
                               fmt::format("{}:{}", host(), cluster_.interserver_port_),
                               "--path=" + data_dir(), "--config-file=" + config_file(),
                               "--logger.log=" + directory_ / "log", "--log-level=debug"},
      Env{{"AWS_EC2_METADATA_DISABLED", "true"}});
}

void ModernServer::Start() {
  Launch();
  process_->WaitUntilReady([&] { return Query("SELECT 1").ok(); }, "ClickHouse on " + host());
}

void ModernServer::Kill() {
  KillKeepingSession();
  RemoveEphemeralsOfReplica(*cluster_.tree(), replica());
}

void ModernServer::Wipe() {
  Kill();
  std::filesystem::remove_all(data_dir());
}

ModernCluster::ModernCluster(const ModernOptions& options) : tree_(options.zookeeper) {
  std::map<std::string, std::string> replicas_by_shard;
  for (size_t i = 0; i < options.servers; ++i) {
    const ModernServer& added = *servers_.emplace_back(
        new ModernServer(*this, i + 1, fmt::format("{:02}", i % options.shards + 1)));
    replicas_by_shard[added.shard()] +=
        fmt::format("<replica><host>{}</host><port>{}</port></replica>", added.host(), tcp_port_);
  }
  std::string shards;
  for (const auto& [name, replicas] : replicas_by_shard) {
    shards +=
        fmt::format("<shard><internal_replication>true</internal_replication>{}</shard>", replicas);
  }
  for (const auto& one : servers_) {
    const std::string zookeeper = ZooKeeperXml(
        tree_.server(), tree_.chroot(), kModernSessionTimeoutMs,
        fmt::format("<sessions_path>/clickhouse/sessions/{}</sessions_path>", one->replica()));
    const std::string macros = MacrosXml({{"shard", one->shard()}, {"replica", one->replica()}});
    WriteText(one->directory_ / "users.xml", kModernUsers);
    WriteText(one->config_file(),
              fmt::format(kModernConfig, fmt::arg("host", one->host()), fmt::arg("tcp", tcp_port_),
                          fmt::arg("http", http_port_), fmt::arg("shards", shards),
                          fmt::arg("zookeeper", zookeeper), fmt::arg("macros", macros),
                          fmt::arg("more", options.config)));
    one->Launch();
  }
  for (const auto& one : servers_) one->Start();
}

ModernCluster::~ModernCluster() {
  if (!::testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  constexpr size_t kLines = 8;
  for (const auto& one : servers_) {
    std::deque<std::string> errors;
    std::ifstream log(one->directory_ / "log");
    for (std::string line; std::getline(log, line);) {
      if (!absl::StrContains(line, "<Error>") && !absl::StrContains(line, "Received signal"))
        continue;
      errors.push_back(line.substr(0, 400));
      if (errors.size() > kLines) errors.pop_front();
    }
    for (const std::string& line : errors) std::cout << one->replica() << ": " << line << '\n';
  }
}

std::vector<ModernServer*> ModernCluster::RunningServers() const {
  std::vector<ModernServer*> running;
  // One that crashed still counts, so that the next query fails and the test sees it.
  for (const auto& one : servers_) {
    if (one->process_) running.push_back(one.get());
  }
  return running;
}

std::vector<std::string> ModernCluster::QueryAll(std::string_view sql) {
  std::vector<std::string> results;
  for (const ModernServer* one : RunningServers()) results.push_back(Must(one->Query(sql)));
  return results;
}

// A replica that is told to attach a part looks for it in its own `detached` folder, by checksum,
// before it fetches. So the parts are made in a plain table and copied there.
void ModernCluster::InsertEverywhere(const std::string& table, std::string_view rows) {
  WaitUntilWritable(table);
  const ModernServer& first = *RunningServers().at(0);
  const std::string this_table = " FROM system.tables " + WhereTableIs(table, "name");
  const std::string keys = FirstLineOf(
      first,
      "SELECT if(partition_key = '', '', 'PARTITION BY ' || partition_key) || ' ORDER BY (' || "
      "sorting_key || ')'" +
          this_table);
  Must(first.Query("CREATE DATABASE IF NOT EXISTS staging"));
  Must(first.Query(fmt::format(
      "CREATE TABLE staging.parts AS {} ENGINE = MergeTree {} SETTINGS storage_policy = 'default', "
      "max_bytes_to_merge_at_max_space_in_pool = 0",
      table, keys)));
  Must(first.Query(fmt::format("INSERT INTO staging.parts {}", rows), {{"async_insert", "0"}}));
  const std::string parts = Must(first.Query("SELECT name, path FROM system.parts " +
                                             WhereTableIs("staging.parts") + " FORMAT TSVRaw"));
  for (const std::string_view line : Split(parts, '\n')) {
    if (line.empty()) continue;
    const std::vector<std::string_view> name_and_path = Split(line, '\t');
    for (const ModernServer* one : RunningServers()) {
      const std::filesystem::path folder = FirstLineOf(*one, "SELECT data_paths[1]" + this_table);
      std::filesystem::copy(name_and_path.at(1), folder / "detached" / name_and_path.at(0),
                            std::filesystem::copy_options::recursive);
    }
    Must(first.Query(fmt::format("ALTER TABLE {} ATTACH PART '{}'", table, name_and_path.at(0))));
    QueryAll("SYSTEM SYNC REPLICA " + table);
  }
  Must(first.Query("DROP TABLE staging.parts SYNC"));
}

void ModernCluster::WaitUntilWritable(const std::string& table) {
  const std::string query =
      "SELECT count() FROM system.replicas " + WhereTableIs(table) + " AND is_readonly";
  for (const ModernServer* one : RunningServers()) {
    WaitUntil([&] { return Must(one->Query(query)) == "0\n"; },
              fmt::format("{} to be writable on {}", table, one->replica()));
  }
}

}  // namespace zkch::test
