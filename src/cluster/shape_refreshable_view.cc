// A refreshable materialized view of a Replicated database.
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class RefreshableViewShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return HasChild(visited.children, "replicas") && !visited.node.data.empty() &&
           ParseRefreshState(visited.node.data).ok();
  }

  void Load(const VisitedNode& visited) override {
    RefreshableView& view = views_.emplace_back(
        RefreshableView{visited.path, visited.node.stat, *ParseRefreshState(visited.node.data)});
    fetcher().List(ChildPath(view.path, "replicas"),
                   [&view](Names& names) { view.replicas = std::move(names); });
    fetcher().Read(ChildPath(view.path, "running"),
                   [&view](Node& node) { view.running_on = std::move(node.data); });
    fetcher().Read(ChildPath(view.path, "paused"),
                   [&view](Node& node) { view.paused = std::move(node); });
    // A table may lie below it.
    scanner().PassOn(*this, visited);
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.refreshable_views = SortedByPath(views_);
    for (const RefreshableView& view : cluster.refreshable_views) {
      cluster.other_residents.push_back(view.path);
    }
    return absl::OkStatus();
  }

 private:
  std::deque<RefreshableView> views_;
};

}  // namespace

std::unique_ptr<Shape> MakeRefreshableViewShape(Scanner& scanner) {
  return std::make_unique<RefreshableViewShape>(scanner);
}

}  // namespace zkch
