// What Keeper knows of tables that are not replicated: their CREATE statements, in a DDL queue or
// in a Replicated database.
#pragma once

#include "zkch/cluster/cluster.h"
#include "zkch/sql/statement.h"

namespace zkch {

// Follows tables through CREATE, RENAME, EXCHANGE and DROP.
class Catalog {
 public:
  // If `before` is given, tasks of its queue from that one on are not consulted.
  explicit Catalog(const Cluster& cluster, const DdlTask* before = nullptr);

  // `everywhere` is false while some hosts may not have run the statement.
  void Apply(const Statement& statement, bool everywhere = true);

  // The engines of the table, or of the tables of the database, that `name` may mean.
  std::map<ObjectName, std::string> Engines(const ObjectName& name) const;

  // The name of a Kafka table that the statement drops or replaces, by itself or with its database.
  std::optional<std::string> DroppedKafkaTable(const Statement& statement) const;

 private:
  struct Entry {
    std::string engine;
    bool partly_dropped = false;
  };
  using Entries = std::map<ObjectName, Entry>;

  void Define(const Statement& statement);
  // Takes out a table, or the tables of a database, and returns them under their new name.
  Entries TakeAs(const ObjectName& from, const ObjectName& to);

  Entries tables_;
};

// The same question, put to the catalog as it stood before that task.
std::optional<std::string> DroppedKafkaTable(const Cluster& cluster, const Statement& statement,
                                             const DdlTask* before = nullptr);

}  // namespace zkch
