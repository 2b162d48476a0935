#include "zkch/check/schema.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/schema_text.h"
#include "zkch/keeper/path.h"
#include "zkch/model/columns.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

// By TableMetadata::mode. No release has a 4.
constexpr std::string_view kMergeKinds[] = {
    "",         "Collapsing",          "Summing",   "Aggregating", "", "Replacing",
    "Graphite", "VersionedCollapsing", "Coalescing"};
constexpr uint64_t kDefaultGranularity = 8192;
constexpr uint64_t kDefaultGranularityBytes = 10 << 20;

// In `p INDEX a, b TYPE basic` the comma starts no new projection.
std::vector<std::string> ProjectionItems(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string& item : TopLevelItems(list)) {
    const std::vector<Token> tokens = Tokenize(item);
    const bool starts = tokens.size() > 2 &&
                        (tokens[1].Is("INDEX") || tokens[2].Is("SELECT") || tokens[2].Is("WITH"));
    if (starts || items.empty()) {
      items.push_back(item);
    } else {
      items.back() += ", " + item;
    }
  }
  return items;
}

// Keeper holds a key as the list of its elements.
std::string KeyExpression(const std::string& list) {
  if (TopLevelItems(list).size() > 1) return "(" + list + ")";
  const bool wrap = list.empty() || list.starts_with('(') || list.starts_with("tuple(");
  return wrap ? "tuple(" + list + ")" : list;
}

class SchemaWriter {
 public:
  SchemaWriter(const Table& table, TableMetadata metadata, Columns columns)
      : table_(table), metadata_(std::move(metadata)), columns_(std::move(columns)) {}

  absl::StatusOr<RebuiltSchema> Run(const SchemaOptions& options) && {
    if (metadata_.mode >= std::size(kMergeKinds) || (metadata_.mode != 0 && kind().empty())) {
      return Error(absl::StatusCode::kDataLoss, "mode {} is no known kind of MergeTree",
                   metadata_.mode);
    }
    Missing(
        "Keeper does not hold the table's SETTINGS (such as storage_policy) other than its "
        "granularity, its COMMENT, or the macros that its path was written with.");
    RebuiltSchema rebuilt = NamedSchema(table_, options);
    std::string sql = fmt::format("CREATE TABLE {}{}\n(\n    ", QuotedName(rebuilt), Uuid(options));
    sql += Join(Elements(), ",\n    ");
    sql += fmt::format("\n)\nENGINE = Replicated{}MergeTree({})", kind(),
                       Join(EngineArguments(options)));
    if (!old_syntax()) sql += Clauses();
    if (const std::vector<std::string> settings = Settings(); !settings.empty())
      sql += "\nSETTINGS " + Join(settings);
    if (!metadata_.not_understood.empty() || !columns_.not_understood.empty()) {
      Missing("Part of the schema is in a newer format and was left out; `zkch show` prints it.");
    }
    if (masked_) Missing(std::string(kSecretsHidden));
    if (malformed_)
      return absl::DataLossError("its schema holds text that is not a well-formed expression");
    rebuilt.sql = std::move(sql);
    rebuilt.missing.insert(rebuilt.missing.begin(), missing_.begin(), missing_.end());
    return rebuilt;
  }

 private:
  std::string_view kind() const { return kMergeKinds[metadata_.mode]; }
  bool old_syntax() const { return metadata_.data_format_version == 0; }
  void Missing(std::string sentence) { missing_.push_back(std::move(sentence)); }

  // Every piece of SQL from the tree passes through here. In a literal, \x1b means what it
  // replaces.
  std::string Piece(const std::string& text) {
    malformed_ |= !StaysInPlace(text);
    const std::string masked = MaskSecrets(text);
    masked_ |= masked != text;
    return Printable(masked);
  }

  // A replica that is made anew keeps the UUID that its path was made from.
  std::string Uuid(const SchemaOptions& options) const {
    const auto old = std::ranges::find(table_.replicas, options.replica, &Replica::name);
    if (old == table_.replicas.end() || !IsUuid(old->table_uuid)) return "";
    const bool in_path = table_.path.find(old->table_uuid) != std::string::npos;
    return in_path ? " UUID " + SqlString(old->table_uuid) : "";
  }

  std::vector<std::string> Elements() {
    std::vector<std::string> elements;
    elements.reserve(columns_.columns.size());
    for (const Column& column : columns_.columns) {
      elements.push_back(Backquoted(column.name) + " " + Piece(ColumnDefinition(column)));
    }
    for (const std::string& item : TopLevelItems(metadata_.indices))
      elements.push_back("INDEX " + Piece(item));
    for (const std::string& item : ProjectionItems(metadata_.projections))
      elements.push_back("PROJECTION " + Piece(item));
    for (const std::string& item : TopLevelItems(metadata_.constraints))
      elements.push_back("CONSTRAINT " + Piece(item));
    return elements;
  }

