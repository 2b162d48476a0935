// What ClickHouse keeps beside its tables: Replicated databases, the DDL queue, and the rest.
#include "generated/world.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {
namespace {

void AddDatabaseReplicaOf(World& world, Unit& database, const std::string& name, Machine& machine) {
  Unit story{.kind = Unit::Kind::kDatabaseReplica,
             .path = database.path + "/replicas/01|" + machine.replica_name,
             .machine = &machine,
             .whole = &database};
  if (!world.IsFree(story.path)) return;
  const std::string uuid = world.dice.Uuid();
  const int roll = world.dice.Between(0, 99);
  // The port is the secure one if the cluster uses that.
  if (roll >= 10) story.address = {machine.own_name.host, machine.cluster_name.port};
  if (roll < 10) {
    story.state = "half-dropped database replica";
  } else if (machine.gone() || roll < 20) {
    story.state = "dead database replica";
  } else {
    const bool detached = roll < 35;
    story.owned = true;
    story.active = machine.running() && !detached;
    story.state = story.active ? "active database replica" : "inactive database replica";
    story.item = {detached ? InventoryItem::State::kDetached : InventoryItem::State::kAttached,
                  name,
                  "",
                  uuid,
                  database.path,
                  machine.replica_name};
  }
  const std::string id = story.address ? HostIdOf(*story.address) + ":" + uuid : "DROPPED";
  Unit& replica = world.Add(std::move(story), id);
  world.Put(replica, "log_ptr", "1");
  world.Put(replica, "digest", "0");
  world.Put(replica, "replica_group");
  world.Put(replica, "max_log_ptr_at_creation", "1");
  if (replica.active) world.PutEphemeral(replica, "active", machine.uuid);
  if (replica.address) world.NoteName(replica, machine, *replica.address, replica.active);
}

void AddDdlTask(World& world, const std::string& path) {
  Dice& dice = world.dice;
  std::vector<Machine*> hosts;
  std::string list;
  for (Machine& machine : world.machines) {
    if (!hosts.empty() && dice.Percent(25)) continue;
    list += fmt::format("{}'{}'", hosts.empty() ? "" : ",", HostIdOf(machine.cluster_name));
    hosts.push_back(&machine);
  }
  const Machine& initiator = world.AnyMachine();
  Unit& task = world.Add(
      {.kind = Unit::Kind::kTask,
       .path = path,
       .state = "task",
       .created_ms = dice.Percent(15) ? kYoungMs : kOldMs},
      fmt::format("version: {}\nquery: DROP TABLE shop.old ON CLUSTER main\nhosts: [{}]\n"
                  "initiator: {}\n{}",
                  initiator.modern ? 5 : 1, list, HostIdOf(initiator.own_name),
                  initiator.modern ? "tracing: 00000000-0000-0000-0000-000000000000\n0\n\n0\n"
                                     "initial_query_id: job-17\n"
                                   : ""));
  const int roll = dice.Between(0, 99);
  const bool childless = roll < 10;
  const bool tombstone = roll >= 85;
  if (!childless) world.Put(task, "finished");
  if (!childless && !tombstone) world.Put(task, "active");
  for (Machine* machine : hosts) {
    const std::string id = HostIdOf(machine->cluster_name);
    const bool finished = !childless && dice.Percent(machine->gone() ? 30 : 75);
    const bool executing =
        !finished && !childless && !tombstone && machine->running() && dice.Percent(40);
    if (finished) world.Put(task, "finished/" + id, "0\n");
    if (executing) {
      world.Note("task that is being executed");
      world.PutEphemeral(task, "active/" + id,
                         machine->modern ? "UUID_'" + machine->uuid + "'" : "");
    }
    world.NoteName(task, *machine, machine->cluster_name, executing);
    // A task is for the hosts that may still run it. None can start a tombstone.
    task.owned |= !finished && !machine->gone() && !tombstone;
  }
  if (tombstone) task.state = "tombstone";
  if (childless || tombstone || !dice.Percent(20)) return;
  const std::string shard = "shards/" + ToString(hosts.front()->cluster_name);
  world.Put(task, "shards");
  world.Put(task, shard);
  world.Put(task, shard + "/tries_to_execute", "1");
}

Unit& AddService(World& world, const std::string& path, const std::string& state,
                 const std::string& data = "") {
  return world.Add({.kind = Unit::Kind::kService, .path = path, .state = state, .owned = true},
                   data);
}

}  // namespace

