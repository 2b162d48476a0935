// A queue of ON CLUSTER tasks.
#include <algorithm>

#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool LooksLikeTask(std::string_view value) {
  return value.starts_with("version: ") && value.find("\nquery: ") != std::string_view::npos;
}

void LoadQueue(Fetcher& fetcher, DdlQueue& queue, const Names& children) {
  for (const std::string& name : children) {
    if (IsTaskName(name)) queue.tasks.push_back({ChildPath(queue.path, name)});
  }
  for (DdlTask& task : queue.tasks) LoadTask(fetcher, task);
}

class QueueShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    // An empty queue has no shape, and nothing in it to judge.
    if (visited.is_leaf()) return visited.path.ends_with("/task_queue/ddl");
    return std::ranges::any_of(visited.children, IsTaskName);
  }

  // It is a queue if any child holds a task.
  void Load(const VisitedNode& visited) override {
    if (visited.is_leaf()) return queues_.push_back({visited.path});
    const auto unloaded = std::make_shared<std::optional<Names>>(visited.children);
    for (const std::string& name : visited.children) {
      const std::string child = ChildPath(visited.path, name);
      if (!IsTaskName(name)) {
        scanner().Visit(child);
      } else if (!scanner().Excluded(child)) {
        fetcher().Read(child, [this, child, unloaded](const Node& node) {
          if (!*unloaded) return;
          if (!LooksLikeTask(node.data)) return scanner().Visit(child);
          Add(std::string(ParentPath(child)), *std::exchange(*unloaded, std::nullopt));
        });
      }
    }
  }

  absl::Status Collect(Cluster& cluster) override {
    for (DdlQueue& queue : queues_) {
      DropVanished(queue.tasks);
      queue.database_log = std::ranges::any_of(queue.tasks, [](const DdlTask& task) {
        return HasChild(task.children, "committed") || HasChild(task.children, "try");
      });
    }
    cluster.queues = SortedByPath(queues_);
    return absl::OkStatus();
  }

 private:
  void Add(const std::string& path, Names children) {
    std::erase_if(children,
                  [&](const auto& name) { return scanner().Excluded(ChildPath(path, name)); });
    LoadQueue(fetcher(), queues_.emplace_back(DdlQueue{path}), children);
  }

  std::deque<DdlQueue> queues_;
};

}  // namespace

std::unique_ptr<Shape> MakeQueueShape(Scanner& scanner) {
  return std::make_unique<QueueShape>(scanner);
}

}  // namespace zkch
