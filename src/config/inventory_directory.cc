#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "config/inventory_forms.h"
#include "model/tree_engines.h"
#include "zkch/model/escape.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/secrets.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

namespace fs = std::filesystem;
using State = InventoryItem::State;

constexpr size_t kMaxDefinitionBytes = size_t{64} << 20;

// The UUID after the name, and that of a materialized view's inner table.
std::vector<std::string> UuidsIn(std::string_view sql) {
  std::vector<std::string> uuids;
  const std::vector<Token> tokens = Tokenize(sql);
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1].Is("UUID") && tokens[i].kind == TokenKind::kString)
      uuids.push_back(RealUuid(Unquote(tokens[i])));
  }
  return uuids;
}

// A definition that ends early may have lost the very arguments that name a replica.
bool EndsEarly(std::string_view sql, const Statement& statement) {
  int depth = 0;
  bool has_engine = !statement.engine.empty();
  bool after_clauses = false;
  for (const Token& token : Tokenize(sql)) {
    if (token.kind == TokenKind::kError) return true;
    depth += token.Is("(") ? 1 : token.Is(")") ? -1 : 0;
    has_engine |= depth == 0 && token.Is("AS");
    after_clauses |= depth == 0 && token.Is("ORDER");
  }
  const bool cut_engine = std::string_view("ReplicatedMergeTree").starts_with(statement.engine) ||
                          statement.engine.starts_with("Replicated");
  if (statement.object == "TABLE" && !statement.engine.empty() && cut_engine) {
    return depth != 0 || (statement.engine_args.empty() && !after_clauses);
  }
  return depth != 0 || (statement.object == "TABLE" && !has_engine);
}

class DirectoryReader {
 public:
  explicit DirectoryReader(const std::string& path) : root_(path), inventory_{path} {}

  absl::StatusOr<Inventory> Run() {
    std::error_code ignored;
    if (!fs::is_directory(root_ / "metadata", ignored)) {
      return BadInput("{} is not a ClickHouse data directory: it has no metadata/", root_.string());
    }
    ZKCH_ASSIGN_OR_RETURN(const std::set<std::string> names, ListNames(root_ / "metadata"));
    inventory_.other_tables.emplace();
    // A copy of the metadata alone lacks this file.
    inventory_.server_uuid = RealUuid(Trim(ReadTextFile(root_ / "uuid", 1024).value_or("")));
    std::set<std::string> databases;
    for (const std::string& name : names) {
      // Names are escaped, so a dot can only start a suffix.
      if (name.ends_with(".sql") || name.find('.') == std::string::npos)
        databases.insert(name.substr(0, name.find('.')));
    }
    if (databases.empty()) return BadInput("{} holds no database", (root_ / "metadata").string());
    for (const std::string& name : databases)
      ZKCH_RETURN_IF_ERROR(AddDatabase(name, names.contains(name + ".sql")));
    if (fs::exists(fs::symlink_status(root_ / "metadata_dropped", ignored))) {
      ZKCH_RETURN_IF_ERROR(AddDropped());
    } else if (delays_drops_ && !fs::exists(root_ / "store", ignored)) {
      return BadInput(
          "{} is a copy without metadata_dropped/, so tables that wait to be dropped would seem "
          "absent; copy that too, or create it if the server has none",
          root_.string());
    }
    return std::move(inventory_);
  }

