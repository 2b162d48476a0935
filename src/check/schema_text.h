// What the writers and readers of CREATE statements share.
#pragma once

#include "zkch/check/schema.h"
#include "zkch/model/columns.h"
#include "zkch/sql/lexer.h"

namespace zkch {

inline constexpr std::string_view kSecretsHidden =
    "What may be a secret stands as [HIDDEN], and must be put back; a dump holds it.";

// Always quoted: a column may be called `index` or `null`.
std::string Backquoted(std::string_view name);
std::string QuotedName(const RebuiltSchema& schema);

// 1 for an opening bracket, -1 for a closing one.
int NestingChange(const Token& token);
// Whether text from the tree would stay in its place in a statement.
bool StaysInPlace(std::string_view text);
// Splits at the commas outside brackets.
std::vector<std::string> TopLevelItems(std::string_view list);

// All but the statement: the path, the names, and what there is to say about them.
RebuiltSchema NamedSchema(const Table& table, const SchemaOptions& options);

// The settings without which ClickHouse refuses this schema, each as "name = value".
std::vector<std::string> SettingsToAllow(const TableMetadata& metadata, const Columns& columns);
void ExplainAddedSettings(const std::vector<std::string>& settings,
                          std::vector<std::string>& sentences);

}  // namespace zkch