  std::vector<std::string> EngineArguments(const SchemaOptions& options) {
    std::vector<std::string> arguments{SqlString(table_.path), SqlString(options.replica)};
    if (old_syntax()) {
      arguments.push_back(Backquoted(metadata_.date_column));
      if (!metadata_.sampling_expression.empty())
        arguments.push_back(Piece(metadata_.sampling_expression));
      arguments.push_back(Piece(KeyExpression(metadata_.primary_key)));
      arguments.push_back(std::to_string(metadata_.index_granularity));
    }
    for (const std::string* column :
         {&metadata_.sign_column, &metadata_.version_column, &metadata_.is_deleted_column}) {
      if (!column->empty()) arguments.push_back(Backquoted(*column));
    }
    if (!metadata_.columns_to_sum.empty()) {
      std::vector<std::string> summed;
      for (const std::string_view name : Split(metadata_.columns_to_sum, ','))
        summed.push_back(Backquoted(name));
      arguments.push_back("(" + Join(summed) + ")");
    }
    if (kind() == "Graphite") {
      arguments.emplace_back("'graphite_rollup'");
      Missing(
          "Keeper does not name the rollup's section of the configuration; graphite_rollup is a "
          "guess.");
    }
    if (metadata_.merge_parameters_version < 2) AddUnrecordedArguments(arguments);
    return arguments;
  }

  // Older servers record the sign column alone, and so would not notice a replica that merges
  // differently.
  void AddUnrecordedArguments(std::vector<std::string>& arguments) {
    if (kind() == "Replacing" || kind() == "Summing") {
      Missing(fmt::format(
          "Keeper does not hold this table's {}. If it has any, add them to the engine: "
          "without them the replica is accepted, but merges rows differently.",
          kind() == "Summing" ? "columns to sum" : "version and is_deleted columns"));
    } else if (kind() == "VersionedCollapsing") {
      arguments.emplace_back("<version column>");
      Missing("Keeper does not hold this table's version column. Fill it in.");
    }
  }

  std::string Clauses() {
    std::string sql;
    const auto add = [&](std::string_view keyword, const std::string& text) {
      if (!text.empty()) sql += fmt::format("\n{} {}", keyword, Piece(text));
    };
    if (!metadata_.partition_key.empty())
      add("PARTITION BY", KeyExpression(metadata_.partition_key));
    if (!metadata_.sorting_key.empty()) add("PRIMARY KEY", KeyExpression(metadata_.primary_key));
    add("ORDER BY", KeyExpression(metadata_.sorting_key.empty() ? metadata_.primary_key
                                                                : metadata_.sorting_key));
    add("SAMPLE BY", metadata_.sampling_expression);
    add("TTL", metadata_.ttl);
    return sql;
  }

  // The granularity, and the switches without which ClickHouse refuses this schema.
  std::vector<std::string> Settings() {
    std::vector<std::string> settings = SettingsToAllow(metadata_, columns_);
    ExplainAddedSettings(settings, missing_);
    const uint64_t bytes = metadata_.granularity_bytes;
    if (old_syntax()) return settings;
    if (metadata_.index_granularity != kDefaultGranularity)
      settings.push_back(fmt::format("index_granularity = {}", metadata_.index_granularity));
    if (bytes != kDefaultGranularityBytes)
      settings.push_back(fmt::format("index_granularity_bytes = {}", bytes));
    if (bytes == 0)
      Missing("For a server too old to know index_granularity_bytes, leave that setting out.");
    return settings;
  }

  const Table& table_;
  const TableMetadata metadata_;
  const Columns columns_;
  std::vector<std::string> missing_;
  bool masked_ = false;
  bool malformed_ = false;
};

bool IsWhole(const std::optional<Schema>& schema) {
  return schema && !schema->metadata.data.empty() && !schema->columns.data.empty();
}

absl::StatusOr<RebuiltSchema> RebuildFrom(const Table& table, const Schema& schema,
                                          const SchemaOptions& options) {
  absl::StatusOr<TableMetadata> metadata = ParseTableMetadata(schema.metadata.data);
  absl::StatusOr<Columns> columns = ParseColumns(schema.columns.data);
  if (!metadata.ok()) return absl::DataLossError(metadata.status().message());
  if (!columns.ok()) return absl::DataLossError(columns.status().message());
  if (metadata->version != 1 || columns->columns.empty())
    return absl::DataLossError("its schema is in an unknown format");
  return SchemaWriter(table, *std::move(metadata), *std::move(columns)).Run(options);
}

}  // namespace

absl::StatusOr<RebuiltSchema> RebuildSchema(const Table& table, const SchemaOptions& options) try {
  const Replica* donor = nullptr;
  for (const Replica& replica : table.replicas) {
    if (IsWhole(table.schema) || !IsWhole(replica.schema)) continue;
    if (donor == nullptr || donor->schema->version < replica.schema->version) donor = &replica;
  }
  absl::StatusOr<RebuiltSchema> rebuilt =
      absl::DataLossError("neither it nor a replica has `metadata` and `columns`");
  if (donor != nullptr || IsWhole(table.schema)) {
    rebuilt = RebuildFrom(table, donor != nullptr ? *donor->schema : *table.schema, options);
  }
  if (!rebuilt.ok()) return Annotate(rebuilt.status(), "cannot rebuild " + table.path);
  if (donor != nullptr) {
    rebuilt->missing.push_back(fmt::format(
        "The table's own schema is gone. This is the copy of replica {}, which may be older.",
        donor->name));
  }
  return rebuilt;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
