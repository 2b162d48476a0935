#include "zkch/model/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "model/tree_engines.h"
#include "zkch/model/replica_address.h"

namespace zkch {
namespace {

template <typename T>
const std::vector<T>& KnownRows(const std::optional<std::vector<T>>& rows) {
  static const std::vector<T> none;
  return rows ? *rows : none;
}

// A table that is loaded lazily shows as a proxy.
bool MayBeReplicated(std::string_view engine) {
  return engine.empty() || engine.starts_with("Replicated") || engine.ends_with("Proxy");
}

std::string BlindSpotOf(const ServerAnswers& answers) {
  for (const Topic topic : {Topic::kDatabases, Topic::kReplicas, Topic::kTables,
                            Topic::kDetachedTables, Topic::kDroppedTables, Topic::kRestrictions}) {
    if (const AnswerGap* gap = answers.FindGap(topic)) return gap->reason;
  }
  const bool whole = answers.databases && answers.replicas && answers.tables &&
                     answers.detached_tables && answers.dropped_tables && answers.restrictions;
  return whole && answers.sees_every_table() ? "" : "not all of its tables are known";
}

// A table that was renamed between the two questions is listed under both names.
void AddAttachedTables(const ServerAnswers& answers, Inventory& inventory) {
  std::map<std::pair<std::string_view, std::string_view>, InventoryItem> attached;
  for (const ServerReplica& replica : KnownRows(answers.replicas)) {
    attached[{replica.database, replica.table}] = {
        .path = replica.keeper.empty() ? replica.path : replica.keeper + ":" + replica.path,
        .replica = replica.replica,
        .read_only = replica.read_only};
  }
  for (const ServerTable& table : KnownRows(answers.tables)) {
    if (!MayBeReplicated(table.engine)) continue;
    InventoryItem& item = attached[{table.database, table.table}];
    item.uuid = table.uuid;
    item.engine = table.engine;
    item.rows = table.rows;
  }
  for (auto& [name, item] : attached) {
    item.database = name.first;
    item.table = name.second;
    inventory.items.push_back(std::move(item));
  }
}

void AddAbsentTables(const std::vector<ServerTable>& tables, InventoryItem::State state,
                     Inventory& inventory) {
  for (const ServerTable& table : tables) {
    if (!MayBeReplicated(table.engine)) continue;
    InventoryItem& item =
        inventory.items.emplace_back(InventoryItem{state, table.database, table.table, table.uuid});
    item.engine = table.engine;
    if (table.drop_at_ms != 0) item.drop_at_ms = table.drop_at_ms;
  }
}

void AddOtherTables(const ServerAnswers& answers, Inventory& inventory) {
  using enum InventoryItem::State;
  inventory.server_uuid = ServerUuidOf(answers.facts.uuid).value_or("");
  inventory.other_tables.emplace();
  for (const auto& [tables, state] :
       {std::pair(&answers.tables, kAttached), std::pair(&answers.detached_tables, kDetached),
        std::pair(&answers.dropped_tables, kDropped)}) {
    for (const ServerTable& table : KnownRows(*tables)) {
      if (!MayUseSharedTree(table.engine)) continue;
      inventory.other_tables->push_back(
          {state, table.database, table.table, table.uuid, "", "", table.engine});
    }
  }
}

}  // namespace

bool ServerAnswers::sees_every_table() const {
  if (restrictions) return restrictions->empty();
  const AnswerGap* gap = FindGap(Topic::kRestrictions);
  return gap != nullptr && gap->kind == AnswerGap::Kind::kTooOld;
}

const AnswerGap* ServerAnswers::FindGap(Topic topic) const {
  const auto found = std::ranges::find(gaps, topic, &AnswerGap::topic);
  return found == gaps.end() ? nullptr : &*found;
}

const ServerAnswers* FindAnswers(const std::vector<ServerAnswers>& all, const ServerName& server) {
  const auto found = std::ranges::find_if(all, [&](const ServerAnswers& one) {
    return one.answered() && server.Matches(one.server.host, one.server.port.value_or(0));
  });
  return found == all.end() ? nullptr : &*found;
}

Inventory InventoryOf(const ServerAnswers& answers) {
  const bool saved = !answers.file.empty();
  Inventory inventory{.source = saved ? answers.file : answers.url,
                      .taken_ms = answers.facts.now_ms,
                      .definitions = KnownRows(answers.definitions),
                      .origin = saved ? Inventory::Origin::kGiven : Inventory::Origin::kAsked,
                      .blind_spot = BlindSpotOf(answers)};
  inventory.databases.emplace();
  for (const ServerDatabase& database : KnownRows(answers.databases)) {
    inventory.databases->push_back(database.name);
    InventoryItem& item = inventory.items.emplace_back(
        InventoryItem{.database = database.name, .uuid = database.uuid, .path = database.path});
    if (!database.replica.empty()) item.replica = database.shard + "|" + database.replica;
  }
  AddAttachedTables(answers, inventory);
  AddOtherTables(answers, inventory);
  AddAbsentTables(KnownRows(answers.detached_tables), InventoryItem::State::kDetached, inventory);
  AddAbsentTables(KnownRows(answers.dropped_tables), InventoryItem::State::kDropped, inventory);
  for (const StatementCounts& counts : KnownRows(answers.statements)) {
    inventory.no_detached_database = counts.run == counts.logged && counts.may_detach_database == 0;
  }
  return inventory;
}

}  // namespace zkch
