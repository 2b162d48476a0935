#include "check/creating.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/phrases.h"
#include "zkch/check/schema.h"

namespace zkch {
namespace {

// Whether the replica's server has, or had, a Replicated database that defines the table.
bool ComesWithDatabase(const Ownership& ownership, const Replica& replica) {
  return std::ranges::any_of(ownership.cluster().databases, [&](const Database& database) {
    return database.definitions.contains(replica.address->table) &&
           (database.name.empty() || database.name == replica.address->database);
  });
}

}  // namespace

ReplicaCreation CreationOf(const Ownership& ownership, const Table& table, const Replica& replica,
                           std::string_view suffix) {
  if (!replica.address || !table.schema || ComesWithDatabase(ownership, replica)) return {};
  // An empty server may have no way to show life. Its inventory shows that it is back.
  if (!ownership.IsRunning(ownership.servers().Of(replica)) &&
      (replica.active || !ownership.VerdictOn(replica).reinstalled)) {
    return {};
  }
  const absl::StatusOr<RebuiltSchema> schema = RebuildSchema(table, {.replica = replica.name});
  if (!schema.ok()) return {};
  const std::string host = SqlHostOf(ownership, replica);
  const std::string database = SqlIdentifier(replica.address->database);
  const std::string definition = absl::StrReplaceAll(schema->sql.substr(schema->sql.find("\n(")),
                                                     {{"\n    ", " "}, {"\n", " "}});
  const auto has = [&](std::string_view words) {
    return definition.find(words) != std::string::npos;
  };
  const auto& locks = ownership.cluster().lock_counts;
  return {.steps = {SqlStep(Effect::kChanges, host, "CREATE DATABASE IF NOT EXISTS " + database),
                    SqlStep(Effect::kChanges, host,
                            fmt::format("CREATE TABLE {}.{}{}", database,
                                        SqlIdentifier(replica.address->table + std::string(suffix)),
                                        definition),
                            Join(schema->missing, " "))},
          .complete =
              !locks.contains(table.shared_id) && !locks.contains(table.path) && !has("[HIDDEN]") &&
              !has(" TO DISK ") && !has(" TO VOLUME ") && !has("GraphiteMergeTree(") &&
              (table.metadata &&
               (table.metadata->mode == 0 || table.metadata->merge_parameters_version >= 2))};
}

ReplicaCreation CreationOf(const Ownership& ownership, const Database& database,
                           const DatabaseReplica& replica) {
  const size_t bar = replica.name.find('|');
  const Server* server = ownership.servers().Of(replica);
  if (database.name.empty() || database.replicas.size() < 2 || !ownership.IsRunning(server))
    return {};
  return {
      .steps = {SqlStep(Effect::kChanges, server->label(),
                        fmt::format("CREATE DATABASE {} ENGINE = Replicated({}, {}, {})",
                                    SqlIdentifier(database.name), SqlString(database.path),
                                    SqlString(replica.name.substr(0, bar)),
                                    SqlString(replica.name.substr(bar + 1))),
                        "It creates its tables by itself, once their old replicas are gone too.")},
      .complete = true};
}

}  // namespace zkch
