// CREATE statements from the definitions that Replicated databases hold, and those of a server.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "check/schema_text.h"
#include "check/statement_checks.h"
#include "zkch/keeper/path.h"
#include "zkch/model/escape.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

struct StoredDefinition {
  const Database* database = nullptr;
  std::string_view table;
  std::string_view sql;  // ATTACH TABLE _ UUID '...' (...) ENGINE = ...
};

bool DefinesTableAt(const StoredDefinition& stored, const Table& table, bool names_agree) {
  const Statement statement = Summarize(stored.sql);
  if (statement.object != "TABLE" || !statement.engine.starts_with("Replicated") ||
      statement.engine_args.size() < 2) {
    return false;
  }
  const std::string& pattern = statement.engine_args[0];
  // Macros fit any table, so the UUID or the name must show that it is this one.
  const bool same_uuid = !statement.uuid.empty() &&
                         (table.path.find(statement.uuid) != std::string::npos ||
                          std::ranges::count(table.replicas, statement.uuid, &Replica::table_uuid));
  return (same_uuid || names_agree) &&
         FitsPattern(absl::StrReplaceAll(pattern, {{"{uuid}", statement.uuid}}), table.path);
}

std::optional<StoredDefinition> FindDefinition(const Cluster& cluster, const Table& table,
                                               const RebuiltSchema& named) {
  for (const Database& database : cluster.databases) {
    const bool nameless = named.database.empty();
    const auto& all = database.definitions;
    const auto [first, last] =
        nameless ? std::pair(all.begin(), all.end()) : all.equal_range(named.table);
    for (auto item = first; item != last; ++item) {
      const StoredDefinition stored{&database, item->first, item->second};
      if (DefinesTableAt(stored, table, !nameless && database.name == named.database))
        return stored;
    }
  }
  return std::nullopt;
}

// Replaces tokens of a statement, and keeps its layout.
class DefinitionEditor {
 public:
  explicit DefinitionEditor(std::string_view sql) : sql_(Trim(sql)) {
    int depth = 0;
    for (const Token& token : Tokenize(sql_)) {
      if (depth == 0) outer_.push_back(token);
      depth += NestingChange(token);
    }
  }

  // ATTACH TABLE _ becomes CREATE TABLE name. False if the text is no such statement.
  bool Name(const std::string& name) {
    const auto blank = Find("_");
    if (!StaysInPlace(sql_) || blank == outer_.end() || !outer_.front().Is("ATTACH")) return false;
    Replace(outer_.front(), "CREATE");
    Replace(*blank, name);
    return true;
  }

  // False if the engine does not start with two literals.
  bool Place(const std::string& path, const std::string& replica) {
    const auto engine = Find("ENGINE");
    if (engine == outer_.end()) return false;
    Lexer lexer(sql_, engine->end());
    std::vector<Token> call(6);  // = Engine ( path , replica
    for (Token& token : call) token = lexer.NextSignificant();
    if (call[3].kind != TokenKind::kString || call[5].kind != TokenKind::kString) return false;
    Replace(call[3], SqlString(path));
    Replace(call[5], SqlString(replica));
    return true;
  }

  // Returns those of `settings` that the statement did not have.
  std::vector<std::string> AddSettings(std::vector<std::string> settings) {
    std::erase_if(settings, [&](std::string_view setting) {
      return Find(setting.substr(0, setting.find(' '))) != outer_.end();
    });
    if (settings.empty()) return settings;
    const bool commented = outer_.size() > 2 && outer_[outer_.size() - 2].Is("COMMENT");
    const size_t end = outer_.size() - (commented ? 2 : 0);
    const size_t at = commented ? Trim(sql_.substr(0, outer_[end].offset)).size() : sql_.size();
    edits_[at] = {0, (Find("SETTINGS") != outer_.end() ? ", " : "\nSETTINGS ") + Join(settings)};
    return settings;
  }

  void WriteTo(RebuiltSchema& schema) const {
    std::string sql;
    size_t done = 0;
    for (const auto& [offset, edit] : edits_) {
      sql.append(sql_.substr(done, offset - done)).append(edit.second);
      done = offset + edit.first;
    }
    sql.append(sql_.substr(done));
    const std::string masked = MaskSecrets(sql);
    if (masked != sql) schema.missing.emplace_back(kSecretsHidden);
    std::vector<std::string> lines;
    for (const std::string_view line : Split(masked, '\n')) lines.push_back(Printable(line));
    schema.sql = Join(lines, "\n");
  }

 private:
  std::vector<Token>::const_iterator Find(std::string_view word) const {
    return std::ranges::find_if(outer_, [&](const Token& token) { return token.Is(word); });
  }
  void Replace(const Token& token, std::string text) {
    edits_[token.offset] = {token.text.size(), std::move(text)};
  }

  std::string_view sql_;
  std::vector<Token> outer_;                                // Those outside all brackets.
  std::map<size_t, std::pair<size_t, std::string>> edits_;  // By offset: length, and new text.
};

