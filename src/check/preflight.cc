// Preflight, and its reasons that lie in the tables and databases which a statement names.
#include "zkch/check/preflight.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/catalog.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "check/preflight_checks.h"
#include "check/schema_versions.h"
#include "zkch/check/orphans.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr const char* kTargetsHeading = "The statement's targets";

bool HasVerb(const Statement& statement, std::initializer_list<std::string_view> verbs) {
  return std::ranges::count(verbs, statement.verb) > 0;
}

bool IsAlteration(const Statement& statement) {
  return statement.object == "INDEX" ||
         (statement.object == "TABLE" && HasVerb(statement, {"ALTER", "DELETE", "UPDATE"}));
}

// The targets whose replicas must take part. ATTACH and SYSTEM RESTART REPLICA are left out, like
// the other statements that are meant for an inactive replica.
std::vector<ObjectName> NamesInUse(const Statement& statement) {
  if (!IsAlteration(statement) && !statement.replaces && !statement.action.starts_with("SYNC") &&
      !HasVerb(statement,
               {"DROP", "DETACH", "TRUNCATE", "OPTIMIZE", "RENAME", "EXCHANGE", "BACKUP"})) {
    return {};
  }
  std::vector<ObjectName> names;
  const size_t step = statement.verb == "RENAME" ? 2 : 1;
  for (size_t i = 0; i < statement.names.size(); i += step) names.push_back(statement.names[i]);
  return names;
}

std::vector<const Table*> TablesMeant(const Cluster& cluster, const ObjectName& name) {
  const auto meant = [&](const Replica& replica) {
    return replica.address &&
           (name.database.empty() || replica.address->database == name.database) &&
           (name.table.empty() || replica.address->table == name.table);
  };
  std::vector<const Table*> tables;
  for (const Table& table : cluster.tables) {
    if (std::ranges::any_of(table.replicas, meant)) tables.push_back(&table);
  }
  return tables;
}

RemedyStep AskTheDoctor(const Objections& out, const std::string& path) {
  return ZkchStep(
      out.options(), Effect::kReads, WithEvidence(out.options(), {"zkch", "doctor", path}),
      "Bring it back, or remove it if its server is gone for good. For the details, run:");
}

void ObjectToInactive(Objections& out, const Statement& statement, const Table& table) {
  for (const Replica& replica : table.replicas) {
    if (replica.active || out.cluster().FindGapIn(replica.path + "/is_active") != nullptr) continue;
    out.Add(
        {.kind = std::string(kInactiveReplica),
         .path = replica.path,
         .summary = fmt::format("Replica {} of {}{} is inactive.", replica.name, TableLabel(table),
                                Objections::On(out.ownership().servers().Of(replica))),
         .evidence = {statement.verb == "DROP" ? "Unless its server runs the DROP too, it stays in "
                                                 "Keeper and keeps the table's path in use."
                                               : "It cannot take part, and a statement that waits "
                                                 "for all replicas waits for it."},
         .group = kTargetsHeading,
         .steps = {AskTheDoctor(out, table.path)}});
  }
}

void ObjectToMutations(Objections& out, const Table& table) {
  if (!table.mutations) return out.Unseen("The mutations of " + table.path + " were not read.");
  for (const MutationNode& node : *table.mutations) {
    std::vector<std::string> waiting;
    for (const Replica& replica : table.replicas) {
      if (replica.mutation_pointer.value_or("") >= node.name) continue;
      waiting.push_back(replica.name + (replica.active ? "" : " (inactive)"));
    }
    if (waiting.empty()) continue;
    out.Add(
        {.kind = "unfinished-mutation",
         .path = ChildPath(table.path, "mutations/" + node.name),
         .summary = fmt::format("A mutation of {} is unfinished after {}: {}", TableLabel(table),
                                FormatAge(out.cluster().Age(node.stat.ctime_ms)),
                                MaskSecrets(Trim(node.mutation.commands))),
         .evidence = {fmt::format("Not finished on {}.", JoinSome(waiting)),
                      "Mutations run in order, so an ALTER that rewrites data waits behind it."},
         .group = kTargetsHeading,
         .steps = {ZkchStep(out.options(), Effect::kReads, {"zkch", "mutations", table.path},
                            "Let it finish first. To see what it waits for, run:")}});
  }
}

