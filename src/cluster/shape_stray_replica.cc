// An active replica outside any table that the scan knows. It only counts as a sign of life.
#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class StrayReplicaShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return HasChildren(visited.children, {"is_active", "host"}) &&
           BaseName(ParentPath(visited.path)) == "replicas";
  }

  void Load(const VisitedNode& visited) override {
    LoadReplica(fetcher(), replicas_.emplace_back(Replica{visited.path}));
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.stray_replicas = SortedByPath(replicas_);
    DropVanished(cluster.stray_replicas);
    return absl::OkStatus();
  }

 private:
  std::deque<Replica> replicas_;
};

}  // namespace

std::unique_ptr<Shape> MakeStrayReplicaShape(Scanner& scanner) {
  return std::make_unique<StrayReplicaShape>(scanner);
}

}  // namespace zkch
