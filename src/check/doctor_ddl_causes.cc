// Finds the trouble with a table or a server that holds a DDL task up.
#include <algorithm>

#include "check/doctor_ddl_checks.h"
#include "sql/outline.h"
#include "zkch/keeper/path.h"

namespace zkch {

DdlCauses::DdlCauses(const DoctorFindings& findings) : findings_(findings) {
  for (const Table& table : findings.cluster().tables) {
    for (const Replica& replica : table.replicas) {
      if (!replica.address) continue;
      // A statement may leave the database unsaid.
      for (const std::string& database : {replica.address->database, std::string()}) {
        std::vector<const Table*>& named = tables_[{database, replica.address->table}];
        if (named.empty() || named.back() != &table) named.push_back(&table);
      }
      if (replica.active) continue;
      if (const std::optional<FindingId> id = findings.AbsenceOf(replica))
        absences_.emplace(findings.ownership().servers().Of(replica), *id);
    }
  }
}

// Each shard has a table of that name. The server's own is meant, if Keeper says which that is.
std::vector<const Table*> DdlCauses::TablesOf(const Statement& statement,
                                              const Server* server) const {
  const bool replicated =
      statement.object == "INDEX" ||
      IsOneOf(statement.verb, {"ALTER", "TRUNCATE", "OPTIMIZE", "DELETE", "UPDATE", "SYSTEM"});
  if (!replicated || statement.names.empty()) return {};
  const auto named = tables_.find(statement.names.front());
  if (named == tables_.end()) return {};
  std::vector<const Table*> own = named->second;
  std::erase_if(own, [&](const Table* table) {
    return std::ranges::none_of(table->replicas, [&](const Replica& replica) {
      return findings_.ownership().servers().Of(replica) == server;
    });
  });
  return own.empty() ? named->second : own;
}

std::optional<FindingId> DdlCauses::OfInactive(const Replica& replica) const {
  return replica.active ? std::nullopt : findings_.AbsenceOf(replica);
}

std::optional<FindingId> DdlCauses::OfWaiting(const Statement& statement,
                                              const std::string& host) const {
  for (const Table* table : TablesOf(statement, findings_.ownership().servers().OfTaskHost(host))) {
    for (const Replica& replica : table->replicas) {
      if (auto id = OfInactive(replica)) return id;
    }
    for (size_t i = 0; table->mutations && i < table->mutations->size(); ++i) {
      const std::string path = ChildPath(table->path, "mutations/" + (*table->mutations)[i].name);
      if (auto id = findings_.Find(path, {"mutation-stuck"})) return id;
    }
    for (const Replica& replica : table->replicas) {
      if (auto id = findings_.Find(replica.path, {"replica-lag"})) return id;
    }
  }
  return std::nullopt;
}

std::optional<FindingId> DdlCauses::OfRefusal(const Statement& statement,
                                              const std::string& host) const {
  const Servers& servers = findings_.ownership().servers();
  const Server* server = servers.OfTaskHost(host);
  for (const Table* table : TablesOf(statement, server)) {
    for (const Replica& replica : table->replicas) {
      if (servers.Of(replica) != server && table->active_replicas() > 0) continue;
      if (auto id = OfInactive(replica)) return id;
    }
    if (statement.verb != "ALTER" && statement.object != "INDEX") continue;
    if (auto id = findings_.Find(table->path, {"metadata-mismatch"})) return id;
    for (const Replica& replica : table->replicas) {
      if (auto id = findings_.Find(replica.path, {"metadata-mismatch"})) return id;
    }
  }
  return std::nullopt;
}

std::optional<FindingId> DdlCauses::OfSilence(const Server* server) const {
  const auto found = absences_.find(server);
  if (server == nullptr || found == absences_.end()) return std::nullopt;
  return found->second;
}

}  // namespace zkch
