#include "check/column_uses.h"

#include <algorithm>

#include "base/text.h"
#include "zkch/model/columns.h"
#include "zkch/model/table_metadata.h"
#include "zkch/sql/lexer.h"

namespace zkch {

std::set<std::string> ColumnsNamedBy(const Mutation& mutation, std::string_view verb) {
  const std::vector<Token> tokens = Tokenize(mutation.commands);
  std::set<std::string> names;
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (!tokens[i].Is(verb) || !tokens[i + 1].Is("COLUMN")) continue;
    names.insert(Unquote(tokens[tokens[i + 2].Is("IF") && i + 4 < tokens.size() ? i + 4 : i + 2]));
  }
  return names;
}

std::vector<std::string> UsesOfColumns(const Schema& schema, const std::set<std::string>& columns) {
  std::vector<std::string> uses;
  const auto check = [&](std::string use, const std::string& sql) {
    if (std::ranges::any_of(Tokenize(sql), [&](const Token& token) {
          return token.IsName() && columns.contains(Unquote(token));
        })) {
      uses.push_back(std::move(use));
    }
  };
  for (const Column& column : ParseColumns(schema.columns.data).value_or(Columns{}).columns)
    check("the column " + Printable(column.name), column.default_expression + " " + column.ttl);
  const TableMetadata metadata = ParseTableMetadata(schema.metadata.data).value_or(TableMetadata{});
  check("the TTL", metadata.ttl);
  check("an index", metadata.indices);
  check("a projection", metadata.projections);
  check("a constraint", metadata.constraints);
  return uses;
}

}  // namespace zkch