// Every replica of a Replicated database runs the DDL of its tables.
void ObjectToDatabaseReplicas(Objections& out, const ObjectName& name) {
  for (const Database& database : out.cluster().databases) {
    if (database.name.empty()) {
      out.Unseen(fmt::format(
          "Keeper does not name the Replicated database at {}, so its replicas were not checked.",
          database.path));
    }
    if (database.name.empty() || database.name != name.database) continue;
    for (const DatabaseReplica& replica : database.replicas) {
      if (replica.active || out.cluster().FindGapIn(replica.path) != nullptr) continue;
      out.Add({.kind = std::string(kInactiveDatabaseReplica),
               .path = replica.path,
               .summary = fmt::format("Replica {} of database {}{} is inactive.", replica.name,
                                      database.name,
                                      Objections::On(out.ownership().servers().Of(replica))),
               .evidence = {"By default the client waits for every replica of the database."},
               .group = kTargetsHeading,
               .steps = {AskTheDoctor(out, database.path)}});
    }
  }
}

void ObjectToKafka(Objections& out, const Catalog& catalog, const Statement& statement) {
  const std::optional<std::string> kafka = catalog.DroppedKafkaTable(statement);
  if (!kafka) return;
  out.Add(
      {.kind = "kafka-drop",
       .path = "/",
       .summary = "The DROP of a Kafka table waits for its consumers to stop, and may hang.",
       .evidence = {*kafka + " is a Kafka table."},
       .group = kTargetsHeading,
       .steps = {ManualStep(Effect::kReads, "Check that its brokers answer."),
                 ManualStep(Effect::kChanges,
                            "Drop it on each server by itself: a hang in the queue holds up all "
                            "later ON CLUSTER queries on that host.")},
       .otherwise = {
           {"it does hang",
            {ManualStep(Effect::kChanges,
                        "Restart that server. KILL QUERY and removing the task do not help.")}}}});
}

void CheckTargets(Objections& out, const Catalog& catalog, const Statement& statement) {
  if (statement.verb != "SYSTEM" || statement.action == "SYNC DATABASE REPLICA") {
    for (const ObjectName& name : statement.names) ObjectToDatabaseReplicas(out, name);
  }
  for (const ObjectName& name : NamesInUse(statement)) {
    const std::vector<const Table*> tables = TablesMeant(out.cluster(), name);
    for (const Table* table : tables) {
      ObjectToInactive(out, statement, *table);
      if (IsAlteration(statement)) ObjectToMutations(out, *table);
      if (ChangesSchema(statement)) CheckSchemaVersions(out, *table);
    }
    const bool drop = statement.verb == "DROP" && statement.object != "INDEX";
    if (name.table.empty()) {
      if (drop)
        out.Unseen(fmt::format("Database {} may hold Kafka tables whose CREATE is not in Keeper.",
                               name.database));
    } else if (tables.empty()) {
      const bool may_be_kafka =
          drop && statement.object == "TABLE" && catalog.Engines(name).empty();
      out.Unseen(fmt::format("No replica in Keeper calls itself {}, so its state is not known{}.",
                             ToString(name),
                             may_be_kafka ? ", nor whether it is a Kafka table" : ""));
    } else if (name.database.empty()) {
      out.Unseen(fmt::format(
          "The database of {} is not given, so tables of that name in all were checked.",
          name.table));
    }
  }
  ObjectToKafka(out, catalog, statement);
}

std::vector<const Table*> TablesAtCreatedPath(const Cluster& cluster, const Statement& statement) {
  const std::optional<std::string> pattern = CreatedPathPattern(statement);
  std::vector<const Table*> tables;
  if (!pattern) return tables;
  const std::string_view tail = std::string_view(*pattern).substr(pattern->rfind('}') + 1);
  for (const Table& table : cluster.tables) {
    if (table.path.ends_with(tail) && FitsPattern(*pattern, table.path)) tables.push_back(&table);
  }
  return tables;
}

// Whether IF NOT EXISTS makes every host skip the CREATE.
bool IsSkippedEverywhere(const Objections& out, const Statement& statement,
                         const ClusterHosts& hosts) {
  if (!statement.conditional || hosts.empty()) return false;
  const Servers& servers = out.ownership().servers();
  std::set<const Server*> holders;
  for (const Table* table : TablesMeant(out.cluster(), statement.names[0])) {
    for (const Replica& replica : table->replicas) {
      if (replica.active && replica.address) holders.insert(servers.Of(replica));
    }
  }
  return std::ranges::all_of(hosts, [&](const std::string& host) {
    const Server* server = servers.OfTaskHost(host);
    return server != nullptr && std::ranges::any_of(holders, [&](const Server* holder) {
             return servers.MayBeSame(*holder, *server);
           });
  });
}

}  // namespace

