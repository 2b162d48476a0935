#include "ask/questions.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "ask/slots.h"
#include "base/text.h"

namespace zkch::ask {
namespace {

// A server refuses a long URL. With more than this, it is asked about all tables.
constexpr size_t kMaxTableListBytes = 2000;

// Listing the tables of these would make the server ask another system.
const std::string& InOwnDatabases() {
  static const std::string condition =
      "database IN (SELECT name FROM system.databases WHERE lower(name) NOT IN ('system', "
      "'information_schema') AND engine NOT IN ('MySQL', 'PostgreSQL', 'SQLite', 'Dictionary', "
      "'DataLakeCatalog', 'Iceberg', 'Filesystem', 'S3', 'HDFS'))";
  return condition;
}

std::string InMillis(std::string_view time) {
  return fmt::format("toUInt64(toUnixTimestamp({})) * 1000", time);
}

std::string StartOfText(std::string_view text) {
  return fmt::format("substring({}, 1, 4000)", text);
}

std::string FewPerTable() {
  return fmt::format(" LIMIT {} BY database, table LIMIT {}", ServerAnswers::kMaxRowsPerTable,
                     ServerAnswers::kMaxRows);
}

// System tables leave out, without an error, what the user may not see.
constexpr const char* kRestrictionsFrom = R"((
SELECT concat(currentUser(), ' may not see every table; GRANT SHOW ON *.* TO it, and revoke none of that') AS why
FROM system.one WHERE 0 = (SELECT count() FROM (
  SELECT 1 FROM system.grants
  WHERE (user_name = currentUser() OR role_name IN (SELECT role_name FROM system.enabled_roles))
    AND toString(access_type) IN ('ALL', 'SHOW', 'SHOW TABLES', 'SELECT')
  GROUP BY user_name, role_name, toString(access_type) = 'SELECT'
  HAVING countIf(database IS NULL) > 0 AND countIf(is_partial_revoke) = 0))
UNION ALL SELECT concat('the row policy ', name, ' may hide tables') FROM system.row_policies
WHERE database = 'system' AND table IN
  ('', '*', 'databases', 'tables', 'replicas', 'detached_tables', 'dropped_tables', 'parts', 'columns')
UNION ALL SELECT concat('the setting ', name, ' may hide tables; ask as a user without it')
FROM system.settings WHERE changed AND
  (name LIKE '%overflow_mode%' AND value != 'throw' OR name = 'additional_table_filters')))";

constexpr const char* kStatementsFrom =
    "system.query_log WHERE event_date >= toDate(now() - uptime() - 1) "
    "AND event_time >= now() - uptime() - 1 AND type IN ('QueryStart', 'ExceptionBeforeStart') "
    "AND query_kind NOT IN ('', 'Select', 'Insert')";

void AddQuestionsOfIdentity(std::vector<Question>& all) {
  all.push_back({Topic::kFacts,
                 "facts",
                 "its version and name",
                 {"version", "host_name", "fqdn", "tcp_port", "uuid", "user", "timezone", "now_ms",
                  "uptime_s"},
                 SlotOfFacts(),
                 {{{"version()", "hostName()", "FQDN()", "tcpPort()", "serverUUID()",
                    "currentUser()", "timezone()", "toUnixTimestamp64Milli(now64(3))", "uptime()"},
                   "system.one"},
                  {{"version()", "hostName()", "''", "''", "''", "''", "timezone()",
                    InMillis("now()"), "uptime()"},
                   "system.one"}}});
  all.push_back({Topic::kRestrictions,
                 "restrictions",
                 "system.grants",
                 {"why"},
                 SlotOf(&ServerAnswers::restrictions),
                 {{{"why"}, kRestrictionsFrom}}});
  all.push_back({Topic::kOwnNames,
                 "own_names",
                 "system.server_settings",
                 {"host"},
                 SlotOf(&ServerAnswers::own_names),
                 {{{"value"},
                   "system.server_settings WHERE value != '' AND name IN "
                   "('interserver_http_host', 'interserver_https_host')"},
                  {{"''"}, "system.one WHERE dummy = 1"}}});
  all.push_back({Topic::kMacros,
                 "macros",
                 "system.macros",
                 {"name", "value"},
                 SlotOf(&ServerAnswers::macros),
                 {{{"macro", "substitution"}, "system.macros"}}});
  all.push_back({Topic::kClusters,
                 "clusters",
                 "system.clusters",
                 {"cluster", "shard", "host", "address", "port", "is_local"},
                 SlotOf(&ServerAnswers::clusters),
                 {{{"cluster", "shard_num", "host_name", "host_address", "port", "is_local"},
                   "system.clusters"}}});
}

