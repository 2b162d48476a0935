// An empty node named by a UUID, as a dropped table leaves above its path.
#include "base/text.h"
#include "cluster/scanner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class EmptyParentShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return visited.is_leaf() && visited.node.data.empty() && !visited.node.stat.ephemeral() &&
           IsUuid(BaseName(visited.path));
  }

  void Load(const VisitedNode& visited) override {
    nodes_.push_back({visited.path, visited.node.stat});
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.empty_uuid_nodes = SortedByPath(nodes_);
    return absl::OkStatus();
  }

 private:
  std::deque<NodeRef> nodes_;
};

}  // namespace

std::unique_ptr<Shape> MakeEmptyParentShape(Scanner& scanner) {
  return std::make_unique<EmptyParentShape>(scanner);
}

}  // namespace zkch
