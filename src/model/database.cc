#include "zkch/model/database.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {

absl::StatusOr<DatabaseReplicaName> ParseDatabaseReplicaName(std::string_view text) try {
  const std::vector<std::string_view> halves = Split(text, '|');
  if (halves.size() != 2 || halves[0].empty() || halves[1].empty() ||
      text.find('/') != std::string_view::npos) {
    return BadInput("bad name of a database replica: expected SHARD|REPLICA");
  }
  return DatabaseReplicaName{std::string(halves[0]), std::string(halves[1])};
} catch (...) {
  return CaughtException();
}

std::string ToString(const DatabaseReplicaName& name) { return name.shard + "|" + name.replica; }

absl::StatusOr<DatabaseReplicaId> ParseDatabaseReplicaId(std::string_view text) try {
  if (text == kDroppedReplica) return DatabaseReplicaId{.dropped = true};
  ValueScanner in("id of a database replica", text);
  DatabaseReplicaId id;
  id.host = UnescapeFileName(in.Until(":"));
  if (id.host.empty()) in.Fail("expected a host");
  in.Expect(":");
  id.port = in.Number<uint16_t>(":");
  in.Expect(":");
  id.database_uuid = in.Until(":");
  if (!IsUuid(id.database_uuid)) in.Fail("expected a UUID");
  in.SetAside(in.Rest());
  return in.Finish(std::move(id));
} catch (...) {
  return CaughtException();
}

std::string ToString(const DatabaseReplicaId& id) {
  if (id.dropped) return std::string(kDroppedReplica);
  return Respell(id.spelling, fmt::format("{}:{}:{}{}", EscapeFileName(id.host), id.port,
                                          id.database_uuid, id.not_understood));
}

}  // namespace zkch
