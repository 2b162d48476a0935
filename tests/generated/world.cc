#include "generated/world.h"

#include "support/testing.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {

std::vector<ServerName> Machine::names() const {
  std::vector<ServerName> all = {own_name};
  if (cluster_name != own_name) all.push_back(cluster_name);
  if (former_name) all.push_back(*former_name);
  return all;
}

World::World(uint64_t seed) : dice(seed) {
  nodes["/"].unit = &units.emplace_back(Unit{.path = "/"});
}

bool World::IsFree(const std::string& path) const {
  std::string above = path;
  while (!nodes.contains(above)) above = std::string(ParentPath(above));
  return above != path && !nodes.at(above).node.stat.ephemeral();
}

NodeStat& World::Create(Unit& unit, const std::string& path, const std::string& data) {
  NodeStat& parent = nodes.at(std::string(ParentPath(path))).node.stat;
  ++parent.cversion;
  parent.pzxid = ++zxid_;
  const Node node{data, {zxid_, zxid_, zxid_, unit.created_ms, unit.created_ms}};
  const auto [entry, added] = nodes.try_emplace(path, OwnedNode{node, &unit});
  if (!added) throw std::logic_error("the generator made a node twice: " + path);
  return entry->second.node.stat;
}

Unit& World::Add(Unit unit, const std::string& data) {
  const std::string parent(ParentPath(unit.path));
  if (!nodes.contains(parent)) Add({.path = parent, .created_ms = unit.created_ms});
  for (std::string above = parent; above != "/"; above = std::string(ParentPath(above))) {
    Unit& outer = *nodes.at(above).unit;
    const bool belongs_there = &outer == unit.whole || unit.kind == Unit::Kind::kFolder ||
                               (unit.kind == Unit::Kind::kTask && above == parent);
    if (outer.kind == Unit::Kind::kFolder || belongs_there) continue;
    unit.nested = true;
    unit.created_ms = std::max(unit.created_ms, outer.created_ms);
    outer.disturbed = true;
  }
  // The directories of a table's locks are a tree too, though no one server owns them.
  unit.nested |= unit.kind != Unit::Kind::kLock && unit.kind != Unit::Kind::kFolder &&
                 parent.starts_with(lock_root + "/zero_copy_s3/");
  Unit& added = units.emplace_back(std::move(unit));
  Create(added, added.path, data);
  if (added.is_replica()) added.whole->replicas.push_back(&added);
  return added;
}

NodeStat& World::Put(Unit& unit, const std::string& name, const std::string& data) {
  return Create(unit, ChildPath(unit.path, name), data);
}

void World::PutEphemeral(Unit& unit, const std::string& name, const std::string& data) {
  Put(unit, name, data).ephemeral_owner = 0x5e55;
}

void World::NoteName(const Unit& unit, Machine& machine, const ServerName& name, bool alive) {
  if (unit.nested) return;
  machine.written_names.insert(ToString(name));
  if (alive) machine.live_names.insert(ToString(name));
}

std::vector<Unit*> World::UnitsOf(Unit::Kind kind) {
  std::vector<Unit*> found;
  for (Unit& unit : units) {
    if (unit.kind == kind) found.push_back(&unit);
  }
  return found;
}

Machine& World::AnyMachine() {
  return machines[static_cast<size_t>(dice.Between(0, static_cast<int>(machines.size()) - 1))];
}

std::string World::AnyName() {
  static const Names plain = {"orders", "orders_new", "shop", "events", "x", "01", "my table"};
  static const Names common = {"block_numbers", "blocks", "log", "metadata", "replicas"};
  static const Names rare = {
      "columns",   "mutations",       "quorum",       "temp",    "leader_election",
      "dropped",   "table_shared_id", "host",         "parts",   "is_active",
      "queue",     "flags",           "is_lost",      "active",  "finished",
      "shards",    "counter",         "max_log_ptr",  "log_ptr", "logs_to_keep",
      "lock",      "creator_info",    "zero_copy_s3", "data",    "query-0000000099",
      "processed", "processing",      "failed"};
  static const Names unwritable = {"two\nlines", "\x1b[31mred", "caf\xe9"};
  const int roll = dice.Between(0, 99);
  if (roll < 45) return dice.Pick(plain);
  if (roll < 95) {
    Note("name of ClickHouse's own");
    return dice.Pick(roll < 72 ? common : rare);
  }
  Note("name with control characters");
  return dice.Pick(unwritable);
}

std::string World::AnyParent() {
  const int last = static_cast<int>(nodes.size()) - 1;
  auto entry = std::next(nodes.begin(), dice.Between(0, last));
  // Most nodes are leaves, and directories are the likelier place.
  if (entry->second.node.stat.ephemeral() || dice.Percent(50)) {
    return std::string(ParentPath(entry->first));
  }
  return entry->first;
}

std::unique_ptr<MemoryTree> World::MakeTree() const {
  auto tree = std::make_unique<MemoryTree>();
  tree->SetNow(absl::FromUnixMillis(kNowMs));
  for (const auto& [path, entry] : nodes) Must(tree->Insert(path, entry.node));
  return tree;
}

std::string World::Describe() const {
  std::string text;
  for (const Machine& machine : machines) {
    text += machine.running() ? "  running" : (machine.gone() ? "  gone" : "  stopped");
    for (const ServerName& name : machine.names()) text += " " + ToString(name);
    text += fmt::format(" ({})\n", machine.modern ? machine.uuid.substr(0, 8) : "18.16");
  }
  for (const Unit& unit : units) {
    if (unit.state.empty()) continue;
    text += fmt::format("  {}: {}{}\n", Legible(unit.path), unit.state,
                        unit.machine != nullptr ? ", of " + ToString(unit.machine->own_name) : "");
  }
  return text;
}

std::unique_ptr<World> MakeWorld(uint64_t seed) {
  auto world = std::make_unique<World>(seed);
  for (const auto add : {AddMachines, AddTables, AddDatabases, AddDdlQueue, AddSharedTrees,
                         AddBackups, AddOtherResidents, AddNestedTables, AddStrangers}) {
    add(*world);
  }
  for (const Unit& unit : world->units) {
    if (!unit.state.empty()) world->Note(unit.state);
  }
  return world;
}

std::string HostIdOf(const ServerName& name) {
  std::string id;
  for (const char c : name.host) {
    id += std::isalnum(c) != 0 ? std::string(1, c) : fmt::format("%{:02X}", static_cast<int>(c));
  }
  return fmt::format("{}:{}", id, *name.port);
}

std::string Legible(std::string_view text) {
  std::string legible;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    legible += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return legible;
}

}  // namespace zkch::test::generated
