// What the operator knows and Keeper does not. In Keeper a stopped server, a detached table and a
// destroyed host look the same, so only these statements can make a replica an orphan.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/inventory.h"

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

// Two names of one server. If neither has a port, servers are paired by equal ports.
struct HostAlias {
  ServerName first;
  ServerName second;
};

// Parses A=B.
absl::StatusOr<HostAlias> ParseHostAlias(std::string_view text);
std::string ToString(const HostAlias& alias);

// It says nothing about other servers.
struct ServerInventory {
  ServerName server;
  Inventory inventory;
};

struct Evidence {
  std::vector<ServerName> gone_hosts;      // These servers will never return.
  std::vector<std::string> gone_replicas;  // Nobody owns the replicas of these names.
  std::vector<HostAlias> aliases;
  std::vector<ServerInventory> inventories;
};

}  // namespace zkch
