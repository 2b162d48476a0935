#include "check/catalog.h"

#include <algorithm>

namespace zkch {

Catalog::Catalog(const Cluster& cluster, const DdlTask* before) {
  const auto failed = [](const TaskResult& result) {
    return result.written_by_zkch() || (result.status && result.status->code != 0);
  };
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      if (&task == before) break;
      const bool finished = task.OwedBy().empty();
      const bool futile =
          finished && !task.finished.empty() && std::ranges::all_of(task.finished, failed);
      if (!task.entry || futile) continue;
      Apply(Summarize(task.entry->query), finished && std::ranges::none_of(task.finished, failed));
    }
  }
  for (const Database& database : cluster.databases) {
    for (const auto& [table, definition] : database.definitions) {
      tables_[{database.name, table}] = {Summarize(definition).engine};
    }
  }
}

void Catalog::Apply(const Statement& statement, bool everywhere) {
  const std::vector<ObjectName>& names = statement.names;
  if (names.empty() || statement.object == "INDEX") return;
  if (statement.defines() && statement.object != "DATABASE") Define(statement);
  for (size_t i = 0; statement.verb == "DROP" && i < names.size(); ++i) {
    for (auto& [name, entry] : TakeAs(names[i], names[i])) {
      if (!everywhere) tables_[name] = {std::move(entry.engine), /*partly_dropped=*/true};
    }
  }
  if (statement.verb != "RENAME" && statement.verb != "EXCHANGE") return;
  for (size_t i = 0; i + 1 < names.size(); i += 2) {
    Entries forth = TakeAs(names[i], names[i + 1]);
    Entries back = TakeAs(names[i + 1], names[i]);
    tables_.merge(forth);
    if (statement.verb == "EXCHANGE") tables_.merge(back);
  }
}

void Catalog::Define(const Statement& statement) {
  const ObjectName& name = statement.names.front();
  const auto known = tables_.find(name);
  if (known != tables_.end() && statement.conditional && !known->second.partly_dropped) return;
  std::string engine = statement.engine;
  if (const auto source = tables_.find(statement.copied_from);
      engine.empty() && source != tables_.end()) {
    engine = source->second.engine;
  }
  if (!engine.empty()) {
    tables_[name] = {std::move(engine)};
  } else if (statement.verb != "ATTACH") {
    tables_.erase(name);
  }
}

Catalog::Entries Catalog::TakeAs(const ObjectName& from, const ObjectName& to) {
  Entries taken;
  auto item = tables_.lower_bound(from);
  while (item != tables_.end() &&
         (from.table.empty() ? item->first.database == from.database : item->first == from)) {
    taken[{to.database, from.table.empty() ? item->first.table : to.table}] =
        std::move(item->second);
    item = tables_.erase(item);
  }
  return taken;
}

std::map<ObjectName, std::string> Catalog::Engines(const ObjectName& name) const {
  std::map<ObjectName, std::string> engines;
  for (const auto& [known, entry] : tables_) {
    // Either side may leave its database unsaid.
    const bool unsaid = !name.table.empty() && (name.database.empty() || known.database.empty());
    if ((unsaid || known.database == name.database) &&
        (name.table.empty() || known.table == name.table)) {
      engines[known] = entry.engine;
    }
  }
  return engines;
}

std::optional<std::string> Catalog::DroppedKafkaTable(const Statement& statement) const {
  if (statement.verb != "DROP" && !statement.replaces) return std::nullopt;
  if (statement.object != "TABLE" && statement.object != "DATABASE") return std::nullopt;
  for (const ObjectName& target : statement.names) {
    for (const auto& [name, engine] : Engines(target)) {
      if (engine == "Kafka") return ToString(name);
    }
  }
  return std::nullopt;
}

std::optional<std::string> DroppedKafkaTable(const Cluster& cluster, const Statement& statement,
                                             const DdlTask* before) {
  return Catalog(cluster, before).DroppedKafkaTable(statement);
}

}  // namespace zkch
