#include <algorithm>

#include "cluster/loaders.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

void LoadStatuses(Fetcher& fetcher, DdlTask& task) {
  // A host moves from `active` to `finished`, so in this order it cannot be missed in both.
  if (HasChild(task.children, "active")) {
    fetcher.ReadChildren(task.path + "/active", [&](const std::string& host, const Node& node) {
      task.executing.push_back({host, node.stat, ServerUuidOf(node.data).value_or("")});
    });
  }
  if (HasChild(task.children, "finished")) {
    fetcher.ReadChildren(task.path + "/finished", [&](const std::string& host, const Node& node) {
      const std::string path = task.path + "/finished/" + host;
      task.finished.push_back({host, node.stat, fetcher.Parsed(path, ParseDdlStatus(node.data))});
    });
  }
}

}  // namespace

void LoadQueue(Fetcher& fetcher, DdlQueue& queue, const Names& children) {
  for (const std::string& name : children) {
    if (IsTaskName(name)) queue.tasks.push_back({ChildPath(queue.path, name)});
  }
  for (DdlTask& task : queue.tasks) {
    fetcher.Read(task.path, [&](const Node& node) {
      task.stat = node.stat;
      task.entry = fetcher.Parsed(task.path, ParseDdlEntry(node.data));
      fetcher.List(task.path, [&](Names& names) {
        task.name = BaseName(task.path);
        task.children = std::move(names);
        queue.database_log |=
            HasChild(task.children, "committed") || HasChild(task.children, "try");
        LoadStatuses(fetcher, task);
      });
    });
  }
}

}  // namespace zkch
