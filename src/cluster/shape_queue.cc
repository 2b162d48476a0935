// A queue of ON CLUSTER tasks.
#include <algorithm>
#include <utility>

#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Each has several requests waiting, which for a whole long queue would outweigh the tasks.
constexpr size_t kTasksAtOnce = 8192;
// Nearly always the first child shows that a node is a queue.
constexpr size_t kChildrenTriedFirst = 16;

bool LooksLikeTask(std::string_view value) {
  return value.starts_with("version: ") && value.find("\nquery: ") != std::string_view::npos;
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
    Candidate& candidate = candidates_.emplace_back(Candidate{visited.path});
    for (const std::string& name : visited.children) {
      const std::string child = ChildPath(visited.path, name);
      if (!IsTaskName(name)) {
        scanner().Visit(child);
      } else if (!scanner().Excluded(child)) {
        candidate.names.push_back(name);
      }
    }
    Try(candidate, kChildrenTriedFirst);
    if (candidate.tried == candidate.names.size()) return;
    // Reads are answered in order, so this comes after those tries.
    fetcher().Read(visited.path, [this, &candidate](const Node&) { Try(candidate, SIZE_MAX); });
  }

  absl::Status Collect(Cluster& cluster) override {
    for (Candidate& candidate : candidates_) {
      while (candidate.queue != nullptr && candidate.loaded < candidate.queue->tasks.size()) {
        LoadMoreTasks(candidate);
        ZKCH_RETURN_IF_ERROR(fetcher().Run());
      }
    }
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
  struct Candidate {
    std::string path;
    Names names;  // Of the children that may be tasks, until it is a queue.
    size_t tried = 0;
    DdlQueue* queue = nullptr;
    size_t loaded = 0;
  };

  void Try(Candidate& candidate, size_t count) {
    for (; count > 0 && candidate.tried < candidate.names.size(); --count) {
      const std::string child = ChildPath(candidate.path, candidate.names[candidate.tried++]);
      fetcher().Read(child, [this, child, &candidate](const Node& node) {
        if (candidate.queue != nullptr) return;
        if (!LooksLikeTask(node.data)) return scanner().Visit(child);
        Add(candidate);
      });
    }
  }

  void Add(Candidate& candidate) {
    candidate.queue = &queues_.emplace_back(DdlQueue{candidate.path});
    candidate.queue->tasks.reserve(candidate.names.size());
    for (const std::string& name : std::exchange(candidate.names, {}))
      candidate.queue->tasks.push_back({ChildPath(candidate.path, name)});
    LoadMoreTasks(candidate);
  }

  void LoadMoreTasks(Candidate& candidate) {
    std::vector<DdlTask>& tasks = candidate.queue->tasks;
    const size_t end = std::min(tasks.size(), candidate.loaded + kTasksAtOnce);
    for (; candidate.loaded < end; ++candidate.loaded) LoadTask(fetcher(), tasks[candidate.loaded]);
  }

  std::deque<Candidate> candidates_;
  std::deque<DdlQueue> queues_;
};

}  // namespace

std::unique_ptr<Shape> MakeQueueShape(Scanner& scanner) {
  return std::make_unique<QueueShape>(scanner);
}

}  // namespace zkch