void Objections::Add(Finding finding) {
  const auto [item, added] = findings_.try_emplace({finding.path, finding.kind}, finding);
  if (added) return;
  Finding& known = item->second;
  known.severity = std::max(known.severity, finding.severity);
  for (std::string& line : finding.evidence) {
    if (std::ranges::count(known.evidence, line) == 0) known.evidence.push_back(std::move(line));
  }
}

void Objections::Unseen(std::string sentence) {
  if (std::ranges::count(unseen_, sentence) == 0) unseen_.push_back(std::move(sentence));
}

Preflight Objections::Take() && {
  // For its counts, gaps and contradictions. Leftovers elsewhere are no reason.
  Preflight result{FindOrphans(cluster(), ownership_.options()), std::move(unseen_)};
  result.report.findings.clear();
  std::ranges::move(std::exchange(result.report.unseen, {}), std::back_inserter(result.unseen));
  result.report.next.clear();
  if (!result.report.contradictions.empty()) return result;
  for (auto& [id, finding] : findings_) result.report.findings.push_back(std::move(finding));
  WriteRemedies(result.report.findings);
  return result;
}

std::vector<DetailRequest> DetailsForPreflight(const Cluster& cluster,
                                               const std::vector<Statement>& statements) {
  std::map<std::string, DetailRequest> by_table;
  for (const Statement& statement : statements) {
    for (const Table* table : TablesAtCreatedPath(cluster, statement))
      by_table[table->path].schemas = true;
    if (!IsAlteration(statement)) continue;
    for (const ObjectName& name : statement.names) {
      for (const Table* table : TablesMeant(cluster, name)) {
        DetailRequest& request = by_table[table->path];
        request.mutations = true;
        if (!ChangesSchema(statement) || request.log_names) continue;
        // A version that is behind is right while an ALTER is on its way to the replica.
        request.schemas = request.log_names = request.sample_long_log = true;
        request.log = table->log_names && SchemasNeedLog(*table);
        for (const Replica& replica : table->replicas) request.queues.push_back(replica.name);
      }
    }
  }
  std::vector<DetailRequest> requests;
  requests.reserve(by_table.size());
  for (auto& [path, request] : by_table) requests.emplace_back(std::move(request)).table = path;
  return requests;
}

Preflight CheckStatements(const Cluster& cluster, const std::vector<Statement>& statements,
                          const std::vector<NodeRef>& existing, const PreflightOptions& options) {
  const Ownership ownership(cluster, options.check);
  Objections out(ownership);
  Catalog catalog(cluster);
  std::map<std::string, ClusterHosts> clusters;
  std::set<const Table*> changed;  // By earlier statements, so Keeper's schema is out of date.
  for (const Statement& statement : statements) {
    if (statement.cluster.empty()) {
      out.Unseen("A statement has no ON CLUSTER, so no hosts were checked for it.");
    } else if (!clusters.contains(statement.cluster)) {
      clusters[statement.cluster] = CheckClusterHosts(out, statement.cluster, options);
    }
    CheckTargets(out, catalog, statement);
    CheckCreatedPath(out, statement, existing);
    for (const Table* table : TablesAtCreatedPath(cluster, statement)) {
      if (changed.contains(table) ||
          IsSkippedEverywhere(out, statement, clusters[statement.cluster]))
        continue;
      CheckCreatedColumns(out, statement, *table);
    }
    catalog.Apply(statement);
    if (statement.verb != "DROP" && !ChangesSchema(statement)) continue;
    for (const ObjectName& name : statement.names)
      std::ranges::copy(TablesMeant(cluster, name), std::inserter(changed, changed.end()));
  }
  if (cluster.empty() && cluster.complete()) {
    out.Unseen(
        "This Keeper holds nothing of ClickHouse's. That is right for a new cluster; otherwise "
        "check the server, its chroot and --root.");
  }
  if (statements.size() > 1) {
    out.Unseen(
        "Each statement was checked against the tree as it is now, not as those before it leave "
        "it.");
  }
  out.Unseen(
      "Keeper does not hold running queries, locks, free space or access rights, and the SQL was "
      "not validated.");
  return std::move(out).Take();
}

}  // namespace zkch
