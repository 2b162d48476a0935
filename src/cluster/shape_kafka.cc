// The tree of Kafka tables that keep their offsets in Keeper.
#include "base/text.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"
#include "zkch/model/replica_address.h"

namespace zkch {
namespace {

class KafkaShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return visited.node.data.empty() && LooksLikeKafkaTree(visited.children);
  }

  void Load(const VisitedNode& visited) override {
    KafkaTree& tree = trees_.emplace_back();
    tree.engine = SharedTree::Engine::kKafka;
    tree.path = visited.path;
    tree.stat = visited.node.stat;
    tree.being_dropped = HasChild(visited.children, "dropped");
    LoadReplicas(tree);
    fetcher().List(ChildPath(tree.path, "topics"), [this, &tree](const Names& topics) {
      for (const std::string& topic : topics) LoadOffsets(tree, topic);
    });
    // Its children's names may also be those of tables.
    scanner().PassOn(*this, visited);
  }

  absl::Status Collect(Cluster& cluster) override {
    for (KafkaTree& tree : SortedByPath(trees_)) {
      cluster.other_residents.push_back(tree.path);
      if (std::ranges::any_of(KafkaLayout().children, [&](const Place& child) {
            const std::string path = ChildPath(tree.path, child.name);
            return cluster.FindTable(path) != nullptr || cluster.FindDatabase(path) != nullptr;
          })) {
        continue;
      }
      std::ranges::sort(tree.offsets, {}, [](const KafkaOffset& offset) {
        return std::tie(offset.topic, offset.partition);
      });
      cluster.kafka_trees.push_back(std::move(tree));
    }
    return absl::OkStatus();
  }

 private:
  void LoadReplicas(KafkaTree& tree) {
    const std::string path = ChildPath(tree.path, "replicas");
    fetcher().Read(path, [&tree](const Node& node) { tree.users_stat = node.stat; });
    fetcher().ReadChildren(path, [this, &tree, path](const std::string& name, const Node& node) {
      tree.users.push_back({ChildPath(path, name), name, node.stat});
      fetcher().Read(tree.users.back().path + "/is_active",
                     [&tree, index = tree.users.size() - 1](const Node& active) {
                       TreeUser& user = tree.users[index];
                       user.sign_of_life = user.path + "/is_active";
                       user.life_stat = active.stat;
                       user.server_uuid = ServerUuidOf(active.data).value_or("");
                     });
    });
  }

  void LoadOffsets(KafkaTree& tree, const std::string& topic) {
    const std::string path = ChildPath(tree.path, "topics/" + topic + "/partitions");
    fetcher().List(path, [this, &tree, path, topic](const Names& partitions) {
      for (const std::string& name : partitions) {
        const std::optional<int64_t> partition = ParseInt(name);
        if (!partition) continue;
        fetcher().Read(ChildPath(path, name + "/committed"),
                       [&tree, topic, number = *partition](const Node& node) {
                         if (const std::optional<int64_t> next = ParseInt(node.data)) {
                           tree.offsets.push_back({topic, number, *next});
                         }
                       });
      }
    });
  }

  std::deque<KafkaTree> trees_;
};

}  // namespace

std::unique_ptr<Shape> MakeKafkaShape(Scanner& scanner) {
  return std::make_unique<KafkaShape>(scanner);
}

}  // namespace zkch
