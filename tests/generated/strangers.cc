// Nodes of other services, anywhere in the tree. A stranger owns its nodes, except where nothing in
// Keeper tells them from ClickHouse's. Those cases are all here, each with its reason.
#include <absl/strings/str_split.h>

#include <algorithm>

#include "generated/world.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {
namespace {

// The places in which ClickHouse itself makes a node of a name that World::AnyName can return. "*"
// is any name, "#" a number, and "@" a name that needs no escaping. A place that ends in "=" has a
// value. Any value fits there, since values change between releases and ClickHouse would overwrite
// or delete the node as its own.
constexpr std::string_view kTablePlaces =
    "metadata= columns= replicas= log blocks block_numbers mutations quorum temp leader_election "
    "dropped dropped/lock= table_shared_id= lightweight_updates/lock= block_numbers/# "
    "nonincrement_block_numbers/# zero_copy_s3 zero_copy_s3/shared/*/* zero_copy_s3/shared/*/*/* "
    // An empty node is also what a drop of a replica leaves just before its last step.
    "replicas/* replicas/*/metadata= replicas/*/columns= replicas/*/host= replicas/*/is_active= "
    "replicas/*/is_lost= replicas/*/creator_info= replicas/*/parts replicas/*/queue "
    "replicas/*/flags replicas/*/parts/*/columns=";
constexpr std::string_view kDatabasePlaces =
    "replicas/*/active= log/*/shards log/*/shards/* log/*/shards/*/lock=";
constexpr std::string_view kTaskPlaces = "active finished shards shards/* shards/*/lock=";
constexpr std::string_view kS3QueuePlaces = "processed/# processing/# failed/# registry/#=";
constexpr std::string_view kKafkaPlaces =
    "replicas replicas/* replicas/*/is_active= dropped dropped/lock= topics/* "
    "topics/*/partitions/# topics/*/partitions/#/lock=";
constexpr std::string_view kKeeperMapPlaces = "data/@= metadata/dropped metadata/dropped/lock=";
constexpr std::string_view kBackupPlaces = "repl_part_names/@= repl_part_names/@/@=";
// Below a shared id come parts, objects of any name, and the names of replicas.
constexpr std::string_view kLockPlaces = "zero_copy_s3/*/*/* zero_copy_s3/*/*/*/*";

bool NameFits(std::string_view pattern, std::string_view name) {
  if (pattern == "#") return name.find_first_not_of("0123456789") == std::string_view::npos;
  if (pattern == "@") return name.find(' ') == std::string_view::npos && Legible(name) == name;
  return pattern == "*" || pattern == name;
}

bool HasPlace(std::string_view places, const std::string& root, const std::string& path,
              const Node& node) {
  if (path == root || !IsAtOrUnder(path, root)) return false;
  const Names names = absl::StrSplit(path.substr(root.size()), '/', absl::SkipEmpty());
  for (std::string place : Names(absl::StrSplit(std::string(places), ' '))) {
    const bool has_value = place.ends_with('=');
    if (has_value) place.pop_back();
    const Names patterns = absl::StrSplit(place, '/');
    if ((has_value || node.data.empty()) && std::ranges::equal(patterns, names, NameFits)) {
      return true;
    }
  }
  return false;
}

// An empty node with nothing below it but a table's directories is what a drop of a table leaves.
bool LooksLikeRemains(const World& world, const std::string& root) {
  if (!world.nodes.at(root).node.data.empty()) return false;
  if (!world.nodes.contains(ChildPath(root, "block_numbers"))) return false;
  return std::ranges::all_of(world.nodes, [&](const auto& entry) {
    return entry.first == root || !IsAtOrUnder(entry.first, root) ||
           HasPlace(kTablePlaces, root, entry.first, entry.second.node);
  });
}

std::string_view PlacesOfEngine(const std::string& engine) {
  if (engine == "S3Queue") return kS3QueuePlaces;
  return engine == "Kafka" ? kKafkaPlaces : kKeeperMapPlaces;
}

bool IsLookalike(const World& world, const std::string& path) {
  const Node& node = world.nodes.at(path).node;
  if (node.stat.ephemeral()) return false;
  if (HasPlace(kLockPlaces, world.lock_root, path, node)) return true;
  for (std::string above = path; above != "/"; above = std::string(ParentPath(above))) {
    const Unit& unit = *world.nodes.at(above).unit;
    if (unit.path != above) continue;
    switch (unit.kind) {
      case Unit::Kind::kTable:
        if (HasPlace(kTablePlaces, above, path, node)) return true;
        break;
      case Unit::Kind::kDatabase:
        if (HasPlace(kDatabasePlaces, above, path, node)) return true;
        break;
      case Unit::Kind::kTask:
        if (HasPlace(kTaskPlaces, above, path, node)) return true;
        break;
      case Unit::Kind::kSharedTree:
        if (HasPlace(PlacesOfEngine(unit.engine), above, path, node)) return true;
        break;
      case Unit::Kind::kBackup:
        if (HasPlace(kBackupPlaces, above, path, node)) return true;
        break;
      default:
        if (LooksLikeRemains(world, above)) return true;
    }
  }
  // A table's parent is named by a UUID, has no value, and is never written to.
  return ParentPath(path) == "/clickhouse/tables" && path.ends_with("-444455556666") &&
         node.data.empty() && node.stat.version == 0;
}

void AddStranger(World& world, const std::string& path, int depth) {
  Dice& dice = world.dice;
  if (!world.IsFree(path)) return;
  const bool has_value = dice.Percent(45);
  world.Add({.kind = Unit::Kind::kStranger,
             .path = path,
             .state = has_value ? "stranger with a value" : "stranger without a value",
             .owned = true},
            has_value ? "owner=billing" : "");
  NodeStat& stat = world.nodes.at(path).node.stat;
  if (dice.Percent(30)) stat.version = 3;
  if (dice.Percent(8)) stat.ephemeral_owner = 0x57a;
  while (depth < 2 && dice.Percent(30)) {
    world.Note("stranger with children");
    AddStranger(world, ChildPath(path, world.AnyName()), depth + 1);
  }
}

}  // namespace

void AddStrangers(World& world) {
  while (world.dice.Percent(40)) {
    const std::string parent = world.AnyParent();
    AddStranger(world, ChildPath(parent, world.AnyName()), 0);
  }
  if (world.dice.Percent(15)) AddStranger(world, "/clickhouse/tables/" + world.dice.Uuid(), 0);

  for (Unit* stranger : world.UnitsOf(Unit::Kind::kStranger)) {
    if (!IsLookalike(world, stranger->path)) continue;
    stranger->kind = Unit::Kind::kLookalike;
    stranger->state = "stranger that looks like ClickHouse's own";
    stranger->owned = false;
  }
  // A stranger's `dropped` in a new table is the mark that an interrupted undo leaves.
  for (Unit* table : world.UnitsOf(Unit::Kind::kTable)) {
    const auto mark = world.nodes.find(table->path + "/dropped");
    if (mark != world.nodes.end() && mark->second.unit->kind == Unit::Kind::kLookalike) {
      table->owned = false;
    }
  }
  // A stranger's `finished` makes a tombstone of a childless task, for ClickHouse too.
  for (Unit* task : world.UnitsOf(Unit::Kind::kTask)) {
    if (world.nodes.contains(task->path + "/finished") &&
        !world.nodes.contains(task->path + "/active")) {
      task->owned = false;
    }
  }
}

}  // namespace zkch::test::generated
