// What a CREATE statement makes a name stand for.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/sql/lexer.h"
#include "zkch/sql/ranges.h"

namespace zkch::lifecycle {

// With none of its members set, it holds its own data.
struct Definition {
  // An empty database stands for any.
  std::vector<ObjectName> targets;
  bool targets_may_be_absent = false;
  std::optional<TablePattern> pattern;
  std::string select;                // Of a view.
  std::string database;              // For the names in `select` and `standing` that have none.
  std::vector<std::string> aliases;  // Its own ALIAS columns.

  // SQL that the server runs on its own, of which the query log shows nothing.
  std::string standing;
  bool standing_is_select = false;
  std::string noun;  // "materialized view", "dictionary", ...

  bool operator==(const Definition&) const = default;
};

Definition ParseDefinition(std::string_view sql, const ObjectName& name, const std::string& uuid);

// What a materialized view reads besides the rows that are being inserted.
Definition TriggeredBy(std::string_view select, const std::string& database);

// The text after the first `lead` outside brackets that a query follows. Empty if there is none.
std::string_view QueryAfter(std::string_view lead, std::string_view sql);

}  // namespace zkch::lifecycle