// In this order, a table that is detached or dropped meanwhile is in at least one list.
void AddQuestionsOfInventory(std::vector<Question>& all) {
  const auto argument = [](int number) {
    return fmt::format(
        R"(if(engine = 'Replicated', extractAll(engine_full, '\'([^\']*)\'')[{}], ''))", number);
  };
  all.push_back(
      {Topic::kDatabases,
       "databases",
       "system.databases",
       {"name", "uuid", "engine", "path", "shard", "replica"},
       SlotOf(&ServerAnswers::databases),
       {{{"name", "uuid", "engine", argument(1), argument(2), argument(3)}, "system.databases"},
        {{"name", "uuid", "engine", "''", "''", "''"}, "system.databases"},
        {{"name", "''", "engine", "''", "''", "''"}, "system.databases"}}});

  // None of these columns makes the server read Keeper.
  const auto replicas = [](std::string keeper) {
    return Form{{"database", "table", std::move(keeper), "zookeeper_path", "replica_name",
                 "is_readonly", "is_session_expired", "queue_size"},
                "system.replicas"};
  };
  all.push_back(
      {Topic::kReplicas,
       "replicas",
       "system.replicas",
       {"database", "table", "keeper", "path", "replica", "read_only", "session_expired",
        "queue_size"},
       SlotOf(&ServerAnswers::replicas),
       {replicas("if(zookeeper_name = 'default', '', zookeeper_name)"),
        replicas(R"(if((database, table) IN (SELECT database, name FROM system.tables WHERE )"
                 R"(match(engine_full, '^Replicated\\w+\\(\'[^/\':]+:/')), 'auxiliary', ''))")}});

  const std::vector<std::string_view> columns{"database", "table", "uuid",
                                              "engine",   "rows",  "drop_at_ms"};
  const std::string own_tables = "system.tables WHERE " + InOwnDatabases();
  all.push_back(
      {Topic::kTables,
       "tables",
       "system.tables",
       columns,
       SlotOf(&ServerAnswers::tables),
       // Other engines may have to ask another system for their number of rows.
       {{{"database", "name", "uuid", "engine", "total_rows", "''"},
         fmt::format("(SELECT database, name, uuid, engine, total_rows FROM {0} AND engine LIKE "
                     "'Replicated%' UNION ALL SELECT database, name, uuid, engine, NULL FROM {0} "
                     "AND engine NOT LIKE 'Replicated%')",
                     own_tables)},
        {{"database", "name", "''", "engine", "''", "''"}, own_tables}}});
  all.push_back({Topic::kDetachedTables,
                 "detached_tables",
                 "system.detached_tables",
                 columns,
                 SlotOf(&ServerAnswers::detached_tables),
                 {{{"database", "table", "uuid", "''", "''", "''"},
                   "system.detached_tables WHERE " + InOwnDatabases()}}});
  all.push_back({Topic::kDroppedTables,
                 "dropped_tables",
                 "system.dropped_tables",
                 columns,
                 SlotOf(&ServerAnswers::dropped_tables),
                 {{{"database", "table", "uuid", "engine", "''", InMillis("table_dropped_time")},
                   "system.dropped_tables"}}});
}

void AddQuestionsOfWork(std::vector<Question>& all) {
  all.push_back(
      {Topic::kProcesses,
       "processes",
       "system.processes",
       {"id", "user", "elapsed_ms", "cancelled", "query"},
       SlotOf(&ServerAnswers::processes),
       {{{"query_id", "user", "toUInt64(elapsed * 1000)", "is_cancelled", StartOfText("query")},
         fmt::format("system.processes WHERE http_user_agent NOT LIKE 'zkch/%' "
                     "ORDER BY elapsed DESC LIMIT {}",
                     ServerAnswers::kMaxRows)}}});
  all.push_back(
      {Topic::kQueue,
       "queue",
       "system.replication_queue",
       {"database", "table", "node", "type", "part", "created_ms", "executing", "tries",
        "exception", "times_postponed", "postpone_reason"},
       SlotOf(&ServerAnswers::queue),
       {{{"database", "table", "node_name", "type", "new_part_name", InMillis("create_time"),
          "is_currently_executing", "num_tries", StartOfText("last_exception"), "num_postponed",
          StartOfText("postpone_reason")},
         "system.replication_queue ORDER BY type != 'ALTER_METADATA', last_exception = '', "
         "create_time, node_name" +
             FewPerTable()}}});

  const auto mutations = [](const std::vector<std::string>& more) {
    Form form{
        {"database", "table", "mutation_id", StartOfText("command"), InMillis("create_time"),
         "parts_to_do"},
        "system.mutations WHERE NOT is_done ORDER BY create_time, mutation_id" + FewPerTable()};
    form.cells.insert(form.cells.end(), more.begin(), more.end());
    return form;
  };
  all.push_back({Topic::kMutations,
                 "mutations",
                 "system.mutations",
                 {"database", "table", "id", "command", "created_ms", "parts_to_do",
                  "some_parts_to_do", "failed_part", "fail_reason"},
                 SlotOf(&ServerAnswers::mutations),
                 {mutations({"arrayStringConcat(arraySlice(parts_to_do_names, 1, 100), ' ')",
                             "latest_failed_part", StartOfText("latest_fail_reason")}),
                  mutations({"''", "''", "''"})}});
}

