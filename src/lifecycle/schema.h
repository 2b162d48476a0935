// The replicated tables of a cluster by name, and all that other names are known to stand for.
#pragma once

#include <map>

#include "lifecycle/definition.h"
#include "zkch/lifecycle/advice.h"

namespace zkch::lifecycle {

// A replicated table with all its shards.
struct KnownTable {
  ObjectName name;  // Empty if it is not known.
  std::vector<const Table*> shards;
  std::string partition_key;
  std::string column_type;  // Of the partition column.
  std::string ttl;
  bool old_syntax = false;
  std::optional<Relation> relation;  // Absent if its schema could not be read.
  std::string cluster;               // That of its CREATE ... ON CLUSTER.
  bool in_replicated_database = false;
  std::vector<Obstacle> obstacles;  // Those that hold whatever the log shows.

  const PartitionColumn* column() const {
    return relation ? relation->partition_column() : nullptr;
  }
};

// Whether the partition key is its column and nothing else.
bool KeyIsBare(const KnownTable& table);
// Whether this is the partition column, or the one from which that is MATERIALIZED.
bool TellsDay(const KnownTable& table, std::string_view column);

// A name can have several at once, since servers differ, and a query is read by all that held when
// it ran or that hold now.
struct Meaning {
  Definition definition;
  absl::Time until = absl::InfiniteFuture();

  bool live() const { return until == absl::InfiniteFuture(); }
};

struct SiteSchema {
  std::vector<KnownTable> tables;
  std::multimap<ObjectName, size_t> table_names;
  std::map<ObjectName, std::vector<Meaning>> meanings;  // An empty database stands for any.
};

// `cluster` needs its DDL details and its tables' schemas, and must outlive the result.
SiteSchema GatherSchema(const Cluster& cluster, const std::vector<Inventory>& inventories);

// The table, if a String or integer in its key is known to hold days in this way. Nothing if none
// can.
std::optional<Relation> WithEncoding(const KnownTable& table, DayEncoding encoding);
void SetRelation(KnownTable& table, Relation relation);

// Fills `meanings`, and returns what the statements say of the replicated tables.
struct DdlFacts {
  std::map<ObjectName, std::string> clusters;
  std::map<ObjectName, absl::Time> renames;  // A name without a table is a whole database.
  std::vector<InventoryItem> created;
  std::vector<std::string> replicated_databases;
};
DdlFacts ReplayDefinitions(const Cluster& cluster, const std::vector<Inventory>& inventories,
                           std::map<ObjectName, std::vector<Meaning>>& meanings);

}  // namespace zkch::lifecycle
