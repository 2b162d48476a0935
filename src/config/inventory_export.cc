#include "base/rows.h"
#include "base/status.h"
#include "base/text.h"
#include "config/inventory_forms.h"
#include "model/tree_engines.h"
#include "zkch/sql/secrets.h"
#include "zkch/sql/statement.h"

namespace zkch {

// Every row has the time and the number of rows, so a missing one shows wherever it was.
std::string_view InventoryQuery() {
  return R"(SELECT kind, database, table, uuid, path, replica, definition,
       engine, rows, read_only, drop_at, toUnixTimestamp(now()) AS taken, count() OVER () AS total,
       toString(serverUUID()) AS server_uuid
FROM
(
    SELECT 'database' AS kind, name AS database, '' AS table, toString(uuid) AS uuid,
           '' AS path, '' AS replica, '' AS definition,
           '' AS engine, '' AS rows, '' AS read_only, '' AS drop_at
    FROM system.databases
    UNION ALL
    SELECT 'attached', t.database, t.name, toString(t.uuid),
           if(r.zookeeper_name IN ('', 'default'), '', r.zookeeper_name || ':') || r.zookeeper_path,
           r.replica_name, '', t.engine, ifNull(toString(t.total_rows), ''), r.read_only, ''
    FROM (SELECT database, name, uuid, engine, total_rows FROM system.tables
          WHERE engine LIKE 'Replicated%' OR engine LIKE '%Proxy') AS t
    LEFT JOIN (SELECT database, table, zookeeper_name, zookeeper_path, replica_name,
                      toString(is_readonly) AS read_only
               FROM system.replicas) AS r ON r.database = t.database AND r.table = t.name
    UNION ALL
    SELECT 'detached', database, table, toString(uuid), '', '', '', '', '', '', ''
    FROM system.detached_tables
    UNION ALL
    SELECT 'dropped', database, table, toString(uuid), '', '', '', engine, '', '',
           toString(toUnixTimestamp(table_dropped_time))
    FROM system.dropped_tables
    UNION ALL
    SELECT 'other', database, name, toString(uuid), '', '', create_table_query, '', '', '', ''
    FROM system.tables
    WHERE engine NOT LIKE 'Replicated%' AND create_table_query != ''
      AND lower(database) NOT IN ('system', 'information_schema')
    UNION ALL
    SELECT 'end', '', '', '', '', '', '', '', '', '', ''
)
ORDER BY kind = 'end', kind, database, table
)";
}

absl::StatusOr<Inventory> LoadInventoryExport(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(RowReader rows, RowReader::Open(path));
  Inventory inventory{path};
  inventory.databases.emplace();
  std::optional<int64_t> total;
  for (int64_t count = 0;; ++count) {
    ZKCH_ASSIGN_OR_RETURN(std::optional<Row> row, rows.Next());
    if (!row) {
      if (count == 0) return BadInput("{} has no rows, or no line of column names", path);
      if (!total) return rows.Problem("the inventory is cut short: its `end` row is missing");
      if (total != count)
        return BadInput("{} has {} rows, but says that it has {}", path, count, *total);
      return inventory;
    }
    for (const char* column :
         {"kind", "database", "table", "uuid", "path", "replica", "taken", "total"}) {
      if (row->contains(column)) continue;
      return rows.Problem(
          fmt::format("there is no column '{}'; this is not the output of the query that "
                      "`zkch inventory-sql` prints, with names",
                      column));
    }
    // Names are kept as they are, and compared without their outer spaces.
    for (auto& [column, value] : *row) {
      if (column != "database" && column != "table") value = std::string(Trim(value));
    }
    const std::string& kind = row->at("kind");
    const std::optional<uint32_t> taken = ParseInt<uint32_t>(row->at("taken"));
    const std::optional<int64_t> stated = ParseInt(row->at("total"));
    if (!taken || !stated) return rows.Problem("`taken` or `total` is not a number");
    if (count > 0 && inventory.taken_ms != *taken * int64_t{1000}) {
      return rows.Problem("the rows come from different runs of the query");
    }
    inventory.taken_ms = *taken * int64_t{1000};
    InventoryItem item{.database = row->at("database"),
                       .table = row->at("table"),
                       .uuid = RealUuid(row->at("uuid")),
                       .path = row->at("path"),
                       .replica = row->at("replica")};
    // Exports of the first release lack these columns.
    item.engine = (*row)["engine"];
    item.rows = ParseInt<uint64_t>((*row)["rows"]);
    if (const auto flag = ParseInt((*row)["read_only"])) item.read_only = *flag != 0;
    if (const auto due = ParseInt<uint32_t>((*row)["drop_at"]))
      item.drop_at_ms = *due * int64_t{1000};
    if (const auto uuid = row->find("server_uuid"); uuid != row->end()) {
      if (!IsUuid(uuid->second)) return rows.Problem("`server_uuid` is not a UUID");
      inventory.server_uuid = RealUuid(uuid->second);
    }
    // Without this column, the query did not list the tables that are not replicated.
    if (count == 0 && row->contains("definition")) inventory.other_tables.emplace();
    const auto add_other = [&] {
      if (inventory.other_tables && MayUseSharedTree(item.engine)) {
        inventory.other_tables->push_back(item);
      }
    };
    if (kind == "end") {
      total = stated;
    } else if (kind == "database") {
      inventory.databases->push_back(item.database);
      inventory.items.push_back(std::move(item));
    } else if (kind == "other" && row->contains("definition")) {
      inventory.definitions.push_back(
          {item.database, item.table, MaskSecrets(row->at("definition")), item.uuid});
      const Statement statement = Summarize(row->at("definition"));
      item.engine = statement.engine;
      if (statement.object == "TABLE") add_other();
    } else if (const auto state = ParseItemState(kind); state && !item.table.empty()) {
      item.state = *state;
      if (item.state != InventoryItem::State::kAttached) add_other();
      inventory.items.push_back(std::move(item));
    } else {
      return rows.Problem("the kind of row is not known, or it names no table");
    }
  }
}

}  // namespace zkch
