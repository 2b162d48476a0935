// ReplicatedMergeTree tables as ClickHouse 18.16 and 26.7 write them, in every stage of their life.
#include <algorithm>

#include "generated/world.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {
namespace {

constexpr const char* kColumnsValue = "columns format version: 1\n1 columns:\n`day` Date\n";
constexpr const char* kPartition = "202501";

struct TableName {
  std::string database;
  std::string table;
  std::string uuid;
};

std::string Escaped(std::string text) {
  for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) text.replace(at, 1, "\\n");
  return text;
}

class TableMaker {
 public:
  TableMaker(World& world, TableName name)
      : world_(world),
        dice_(world.dice),
        name_(std::move(name)),
        modern_(world.AnyMachine().modern),
        old_syntax_(!modern_ && dice_.Percent(40)),
        inserts_(dice_.Between(0, 3)) {}

  void Make(const std::string& path) {
    if (!world_.IsFree(path)) return;
    const int roll = dice_.Between(0, 99);
    const bool young = roll < 6 || dice_.Percent(8);
    table_ = &world_.Add({.kind = Unit::Kind::kTable,
                          .path = path,
                          .state = "table",
                          .created_ms = young ? kYoungMs : kOldMs,
                          .uuid = name_.uuid});
    if (table_->nested) world_.Note("nested table");
    if (roll < 6) return MakeHalfCreated();
    if (roll < 18) return MakeRemains();
    if (inserts_ == 3 && dice_.Percent(40)) table_->unused_block = 1;
    PutFixedNodes(/*percent=*/100);
    world_.Put(*table_, "replicas", "last added replica: r1");
    for (Machine& machine : world_.machines) {
      if (dice_.Percent(55)) AddReplicaOf(machine);
    }
    if (table_->replicas.empty()) AddReplicaOf(world_.AnyMachine());
    PutHistory();
    if (modern_ && dice_.Percent(30)) AddLocks();
  }

 private:
  // Older servers create the table in one transaction, and its first replica in the next.
  void MakeHalfCreated() {
    table_->state = "table in the middle of its CREATE";
    table_->owned = true;
    modern_ = false;
    PutFixedNodes(/*percent=*/100);
    world_.Put(*table_, "replicas");
  }

  void MakeRemains() {
    table_->state = "half-dropped table";
    const int stage = dice_.Between(0, 3);
    PutFixedNodes(stage == 0 || dice_.Percent(50) ? 100 : 60);
    if (stage == 0) world_.Put(*table_, "replicas", "last added replica: r1");
    if (stage >= 2) world_.Put(*table_, "dropped");
    if (stage < 3) return;
    table_->state = "table that is being dropped";
    table_->owned = true;
    world_.PutEphemeral(*table_, "dropped/lock");
  }

  std::string Metadata() const {
    return fmt::format(
        "metadata format version: 1\ndate column: {}\nsampling expression: \n"
        "index granularity: 8192\nmode: 0\nsign column: \nprimary key: day\n{}",
        old_syntax_ ? "day" : "",
        old_syntax_ ? "" : "data format version: 1\npartition key: toYYYYMM(day)\n");
  }

  // Each child of the table is there with this chance.
  void PutFixedNodes(int percent) {
    std::vector<std::pair<std::string, std::string>> fixed = {{"metadata", Metadata()},
                                                              {"columns", kColumnsValue},
                                                              {"log", ""},
                                                              {"blocks", ""},
                                                              {"block_numbers", ""},
                                                              {"nonincrement_block_numbers", ""},
                                                              {"leader_election", ""},
                                                              {"temp", ""},
                                                              {"mutations", ""},
                                                              {"quorum", ""},
                                                              {"quorum/last_part", ""},
                                                              {"quorum/failed_parts", ""}};
    if (modern_) {
      fixed.insert(fixed.end(), {{"async_blocks", ""},
                                 {"deduplication_hashes", ""},
                                 {"quorum/parallel", ""},
                                 {"temp/abandonable_lock-insert", ""},
                                 {"temp/abandonable_lock-other", ""},
                                 {"leader_election/leader_election-0", "all (multiple leaders Ok)"},
                                 {"table_shared_id", name_.uuid},
                                 {"alter_partition_version", ""},
                                 {"pinned_part_uuids", R"({"part_uuids":"[]"})"},
                                 {"part_moves_shard", ""},
                                 {"lost_part_count", ""},
                                 {"lightweight_updates", ""},
                                 {"lightweight_updates/in_progress", ""}});
    }
    for (const auto& [name, value] : fixed) {
      const std::string parent(ParentPath(ChildPath(table_->path, name)));
      if (world_.nodes.contains(parent) && dice_.Percent(percent)) world_.Put(*table_, name, value);
    }
  }