void AddQuestionsOfDetail(std::vector<Question>& all) {
  all.push_back(
      {Topic::kColumns,
       "columns",
       "system.columns",
       {"database", "table", "name", "type"},
       SlotOf(&ServerAnswers::columns),
       {{{"database", "table", "name", "type"}, "system.columns WHERE " + InOwnDatabases()}}});
  all.push_back(
      {Topic::kParts,
       "parts",
       "system.parts",
       {"database", "table", "parts", "inactive"},
       SlotOf(&ServerAnswers::parts),
       {{{"database", "table", "arrayStringConcat(groupArrayIf(name, is_active), ' ')",
          "arrayStringConcat(groupArrayIf(name, NOT is_active), ' ')"},
         // Naming _state makes the server list the parts that it is adding or deleting, too.
         "(SELECT database, table, name, toUInt8(active) AS is_active FROM system.parts WHERE "
         "_state != 'Temporary' AND engine LIKE 'Replicated%' AND {tables} UNION ALL SELECT "
         "database, table, '' AS name, toUInt8(1) AS is_active FROM system.replicas WHERE "
         "{tables}) GROUP BY database, table"}}});

  const std::string others =
      "system.tables WHERE engine NOT LIKE 'Replicated%' AND "
      "create_table_query != '' AND " +
      InOwnDatabases();
  all.push_back({Topic::kDefinitions,
                 "definitions",
                 "the definitions in system.tables",
                 {"database", "table", "sql", "uuid"},
                 SlotOf(&ServerAnswers::definitions),
                 {{{"database", "name", "create_table_query", "uuid"}, others},
                  {{"database", "name", "create_table_query", "''"}, others}}});
  all.push_back({Topic::kStatements,
                 "statements",
                 "system.query_log",
                 {"run", "logged", "may_detach_database"},
                 SlotOf(&ServerAnswers::statements),
                 {{{"(SELECT sumIf(value, event = 'Query') - sumIf(value, event IN ('SelectQuery', "
                    "'InsertQuery')) FROM system.events)",
                    "count()", "countIf(query ILIKE '%detach%database%')"},
                   kStatementsFrom}}});

  // Last, since the server reads Keeper for it, and may hang.
  all.push_back(
      {Topic::kReplicaErrors,
       "replica_errors",
       "the exceptions in system.replicas",
       {"database", "table", "keeper_exception", "queue_exception"},
       SlotOf(&ServerAnswers::replica_errors),
       {{{"database", "table", StartOfText("zookeeper_exception"),
          StartOfText("last_queue_update_exception")},
         "system.replicas WHERE (database, table) IN (SELECT database, table FROM system.replicas "
         "WHERE is_readonly OR last_queue_update_exception != '' LIMIT 200)"}}});
}

std::string ConditionOnTables(const Questions& questions) {
  std::vector<std::string> conditions;
  conditions.reserve(questions.tables.size());
  for (const auto& [database, table] : questions.tables) {
    conditions.push_back(
        fmt::format("database = {} AND table = {}", SqlString(database), SqlString(table)));
  }
  const std::string any = Join(conditions, " OR ");
  return any.empty() || any.size() > kMaxTableListBytes ? "1" : "(" + any + ")";
}

}  // namespace

const std::vector<Question>& AllQuestions() {
  static const std::vector<Question> questions = [] {
    std::vector<Question> all;
    AddQuestionsOfIdentity(all);
    AddQuestionsOfInventory(all);
    AddQuestionsOfWork(all);
    AddQuestionsOfDetail(all);
    return all;
  }();
  return questions;
}

// Two servers on one host differ in their data directory.
std::string StampExpression(const ServerAnswers& answers) {
  return fmt::format(
      "concat(toString(cityHash64(hostName(), ifNull((SELECT any(data_path) FROM system.databases "
      "WHERE name = 'system'), ''))), {})",
      answers.facts.uuid.empty() ? "''" : "toString(serverUUID())");
}

std::string QueryText(const Form& form, const ServerAnswers& answers, const Questions& questions) {
  std::vector<std::string> cells;
  cells.reserve(form.cells.size());
  for (const std::string& cell : form.cells) {
    cells.push_back(fmt::format("ifNull(toString({}), '')", cell));
  }
  return fmt::format(
      "SELECT {} AS stamp, groupArray(cells) AS rows FROM (SELECT [{}] AS cells FROM {}) "
      "FORMAT JSONEachRow",
      StampExpression(answers), Join(cells),
      absl::StrReplaceAll(form.from, {{"{tables}", ConditionOnTables(questions)}}));
}

}  // namespace zkch::ask