 private:
  void NoteTime(const fs::path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return;
    inventory_.taken_ms = std::max(
        inventory_.taken_ms, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
  }

  absl::StatusOr<std::set<std::string>> ListNames(const fs::path& directory) {
    NoteTime(directory);
    std::set<std::string> names;
    std::error_code error;
    for (fs::directory_iterator item(directory, error), end; !error && item != end;
         item.increment(error)) {
      if (!item->path().filename().string().starts_with('.')) names.insert(item->path().filename());
    }
    if (error) return BadInput("cannot read {}: {}", directory.string(), Lower(error.message()));
    return names;
  }

  struct Definition {
    Statement statement;
    std::vector<std::string> uuids;
    bool names_disk = false;
    std::string sql;
  };

  absl::StatusOr<Definition> ReadDefinition(const fs::path& file) {
    NoteTime(file);
    ZKCH_ASSIGN_OR_RETURN(const std::string sql, ReadTextFile(file, kMaxDefinitionBytes));
    Definition definition{
        Summarize(sql), UuidsIn(sql),
        std::ranges::any_of(Tokenize(sql), [](const Token& token) { return token.Is("disk"); }),
        sql};
    const std::string& verb = definition.statement.verb;
    if ((verb != "ATTACH" && verb != "CREATE") || definition.statement.object.empty() ||
        EndsEarly(sql, definition.statement)) {
      return BadInput("{} is not a whole ATTACH or CREATE statement", file.string());
    }
    return definition;
  }

  void Add(InventoryItem item, const Definition& definition) {
    const Statement& statement = definition.statement;
    // A view's inner table has a file of its own.
    if (!statement.engine.starts_with("Replicated") || statement.object == "VIEW") {
      if (!item.table.empty() && item.state != State::kDropped && item.database != "system") {
        inventory_.definitions.push_back(
            {item.database, item.table, MaskSecrets(definition.sql), statement.uuid});
      }
      if (statement.object == "TABLE" && MayUseSharedTree(statement.engine)) {
        if (item.uuid.empty()) item.uuid = RealUuid(statement.uuid);
        item.engine = statement.engine;
        inventory_.other_tables->push_back(std::move(item));
      }
      return;
    }
    if (!definition.uuids.empty()) item.uuid = definition.uuids.front();
    // With default arguments, the first ones that are given are columns.
    const std::vector<std::string>& arguments = statement.engine_args;
    if (!arguments.empty() && arguments[0].find_first_of("/{") != std::string::npos) {
      item.path = arguments[0];
      if (arguments.size() > 1 && !item.table.empty()) item.replica = arguments[1];
    }
    inventory_.items.push_back(std::move(item));
  }

  absl::Status AddDatabase(const std::string& name, bool has_file) {
    fs::path directory = root_ / "metadata" / name;
    std::error_code ignored;
    if (has_file) {
      ZKCH_ASSIGN_OR_RETURN(const Definition definition,
                            ReadDefinition(directory.string() + ".sql"));
      Add({.database = UnescapeFileName(name)}, definition);
      const std::string uuid = definition.uuids.empty() ? "" : definition.uuids.front();
      // The link to it is absolute on some releases, and then wrong in a copy.
      if (const fs::path stored = root_ / "store" / uuid.substr(0, 3) / uuid;
          !uuid.empty() && fs::is_directory(stored, ignored)) {
        directory = stored;
      } else if (!uuid.empty() && fs::is_symlink(directory, ignored)) {
        // On another ClickHouse host the link would lead to that host's tables.
        return BadInput(
            "{} is a link, and the tables of a database are not there (copy metadata/ with cp -aL)",
            directory.string());
      }
      if (definition.names_disk) {
        return BadInput("{}.sql keeps its tables on another disk; use `zkch inventory-sql`",
                        (root_ / "metadata" / name).string());
      }
      delays_drops_ |= !uuid.empty();
      const std::string& engine = definition.statement.engine;
      const bool keeps_tables =
          engine == "Atomic" || engine == "Ordinary" || engine == "Replicated";
      if (!keeps_tables && !fs::is_directory(directory, ignored)) return absl::OkStatus();
    } else if (fs::is_regular_file(directory, ignored)) {
      return absl::OkStatus();
    }
    const absl::StatusOr<std::set<std::string>> files = ListNames(directory);
    if (!files.ok()) {
      return Annotate(files.status(),
                      "the tables of a database are not there (copy metadata/ with cp -aL)");
    }
    for (const std::string& file : *files) {
      const std::string table = file.substr(0, file.find('.'));
      if (file.ends_with(".detached")) NoteTime(directory / file);
      // The second is a table of an Ordinary database in the middle of its DROP.
      if (!file.ends_with(".sql") && !file.ends_with(".sql.tmp_drop")) continue;
      ZKCH_ASSIGN_OR_RETURN(const Definition definition, ReadDefinition(directory / file));
      const State state = !file.ends_with(".sql")               ? State::kDropped
                          : files->contains(file + ".detached") ? State::kDetached
                                                                : State::kAttached;
      Add({state, UnescapeFileName(name), UnescapeFileName(table)}, definition);
    }
    return absl::OkStatus();
  }

  absl::Status AddDropped() {
    const fs::path directory = root_ / "metadata_dropped";
    ZKCH_ASSIGN_OR_RETURN(const std::set<std::string> files, ListNames(directory));
    for (const std::string& file : files) {
      if (!file.ends_with(".sql")) continue;
      const std::vector<std::string_view> parts = Split(file, '.');
      if (parts.size() != 4)
        return BadInput("{} is not named DATABASE.TABLE.UUID.sql", (directory / file).string());
      ZKCH_ASSIGN_OR_RETURN(const Definition definition, ReadDefinition(directory / file));
      Add({State::kDropped, UnescapeFileName(parts[0]), UnescapeFileName(parts[1]),
           RealUuid(parts[2])},
          definition);
    }
    return absl::OkStatus();
  }

  const fs::path root_;
  Inventory inventory_;
  bool delays_drops_ = false;
};

}  // namespace

absl::StatusOr<Inventory> LoadInventoryDirectory(const std::string& path) {
  return DirectoryReader(path).Run();
}

}  // namespace zkch
