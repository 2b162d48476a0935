// Tasks in a DDL queue or a Replicated database's log, and each host's answer. See spelling.h for
// the parsers' contract. Queries, settings and messages may hold secrets.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/spelling.h"

namespace zkch {

// The OpenTelemetry context of the initiating query.
struct DdlTracing {
  std::string trace_id = "00000000-0000-0000-0000-000000000000";
  uint64_t span_id = 0;
  std::string state;
  uint32_t flags = 0;

  bool operator==(const DdlTracing&) const = default;
};

// Members that the entry's version lacks keep their defaults.
struct DdlEntry {
  int version = 1;
  std::string query;               // Unescaped.
  std::vector<std::string> hosts;  // Escaped host ids, exactly as they name the status nodes.
  std::string initiator;           // An escaped host id, which need not be among `hosts`.
  std::string settings;            // From version 2: "a = 1, b = 'x'".
  DdlTracing tracing;              // From version 4.
  std::string initial_query_id;    // From version 5.
  bool is_backup_restore = false;  // From version 6.
  std::string parent_table_uuid;   // From version 7; empty for none.
  std::string initiator_user;      // From version 8.
  std::vector<std::string> initiator_roles;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const DdlEntry&) const = default;
};

absl::StatusOr<DdlEntry> ParseDdlEntry(std::string_view text);
std::string ToString(const DdlEntry& entry);

// The value of `finished/<host id>`.
struct DdlStatus {
  int code = 0;         // 0 for success, otherwise a ClickHouse error code.
  std::string message;  // Unescaped.

  std::string not_understood;
  Spelling spelling;

  bool operator==(const DdlStatus&) const = default;
};

absl::StatusOr<DdlStatus> ParseDdlStatus(std::string_view text);
std::string ToString(const DdlStatus& status);

}  // namespace zkch