  std::string PartName(int first, int last, const std::string& level) const {
    return fmt::format("{}_{}_{}_{}", old_syntax_ ? "20250101_20250131" : kPartition, first, last,
                       level);
  }

  // Decides what has become of the replica, and so whether anyone owns it.
  void TellStory(Unit& replica, const Machine& machine) {
    using enum InventoryItem::State;
    const auto keeps = [&](const char* state, InventoryItem::State how) {
      replica.state = state;
      replica.owned = true;
      replica.item = {how,          name_.database,
                      name_.table,  machine.modern ? name_.uuid : "",
                      table_->path, machine.replica_name};
    };
    const int roll = dice_.Between(0, 99);
    if (roll < 8) {
      replica.state = "half-dropped replica";
      return;
    }
    replica.can_serve = !dice_.Percent(12);
    if (roll >= 16) replica.address = machine.own_name;
    if (machine.gone()) {
      replica.state = "dead replica";
    } else if (roll < 16) {
      keeps("half-created replica", kAttached);
      if (dice_.Percent(50)) replica.created_ms = kYoungMs;
    } else if (roll < 28) {
      keeps("detached replica", kDetached);
    } else if (roll < 36) {
      keeps("replica that awaits its drop", kDropped);
    } else if (roll < 46) {
      replica.state = "replica that its server has lost";
    } else {
      replica.active = machine.running();
      keeps(replica.active ? "active replica" : "stopped replica", kAttached);
    }
    if (replica.address && !replica.active && machine.former_name && dice_.Percent(60)) {
      replica.address = machine.former_name;
    }
  }

  void AddReplicaOf(Machine& machine) {
    Unit story{.kind = Unit::Kind::kReplica,
               .path = table_->path + "/replicas/" + machine.replica_name,
               .created_ms = table_->created_ms,
               .machine = &machine,
               .whole = table_};
    if (!world_.IsFree(story.path)) return;
    TellStory(story, machine);
    Unit& replica = world_.Add(std::move(story));
    const bool half_dropped = replica.state == "half-dropped replica";
    const int percent = half_dropped ? dice_.Pick<int>({100, 50, 0}) : 100;
    const auto put = [&](const std::string& name, const std::string& value) {
      const bool there = dice_.Percent(percent);
      if (there) world_.Put(replica, name, value);
      return there;
    };
    if (!half_dropped) PutHost(replica, machine);
    put("is_lost", replica.can_serve ? "0" : "1");
    put("log_pointer", replica.address ? "0" : "");
    put("columns", kColumnsValue);
    put("flags", "");
    put("queue", "");
    put("mutation_pointer", "");
    put("min_unprocessed_insert_time", "0");
    put("max_processed_insert_time", "0");
    if (machine.modern) {
      put("metadata", Metadata());
      put("metadata_version", "0");
      put("creator_info", name_.uuid + "|" + CreatorOf(replica, machine).uuid);
    }
    if (put("parts", "") && (replica.address || half_dropped)) PutParts(replica, machine);
  }

  // A replica moves with its disk, and keeps the UUID of the server that created it.
  Machine& CreatorOf(const Unit& replica, Machine& machine) {
    Machine& creator = world_.AnyMachine();
    if (&creator == &machine || !dice_.Percent(15) || replica.address == machine.former_name) {
      return machine;
    }
    world_.Note("moved replica");
    machine.mistakable = creator.mistakable = true;
    return creator;
  }

  void PutHost(Unit& replica, Machine& machine) {
    if (!replica.address) {
      world_.Put(replica, "host");
      return;
    }
    world_
        .Put(replica, "host",
             fmt::format("host: {}\nport: 9009\ntcp_port: {}\ndatabase: {}\ntable: {}\n"
                         "scheme: http\n",
                         replica.address->host, *replica.address->port, Escaped(name_.database),
                         Escaped(name_.table)))
        .version = 1;
    world_.NoteName(replica, machine, *replica.address, replica.active);
    if (!replica.active) return;
    world_.PutEphemeral(replica, "is_active",
                        machine.modern ? "UUID_'" + machine.uuid + "'" : "pid: 7, random: 42");
  }

