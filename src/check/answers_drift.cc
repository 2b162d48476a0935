#include "check/answers_drift.h"

#include <algorithm>
#include <set>

namespace zkch {
namespace {

bool ToldItsSchema(const ServerAnswers* server) {
  if (server == nullptr || !server->databases || !server->tables || !server->columns) return false;
  const AnswerGap* gap = server->FindGap(Topic::kDetachedTables);
  return server->sees_every_table() && (gap == nullptr || gap->kind == AnswerGap::Kind::kTooOld);
}

// The name of each set of servers that some server calls a cluster. Null stands for those that did
// not answer.
std::map<AnsweringServers, std::string> ClustersOf(const Evidence& evidence,
                                                   const AnswerIndex& index) {
  std::map<std::string, std::set<const ServerAnswers*>> members;
  std::set<std::string> databases;
  for (const ServerAnswers& server : evidence.answers) {
    if (!server.answered() || !server.clusters || !server.databases) continue;
    for (const ServerDatabase& database : *server.databases) {
      if (database.engine == "Replicated") databases.insert(database.name);
    }
    for (const ClusterHost& row : *server.clusters) {
      // Each server means itself by that name, so it is a cluster of one to each.
      if (row.host == "localhost") continue;
      const ServerAnswers* member = row.is_local ? &server : index.OfServer({row.host, row.port});
      if (member == nullptr && !row.address.empty())
        member = index.OfServer({row.address, row.port});
      members[row.cluster].insert(member);
    }
  }
  std::map<AnsweringServers, std::string> clusters;
  for (const auto& [name, servers] : members) {
    if (!databases.contains(name)) clusters.try_emplace({servers.begin(), servers.end()}, name);
  }
  return clusters;
}

std::map<ObjectName, std::vector<TableOnServer>> TablesOn(const AnsweringServers& servers) {
  std::map<ObjectName, std::vector<TableOnServer>> tables;
  std::set<std::string_view> self_mending;
  for (const ServerAnswers* server : servers) {
    for (const ServerDatabase& database : *server->databases) {
      if (database.engine == "Replicated") self_mending.insert(database.name);
    }
  }
  for (const ServerAnswers* server : servers) {
    for (const ServerTable& table : *server->tables) {
      // The inner tables of views, and temporary ones.
      if (table.table.starts_with('.') || table.table.starts_with("_tmp_replace_") ||
          table.database.empty() || self_mending.contains(table.database)) {
        continue;
      }
      tables[{table.database, table.table}].push_back({server, &table});
    }
    for (const ServerColumn& column : *server->columns) {
      const auto found = tables.find({column.database, column.table});
      if (found != tables.end() && found->second.back().server == server)
        found->second.back().columns.push_back(&column);
    }
  }
  return tables;
}

AnsweringServers ServersExcept(const AnsweringServers& all, const AnsweringServers& some) {
  AnsweringServers rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

std::vector<ColumnDrift> CompareColumnsOf(const std::vector<TableOnServer>& holders) {
  std::vector<ColumnDrift> columns;
  std::map<std::string_view, size_t> places;
  AnsweringServers compared;
  for (const TableOnServer& holder : holders) {
    // It was dropped between the two questions.
    if (holder.columns.empty()) continue;
    compared.push_back(holder.server);
    std::string_view before;
    for (const ServerColumn* column : holder.columns) {
      const auto [place, is_new] = places.try_emplace(column->name, columns.size());
      if (is_new) columns.push_back({column->name, std::string(before)});
      columns[place->second].types[column->type].push_back(holder.server);
      before = column->name;
    }
  }
  for (ColumnDrift& column : columns) {
    column.lacking = compared;
    for (const auto& [type, servers] : column.types)
      column.lacking = ServersExcept(column.lacking, servers);
  }
  std::erase_if(columns, [](const ColumnDrift& column) {
    return column.types.size() == 1 && column.lacking.empty();
  });
  return columns;
}

}  // namespace

std::vector<TableDrift> FindDrift(const Evidence& evidence, const AnswerIndex& index) {
  const std::map<AnsweringServers, std::string> clusters = ClustersOf(evidence, index);
  std::map<ObjectName, TableDrift> drifts;
  for (const auto& [servers, cluster] : clusters) {
    if (servers.size() < 2 || !std::ranges::all_of(servers, ToldItsSchema)) continue;
    std::map<ObjectName, AnsweringServers> detached;
    for (const ServerAnswers* server : servers) {
      if (!server->detached_tables) continue;
      for (const ServerTable& table : *server->detached_tables)
        detached[{table.database, table.table}].push_back(server);
    }
    for (auto& [name, holders] : TablesOn(servers)) {
      AnsweringServers having;
      for (const TableOnServer& holder : holders) having.push_back(holder.server);
      TableDrift drift{cluster, name, std::move(holders)};
      if (!clusters.contains(having))
        drift.lacking = ServersExcept(ServersExcept(servers, having), detached[name]);
      drift.columns = CompareColumnsOf(drift.holders);
      if (drift.lacking.empty() && drift.columns.empty()) continue;
      // Of several clusters that show it, the smallest is most likely the one that it belongs to.
      const auto size = [](const TableDrift& d) { return d.holders.size() + d.lacking.size(); };
      const auto known = drifts.find(name);
      if (known == drifts.end() || size(drift) < size(known->second))
        drifts[name] = std::move(drift);
    }
  }
  std::vector<TableDrift> all;
  all.reserve(drifts.size());
  for (auto& [name, drift] : drifts) all.push_back(std::move(drift));
  return all;
}

}  // namespace zkch
