#include "lifecycle/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "sql/ranges/definition.h"
#include "zkch/keeper/path.h"
#include "zkch/model/columns.h"
#include "zkch/model/duration.h"

namespace zkch::lifecycle {
namespace {

// Names of tables by UUID and by path.
using NameIndex = std::multimap<std::string, ObjectName, std::less<>>;

void IndexNames(const std::vector<InventoryItem>& items, NameIndex& index) {
  for (const InventoryItem& item : items) {
    if (item.table.empty() || item.database.empty()) continue;
    if (item.state == InventoryItem::State::kDropped) continue;
    for (const std::string& key : {item.uuid, item.path}) {
      if (!key.empty()) index.emplace(key, ObjectName{item.database, item.table});
    }
  }
}

std::set<ObjectName> NamesIn(const NameIndex& index, const Table& table) {
  std::vector<std::string_view> keys{table.path};
  for (const std::string_view component : Split(table.path, '/')) {
    if (IsUuid(component)) keys.push_back(component);
  }
  for (const Replica& replica : table.replicas) keys.emplace_back(replica.table_uuid);
  std::set<ObjectName> names;
  for (const std::string_view key : keys) {
    for (auto [entry, end] = index.equal_range(key); entry != end; ++entry)
      names.insert(entry->second);
  }
  return names;
}

void AddObstacle(KnownTable& table, std::string kind, std::string reason) {
  if (std::ranges::count(table.obstacles, kind, &Obstacle::kind) == 0)
    table.obstacles.push_back({std::move(kind), std::move(reason)});
}

// Whether a rule like `GROUP BY id SET ts = max(ts)` sets the column, or one that it comes from.
bool SetByTtl(const Column& column, std::string_view ttl) {
  const std::vector<Token> rules = Tokenize(ttl);
  const std::vector<Token> sources = Tokenize(column.default_expression);
  auto token = std::ranges::find_if(rules, [](const Token& word) { return word.Is("SET"); });
  for (; rules.end() - token > 1; ++token) {
    if (!token[1].Is("=")) continue;
    const std::string name = Unquote(*token);
    if (name == column.name || std::ranges::count(sources, name, Unquote) > 0) return true;
  }
  return false;
}

std::optional<TableSchema> SchemaOf(const Table& table) {
  if (!table.metadata || !table.schema || !table.metadata->not_understood.empty())
    return std::nullopt;
  const absl::StatusOr<Columns> columns = ParseColumns(table.schema->columns.data);
  if (!columns.ok() || columns->columns.empty()) return std::nullopt;
  const TableMetadata& metadata = *table.metadata;
  TableSchema schema{metadata.partition_key};
  if (metadata.data_format_version == 0 && !metadata.date_column.empty())
    schema.partition_key = fmt::format("toYYYYMM({})", SqlIdentifier(metadata.date_column));
  if (metadata.mode != 0) {
    schema.sorting_key = metadata.sorting_key.empty() ? metadata.primary_key : metadata.sorting_key;
    if (schema.sorting_key.empty()) schema.sorting_key = "tuple()";
  }
  for (const Column& column : columns->columns) {
    const bool derived = column.default_kind == "MATERIALIZED" && !SetByTtl(column, metadata.ttl);
    schema.columns.push_back({column.name, column.type,
                              !column.default_kind.empty() && column.default_kind != "DEFAULT",
                              derived ? column.default_expression : ""});
  }
  return schema;
}

// The table's partition column as this schema has it; empty if it has none.
ColumnSchema ColumnOf(const TableSchema& schema, const KnownTable& table) {
  if (table.column() == nullptr) return {};
  const auto found = std::ranges::find(schema.columns, table.column()->name, &ColumnSchema::name);
  return found == schema.columns.end() ? ColumnSchema() : *found;
}

void ReadSchemas(KnownTable& table) {
  std::optional<TableSchema> first;
  for (const Table* shard : table.shards) {
    const std::optional<TableSchema> schema = SchemaOf(*shard);
    if (!schema) {
      AddObstacle(table, "incomplete-scan",
                  fmt::format("The metadata or columns of {} are not understood.", shard->path));
    } else if (!first) {
      first = schema;
      table.partition_key = schema->partition_key;
      table.ttl = shard->metadata->ttl;
      table.old_syntax = shard->metadata->data_format_version == 0;
      table.relation = Relation::Table(*schema);
      table.column_type = ColumnOf(*schema, table).type;
    } else if (schema->partition_key != table.partition_key || shard->metadata->ttl != table.ttl ||
               schema->sorting_key != first->sorting_key ||
               ColumnOf(*schema, table).type != table.column_type ||
               ColumnOf(*schema, table).materialized != ColumnOf(*first, table).materialized) {
      AddObstacle(table, "shards-differ",
                  fmt::format("{} and {} have this name, but differ in their keys or TTL.",
                              table.shards[0]->path, shard->path));
    }
  }
}

// A replica writes its table's name when it starts, and not when the table is renamed.
void CheckRenames(const DdlFacts& facts, KnownTable& table) {
  for (const ObjectName& name :
       {table.name, ObjectName{table.name.database, ""}, ObjectName{"", table.name.table}}) {
    const auto rename = facts.renames.find(name);
    if (rename == facts.renames.end()) continue;
    const auto named_since = [&](const Replica& replica) {
      return replica.address && absl::FromUnixMillis(replica.host->mtime_ms) > rename->second;
    };
    for (const Table* shard : table.shards) {
      if (std::ranges::any_of(shard->replicas, named_since)) continue;
      AddObstacle(table, "renamed",
                  fmt::format("This name changed hands on {}, and Keeper may still hold the old "
                              "one. SYSTEM RESTART REPLICA writes the new one.",
                              FormatUtc(rename->second)));
    }
  }
}

// What lies inside a table concerns that table. Anything else may be a shard or a definition.
void CheckGaps(const Cluster& cluster, std::vector<KnownTable>& tables) {
  const auto in_table = [&](const Gap& gap) {
    std::string_view path = gap.path;
    while (!path.empty() && cluster.FindTable(path) == nullptr)
      path = path.substr(0, std::min(path.rfind('/'), path.size() - 1));
    return !path.empty();
  };
  const auto outside = std::ranges::find_if_not(cluster.gaps, in_table);
  for (KnownTable& table : tables) {
    const Gap* gap = outside == cluster.gaps.end() ? nullptr : &*outside;
    for (const Table* shard : table.shards) {
      if (const Gap* own = cluster.FindGapIn(shard->path)) gap = own;
    }
    if (gap != nullptr)
      AddObstacle(table, "incomplete-scan", fmt::format("{} could not be read.", gap->path));
  }
}

}  // namespace

bool KeyIsBare(const KnownTable& table) { return Tokenize(table.partition_key).size() == 1; }

bool TellsDay(const KnownTable& table, std::string_view column) {
  if (table.column() == nullptr) return false;
  const std::optional<Relation>& source = table.relation->definition().source;
  return column == table.column()->name || (source && column == source->partition_column()->name);
}

std::optional<Relation> WithEncoding(const KnownTable& table, DayEncoding encoding) {
  std::optional<TableSchema> schema = SchemaOf(*table.shards[0]);
  if (!schema) return std::nullopt;
  schema->encoding = encoding;
  Relation relation = Relation::Table(*schema);
  const PartitionColumn* column = relation.partition_column();
  if (column == nullptr || column->encoding != encoding) return std::nullopt;
  return relation;
}

void SetRelation(KnownTable& table, Relation relation) {
  table.relation = std::move(relation);
  table.column_type = ColumnOf(SchemaOf(*table.shards[0]).value_or(TableSchema()), table).type;
}

SiteSchema GatherSchema(const Cluster& cluster, const std::vector<Inventory>& inventories) {
  SiteSchema site;
  const DdlFacts facts = ReplayDefinitions(cluster, inventories, site.meanings);
  NameIndex listed;
  NameIndex created;
  for (const Inventory& inventory : inventories) IndexNames(inventory.items, listed);
  IndexNames(facts.created, created);

  std::map<ObjectName, size_t> by_name;
  std::set<std::pair<ObjectName, size_t>> all_names;
  for (const Table& shard : cluster.tables) {
    if (shard.replicas.empty() || shard.marked_dropped) continue;
    std::set<ObjectName> names = NamesIn(listed, shard);
    for (const Replica& replica : shard.replicas) {
      if (replica.address) names.insert({replica.address->database, replica.address->table});
    }
    if (names.empty()) names = NamesIn(created, shard);
    const size_t index = names.empty()
                             ? site.tables.size()
                             : by_name.emplace(*names.begin(), site.tables.size()).first->second;
    if (index == site.tables.size())
      site.tables.push_back({names.empty() ? ObjectName() : *names.begin()});
    KnownTable& table = site.tables[index];
    table.shards.push_back(&shard);
    for (const ObjectName& name : names) all_names.emplace(name, index);
    if (names.empty()) {
      AddObstacle(table, "unknown-name",
                  "No replica has told Keeper its name, so its reads cannot be found. An inventory "
                  "gives the name.");
    } else if (names.size() > 1) {
      AddObstacle(table, "renamed",
                  fmt::format("{} is known both as {} and as {}.", shard.path,
                              ToString(*names.begin()), ToString(*names.rbegin())));
    }
  }
  site.table_names.insert(all_names.begin(), all_names.end());
  for (KnownTable& table : site.tables) {
    ReadSchemas(table);
    CheckRenames(facts, table);
    if (const auto found = facts.clusters.find(table.name); found != facts.clusters.end())
      table.cluster = found->second;
    table.in_replicated_database =
        std::ranges::count(facts.replicated_databases, table.name.database) > 0;
  }
  CheckGaps(cluster, site.tables);
  return site;
}

}  // namespace zkch::lifecycle
