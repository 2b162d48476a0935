// Tables by hosts. The shards of a table share a row.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/html/sections.h"
#include "report/replica_host.h"

namespace zkch {
namespace {

// The findings above info, by the nearest replica or table at or above their path.
using FindingsByOwner = std::map<std::string_view, std::vector<const Finding*>>;

FindingsByOwner IndexByOwner(const Report& report, const Cluster& cluster) {
  FindingsByOwner index;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::kInfo) continue;
    std::string_view path = finding.path;
    while (path.size() > 1 && cluster.FindTable(path) == nullptr &&
           cluster.FindReplica(path) == nullptr) {
      path = path.substr(0, std::min(path.rfind('/'), path.size() - 1));
    }
    index[path].push_back(&finding);
  }
  return index;
}

Health HealthOf(const Finding& finding) {
  return finding.severity == Severity::kCritical ? Health::kBad : Health::kWarning;
}

GridCell ReplicaCell(const Cluster& cluster, const Replica& replica,
                     const std::vector<const Finding*>& findings) {
  if (cluster.FindGapIn(replica.path) != nullptr) return {Health::kUnknown, "unread", replica.path};
  if (replica.half_dropped()) return {Health::kWarning, "half-dropped", replica.path};
  if (replica.lost) return {Health::kBad, "lost", replica.path};
  if (!replica.active) return {Health::kBad, "inactive", replica.path};
  if (!findings.empty()) {
    const Finding* worst = *std::ranges::max_element(findings, {}, &Finding::severity);
    return {HealthOf(*worst), worst->kind, worst->path + ": " + worst->summary};
  }
  if (replica.queue_size() == 0) return {};
  return {Health::kWell, fmt::format("{} queued", replica.queue_size())};
}

GridRow TableRowHtml(const Cluster& cluster, const Servers& servers, FindingsByOwner& findings,
                     const std::vector<const Table*>& shards) {
  GridRow row;
  std::set<std::pair<Health, std::string_view>> notes;
  std::vector<std::string> paths;
  for (const Table* table : shards) {
    paths.push_back(table->path);
    for (const Replica& replica : table->replicas) {
      row.Put(HostOfReplica(servers, replica),
              ReplicaCell(cluster, replica, findings[replica.path]));
    }
    for (const Finding* finding : findings[table->path])
      notes.emplace(HealthOf(*finding), finding->kind);
    if (cluster.FindGapIn(table->path) != nullptr) notes.emplace(Health::kUnknown, "not checked");
    if (table->being_dropped) notes.emplace(Health::kUnknown, "being dropped");
  }
  row.heading = Markup("<b>{}</b>", shards.front()->name());
  for (const auto& [health, word] : notes) {
    row.health = std::max(row.health, health);
    row.heading += Markup(" {}", Badge(health, word));
  }
  // The filter finds a shard by its path even where the line has no room to show it.
  row.heading += Markup("<small class=paths>{}</small>", Join(paths));
  return row;
}

}  // namespace

Html TablesSection(const Report& report, const Cluster& cluster, const Servers& servers,
                   const CheckOptions& check) {
  std::map<std::string, std::vector<const Table*>> by_name;
  for (const Table& table : cluster.tables) {
    if (!check.AsksAbout(table.path)) continue;
    const std::string name = table.name();
    by_name[name.empty() ? table.path : name].push_back(&table);
  }
  if (by_name.empty()) return Markup("<p>No replicated table was found.</p>");
  FindingsByOwner findings = IndexByOwner(report, cluster);
  std::vector<GridRow> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, shards] : by_name)
    rows.push_back(TableRowHtml(cluster, servers, findings, shards));
  return Markup("<p class=note>✓ is an active replica. The shards of a table share a row.</p>\n{}",
                RenderGrid(std::move(rows), servers, "table",
                           report.contradictions.empty() ? "healthy" : "active"));
}

}  // namespace zkch
