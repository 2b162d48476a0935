#include "loaded_server.h"

#include <absl/time/clock.h>

#include <stdexcept>

#include "keeper/offline/new_directory.h"
#include "keeper/offline/snapshot_writer.h"

namespace zkch::bench {

LoadedServer::LoadedServer(const SickTree& tree)
    : server_(
          {.config = {"snapCount=1000000000", "snapSizeLimitInKb=100000000", "preAllocSize=65536"},
           .jvm_flags = {"-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseParallelGC",
                         "-Xmn768m", "-Dzookeeper.digest.enabled=false"},
           .start = false}) {
  const auto write = [&](File& file) {
    const AclTable acls;
    SnapshotWriter writer(file, acls);
    const int64_t created = absl::ToUnixMillis(absl::Now() - absl::Hours(3));
    const auto add = [&](const SickNode& node) {
      const auto zxid = static_cast<int64_t>(++nodes_);
      // As if the last child had been created last of all.
      const NodeStat stat{.czxid = zxid,
                          .mzxid = zxid,
                          .pzxid = UINT32_MAX,
                          .ctime_ms = created,
                          .mtime_ms = created,
                          .cversion = static_cast<int32_t>(node.cversion)};
      test::Must(writer.Add(node.path, {node.data, stat}, {}));
    };
    add({.path = "/"});
    ForEachSickNode(tree, add);
    return writer.Finish();
  };
  test::Must(
      CreateDataDirectory(server_.data_dir(), test::Must(ZxidOfNextEpoch(UINT32_MAX)), write));
  const size_t heap_mib = 1024 + (600 * nodes_ >> 20);
  server_.AddJvmFlag(fmt::format("-Xms{}m", heap_mib));
  server_.AddJvmFlag(fmt::format("-Xmx{}m", heap_mib));
  // Start waits two minutes, and a large snapshot takes longer to load.
  for (int tries_left = 8;; --tries_left) {
    try {
      server_.Start();
      return;
    } catch (const std::runtime_error&) {
      if (tries_left == 0) throw;
    }
  }
}

Run LoadedServer::Time(const std::string& program, std::vector<std::string> words,
                       int expected_exit) const {
  words.insert(words.begin(), test::ProgramPath(program));
  words.insert(words.end(), {"--server", address(), "--timeout", "60s"});
  return RunTimed(words, expected_exit);
}

}  // namespace zkch::bench
