#include "check/catalog.h"

#include <algorithm>

namespace zkch {
namespace {

// The engine of each table, as the newest statement about it says.
std::map<std::string, std::string> KnownEngines(const Cluster& cluster, const DdlTask* before) {
  std::map<std::string, std::string> engines;
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      if (&task == before) break;
      const Statement statement = Summarize(task.entry ? task.entry->query : "");
      if (statement.object != "TABLE") continue;
      for (const std::string& target : statement.targets) {
        if (statement.verb == "DROP") engines.erase(target);
        if (!statement.engine.empty()) engines[target] = statement.engine;
      }
    }
  }
  for (const Database& database : cluster.databases) {
    for (const auto& [table, definition] : database.definitions) {
      engines[database.name + "." + table] = Summarize(definition).engine;
    }
  }
  return engines;
}

}  // namespace

std::optional<std::string> DroppedKafkaTable(const Cluster& cluster, const Statement& statement,
                                             const DdlTask* before) {
  if (statement.verb != "DROP") return std::nullopt;
  for (const auto& known : KnownEngines(cluster, before)) {
    const std::string& name = known.first;
    const auto drops_it = [&](const std::string& target) {
      return statement.object == "DATABASE" ? name.starts_with(target + ".") : name == target;
    };
    if (known.second == "Kafka" && std::ranges::any_of(statement.targets, drops_it)) return name;
  }
  return std::nullopt;
}

}  // namespace zkch
