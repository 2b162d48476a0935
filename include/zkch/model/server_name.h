#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zkch {

// A server by host name and TCP port. Without a port it means every server on that host.
struct ServerName {
  std::string host;
  std::optional<uint16_t> port;

  // Whole names only, in any letter case.
  bool Matches(std::string_view other_host, int64_t other_port) const;

  bool operator==(const ServerName&) const = default;
};

// Parses HOST[:TCP_PORT]. Also takes the escaped form found in node names, like ch%2D1:9000.
absl::StatusOr<ServerName> ParseServerName(std::string_view text);
std::string ToString(const ServerName& name);

}  // namespace zkch