  void PutParts(Unit& replica, const Machine& machine) {
    for (int first = 0, last = 0; first < inserts_; first = last + 1) {
      last = dice_.Percent(25) ? dice_.Between(first, inserts_ - 1) : first;
      if (dice_.Percent(25) || first == table_->unused_block || last == table_->unused_block)
        continue;
      const std::string level = last > first ? "1" : "0";
      const bool mutated = dice_.Percent(10);
      const std::string name = PartName(first, last, mutated ? level + "_7" : level);
      replica.parts[name] = {kPartition, first, last, mutated};
      if (machine.modern) {
        world_.Put(replica, "parts/" + name,
                   "part header format version: 1\n" + std::string(66, '\1'));
        continue;
      }
      world_.Put(replica, "parts/" + name);
      world_.Put(replica, "parts/" + name + "/columns", kColumnsValue);
      world_.Put(replica, "parts/" + name + "/checksums", "checksums format version: 5\n");
    }
  }

  // The body of a log entry of any type. Notes what it does to the table's rows.
  std::string AnyEntry() {
    const int block = dice_.Between(0, inserts_);
    const std::string part = PartName(block, block, "0");
    const std::string range = PartName(0, block, "999999999_999999999");
    const std::string later = PartName(9, 9, "0");
    const std::string checksum(32, 'A');
    const auto type = dice_.Pick<std::string>({"get", "attach", "merge", "mutate", "alter", "drop",
                                               "drop", "detach", "detach", "detach", "clear_column",
                                               "clear_index", "REPLACE_RANGE",
                                               "sync_pinned_part_uuids", "clone_part_from_shard"});
    world_.Note(type + " entry");
    if (type == "drop" || type == "detach") {
      const bool one_part = dice_.Percent(30);
      std::vector<Blocks>& effect = type == "drop" ? table_->dropped : table_->detached;
      effect.push_back({kPartition, one_part ? block : 0, block});
      return type + "\n" + (one_part ? part : range);
    }
    if (type == "REPLACE_RANGE") {
      // A range of one block stands for ATTACH PARTITION FROM, and drops nothing.
      if (block > 0) table_->dropped.push_back({kPartition, 0, block});
      return fmt::format(
          "REPLACE_RANGE\ndrop_range_name: {}\nfrom_database: shop\nfrom_table: staging\n"
          "source_parts: ['{}']\nnew_parts: ['{}']\npart_checksums: ['{}']\ncolumns_version: -1",
          range, part, later, checksum);
    }
    const std::map<std::string, std::string> arguments = {
        {"get", part},
        {"attach", part + "\npart_checksum: " + checksum},
        {"merge",
         fmt::format("{}\n{}\ninto\n{}\ndeduplicate: 0", part, PartName(block + 1, block + 1, "0"),
                     PartName(block, block + 1, "1"))},
        {"mutate", fmt::format("{0}\nto\n{0}_7", part)},
        {"alter", fmt::format("alter_version\n1\nhave_mutation\n0\ncolumns_str_size:\n{}\n{}\n"
                              "metadata_str_size:\n{}\n{}",
                              std::string(kColumnsValue).size(), kColumnsValue, Metadata().size(),
                              Metadata())},
        {"clear_column", "day\nfrom\n" + range},
        {"clear_index", "by_day\nfrom\n" + range},
        {"sync_pinned_part_uuids", ""},
        {"clone_part_from_shard", later + "\nsource_shard: /clickhouse/tables/09/orders"}};
    return type + "\n" + arguments.at(type);
  }

  // Entries wait in the log, or in the queue of a replica that has copied them.
  void PutHistory() {
    if (inserts_ > 0) {
      world_.Put(*table_, std::string("block_numbers/") + kPartition).cversion = 20;
      world_.Put(*table_, modern_ ? "deduplication_hashes/202501_81_9042" : "blocks/202501_81_9042",
                 PartName(0, 0, "0"));
    }
    table_->has_mutation = dice_.Percent(20);
    if (table_->has_mutation) {
      world_.Put(*table_, "mutations/0000000000",
                 "format version: 1\ncreate time: 2027-01-01 00:00:00\nsource replica: r1\n"
                 "block numbers count: 1\n202501\t7\ncommands: DELETE WHERE 0");
    }
    int logged = 0;
    if (table_->unused_block == 1 && dice_.Percent(60)) {
      world_.Note("merge across an unused block");
      world_.Put(*table_, fmt::format("log/log-{:010}", logged++),
                 fmt::format("format version: 4\ncreate_time: 2027-01-01 00:00:00\nsource replica: "
                             "r1\nblock_id: \nmerge\n{}\n{}\ninto\n{}\ndeduplicate: 0\n",
                             PartName(0, 0, "0"), PartName(2, 2, "0"), PartName(0, 2, "1")));
    }
    for (int i = dice_.Between(0, 3); i > 0; --i) {
      const std::string entry =
          "format version: 4\ncreate_time: 2027-01-01 00:00:00\nsource replica: r1\nblock_id: \n" +
          AnyEntry() + "\n";
      Unit& replica = *dice_.Pick(table_->replicas);
      if (replica.address && dice_.Percent(40)) {
        world_.Put(replica, fmt::format("queue/queue-{:010}", i), entry);
      } else {
        world_.Put(*table_, fmt::format("log/log-{:010}", logged++), entry);
      }
    }
  }

