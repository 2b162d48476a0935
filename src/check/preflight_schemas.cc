// Statements that a table's schema in Keeper will fail.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/column_types.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "check/preflight_checks.h"
#include "check/schema_text.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr const char* kSchemaHeading = "The table's schema";

bool IsOneOfWords(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// The tokens outside all brackets, and the outermost brackets themselves.
std::vector<Token> OutermostTokens(std::string_view sql) {
  std::vector<Token> tokens;
  int depth = 0;
  for (const Token& token : Tokenize(sql)) {
    const int before = std::exchange(depth, depth + NestingChange(token));
    if (before == 0 || depth == 0) tokens.push_back(token);
  }
  return tokens;
}

std::vector<std::string> ItemsInFirstBrackets(std::string_view sql) {
  const std::vector<Token> tokens = OutermostTokens(sql);
  const auto open = std::ranges::find_if(tokens, [](const Token& token) {
    return IsOneOfWords(token, {"(", "ENGINE", "AS"});
  });
  if (tokens.end() - open < 2 || !open->Is("(")) return {};
  return TopLevelItems(sql.substr(open->end(), (open + 1)->offset - open->end()));
}

// Its name, type, kind of default, and whether it has a codec. The type is empty where ClickHouse
// works it out.
std::optional<Column> ReadWrittenColumn(std::string_view item) {
  const std::vector<Token> tokens = OutermostTokens(item);
  if (tokens.size() < 2 ||
      IsOneOfWords(tokens[0], {"INDEX", "PROJECTION", "CONSTRAINT", "PRIMARY", "FOREIGN"})) {
    return std::nullopt;
  }
  Column column{Unquote(tokens[0])};
  auto type = tokens.begin() + 1;
  for (; tokens.end() - type > 2 && type->Is("."); type += 2) column.name += "." + Unquote(type[1]);
  const auto rest = std::find_if(type, tokens.end(), [](const Token& token) {
    return IsOneOfWords(
        token, {"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "AUTO_INCREMENT", "COMMENT",
                "CODEC", "TTL", "STATISTICS", "SETTINGS", "NULL", "NOT", "COLLATE", "PRIMARY"});
  });
  if (rest != type) column.type = item.substr(type->offset, (rest - 1)->end() - type->offset);
  for (auto token = rest; token != tokens.end(); ++token) {
    for (const char* kind : {"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL"}) {
      if (token->Is(kind) && column.default_kind.empty()) column.default_kind = kind;
    }
    if (token->Is("CODEC") && token + 1 != tokens.end() && token[1].Is("(")) column.codec = "CODEC";
    if (!token->Is("NULL") || IsOneOfWords(token[-1], {"NOT", "DEFAULT", "IS"})) continue;
    // After a default, NULL may be part of the expression.
    column.type = token == rest && rest != type ? "Nullable(" + column.type + ")" : "";
  }
  return column;
}

// As ClickHouse would store them beside `stored`, which shows whether Nested is flattened.
std::vector<Column> WrittenColumns(const Statement& statement,
                                   const std::map<std::string, const Column*>& stored) {
  std::vector<Column> columns;
  for (const std::string& item : ItemsInFirstBrackets(statement.masked_sql)) {
    std::optional<Column> column = ReadWrittenColumn(item);
    if (!column) continue;
    if (!column->type.starts_with("Nested") || stored.contains(column->name)) {
      columns.push_back(*std::move(column));
      continue;
    }
    for (const std::string& field : ItemsInFirstBrackets(column->type)) {
      if (const std::optional<Column> inner = ReadWrittenColumn(field))
        columns.push_back({.name = column->name + "." + inner->name,
                           .type = "Array(" + inner->type + ")",
                           .codec = column->codec});
    }
  }
  if (statement.masked_sql.find("data_type_default_nullable") != std::string::npos) {
    for (Column& column : columns) column.type.clear();
  }
  return columns;
}

// Old servers store MATERIALIZED and ALIAS columns last, so only the others have a sure order.
std::vector<std::string> InsertedNames(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.default_kind.empty() || column.default_kind == "DEFAULT")
      names.push_back(column.name);
  }
  return names;
}

