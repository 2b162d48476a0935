// The `columns` node of a table, replica or part. See spelling.h for the parser's contract.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/spelling.h"

namespace zkch {

// All text is unescaped, and empty where the column has no such clause.
struct Column {
  std::string name;
  std::string type;
  std::string default_kind;  // DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL.
  std::string default_expression;
  std::string bare_comment;  // As ClickHouse 18 stores it: plain text, without a keyword.

  // Whole SQL clauses, with their keywords.
  std::string comment;     // COMMENT 'text'
  std::string codec;       // CODEC(ZSTD(1))
  std::string statistics;  // STATISTICS(uniq)
  std::string ttl;         // TTL ts + toIntervalDay(1)
  std::string settings;    // SETTINGS (a = 1)

  bool operator==(const Column&) const = default;
};

struct Columns {
  int version = 1;
  std::vector<Column> columns;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const Columns&) const = default;
};

absl::StatusOr<Columns> ParseColumns(std::string_view text);
std::string ToString(const Columns& columns);

// The column's type and clauses as they would follow its name in CREATE TABLE.
std::string ColumnDefinition(const Column& column);

}  // namespace zkch