  // A lock is its server's as long as the disks exist: detached parts and backups hold locks too.
  void AddLock(const std::string& directory, Machine& machine, const std::string& part) {
    const std::string path = fmt::format("{}/{}/blobs_{}/{}", directory, part,
                                         dice_.Uuid().substr(0, 8), machine.replica_name);
    if (!world_.IsFree(path)) return;
    table_->has_locks = true;
    world_.Add({.kind = Unit::Kind::kLock,
                .path = path,
                .state = "zero-copy lock",
                .owned = !machine.gone(),
                .machine = &machine,
                .whole = table_});
  }

  void AddLocks() {
    const std::string directory = dice_.Percent(20)
                                      ? table_->path + "/zero_copy_s3/shared"
                                      : world_.lock_root + "/zero_copy_s3/" + name_.uuid;
    for (Unit* replica : table_->replicas) {
      for (const auto& [part, blocks] : replica->parts) AddLock(directory, *replica->machine, part);
    }
    if (dice_.Percent(50)) AddLock(directory, world_.AnyMachine(), PartName(8, 8, "0"));
  }

  World& world_;
  Dice& dice_;
  TableName name_;
  bool modern_;
  bool old_syntax_;
  int inserts_;
  Unit* table_ = nullptr;
};

// A lock bears only a replica's name. If no replica of its server has that name, and one of another
// server in a table of the same shared id does, nothing in Keeper tells it from that replica's own.
void ReassignNamesakeLocks(World& world) {
  for (Unit* lock : world.UnitsOf(Unit::Kind::kLock)) {
    std::vector<const Unit*> namesakes;
    for (const Unit* replica : world.UnitsOf(Unit::Kind::kReplica)) {
      const bool shares = IsAtOrUnder(lock->path, lock->whole->path)
                              ? replica->whole == lock->whole
                              : replica->whole->uuid == lock->whole->uuid;
      if (shares && BaseName(replica->path) == BaseName(lock->path)) namesakes.push_back(replica);
    }
    if (namesakes.empty() || std::ranges::count(namesakes, lock->machine, &Unit::machine) > 0) {
      continue;
    }
    lock->machine = namesakes.front()->machine;
    lock->owned = !lock->machine->gone();
  }
}

}  // namespace

void AddTables(World& world) {
  Dice& dice = world.dice;
  if (dice.Percent(25)) world.lock_root = "/locks/main";
  const int layout = dice.Between(0, 4);
  TableName name{world.AnyName()};
  for (int count = dice.Between(1, 3); count > 0; --count) {
    if (dice.Percent(20)) name.database = world.AnyName();
    name.table = world.AnyName();
    name.uuid = dice.Uuid();
    // ON CLUSTER gives the tables of all shards one UUID.
    for (int shard = dice.Percent(20) ? 2 : 1; shard > 0; --shard) {
      const Names paths = {
          fmt::format("/clickhouse/tables/{}/0{}", name.uuid, shard),
          fmt::format("/clickhouse/tables/0{}/{}/{}", shard, name.database, name.table),
          fmt::format("/clickhouse/tables/0{}/{}/{}", shard, name.database, name.table),
          fmt::format("/clickhouse/tables/{}/{}/0{}", name.database, name.table, shard),
          fmt::format("/{}/{}", name.database, name.table)};
      TableMaker(world, name)
          .Make(dice.Percent(10) ? dice.Pick(paths) : paths[static_cast<size_t>(layout)]);
    }
  }
  if (dice.Percent(25)) {
    // A CREATE makes the ancestors first.
    const bool creating = dice.Percent(30);
    world.Add({.kind = Unit::Kind::kEmptyParent,
               .path = "/clickhouse/tables/" + dice.Uuid(),
               .state = creating ? "parent of a table to come" : "empty parent",
               .owned = creating,
               .created_ms = creating ? kYoungMs : kOldMs});
  }
}

void AddNestedTables(World& world) {
  while (world.dice.Percent(22)) {
    const TableName name{world.AnyName(), world.AnyName(), world.dice.Uuid()};
    std::string parent = world.AnyParent();
    if (world.dice.Percent(25)) parent = ChildPath(parent, name.database);
    TableMaker(world, name).Make(ChildPath(parent, name.table));
  }
  ReassignNamesakeLocks(world);
}

}  // namespace zkch::test::generated
