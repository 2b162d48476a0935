// A made-up cluster: its tree, and the truth about who owns each node. The truth comes from the
// story that the generator told, never from the library's reading of the tree.
//
// To add a shape, write a function that adds units and puts their nodes, call it from MakeWorld,
// and list what it passes to World::Note in kFeatures (search_test.cc).
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "generated/dice.h"
#include "zkch/keeper/memory_tree.h"
#include "zkch/model/evidence.h"

namespace zkch::test::generated {

inline constexpr int64_t kNowMs = 1'800'000'000'000;
inline constexpr int64_t kYoungMs = kNowMs - 5'000;
inline constexpr int64_t kOldMs = kNowMs - int64_t{3} * 24 * 3600 * 1000;

// A ClickHouse server.
struct Machine {
  enum class Fate : uint8_t { kRunning, kStopped, kGone };

  Fate fate = Fate::kRunning;
  ServerName own_name;                    // As it writes it into its replicas.
  ServerName cluster_name;                // As DDL tasks call it.
  std::optional<ServerName> former_name;  // Replicas that it has not activated since still bear it.
  std::string uuid;
  std::string replica_name;
  bool modern = true;  // Otherwise 18.16, which writes no UUIDs.

  // The tree may give a reason to take it for another server: a like name, or a shared UUID.
  bool mistakable = false;
  // Which of its names stand in the tree, and which beside a sign of life. Nested trees do not
  // count: a scan does not search the directories of other trees.
  std::set<std::string> written_names;
  std::set<std::string> live_names;

  bool running() const { return fate == Fate::kRunning; }
  bool gone() const { return fate == Fate::kGone; }
  std::vector<ServerName> names() const;
};

// The inserts numbered `first` to `last` of one partition: a part, or a range that is dropped.
struct Blocks {
  std::string partition;
  int first = 0;
  int last = 0;
  bool mutated = false;

  bool Holds(const std::string& other, int block) const {
    return partition == other && first <= block && block <= last;
  }
};

// Nodes that have one owner, or none.
struct Unit {
  enum class Kind : uint8_t {
    kFolder,
    kTable,
    kReplica,
    kDatabase,
    kDatabaseReplica,
    kTask,
    kLock,
    kEmptyParent,
    kSharedTree,  // Of S3Queue, Kafka or KeeperMap tables. Its `replicas` are their entries.
    kTreeEntry,
    kFileLock,
    kBackup,
    kService,  // What else ClickHouse keeps in Keeper.
    kStranger,
    kLookalike,  // A stranger's node that nothing tells from ClickHouse's own; see strangers.cc.
  };

  Kind kind = Kind::kFolder;
  std::string path;
  std::string state;  // Its story in a word or two.
  // A table or database is also in use as long as one of its replicas is.
  bool owned = false;
  int64_t created_ms = kOldMs;
  Machine* machine = nullptr;
  Unit* whole = nullptr;  // The table or database of a replica or lock.

  bool nested = false;     // It lies within another unit.
  bool disturbed = false;  // Another unit lies within it.

  // Tables and databases.
  std::vector<Unit*> replicas;
  std::string uuid;
  std::vector<Blocks> dropped;   // By a pending entry, so their rows are no loss.
  std::vector<Blocks> detached;  // By a pending entry, which keeps their rows.
  int unused_block = -1;         // No insert got this number.
  bool has_mutation = false;     // It still exists, so unmutated parts will get it.
  bool has_locks = false;
  bool has_definitions = false;

  // Replicas.
  bool active = false;
  bool can_serve = false;  // It is neither lost nor half dropped.
  std::optional<ServerName> address;
  std::map<std::string, Blocks> parts;
  std::optional<InventoryItem> item;  // Set if its server has it.

  // Shared trees and their entries.
  std::string engine;
  std::string only_copy;            // A node that holds a row or an offset.
  std::string registry_text;        // An S3Queue's entry is this part of the value at its path.
  std::optional<std::string> user;  // The CREATE of the entry's table, if its server has that.

  bool is_replica() const { return kind == Kind::kReplica || kind == Kind::kDatabaseReplica; }
};

struct OwnedNode {
  Node node;
  Unit* unit = nullptr;
};

class World {
 public:
  explicit World(uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  // Whether a client could create the path, with its missing ancestors.
  bool IsFree(const std::string& path) const;
  // Creates the unit's root, and folders above it.
  Unit& Add(Unit unit, const std::string& data = "");
  // Creates a node at `name`, which may have slashes, below the unit's root.
  NodeStat& Put(Unit& unit, const std::string& name, const std::string& data = "");
  void PutEphemeral(Unit& unit, const std::string& name, const std::string& data = "");

  // Records that the server's name stands in the unit.
  void NoteName(const Unit& unit, Machine& machine, const ServerName& name, bool alive);
  void Note(const std::string& feature) { features.insert(feature); }

  std::vector<Unit*> UnitsOf(Unit::Kind kind);
  Machine& AnyMachine();
  // A name for a table, a database or a stranger's node. Many are those of ClickHouse's own nodes.
  std::string AnyName();
  // An existing node that can have children.
  std::string AnyParent();

  std::unique_ptr<MemoryTree> MakeTree() const;
  std::string Describe() const;

  Dice dice;
  std::deque<Machine> machines;
  std::deque<Unit> units;
  std::map<std::string, OwnedNode> nodes;
  std::set<std::string> features;
  std::string lock_root = "/clickhouse/zero_copy";

 private:
  NodeStat& Create(Unit& unit, const std::string& path, const std::string& data);

  int64_t zxid_ = 0;
};

std::unique_ptr<World> MakeWorld(uint64_t seed);

// The shapes, in the order in which MakeWorld adds them.
void AddMachines(World& world);
void AddTables(World& world);
void AddDatabases(World& world);
void AddDdlQueue(World& world);
void AddSharedTrees(World& world);
void AddBackups(World& world);
void AddOtherResidents(World& world);
void AddNestedTables(World& world);
void AddStrangers(World& world);

// A name and port as DDL tasks spell them: ch%2D1:9000.
std::string HostIdOf(const ServerName& name);
// With control characters and other odd bytes spelled out.
std::string Legible(std::string_view text);

}  // namespace zkch::test::generated
