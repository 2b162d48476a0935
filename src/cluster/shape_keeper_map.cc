// The tree of KeeperMap tables. Its rows are only counted.
#include "cluster/layout.h"
#include "cluster/scanner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class KeeperMapShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return visited.metadata_value().starts_with(kKeeperMapMark) &&
           ParseKeeperMapMetadata(visited.metadata_value()).ok();
  }

  void Load(const VisitedNode& visited) override {
    KeeperMap& map = maps_.emplace_back();
    map.engine = SharedTree::Engine::kKeeperMap;
    map.path = visited.path;
    map.stat = visited.node.stat;
    map.metadata = *ParseKeeperMapMetadata(visited.metadata_value());
    scanner().VisitOtherChildren(visited, KeeperMapLayout());
    fetcher().Read(ChildPath(map.path, "data"), [&map](const Node& data) {
      map.rows = static_cast<uint64_t>(data.stat.num_children);
    });
    fetcher().Read(ChildPath(map.path, "metadata/dropped"),
                   [&map](const Node&) { map.being_dropped = true; });
    const std::string tables = ChildPath(map.path, "metadata/tables");
    fetcher().Read(tables, [&map](const Node& node) { map.users_stat = node.stat; });
    fetcher().ReadChildren(tables, [this, &map, tables](const std::string& name, const Node& node) {
      const std::string path = ChildPath(tables, name);
      if (const auto entry = fetcher().Parsed(path, ParseKeeperMapEntry(name))) {
        map.users.push_back({path, name, node.stat, "", entry->table_uuid, entry->server_uuid});
      }
    });
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.keeper_maps = SortedByPath(maps_);
    for (const KeeperMap& map : cluster.keeper_maps) cluster.other_residents.push_back(map.path);
    return absl::OkStatus();
  }

 private:
  std::deque<KeeperMap> maps_;
};

}  // namespace

std::unique_ptr<Shape> MakeKeeperMapShape(Scanner& scanner) {
  return std::make_unique<KeeperMapShape>(scanner);
}

}  // namespace zkch
