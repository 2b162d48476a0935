// Replays the DDL queue, and adds the definitions of Replicated databases and inventories.
#include <algorithm>

#include "lifecycle/schema.h"

namespace zkch::lifecycle {
namespace {

// Allows for a query's clock and Keeper's being read in different time zones.
constexpr absl::Duration kClockSlack = absl::Hours(24);

bool Succeeded(const TaskResult& result) { return result.status && result.status->code == 0; }
bool Failed(const TaskResult& result) { return result.status && result.status->code != 0; }

class History {
 public:
  explicit History(std::map<ObjectName, std::vector<Meaning>>& meanings) : meanings_(meanings) {}

  void Replay(const DdlTask& task) {
    const bool answered = task.OwedBy().empty() && !task.finished.empty();
    if (answered && std::ranges::all_of(task.finished, Failed)) return;
    const std::string& sql = task.entry->query;
    const Statement statement = Summarize(sql);
    if (statement.names.empty()) return;
    const int64_t done_ms = std::max(task.stat.ctime_ms, task.newest_result_ms().value_or(0));
    const absl::Time done = absl::FromUnixMillis(done_ms);
    // Until every host has run it, the old meaning lives on somewhere.
    until_ = answered && std::ranges::all_of(task.finished, Succeeded) ? done + kClockSlack
                                                                       : absl::InfiniteFuture();
    const ObjectName& name = statement.names[0];
    const std::string& verb = statement.verb;
    if (verb == "DROP" && statement.object != "INDEX") {
      for (const ObjectName& dropped : statement.names) End(dropped);
    } else if (verb == "RENAME" || verb == "EXCHANGE") {
      for (size_t i = 0; i + 1 < statement.names.size(); i += 2) {
        Move(statement.names[i], statement.names[i + 1], verb == "EXCHANGE");
        for (const size_t side : {i, i + 1}) facts_.renames[statement.names[side]] = done;
      }
    } else if (verb == "UNDROP") {
      for (Meaning& meaning : meanings_[name]) meaning.until = absl::InfiniteFuture();
    } else if (const std::string_view select = verb == "ALTER" ? QueryAfter("QUERY", sql) : "";
               !select.empty()) {
      Definition changed = TriggeredBy(select, name.database);
      changed.standing = select;  // It may be a refreshable view, which reads all its tables.
      changed.targets = {name};
      Add(name, {std::move(changed)});
    } else if ((verb == "CREATE" || verb == "REPLACE" || verb == "ATTACH") && !name.table.empty() &&
               statement.object != "INDEX") {
      if (statement.replaces) End(name);
      if (statement.replaces && statement.engine.starts_with("Replicated"))
        facts_.renames[name] = done;
      if (!statement.cluster.empty()) facts_.clusters[name] = statement.cluster;
      Define(name, sql, statement);
    }
  }

  void Define(const ObjectName& name, std::string_view sql, const Statement& statement) {
    if (statement.engine.starts_with("Replicated") && statement.object == "TABLE") {
      facts_.created.push_back(
          {.database = name.database,
           .table = name.table,
           .uuid = statement.uuid,
           .path = statement.engine_args.empty() ? "" : statement.engine_args[0]});
    }
    Definition definition = ParseDefinition(sql, name, statement.uuid);
    if (!statement.engine.empty() || statement.object != "TABLE" || !definition.select.empty())
      return Add(name, {std::move(definition)});
    // The engine is another table's, the default, or that of an earlier statement.
    for (Meaning& meaning : Live(statement.copied_from)) Add(name, std::move(meaning));
  }

  DdlFacts& facts() { return facts_; }

 private:
  std::vector<Meaning> Live(const ObjectName& name) const {
    std::vector<Meaning> live;
    if (const auto found = meanings_.find(name); found != meanings_.end())
      std::ranges::copy_if(found->second, std::back_inserter(live), &Meaning::live);
    return live;
  }

  void Add(const ObjectName& name, Meaning meaning) {
    std::vector<Meaning>& all = meanings_[name];
    const auto same = std::ranges::find(all, meaning.definition, &Meaning::definition);
    if (same == all.end()) return all.push_back(std::move(meaning));
    same->until = std::max(same->until, meaning.until);
  }

  void End(const ObjectName& name) {
    for (auto entry = meanings_.lower_bound(name);
         entry != meanings_.end() && entry->first.database == name.database &&
         (name.table.empty() || entry->first == name);
         ++entry) {
      for (Meaning& meaning : entry->second) meaning.until = std::min(meaning.until, until_);
    }
  }

  void Move(const ObjectName& from, const ObjectName& to, bool both_ways) {
    if (from.table.empty()) {
      std::vector<std::string> tables;
      for (const auto& [name, meanings] : meanings_) {
        if (name.database == from.database) tables.push_back(name.table);
      }
      for (const std::string& table : tables) {
        if (!table.empty()) Move({from.database, table}, {to.database, table}, false);
      }
      return;
    }
    const auto carry = [&](const ObjectName& old_name, const ObjectName& new_name,
                           std::vector<Meaning> moved) {
      for (Meaning& meaning : moved) Add(new_name, std::move(meaning));
      // Earlier queries of the old name read the data that now has the new one.
      Add(old_name, {{.targets = {new_name}}, until_});
    };
    std::vector<Meaning> forth = Live(from);
    std::vector<Meaning> back = Live(to);
    End(from);
    if (both_ways) {
      End(to);
      carry(to, from, std::move(back));
    }
    carry(from, to, std::move(forth));
  }

  std::map<ObjectName, std::vector<Meaning>>& meanings_;
  DdlFacts facts_;
  absl::Time until_;  // Of what the current task ends.
};

// Older releases do not record it, but the replicas of its tables do.
std::string NameOfDatabase(const Cluster& cluster, const Database& database) {
  if (!database.name.empty()) return database.name;
  for (const auto& [name, sql] : database.definitions) {
    const std::string uuid = Summarize(sql).uuid;
    for (const Table& table : cluster.tables) {
      if (uuid.empty() || table.path.find(uuid) == std::string::npos) continue;
      for (const Replica& replica : table.replicas) {
        if (replica.address) return replica.address->database;
      }
    }
  }
  return {};
}

}  // namespace

DdlFacts ReplayDefinitions(const Cluster& cluster, const std::vector<Inventory>& inventories,
                           std::map<ObjectName, std::vector<Meaning>>& meanings) {
  History history(meanings);
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      if (task.entry) history.Replay(task);
    }
  }
  for (const Database& database : cluster.databases) {
    const std::string name = NameOfDatabase(cluster, database);
    history.facts().replicated_databases.push_back(name);
    for (const auto& [table, sql] : database.definitions)
      history.Define({name, table}, sql, Summarize(sql));
  }
  for (const Inventory& inventory : inventories) {
    for (const auto& [database, table, sql, uuid] : inventory.definitions) {
      Statement statement = Summarize(sql);
      statement.uuid = uuid;
      history.Define({database, table}, sql, statement);
    }
  }
  return std::move(history.facts());
}

}  // namespace zkch::lifecycle
