#include "check/creating.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"
#include "check/coverage.h"
#include "check/phrases.h"
#include "check/schema_text.h"

namespace zkch {

ReplicaCreation CreationOf(const Ownership& ownership, const Table& table, const Replica& replica,
                           std::string_view suffix) {
  if (!replica.address || !table.schema || !replica.schema) return {};
  // An empty server may have no way to show life. Its inventory shows that it is back.
  if (!ownership.IsRunning(ownership.servers().Of(replica)) &&
      (replica.active || !ownership.VerdictOn(replica).reinstalled)) {
    return {};
  }
  const absl::StatusOr<RebuiltSchema> schema =
      RebuildSchema(ownership.cluster(), table, {.replica = replica.name});
  // A Replicated database creates its tables by itself.
  if (!schema.ok() || !schema->replicated_database.empty()) return {};
  const std::string database = SqlIdentifier(replica.address->database);
  std::string sql = schema->sql;
  if (!suffix.empty()) {
    sql.replace(0, sql.find("\n("),
                fmt::format("CREATE TABLE {}.{}", database,
                            SqlIdentifier(replica.address->table + std::string(suffix))));
  }
  absl::StrReplaceAll({{"\n    ", " "}, {"\n", " "}}, &sql);
  // A server too old for `metadata_version` is taken to be too old for this setting.
  if (!replica.schema->version) {
    absl::StrReplaceAll(
        {{" SETTINGS index_granularity_bytes = 0", ""}, {", index_granularity_bytes = 0", ""}},
        &sql);
  }
  const auto has = [&](std::string_view words) { return sql.find(words) != std::string::npos; };
  const bool guessed = has("[HIDDEN]") || has("GraphiteMergeTree(") || !table.metadata ||
                       (table.metadata->mode != 0 && table.metadata->merge_parameters_version < 2);
  const bool needs_policy =
      HasZeroCopyLocks(ownership.cluster(), table) || has(" TO DISK ") || has(" TO VOLUME ");
  const std::string host = SqlHostOf(ownership, replica);
  // The steps see to what the other sentences say.
  std::vector<std::string> missing = schema->missing;
  std::erase_if(missing, [](const std::string& sentence) {
    return !sentence.starts_with("Keeper does not") && sentence != kSecretsHidden;
  });
  return {.steps = {SqlStep(Effect::kChanges, host, "CREATE DATABASE IF NOT EXISTS " + database),
                    SqlStep(Effect::kChanges, host, sql, Join(missing, " "))},
          .complete = !guessed && !needs_policy};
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
