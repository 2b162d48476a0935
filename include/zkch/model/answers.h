// What a ClickHouse server said when it was asked. Plain values, with secrets masked.
//
// A list that is absent is not known: it was not asked for, or `gaps` says why not. Only a list
// that is present, from a server that `sees_every_table`, can show that something is missing.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/inventory.h"
#include "zkch/model/server_name.h"

namespace zkch {

// One question each.
enum class Topic : uint8_t {
  // Always asked: they tell which server it is, and make its inventory.
  kFacts,
  kRestrictions,
  kOwnNames,
  kMacros,
  kClusters,
  kDatabases,
  kReplicas,
  kTables,
  kDetachedTables,
  kDroppedTables,
  // Asked on request.
  kProcesses,
  kQueue,
  kMutations,
  kColumns,
  kParts,
  kDefinitions,
  kStatements,
  kReplicaErrors,
};

// Times are by the server's clock. Members that its release lacks are empty or zero.
struct ServerFacts {
  std::string version;
  std::string host_name;
  std::string fqdn;
  uint16_t tcp_port = 0;
  std::string uuid;
  std::string user;  // Who asked.
  std::string timezone;
  int64_t now_ms = 0;  // Before any list was read.
  int64_t uptime_s = 0;
};

struct ServerMacro {
  std::string name;
  std::string value;
};

// A row of system.clusters.
struct ClusterHost {
  std::string cluster;
  int64_t shard = 0;
  std::string host;
  std::string address;
  uint16_t port = 0;
  bool is_local = false;
};

struct ServerDatabase {
  std::string name;
  std::string uuid;
  std::string engine;
  // The arguments of a Replicated database. They may hold macros.
  std::string path;
  std::string shard;
  std::string replica;
};

// A row of system.replicas.
struct ServerReplica {
  std::string database;
  std::string table;
  std::string keeper;  // Empty unless it uses an auxiliary ensemble.
  std::string path;    // Of the table, below the server's chroot.
  std::string replica;
  bool read_only = false;
  bool session_expired = false;
  int64_t queue_size = 0;
};

// Of a replica that is read-only, or cannot update its queue.
struct ReplicaError {
  std::string database;
  std::string table;
  std::string keeper_exception;
  std::string queue_exception;
};

// Attached, detached or dropped. Those of `system`, and of databases in other systems, are left
// out.
struct ServerTable {
  std::string database;
  std::string table;
  std::string uuid;
  std::string engine;            // Empty if it is detached.
  std::optional<uint64_t> rows;  // Of an attached, replicated table.
  int64_t drop_at_ms = 0;        // When its delayed drop is due.
};

struct ServerColumn {
  std::string database;
  std::string table;
  std::string name;
  std::string type;
};

// An entry of a replication queue, as the server holds it in memory.
struct QueueEntryState {
  std::string database;
  std::string table;
  std::string node;  // "queue-0000000007"
  std::string type;  // "GET_PART", "ALTER_METADATA", ...
  std::string part;
  int64_t created_ms = 0;
  bool executing = false;
  int64_t tries = 0;
  std::string exception;
  int64_t times_postponed = 0;
  std::string postpone_reason;
};

// A mutation that is not done.
struct MutationState {
  std::string database;
  std::string table;
  std::string id;
  std::string command;
  int64_t created_ms = 0;
  int64_t parts_to_do = 0;
  std::vector<std::string> some_parts_to_do;
  std::string failed_part;
  std::string fail_reason;
};

struct RunningQuery {
  std::string id;
  std::string user;
  int64_t elapsed_ms = 0;
  bool cancelled = false;
  std::string query;
};

// The active parts of one replicated table, sorted by name. A table without parts has one too.
struct TableParts {
  std::string database;
  std::string table;
  std::vector<std::string> parts;
  std::vector<std::string> inactive;  // Those being added, replaced or deleted. Sorted too.
};

// A part that Keeper lists for a replica, and that its server does not have in any state.
struct MissingPart {
  std::string name;
  std::string covered_by;  // An active part that holds its rows, and that Keeper lists. Or empty.
};

// What Keeper and a server say differently of one replica, and still did when both were read again.
// All lists are sorted by name.
struct Disagreement {
  std::string replica;  // Its path in the tree.
  std::vector<MissingPart> not_on_disk;
  std::vector<std::string> not_registered;  // Active parts that Keeper does not list.
  std::vector<std::string> alters;          // Nodes of ALTER entries that only the server has.
  std::vector<std::string> mutations;       // Unfinished, though Keeper leaves them nothing to do.
};

// Of the statements other than SELECT and INSERT since the server started. No system table shows a
// detached database, but a start attaches them all: if the log is whole and has no DETACH DATABASE,
// there is none.
struct StatementCounts {
  int64_t run = 0;
  int64_t logged = 0;
  int64_t may_detach_database = 0;
};

struct AnswerGap {
  enum class Kind : uint8_t { kTooOld, kDenied, kFailed };

