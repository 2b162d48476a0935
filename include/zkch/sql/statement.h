// What a statement is about, as far as its tokens tell. Pure and thread-safe.
//
// This is no parser: a statement that ClickHouse would reject may still get a summary.
#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// Unquoted. A database has no `table`, and an unqualified table no `database`.
struct ObjectName {
  std::string database;
  std::string table;

  auto operator<=>(const ObjectName&) const = default;
};

// "db.table", "table" or "db".
std::string ToString(const ObjectName& name);

// Members that do not apply, or could not be made out, are empty.
struct Statement {
  std::string verb;    // In upper case: CREATE, DROP, ALTER, TRUNCATE, ...
  std::string object;  // TABLE, VIEW, DICTIONARY, DATABASE, INDEX, USER, ...
  // The tables, views, dictionaries or databases acted on: unquoted, qualified as written.
  std::vector<std::string> targets;
  std::string cluster;
  std::string engine;
  // Source text, unquoted if it is a string literal. May hold secrets.
  std::vector<std::string> engine_args;

  std::vector<ObjectName> names;  // The targets in parts, since a name may hold a dot.
  std::string action;             // Of a SYSTEM statement with a target: "SYNC REPLICA".
  std::string uuid;
  ObjectName copied_from;    // CREATE TABLE ... AS other
  bool conditional = false;  // IF [NOT] EXISTS
  bool replaces = false;     // [CREATE OR] REPLACE
  std::string masked_sql;    // Set by SummarizeScript alone.

  // CREATE, ATTACH or REPLACE of a table, view or database.
  bool defines() const;
};

// Of the first statement in `sql`. Never fails.
Statement Summarize(std::string_view sql);

// One summary for each statement between semicolons, fit to show: secrets are masked as by
// MaskSecrets, in `engine_args` too. InvalidArgument, naming the line, for an unclosed quote,
// comment or bracket and for an unknown verb; and if there is no statement.
absl::StatusOr<std::vector<Statement>> SummarizeScript(std::string_view sql);

}  // namespace zkch
