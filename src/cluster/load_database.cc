#include "base/text.h"
#include "cluster/loaders.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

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

}  // namespace

void LoadDatabase(Fetcher& fetcher, Database& database) {
  fetcher.Read(ChildPath(database.path, "max_log_ptr"),
               [&](const Node& node) { database.max_log_ptr = ParseInt(node.data); });
  fetcher.Read(ChildPath(database.path, "metadata"),
               [&](const Node& node) { database.table_count = node.stat.num_children; });
  const std::string directory = ChildPath(database.path, "replicas");
  fetcher.Read(directory, [&](const Node& node) { database.replicas_stat = node.stat; });
  fetcher.List(directory, [&, directory](const Names& names) {
    database.replicas.resize(names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      database.replicas[i].path = ChildPath(directory, names[i]);
      LoadDatabaseReplica(fetcher, database.replicas[i]);
    }
  });
}

}  // namespace zkch
