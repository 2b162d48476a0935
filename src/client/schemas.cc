// Reads what the CREATE statements of tables and servers are rebuilt from.
#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "check/like_names.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"
#include "zkch/statements.h"
#include "zkch/view/table.h"

namespace zkch {
namespace {

using Schemas = std::vector<RebuiltSchema>;

class SchemaReader {
 public:
  SchemaReader(TreeReader& tree, Cluster& cluster, const SchemaOptions& options,
               const Control& control)
      : tree_(tree), cluster_(cluster), options_(options), control_(control) {}

  absl::StatusOr<Schemas> Of(const std::string& name) {
    const absl::StatusOr<Selection> selection = SelectTables(cluster_, name);
    if (selection.ok()) return OfTables(*selection);
    absl::StatusOr<RebuiltSchema> definition = DefinitionNamed(cluster_, name);
    if (definition.ok()) return Schemas{*std::move(definition)};
    if (!absl::IsNotFound(definition.status())) return definition.status();

    const absl::StatusOr<ServerName> host = ParseServerName(name);
    std::vector<const Server*> named;
    for (const Server& server : servers_.all()) {
      if (host.ok() && server.Matches(*host)) named.push_back(&server);
    }
    if (named.empty()) return selection.status();
    return OfServer(name, named);
  }

 private:
  absl::Status Load(const std::vector<const Table*>& tables) {
    std::vector<DetailRequest> requests;
    requests.reserve(tables.size());
    for (const Table* table : tables) requests.push_back({.table = table->path, .schemas = true});
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, requests, cluster_, control_));
    for (const Table* table : tables) {
      for (const char* node : {"metadata", "columns"}) {
        const Gap* gap = cluster_.FindGapIn(ChildPath(table->path, node));
        if (gap == nullptr) continue;
        return Error(absl::StatusCode::kUnavailable, "cannot read {}: {}", gap->path, gap->reason);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Schemas> OfTables(const Selection& selection) {
    const std::vector<Gap> gaps = GapsOf(cluster_, selection);
    ZKCH_RETURN_IF_ERROR(Load(selection.tables));
    Schemas schemas;
    for (const Table* table : selection.tables) {
      ZKCH_ASSIGN_OR_RETURN(schemas.emplace_back(), RebuildSchema(cluster_, *table, options_));
      if (gaps.empty() || selection.by_path) continue;
      schemas.back().missing.push_back(
          fmt::format("{} could not be read, so other shards may be missing.", gaps[0].path));
    }
    return schemas;
  }

  absl::StatusOr<Schemas> OfServer(const std::string& name,
                                   const std::vector<const Server*>& named) {
    if (options_.replica != SchemaOptions().replica)
      return BadInput("the replicas of {} keep their names, so --replica cannot be given", name);
    if (const Gap* gap = cluster_.FindGapHidingLife()) {
      return Error(absl::StatusCode::kUnavailable, "a replica of {} may be in {}: {}", name,
                   gap->path, gap->reason);
    }
    std::vector<const Table*> tables;
    for (const Table& table : cluster_.tables) {
      const auto holds = [&](const Replica& replica) {
        return std::ranges::count(named, servers_.Of(replica)) > 0;
      };
      if (std::ranges::any_of(table.replicas, holds)) tables.push_back(&table);
    }
    ZKCH_RETURN_IF_ERROR(Load(tables));
    Schemas schemas;
    std::vector<std::string> doubts;
    for (const Server* server : named) {
      ZKCH_ASSIGN_OR_RETURN(Schemas own, RebuildServerSchemas(cluster_, servers_, *server));
      if (std::string doubt = DescribeLikeNames(*server); !doubt.empty())
        doubts.push_back(std::move(doubt));
      if (own.empty()) continue;
      if (!schemas.empty())
        return BadInput("several servers are called {0}; give {0}:TCP_PORT", name);
      schemas = std::move(own);
    }
    if (schemas.empty()) {
      doubts.insert(doubts.begin(), fmt::format("{} has no replica in Keeper.", name));
      return absl::NotFoundError(Join(doubts, " "));
    }
    doubts.emplace_back(
        "Only replicated tables and databases are here. Take the server's views, dictionaries and "
        "other tables from a peer.");
    schemas[0].missing.insert(schemas[0].missing.begin(), doubts.begin(), doubts.end());
    return schemas;
  }

  TreeReader& tree_;
  Cluster& cluster_;
  const SchemaOptions& options_;
  const Control& control_;
  const Servers servers_{cluster_, options_.aliases};
};

}  // namespace

absl::StatusOr<Schemas> RebuildSchemasOf(const Client& client,
                                         const std::vector<std::string>& names,
                                         const SchemaOptions& options, const ScanOptions& scan,
                                         const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Schemas> {
    ZKCH_ASSIGN_OR_RETURN(Cluster cluster, client.Scan(scan, control));
    ZKCH_RETURN_IF_ERROR(LoadDdlDetails(client.tree(), cluster, control));
    SchemaReader reader(client.tree(), cluster, options, control);
    Schemas schemas;
    std::set<std::string> seen;
    for (const std::string& name : names) {
      ZKCH_ASSIGN_OR_RETURN(Schemas found, reader.Of(name));
      for (RebuiltSchema& schema : found) {
        if (seen.insert(schema.sql).second) schemas.push_back(std::move(schema));
      }
    }
    return schemas;
  });
}

absl::StatusOr<Schemas> RebuildSchemas(const Client& client, std::string_view table,
                                       const SchemaOptions& options, const ScanOptions& scan,
                                       const Control& control) try {
  return RebuildSchemasOf(client, {std::string(table)}, options, scan, control);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