  Topic topic = Topic::kFacts;
  Kind kind = Kind::kFailed;
  std::string reason;  // What failed, and how to mend it. No full stop.
};

struct ServerAnswers {
  enum class State : uint8_t {
    kAnswered,
    kSilent,    // Nothing answered in time.
    kRefused,   // ClickHouse answered at this server's address, but with an error.
    kUnusable,  // Something else answered, such as another server; or it could not be asked.
  };

  // As the tree names it, or else as it names itself. If it did not answer, the server that the URL
  // was meant for; the host is empty if that is not known.
  ServerName server;
  std::string url;
  State state = State::kSilent;
  std::string problem;  // Unless it answered: what failed, and how to mend it. No full stop.
  std::string file;     // Set if these are saved answers, which do not show that it runs now.

  std::string stamp;  // Every answer bears it, so that all come from one server.
  ServerFacts facts;
  std::vector<AnswerGap> gaps;

  // Why the user may not see every table. Empty if it does.
  std::optional<std::vector<std::string>> restrictions;
  std::optional<std::vector<std::string>> own_names;  // Its interserver host names.
  std::optional<std::vector<ServerMacro>> macros;
  std::optional<std::vector<ClusterHost>> clusters;
  std::optional<std::vector<ServerDatabase>> databases;
  std::optional<std::vector<ServerReplica>> replicas;
  std::optional<std::vector<ServerTable>> tables;
  std::optional<std::vector<ServerTable>> detached_tables;
  std::optional<std::vector<ServerTable>> dropped_tables;

  // These are cut, so a missing row shows nothing: the kMaxRows longest-running queries, and for
  // each table its kMaxRowsPerTable oldest mutations and entries, ALTERs and failing ones first.
  static constexpr size_t kMaxRows = 5000;
  static constexpr size_t kMaxRowsPerTable = 50;
  std::optional<std::vector<RunningQuery>> processes;
  std::optional<std::vector<QueueEntryState>> queue;
  std::optional<std::vector<MutationState>> mutations;
  std::optional<std::vector<ReplicaError>> replica_errors;

  std::optional<std::vector<ServerColumn>> columns;  // Each table's are in their order.
  std::optional<std::vector<TableParts>> parts;
  std::optional<std::vector<InventoryDefinition>> definitions;
  std::optional<std::vector<StatementCounts>> statements;  // One row.

  // Sorted by replica. A Client fills it for the doctor and for `fix`, from a live tree.
  std::optional<std::vector<Disagreement>> disagreements;

  bool answered() const { return state == State::kAnswered; }
  // Whether it answered this very run.
  bool running() const { return answered() && file.empty(); }
  // Releases without grants hide whole databases, if anything; compare only those that it lists.
  bool sees_every_table() const;
  const AnswerGap* FindGap(Topic topic) const;
};

// The answers of the server of this name. Null if it was not asked or did not answer.
const ServerAnswers* FindAnswers(const std::vector<ServerAnswers>& all, const ServerName& server);

// With a `blind_spot` unless all its lists are known and whole.
Inventory InventoryOf(const ServerAnswers& answers);

}  // namespace zkch
