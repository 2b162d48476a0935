#include "support/chdb.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "support/clickhouse_config.h"

namespace zkch::test {

std::string ChdbLibrary() {
  const auto variable = [](const char* name, const std::string& otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : otherwise;
  };
  const std::string cache = variable("XDG_CACHE_HOME", variable("HOME", "") + "/.cache");
  std::string path = variable("ZKCH_CHDB", cache + "/zkch/chdb-26.7.3/libchdb.so");
  if (!std::filesystem::exists(path)) {
    throw std::runtime_error(path + " is missing; run scripts/fetch-chdb");
  }
  return path;
}

Chdb::Chdb(const ChdbOptions& options) {
  const std::string zookeeper =
      options.zookeeper.empty() ? "" : ZooKeeperXml(options.zookeeper, options.root, 10000);
  WriteText(config_file(), fmt::format("<clickhouse>{}{}{}</clickhouse>\n", zookeeper,
                                       MacrosXml(options.macros), options.config));
  Start();
}

void Chdb::Start() {
  if (process_) return;
  process_.emplace(std::vector<std::string>{ZKCH_CHDB_HOST, ChdbLibrary(), std::to_string(port_),
                                            "--path=" + data_dir(),
                                            "--config-file=" + config_file()});
  process_->WaitUntilReady(
      [&] {
        connection_ = ConnectTo(port_);
        return connection_.valid();
      },
      "chDB");
}

void Chdb::Kill() {
  process_.reset();
  connection_ = Descriptor();
}

absl::StatusOr<std::string> Chdb::Query(std::string_view sql, std::string_view format) {
  if (SendFrame(connection_, sql) && SendFrame(connection_, format)) {
    const std::optional<std::string> error = ReceiveFrame(connection_);
    const std::optional<std::string> result = ReceiveFrame(connection_);
    if (error && !error->empty()) return absl::UnknownError(*error);
    if (result) return *result;
  }
  return absl::UnavailableError("chDB is not running. " + (process_ ? process_->err() : ""));
}

}  // namespace zkch::test
