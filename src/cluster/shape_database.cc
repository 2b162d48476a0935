// A Replicated database.
#include "base/text.h"
#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

bool LooksLikeDatabase(std::string_view value) { return value.starts_with(kDatabaseMark); }

void LoadDatabaseReplica(Fetcher& fetcher, DatabaseReplica& replica) {
  fetcher.Read(replica.path, [&](const Node& node) {
    replica.name = BaseName(replica.path);
    replica.stat = node.stat;
    if (node.data == kDroppedReplica) return;
    replica.id =
        fetcher.Parsed(replica.path, ParseDatabaseReplicaId(node.data), /*may_hide_life=*/true);
  });
  fetcher.Read(replica.path + "/active", [&](const Node& node) {
    replica.active = true;
    replica.active_uuid = ServerUuidOf(node.data).value_or("");
  });
  fetcher.Read(replica.path + "/log_ptr", [&](const Node& node) {
    replica.log_ptr = ParseInt(node.data);
    replica.log_ptr_mtime_ms = node.stat.mtime_ms;
  });
}

void LoadDatabase(Fetcher& fetcher, Database& database) {
  fetcher.Read(ChildPath(database.path, "max_log_ptr"),
               [&](const Node& node) { database.max_log_ptr = ParseInt(node.data); });
  fetcher.Read(ChildPath(database.path, "metadata"),
               [&](const Node& node) { database.table_count = node.stat.num_children; });
  const std::string directory = ChildPath(database.path, "replicas");
  // Without replicas, only its name and its tables can show that a server still uses it.
  fetcher.Read(
      directory,
      [&](const Node& node) {
        database.replicas_stat = node.stat;
        if (node.stat.num_children == 0) LoadDefinitions(fetcher, database);
      },
      [&] { LoadDefinitions(fetcher, database); });
  fetcher.List(directory, [&, directory](const Names& names) {
    for (const std::string& name : names) {
      if (name.find('|') == std::string::npos) {
        database.foreign_children.push_back("replicas/" + name);
      } else {
        database.replicas.push_back({ChildPath(directory, name)});
      }
    }
    for (DatabaseReplica& replica : database.replicas) LoadDatabaseReplica(fetcher, replica);
  });
}

class DatabaseShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return LooksLikeDatabase(visited.node.data) ||
           SuggestedLayout(visited.node.data, visited.children) == &DatabaseLayout();
  }

  void Load(const VisitedNode& visited) override {
    if (LooksLikeDatabase(visited.node.data)) return Add(visited);
    // Early releases did not mark the root. A table that is called `max_log_ptr` has no value.
    fetcher().Read(
        ChildPath(visited.path, "max_log_ptr"),
        [this, visited](const Node& pointer) {
          if (ParseInt(pointer.data)) {
            Add(visited);
          } else {
            scanner().PassOn(*this, visited);
          }
        },
        [this, path = visited.path] { fetcher().AddChanged(path); });
  }

  absl::Status Collect(Cluster& cluster) override {
    for (Database& database : databases_) DropVanished(database.replicas);
    cluster.databases = SortedByPath(databases_);
    return absl::OkStatus();
  }

 private:
  void Add(const VisitedNode& visited) {
    Database& database = databases_.emplace_back(Database{visited.path, visited.node.stat});
    LoadDatabase(fetcher(), database);
    scanner().VisitUnknownChildren(visited, IsDatabaseChild, database.foreign_children);
  }

  std::deque<Database> databases_;
};

}  // namespace

void LoadDefinitions(Fetcher& fetcher, Database& database) {
  fetcher.Read(ChildPath(database.path, "first_replica_database_name"),
               [&](Node& node) { database.name = std::move(node.data); });
  fetcher.ReadChildren(ChildPath(database.path, "metadata"),
                       [&](const std::string& name, Node& node) {
                         database.definitions[UnescapeFileName(name)] = std::move(node.data);
                       });
}

std::unique_ptr<Shape> MakeDatabaseShape(Scanner& scanner) {
  return std::make_unique<DatabaseShape>(scanner);
}

}  // namespace zkch