std::vector<std::string> ColumnDifferences(const Statement& statement, const Columns& stored) {
  std::map<std::string, const Column*> unmatched;
  for (const Column& column : stored.columns) unmatched[column.name] = &column;
  const std::vector<Column> written = WrittenColumns(statement, unmatched);
  if (written.empty()) return {};
  std::vector<std::string> differences;
  for (const Column& ours : written) {
    const auto found = unmatched.extract(ours.name);
    const Column* theirs = found ? found.mapped() : nullptr;
    if (theirs == nullptr) {
      differences.push_back(fmt::format("Only the statement has the column {}.", ours.name));
    } else if (TypesSurelyDiffer(ours.type, theirs->type)) {
      differences.push_back(fmt::format("{} is {} in the statement, and {} in Keeper.", ours.name,
                                        ours.type, MaskSecrets(theirs->type)));
    } else if (ours.default_kind != theirs->default_kind) {
      const auto kind = [](const Column& column) {
        return column.default_kind.empty() ? "no default" : column.default_kind;
      };
      differences.push_back(fmt::format("{} has {} in the statement, and {} in Keeper.", ours.name,
                                        kind(ours), kind(*theirs)));
    } else if (ours.codec.empty() != theirs->codec.empty()) {
      differences.push_back(fmt::format("{} has a codec only in {}.", ours.name,
                                        ours.codec.empty() ? "Keeper" : "the statement"));
    }
  }
  for (const auto& [name, column] : unmatched)
    differences.push_back(fmt::format("Only Keeper has the column {}.", name));
  if (differences.empty() && InsertedNames(written) != InsertedNames(stored.columns)) {
    differences.push_back(
        fmt::format("Keeper has them in another order: {}.", Join(InsertedNames(stored.columns))));
  }
  return differences;
}

}  // namespace

void CheckCreatedColumns(Objections& out, const Statement& statement, const Table& table) {
  // ClickHouse removes the remains of a dropped table, and does not compare them.
  if (statement.object != "TABLE" || !table.schema || !table.replicas_stat) return;
  const absl::StatusOr<Columns> stored = ParseColumns(table.schema->columns.data);
  if (!stored.ok() || !stored->not_understood.empty()) return;
  out.Unseen(
      "Of a CREATE at an existing path, only the columns' names, order, types and kinds of default "
      "were compared. Keys, expressions and the choice of codecs must match too.");
  std::vector<std::string> differences = ColumnDifferences(statement, *stored);
  if (differences.empty()) return;
  if (statement.conditional)
    differences.emplace_back("IF NOT EXISTS spares only the servers that have the table already.");
  out.Add({.kind = "columns-differ",
           .path = table.path,
           .summary = fmt::format("The columns differ from those of {} at this path, so the CREATE "
                                  "fails with INCOMPATIBLE_COLUMNS.",
                                  TableLabel(table)),
           .evidence = std::move(differences),
           .group = kSchemaHeading,
           .steps = {ZkchStep(out.options(), Effect::kReads, {"zkch", "schema", table.path},
                              "For a new table, choose another path. For a new replica of this "
                              "one, use the statement that this prints:")}});
}

bool ChangesSchema(const Statement& statement) {
  if (statement.object == "INDEX") return true;
  if (statement.verb != "ALTER" || statement.object != "TABLE") return false;
  const std::vector<Token> tokens = OutermostTokens(statement.masked_sql);
  return std::ranges::adjacent_find(tokens, [](const Token& verb, const Token& object) {
           return IsOneOfWords(verb, {"ADD", "DROP", "RENAME", "MODIFY", "REMOVE", "ALTER"}) &&
                  IsOneOfWords(object, {"COLUMN", "INDEX", "PROJECTION", "CONSTRAINT", "TTL",
                                        "ORDER", "SAMPLE", "STATISTICS"});
         }) != tokens.end();
}

void CheckSchemaVersions(Objections& out, const Table& table) {
  if (!table.schema || out.cluster().FindGapIn(table.path) != nullptr) return;
  DoctorFindings findings(out.ownership());
  CheckSchemas(findings, table);
  for (Finding& finding : findings.Take()) {
    finding.group = kSchemaHeading;
    out.Add(std::move(finding));
  }
}

}  // namespace zkch
