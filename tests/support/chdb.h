// ClickHouse 26.7, as the chDB library in a child process. All but Query throw on failure.
//
// It creates and drops replicated tables in a real ZooKeeper, but its replicas stay read-only, and
// it has no ON CLUSTER. For active replicas, see modern.h.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/process.h"

namespace zkch::test {

// $ZKCH_CHDB, or where scripts/fetch-chdb puts the library.
std::string ChdbLibrary();

struct ChdbOptions {
  std::string zookeeper;  // Its address; empty for none.
  std::string root;       // The chroot, whose node must exist; empty for none.
  std::map<std::string, std::string> macros;
  std::string config;  // More XML.
};

// Not thread-safe.
class Chdb {
 public:
  explicit Chdb(const ChdbOptions& options = {});

  std::string config_file() const { return directory_ / "config.xml"; }
  std::string data_dir() const { return directory_ / "data"; }

  // Unknown with ClickHouse's text if the query fails; Unavailable if the process is gone.
  absl::StatusOr<std::string> Query(std::string_view sql, std::string_view format = "TabSeparated");

  // SIGKILL, and a new process on the same data.
  void Kill();
  void Start();

 private:
  TempDir directory_;
  int port_ = FreePort();
  std::optional<Process> process_;
  Descriptor connection_;
};

}  // namespace zkch::test
