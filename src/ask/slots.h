// Turns rows of strings into the structs of model/answers.h, and back.
#pragma once

#include <algorithm>
#include <tuple>

#include "ask/questions.h"
#include "base/text.h"
#include "config/inventory_forms.h"
#include "zkch/sql/secrets.h"

namespace zkch::ask {

// An empty cell is a value that the release lacks.
inline bool FromCell(const std::string& cell, std::string& value) {
  value = cell;
  return true;
}

template <std::integral Int>
bool FromCell(const std::string& cell, Int& value) {
  using Parsed = std::conditional_t<std::is_same_v<Int, bool>, uint8_t, Int>;
  const std::optional<Parsed> parsed = cell.empty() ? Parsed{0} : ParseInt<Parsed>(cell);
  value = static_cast<Int>(parsed.value_or(0));
  return parsed.has_value();
}

inline bool FromCell(const std::string& cell, std::optional<uint64_t>& value) {
  return cell.empty() || FromCell(cell, value.emplace());
}

inline bool FromCell(const std::string& cell, std::vector<std::string>& names) {
  for (const std::string_view name : Split(cell, ' ')) {
    if (!name.empty()) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return true;
}

inline std::string ToCell(const std::string& value) { return value; }
std::string ToCell(std::integral auto value) { return std::to_string(value); }
inline std::string ToCell(const std::optional<uint64_t>& value) {
  return value ? ToCell(*value) : "";
}
inline std::string ToCell(const std::vector<std::string>& names) { return Join(names, " "); }

// The members of each struct, in the order of its question's columns.
inline auto CellsOf(std::string& text) { return std::tie(text); }
inline auto CellsOf(ServerFacts& r) {
  return std::tie(r.version, r.host_name, r.fqdn, r.tcp_port, r.uuid, r.user, r.timezone, r.now_ms,
                  r.uptime_s);
}
inline auto CellsOf(ServerMacro& r) { return std::tie(r.name, r.value); }
inline auto CellsOf(ClusterHost& r) {
  return std::tie(r.cluster, r.shard, r.host, r.address, r.port, r.is_local);
}
inline auto CellsOf(ServerDatabase& r) {
  return std::tie(r.name, r.uuid, r.engine, r.path, r.shard, r.replica);
}
inline auto CellsOf(ServerReplica& r) {
  return std::tie(r.database, r.table, r.keeper, r.path, r.replica, r.read_only, r.session_expired,
                  r.queue_size);
}
inline auto CellsOf(ReplicaError& r) {
  return std::tie(r.database, r.table, r.keeper_exception, r.queue_exception);
}
inline auto CellsOf(ServerTable& r) {
  return std::tie(r.database, r.table, r.uuid, r.engine, r.rows, r.drop_at_ms);
}
inline auto CellsOf(ServerColumn& r) { return std::tie(r.database, r.table, r.name, r.type); }
inline auto CellsOf(QueueEntryState& r) {
  return std::tie(r.database, r.table, r.node, r.type, r.part, r.created_ms, r.executing, r.tries,
                  r.exception, r.times_postponed, r.postpone_reason);
}
inline auto CellsOf(MutationState& r) {
  return std::tie(r.database, r.table, r.id, r.command, r.created_ms, r.parts_to_do,
                  r.some_parts_to_do, r.failed_part, r.fail_reason);
}
inline auto CellsOf(RunningQuery& r) {
  return std::tie(r.id, r.user, r.elapsed_ms, r.cancelled, r.query);
}
inline auto CellsOf(TableParts& r) { return std::tie(r.database, r.table, r.parts, r.inactive); }
inline auto CellsOf(InventoryDefinition& r) { return std::tie(r.database, r.table, r.sql, r.uuid); }
inline auto CellsOf(StatementCounts& r) { return std::tie(r.run, r.logged, r.may_detach_database); }

inline std::string WithoutStackTrace(const std::string& exception) {
  return exception.substr(0, exception.find(", Stack trace"));
}

// Masks secrets, and empties the UUID that is all zeros.
template <typename Row>
void Tidy(Row& row) {
  if constexpr (requires { row.uuid; }) row.uuid = RealUuid(row.uuid);
  if constexpr (requires { row.sql; }) row.sql = MaskSecrets(row.sql);
  if constexpr (requires { row.query; }) row.query = MaskSecrets(row.query);
}
inline void Tidy(ServerMacro& row) {
  const std::string setting = SqlIdentifier(row.name) + " = " + SqlString(row.value);
  if (MaskSecrets(setting) != setting) row.value = "[HIDDEN]";
}
inline void Tidy(ReplicaError& row) {
  row.keeper_exception = MaskSecrets(WithoutStackTrace(row.keeper_exception));
  row.queue_exception = MaskSecrets(WithoutStackTrace(row.queue_exception));
}
inline void Tidy(QueueEntryState& row) {
  row.exception = MaskSecrets(WithoutStackTrace(row.exception));
  row.postpone_reason = MaskSecrets(row.postpone_reason);
}
inline void Tidy(MutationState& row) {
  row.fail_reason = MaskSecretsOf(row.command, WithoutStackTrace(row.fail_reason));
  row.command = MaskSecrets(row.command);
}

template <typename Row>
bool FromCells(const std::vector<std::string>& cells, Row& row) {
  size_t next = 0;
  const auto read = [&](auto&... members) { return (FromCell(cells.at(next++), members) && ...); };
  if (!std::apply(read, CellsOf(row))) return false;
  Tidy(row);
  return true;
}

template <typename Row>
std::vector<std::string> ToCells(Row row) {
  const auto write = [](auto&... members) { return std::vector<std::string>{ToCell(members)...}; };
  return std::apply(write, CellsOf(row));
}

template <typename Row>
AnswerSlot SlotOf(std::optional<std::vector<Row>> ServerAnswers::*list) {
  return {[list](const AnswerRows& rows, ServerAnswers& answers) {
            std::vector<Row> parsed(rows.size());
            for (size_t i = 0; i < rows.size(); ++i) {
              if (!FromCells(rows[i], parsed[i])) return false;
            }
            answers.*list = std::move(parsed);
            return true;
          },
          [list](const ServerAnswers& answers) {
            std::optional<AnswerRows> rows;
            if (!(answers.*list)) return rows;
            rows.emplace();
            for (const Row& row : *(answers.*list)) rows->push_back(ToCells(row));
            return rows;
          },
          [list](ServerAnswers& answers) { (answers.*list).reset(); }};
}

inline AnswerSlot SlotOfFacts() {
  return {[](const AnswerRows& rows, ServerAnswers& answers) {
            ServerFacts facts;
            if (rows.size() != 1 || !FromCells(rows[0], facts)) return false;
            answers.facts = std::move(facts);
            return true;
          },
          [](const ServerAnswers& answers) { return AnswerRows{ToCells(answers.facts)}; },
          [](ServerAnswers&) {}};
}

}  // namespace zkch::ask
