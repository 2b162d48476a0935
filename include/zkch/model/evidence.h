// What the operator knows and Keeper does not. In Keeper a stopped server, a detached table and a
// destroyed host look the same, so only these statements can make a replica an orphan.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/answers.h"
#include "zkch/model/inventory.h"
#include "zkch/model/server_name.h"

namespace zkch {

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

  // What servers said when they were asked, or why they did not. Set with AddAnswers.
  std::vector<ServerAnswers> answers;
  // The words that make a suggested command ask the same servers: "--clickhouse", URL, ...
  std::vector<std::string> ask_flags;
};

// Adds the answers, and the inventory of each server that answered. That inventory replaces one
// from an earlier asking of the same server.
void AddAnswers(std::vector<ServerAnswers> answers, Evidence& evidence);

}  // namespace zkch
