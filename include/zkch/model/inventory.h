// All that one server has, as it said or as its disk shows. Plain values, without secrets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// A replicated table or a Replicated database. What is not known is empty.
struct InventoryItem {
  enum class State : uint8_t { kAttached, kDetached, kDropped };

  State state = State::kAttached;
  std::string database;
  std::string table;  // Empty for a database.
  std::string uuid;
  // The engine's first two arguments. They may hold macros, and the path may start with the name
  // of an auxiliary ensemble and a colon.
  std::string path;
  std::string replica;

  // Only a running server tells these.
  std::string engine;
  std::optional<uint64_t> rows;       // Of an attached table.
  std::optional<bool> read_only;      // Likewise.
  std::optional<int64_t> drop_at_ms;  // When a delayed drop is due.
};

// "attached", "detached", "dropped"
std::string_view ToString(InventoryItem::State state);
std::optional<InventoryItem::State> ParseItemState(std::string_view text);

// The CREATE or ATTACH statement of a table, view or dictionary, with its secrets masked.
struct InventoryDefinition {
  std::string database;
  std::string table;
  std::string sql;
  std::string uuid;
};

struct Inventory {
  std::string source;  // The file or directory, for messages and suggested commands.
  int64_t taken_ms = 0;
  std::vector<InventoryItem> items;

  // If set, it says nothing about other databases. A server's system tables hide the tables of a
  // detached database; its disk does not.
  std::optional<std::vector<std::string>> databases;

  // Of all that is not a replicated table. Only retention advice uses them, and plans omit them.
  std::vector<InventoryDefinition> definitions;

  enum class Origin : uint8_t {
    kGiven,         // A file or a directory.
    kAsked,         // The server's answers; `source` is its URL.
    kAskedEarlier,  // The same, read back from a plan or a journal. It makes nothing an orphan.
  };
  Origin origin = Origin::kGiven;
  // Why it may lack tables that the server has. If set, it makes nothing an orphan.
  std::string blind_spot;
  // The server is shown to have no detached database, so `databases` are all that it has.
  bool no_detached_database = false;

  // The S3Queue, AzureQueue, Kafka and KeeperMap tables, and those whose engine is not known.
  // Nothing if this inventory could not list them, and so cannot show that one is absent.
  std::optional<std::vector<InventoryItem>> other_tables;
  std::string server_uuid;  // Empty if it is not known.
};

// Whether `text` could be what `pattern` expands to, each {macro} standing for any text.
bool MatchesMacros(std::string_view pattern, std::string_view text);

}  // namespace zkch
