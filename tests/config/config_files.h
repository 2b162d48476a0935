// A machine's configuration files, under a temporary root.
#pragma once

#include <filesystem>

#include "base/text.h"
#include "support/testing.h"
#include "zkch/config/server_config.h"

namespace zkch::test {

inline std::string InRoot(const std::string& xml) { return "<clickhouse>" + xml + "</clickhouse>"; }

inline std::string KeeperAt(const std::string& host, const std::string& more = "") {
  return "<zookeeper><node><host>" + host + "</host></node>" + more + "</zookeeper>";
}

// As --server takes it.
inline std::string AddressOf(const absl::StatusOr<EnsembleConfig>& ensemble) {
  const EnsembleAddress address = Must(ensemble).address;
  std::vector<std::string> members;
  members.reserve(address.members.size());
  for (const Endpoint& member : address.members) members.push_back(ToString(member));
  return Join(members, ",") + address.chroot;
}

inline auto IsBad(const std::string& text) {
  return FailsWith(absl::StatusCode::kInvalidArgument, text);
}

class ConfigFiles {
 public:
  // A relative name is in /etc/clickhouse-server.
  std::string PathOf(const std::string& name) const {
    return root_.path() + (name.starts_with('/') ? name : "/etc/clickhouse-server/" + name);
  }

  std::string Write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(PathOf(name)).parent_path());
    WriteText(PathOf(name), text);
    return PathOf(name);
  }

  ConfigHost host() const {
    return {root_.path(), [this](const std::string& name) -> std::optional<std::string> {
              if (!environment.contains(name)) return std::nullopt;
              return environment.at(name);
            }};
  }

  // Writes the main file, and loads it with whatever else is there.
  absl::StatusOr<ServerConfig> Load(std::string_view text,
                                    const std::string& name = "config.xml") const {
    return LoadServerConfig(Write(name, text), host());
  }
  ServerConfig With(const std::string& sections) const { return Must(Load(InRoot(sections))); }

  std::map<std::string, std::string> environment;

 private:
  TempDir root_;
};

}  // namespace zkch::test