void AddDatabases(World& world) {
  if (!world.dice.Percent(35)) return;
  const std::string name = world.AnyName();
  Unit story{
      .kind = Unit::Kind::kDatabase, .path = "/clickhouse/databases/" + name, .state = "database"};
  const int roll = world.dice.Between(0, 99);
  const bool half_dropped = roll < 12;
  if (half_dropped) story.state = "half-dropped database";
  if (roll >= 94) {
    story.state = "database in the middle of its CREATE";
    story.owned = true;
    story.created_ms = kYoungMs;
  }
  // Early releases did not mark the root.
  Unit& database = world.Add(std::move(story), world.dice.Percent(85) ? "DatabaseReplicated" : "");
  for (const char* child : {"log", "metadata"}) world.Put(database, child);
  if (!half_dropped) world.Put(database, "replicas");
  world.Put(database, "counter").cversion = 4;
  world.Put(database, "max_log_ptr", "1");
  world.Put(database, "logs_to_keep", "1000");
  world.Put(database, "first_replica_database_name", name);
  const std::string entry = "log/query-0000000001";
  world.Put(database, entry, "version: 1\nquery: \nhosts: []\ninitiator: \n");
  for (const char* child : {"/active", "/finished", "/synced"}) world.Put(database, entry + child);
  world.Put(database, entry + "/committed", "01|r1");
  database.has_definitions = world.dice.Percent(60);
  if (database.has_definitions) {
    const auto table = world.dice.Pick<std::string>({"events", "block_numbers", "metadata"});
    world.Put(database, "metadata/" + table,
              fmt::format("ATTACH TABLE _ UUID '{}'\n(\n    `day` Date\n)\nENGINE = Memory\n",
                          world.dice.Uuid()));
  }
  // ClickHouse had begun to remove these definitions, so they are no loss.
  if (half_dropped) database.has_definitions = false;
  if (half_dropped || database.owned) return;
  for (Machine& machine : world.machines) {
    if (machine.modern && world.dice.Percent(60)) {
      AddDatabaseReplicaOf(world, database, name, machine);
    }
  }
}

void AddDdlQueue(World& world) {
  if (!world.dice.Percent(75)) return;
  const std::string queue = AddService(world, "/clickhouse/task_queue/ddl", "").path;
  for (int number = 0, count = world.dice.Between(0, 3); number < count; ++number) {
    AddDdlTask(world, fmt::format("{}/query-{:010}", queue, number));
  }
  // Releases since late 2024 register their hosts.
  if (!world.dice.Percent(40)) return;
  for (Machine& machine : world.machines) {
    if (!machine.modern) continue;
    Unit& host = AddService(
        world, "/clickhouse/task_queue/replicas/" + HostIdOf(machine.cluster_name), "registration");
    if (machine.running()) world.PutEphemeral(host, "active", machine.uuid);
    world.NoteName(host, machine, machine.cluster_name, machine.running());
  }
}

void AddOtherResidents(World& world) {
  const Machine& machine = world.AnyMachine();
  const std::string path = fmt::format("/clickhouse/tables/{}/01", world.dice.Uuid());
  switch (world.dice.Between(0, 11)) {
    case 0: {
      Unit& view = AddService(world, path, "refreshable view", "format version: 1\n");
      world.Put(view, "replicas");
      world.Put(view, "replicas/" + machine.replica_name);
      break;
    }
    case 1: {
      const Unit& session =
          AddService(world, "/clickhouse/sessions/zookeeper/" + machine.uuid, "session node");
      world.nodes.at(session.path).node.stat.version = 1;
      break;
    }
    default:
      break;
  }
}

}  // namespace zkch::test::generated
