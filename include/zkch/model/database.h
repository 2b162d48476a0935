// Names and values in the tree of a Replicated database. See spelling.h for the parsers' contract.
#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "zkch/model/spelling.h"

namespace zkch {

// What the value of the root starts with. The root of an old database is empty.
inline constexpr std::string_view kDatabaseMark = "DatabaseReplicated";
// The value of `replicas/<name>` once its removal has begun.
inline constexpr std::string_view kDroppedReplica = "DROPPED";

// The name of `replicas/<shard>|<replica>`.
struct DatabaseReplicaName {
  std::string shard;
  std::string replica;

  auto operator<=>(const DatabaseReplicaName&) const = default;
};

absl::StatusOr<DatabaseReplicaName> ParseDatabaseReplicaName(std::string_view text);
std::string ToString(const DatabaseReplicaName& name);

// The value of `replicas/<name>`.
struct DatabaseReplicaId {
  std::string host;  // Unescaped.
  uint16_t port = 0;
  std::string database_uuid;
  bool dropped = false;  // The value is kDroppedReplica, and the members above are empty.

  std::string not_understood;
  Spelling spelling;

  bool operator==(const DatabaseReplicaId&) const = default;
};

absl::StatusOr<DatabaseReplicaId> ParseDatabaseReplicaId(std::string_view text);
std::string ToString(const DatabaseReplicaId& id);

}  // namespace zkch