std::string DescribeSource(const Database& database) {
  return fmt::format(
      "This is the definition in the Replicated database at {}. A new replica of that database "
      "creates it by itself; run this only in a database of another engine.",
      database.path);
}

std::vector<std::string> SettingsToAllowFor(const Table& table) {
  if (!table.metadata || !table.schema) return {};
  const absl::StatusOr<Columns> columns = ParseColumns(table.schema->columns.data);
  return columns.ok() ? SettingsToAllow(*table.metadata, *columns) : std::vector<std::string>();
}

absl::StatusOr<RebuiltSchema> DatabaseSchema(const Database& database,
                                             const DatabaseReplica& replica, std::string name) {
  ZKCH_ASSIGN_OR_RETURN(const DatabaseReplicaName own, ParseDatabaseReplicaName(replica.name));
  RebuiltSchema schema{.path = database.path, .database = std::move(name), .is_database = true};
  if (schema.database.empty()) {
    schema.database = BaseName(database.path);
    schema.missing.emplace_back(
        "Keeper does not say the database's name, so the end of its path stands for it.");
  }
  schema.missing.push_back(
      fmt::format("Replica {} is still in Keeper. Until it is removed, this fails with "
                  "REPLICA_ALREADY_EXISTS.",
                  replica.name));
  schema.sql =
      fmt::format("CREATE DATABASE {} ENGINE = Replicated({}, {}, {})", Backquoted(schema.database),
                  SqlString(database.path), SqlString(own.shard), SqlString(own.replica));
  return schema;
}

}  // namespace

absl::StatusOr<RebuiltSchema> RebuildSchema(const Cluster& cluster, const Table& table,
                                            const SchemaOptions& options) try {
  RebuiltSchema schema = NamedSchema(table, options);
  const std::optional<StoredDefinition> stored = FindDefinition(cluster, table, schema);
  if (!stored) return RebuildSchema(table, options);
  if (schema.database.empty()) {
    schema.database = stored->database->name;
    schema.table = stored->table;
    schema.missing.erase(schema.missing.begin());
  }
  DefinitionEditor editor(stored->sql);
  if (!editor.Name(QuotedName(schema)) || !editor.Place(table.path, options.replica))
    return RebuildSchema(table, options);
  schema.replicated_database = stored->database->path;
  schema.missing.insert(schema.missing.begin(), DescribeSource(*stored->database));
  ExplainAddedSettings(editor.AddSettings(SettingsToAllowFor(table)), schema.missing);
  editor.WriteTo(schema);
  return schema;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<RebuiltSchema> DefinitionNamed(const Cluster& cluster, std::string_view name) try {
  for (const Database& database : cluster.databases) {
    if (!name.starts_with(database.name + ".")) continue;
    const auto found =
        database.definitions.find(std::string(name.substr(database.name.size() + 1)));
    if (found == database.definitions.end()) continue;
    RebuiltSchema schema{
        .path = ChildPath(database.path, "metadata/" + EscapeFileName(found->first)),
        .missing = {DescribeSource(database)},
        .database = database.name,
        .table = found->first,
        .replicated_database = database.path};
    DefinitionEditor editor(found->second);
    if (!editor.Name(QuotedName(schema)))
      return absl::DataLossError(schema.path + " does not hold a well-formed definition");
    editor.WriteTo(schema);
    return schema;
  }
  return Error(absl::StatusCode::kNotFound, "no Replicated database defines '{}'", name);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::vector<RebuiltSchema>> RebuildServerSchemas(const Cluster& cluster,
                                                                const Servers& servers,
                                                                const Server& server) try {
  std::vector<RebuiltSchema> tables;
  std::map<std::string, std::string> local_names;  // Of Replicated databases, by path.
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) {
      if (!replica.address || servers.Of(replica) != &server) continue;
      ZKCH_ASSIGN_OR_RETURN(tables.emplace_back(), RebuildSchema(cluster, table, {replica.name}));
      local_names[tables.back().replicated_database] = tables.back().database;
    }
  }
  std::vector<RebuiltSchema> schemas;
  std::set<std::string> replicated;
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      if (servers.Of(replica) != &server) continue;
      const std::string& name = local_names.try_emplace(database.path, database.name).first->second;
      ZKCH_ASSIGN_OR_RETURN(schemas.emplace_back(), DatabaseSchema(database, replica, name));
      replicated.insert(schemas.back().database);
    }
  }
  std::set<std::string> plain;
  for (RebuiltSchema& table : tables) {
    table.comes_with_database = replicated.contains(table.database);
    if (table.comes_with_database || !plain.insert(table.database).second) continue;
    schemas.push_back({.sql = "CREATE DATABASE IF NOT EXISTS " + Backquoted(table.database),
                       .database = table.database,
                       .is_database = true});
  }
  std::ranges::move(tables, std::back_inserter(schemas));
  return schemas;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
