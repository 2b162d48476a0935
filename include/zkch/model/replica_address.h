// The values that say which server a replica is. See spelling.h for the parsers' contract.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "zkch/model/spelling.h"

namespace zkch {

// A replica's `host` node. That node is empty, which does not parse, until the first activation.
struct ReplicaAddress {
  std::string host;
  uint16_t port = 0;  // For fetches between servers.
  uint16_t tcp_port = 0;
  std::string database;
  std::string table;
  std::string scheme = "http";  // Also when the node has no such line.

  std::string not_understood;
  Spelling spelling;

  bool operator==(const ReplicaAddress&) const = default;
};

absl::StatusOr<ReplicaAddress> ParseReplicaAddress(std::string_view text);
std::string ToString(const ReplicaAddress& address);

// A replica's `creator_info` node. Either UUID may be all zeros, which identifies nothing.
struct CreatorInfo {
  std::string table_uuid;
  std::string server_uuid;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const CreatorInfo&) const = default;
};

absl::StatusOr<CreatorInfo> ParseCreatorInfo(std::string_view text);
std::string ToString(const CreatorInfo& info);

// The server named by an `is_active` or `active` node, in lower case: the value is UUID_'...' or
// a bare UUID. Nothing for the "pid: ..." of old servers, all zeros, or anything else.
std::optional<std::string> ServerUuidOf(std::string_view value);

}  // namespace zkch
