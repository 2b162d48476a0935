// The trees of S3Queue, Kafka and KeeperMap, which tables on several servers share; and backups.
#include "base/text.h"
#include "generated/world.h"
#include "repair/actions/tree_entries.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {
namespace {

// What `hostname` prints there.
std::string MachineNameOf(const Machine& machine) {
  const std::string& host = machine.own_name.host;
  return host.ends_with(".cluster.local") ? host.substr(0, host.find('.')) : host;
}

std::string CreateOf(const Unit& tree, const Machine& machine) {
  const std::string start = "CREATE TABLE shop.t (k String) ENGINE = " + tree.engine;
  const std::string path = SqlString(tree.path);
  if (tree.engine == "KeeperMap") return fmt::format("{}({}) PRIMARY KEY k", start, path);
  if (tree.engine == "S3Queue")
    return fmt::format("{}('url') SETTINGS keeper_path = {}", start, path);
  return fmt::format("{} SETTINGS kafka_keeper_path = {}, kafka_replica_name = {}", start, path,
                     SqlString(machine.replica_name));
}

Unit StoryOfEntry(World& world, Unit& tree, Machine& machine) {
  Unit entry{.kind = Unit::Kind::kTreeEntry, .machine = &machine, .whole = &tree};
  // A table that was created ON CLUSTER has one UUID everywhere.
  entry.uuid = tree.uuid.empty() ? world.dice.Uuid() : tree.uuid;
  entry.owned = !machine.gone() && world.dice.Percent(80);
  entry.active =
      entry.owned && machine.running() && tree.engine != "KeeperMap" && world.dice.Percent(60);
  entry.state = entry.active ? "active entry" : "idle entry";
  if (!entry.owned) entry.state = machine.gone() ? "dead entry" : "entry that its server has lost";
  if (entry.owned) entry.user = CreateOf(tree, machine);
  entry.created_ms = tree.created_ms;
  return entry;
}

void AddEntryNode(World& world, Unit& tree, Machine& machine) {
  Unit story = StoryOfEntry(world, tree, machine);
  story.path = tree.engine == "Kafka" ? tree.path + "/replicas/" + machine.replica_name
                                      : tree.path + "/metadata/tables/" + story.uuid + machine.uuid;
  if (!world.IsFree(story.path)) return;
  Unit& entry = world.Add(std::move(story));
  tree.replicas.push_back(&entry);
  if (entry.active) world.PutEphemeral(entry, "is_active", machine.uuid);
}

void AddFileLock(World& world, Unit& tree, Machine& machine, bool held) {
  world.Add({.kind = Unit::Kind::kFileLock,
             .path = fmt::format("{}/processing/{}", tree.path, world.nodes.size()),
             .state = held ? "file lock that is held" : "stale file lock",
             .owned = held,
             .machine = &machine,
             .whole = &tree},
            fmt::format(R"({{"hostname":"{}","processor_id":"x"}})", MachineNameOf(machine)));
}

void AddRegistryEntry(World& world, Unit& tree, Machine& machine) {
  Unit story = StoryOfEntry(world, tree, machine);
  story.path = tree.path + "/registry";
  story.nested = tree.nested;
  story.registry_text =
      fmt::format("1\n{}\n{}\n{}\n", MachineNameOf(machine), story.uuid, machine.uuid);
  std::string& registry = world.nodes.at(story.path).node.data;
  if (registry.find(story.registry_text) != std::string::npos) return;
  registry += (registry.empty() ? "" : ",") + story.registry_text;
  Unit& entry = world.units.emplace_back(std::move(story));
  tree.replicas.push_back(&entry);
  // A running table's node comes and goes while it holds a lock, so a lock may be the older one.
  if (world.dice.Percent(30))
    AddFileLock(world, tree, machine,
                /*held=*/entry.owned && machine.running() && world.dice.Percent(50));
  if (entry.active)
    world.PutEphemeral(entry, ReaderNodeName(entry.registry_text), entry.registry_text);
  if (entry.owned && machine.running() && world.dice.Percent(30))
    AddFileLock(world, tree, machine, /*held=*/true);
}

// All but the list of its tables.
void AddFrameAndContents(World& world, Unit& tree) {
  std::string only_copy;
  std::string value = "17";
  if (tree.engine == "S3Queue") {
    world.Put(tree, "metadata", R"({"mode":"unordered","format_name":"CSV"})");
    for (const char* child : {"processed", "processing", "failed"}) world.Put(tree, child);
    only_copy = world.dice.Pick<std::string>({"processed/4686", "failed/4686"});
    value = R"({"file_path":"a.csv"})";
  } else if (tree.engine == "Kafka") {
    for (const char* child : {"topic_partition_locks", "topics", "topics/t", "topics/t/partitions",
                              "topics/t/partitions/0"})
      world.Put(tree, child);
    only_copy = "topics/t/partitions/0/committed";
  } else {
    for (const char* child : {"metadata", "data"}) {
      world.Put(tree, child,
                "KeeperMap metadata format version: 1\ncolumns: columns format version: 1\n"
                "1 columns:\n`k` String\nprimary key: k\n");
    }
    world.Put(tree, "metadata/drop_lock_version");
    only_copy = "data/AWE=";
  }
  if (!world.dice.Percent(70)) return;
  world.Put(tree, only_copy, value);
  tree.only_copy = ChildPath(tree.path, only_copy);
}

void AddSharedTree(World& world, const std::string& engine) {
  Dice& dice = world.dice;
  std::string path = dice.Percent(10) ? world.AnyParent() : "/clickhouse/streams";
  if (dice.Percent(20)) path = "/clickhouse/tables/" + dice.Uuid();
  path = ChildPath(path, world.AnyName());
  if (!world.IsFree(path)) return;
  Unit story{
      .kind = Unit::Kind::kSharedTree, .path = path, .state = engine + " tree", .engine = engine};
  if (dice.Percent(50)) story.uuid = dice.Uuid();
  if (dice.Percent(10)) story.created_ms = kYoungMs;
  Unit& tree = world.Add(std::move(story));
  AddFrameAndContents(world, tree);
  const bool queue = engine == "S3Queue";
  if (dice.Percent(12)) {
    // Early releases keep no registry, and later ones add it after the rest.
    tree.owned = queue && dice.Percent(50);
    tree.state = tree.owned ? "S3Queue without a registry" : "half-dropped shared tree";
    if (!queue) world.Put(tree, engine == "Kafka" ? "dropped" : "metadata/dropped");
    return;
  }
  world.Put(tree, queue ? "registry" : (engine == "Kafka" ? "replicas" : "metadata/tables"));
  for (Machine& machine : world.machines) {
    if (machine.modern && dice.Percent(55))
      (queue ? AddRegistryEntry : AddEntryNode)(world, tree, machine);
  }
}

}  // namespace

void AddSharedTrees(World& world) {
  for (const char* engine : {"S3Queue", "Kafka", "KeeperMap"}) {
    while (world.dice.Percent(25)) AddSharedTree(world, engine);
  }
}

void AddBackups(World& world) {
  if (!world.dice.Percent(20)) return;
  const int roll = world.dice.Between(0, 3);
  const bool alive = roll == 0;
  const bool reconnecting = roll == 1;
  Unit story{.kind = Unit::Kind::kBackup,
             .path = "/clickhouse/backups/backup-" + world.dice.Uuid(),
             .state = alive ? "running backup" : "dead backup",
             .owned = alive || reconnecting};
  if (reconnecting) story.state = "backup that is reconnecting";
  Unit& backup = world.Add(std::move(story));
  for (const char* child : {"repl_part_names", "repl_part_names/t", "stage"})
    world.Put(backup, child);
  world.Put(backup, "stage/started|", "2");
  NodeStat& hosts = world.Put(backup, "stage/num_hosts", "1");
  if (reconnecting) hosts.mtime_ms = kYoungMs;
  if (alive) world.PutEphemeral(backup, "stage/alive|");
}

}  // namespace zkch::test::generated
