#include "check/schema_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr uint64_t kLeastGranularityBytes = 1024;
constexpr uint64_t kAggregatingMode = 3;
constexpr const char* kAllowDimensions = "allow_dimensions_outside_sorting_key = 1";

bool HasWord(std::string_view text, std::string_view word) {
  return std::ranges::any_of(Tokenize(text), [&](const Token& token) { return token.Is(word); });
}

// ClickHouse now refuses by default some types that it once took.
void AllowType(const std::string& type, std::set<std::string>& settings) {
  constexpr int64_t kLongestFixedString = 256;
  const std::vector<Token> tokens = Tokenize(type);
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (!tokens[i + 1].Is("(")) continue;
    const Token& inner =
        tokens[tokens[i + 2].Is("Nullable") && i + 4 < tokens.size() ? i + 4 : i + 2];
    if (tokens[i].Is("Nested")) settings.insert("flatten_nested = 0");
    if (tokens[i].Is("LowCardinality") && !inner.Is("String"))
      settings.insert("allow_suspicious_low_cardinality_types = 1");
    if (tokens[i].Is("FixedString") && ParseInt(inner.text).value_or(0) > kLongestFixedString) {
      settings.insert("allow_suspicious_fixed_string_types = 1");
    }
  }
}

// The columns that the keys read. `n.x` is a column of its own, and not the whole of `n`.
std::set<std::string> NamesInKeys(std::string_view keys) {
  std::set<std::string> names;
  const std::vector<Token> tokens = Tokenize(keys);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].IsName()) continue;
    std::string name = Unquote(tokens[i]);
    for (; i + 2 < tokens.size() && tokens[i + 1].Is("."); i += 2)
      name += "." + Unquote(tokens[i + 2]);
    if (i + 1 == tokens.size() || !tokens[i + 1].Is("(")) names.insert(std::move(name));
  }
  return names;
}

// Whether a merge would keep an arbitrary value of some column beside the aggregates.
bool HasDimensionOutsideKeys(const Columns& columns, const std::set<std::string>& in_keys) {
  const auto is_aggregate = [](const Column& column) {
    return column.type.starts_with("AggregateFunction(") ||
           column.type.starts_with("SimpleAggregateFunction(");
  };
  return std::ranges::any_of(columns.columns, is_aggregate) &&
         std::ranges::any_of(columns.columns, [&](const Column& column) {
           const bool inserted = column.default_kind.empty() || column.default_kind == "DEFAULT";
           return inserted && !is_aggregate(column) && !in_keys.contains(column.name);
         });
}

}  // namespace

std::string Backquoted(std::string_view name) {
  const std::string quoted = SqlIdentifier(name);
  return quoted.starts_with('`') ? quoted : "`" + quoted + "`";
}

int NestingChange(const Token& token) {
  return token.Is("(") || token.Is("[") ? 1 : token.Is(")") || token.Is("]") ? -1 : 0;
}

bool StaysInPlace(std::string_view text) {
  int depth = 0;
  Lexer lexer(text);
  for (Token token; depth >= 0 && (token = lexer.Next()).kind != TokenKind::kEnd;) {
    if (token.kind == TokenKind::kError || token.kind == TokenKind::kComment || token.Is(";"))
      return false;
    depth += NestingChange(token);
  }
  return depth == 0;
}

std::vector<std::string> TopLevelItems(std::string_view list) {
  std::vector<std::string> items;
  size_t start = 0;
  int depth = 0;
  for (const Token& token : Tokenize(list)) {
    depth += NestingChange(token);
    if (depth != 0 || !token.Is(",")) continue;
    items.emplace_back(Trim(list.substr(start, token.offset - start)));
    start = token.end();
  }
  if (!list.empty()) items.emplace_back(Trim(list.substr(start)));
  return items;
}

std::string QuotedName(const RebuiltSchema& schema) {
  return (schema.database.empty() ? "" : Backquoted(schema.database) + ".") +
         Backquoted(schema.table);
}

RebuiltSchema NamedSchema(const Table& table, const SchemaOptions& options) {
  RebuiltSchema schema{.path = table.path, .table = std::string(BaseName(table.path))};
  // Replicas may call the table differently. The one that is made anew keeps its own name for it.
  const auto rank = [&](const Replica& replica) {
    return std::tuple(replica.address.has_value(), replica.name == options.replica, replica.active);
  };
  const auto best = std::ranges::max_element(table.replicas, {}, rank);
  if (best != table.replicas.end() && best->address) {
    schema.database = best->address->database;
    schema.table = best->address->table;
  } else {
    schema.missing.emplace_back(
        "No replica says the table's name, so the end of its path stands for it.");
  }
  if (std::ranges::count(table.replicas, options.replica, &Replica::name) > 0) {
    schema.missing.push_back(
        fmt::format("Replica {} is still in Keeper. Until it is removed, this fails with "
                    "REPLICA_ALREADY_EXISTS.",
                    options.replica));
  }
  return schema;
}

std::vector<std::string> SettingsToAllow(const TableMetadata& metadata, const Columns& columns) {
  std::set<std::string> needed;
  const std::string keys =
      Join({metadata.partition_key, metadata.primary_key, metadata.sorting_key});
  std::set<std::string> words;
  for (const Token& token : Tokenize(keys)) words.insert(Unquote(token));
  for (const Column& column : columns.columns) {
    AllowType(column.type, needed);
    if (words.contains(column.name) && HasWord(column.type, "Nullable"))
      needed.insert("allow_nullable_key = 1");
  }
  if (metadata.mode == kAggregatingMode &&
      HasDimensionOutsideKeys(columns, NamesInKeys(keys + ", " + Backquoted(metadata.date_column))))
    needed.insert(kAllowDimensions);
  if (HasWord(keys, "DESC")) needed.insert("allow_experimental_reverse_key = 1");
  if (metadata.data_format_version == 0)
    needed.insert("allow_deprecated_syntax_for_merge_tree = 1");
  if (!metadata.projections.empty() && metadata.mode != 0)
    needed.insert("deduplicate_merge_projection_mode = 'rebuild'");
  const uint64_t bytes = metadata.granularity_bytes;
  if (bytes != 0 && bytes < kLeastGranularityBytes)
    needed.insert(fmt::format("min_index_granularity_bytes = {}", bytes));
  return {needed.begin(), needed.end()};
}

void ExplainAddedSettings(const std::vector<std::string>& settings,
                          std::vector<std::string>& sentences) {
  if (settings.empty()) return;
  sentences.push_back(fmt::format(
      "Not from Keeper, but added so that ClickHouse takes the schema: {}.", Join(settings)));
  if (std::ranges::count(settings, std::string_view(kAllowDimensions)) > 0) {
    sentences.emplace_back(
        "For a server older than 26.7, leave allow_dimensions_outside_sorting_key out.");
  }
}

}  // namespace zkch
