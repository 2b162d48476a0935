#include "generated/questions.h"

#include <algorithm>

#include "check/tree_owners.h"
#include "zkch/keeper/path.h"

namespace zkch::test::generated {
namespace {

using MaybeQuestion = std::optional<Question>;

template <typename Items, typename Test>
auto PickIf(World& world, Items& items, const Test& test) -> decltype(&items.front()) {
  std::vector<decltype(&items.front())> found;
  for (auto& item : items) {
    if (test(item)) found.push_back(&item);
  }
  return found.empty() ? nullptr : world.dice.Pick(found);
}

// A host without a port means all of its servers, so it is used only where there is one.
ServerName AsTyped(World& world, const Machine& machine, const ServerName& name) {
  for (const Machine& other : world.machines) {
    if (&other != &machine && std::ranges::count(other.names(), name.host, &ServerName::host) > 0) {
      return name;
    }
  }
  return world.dice.Percent(60) ? ServerName{name.host} : name;
}

// System tables expand macros, and give no path for what is not attached. A disk has the reverse.
Inventory InventoryOf(const World& world, const Machine& machine, bool from_disk,
                      int64_t taken_ms) {
  Inventory inventory{.source = "inventory-of-" + machine.own_name.host, .taken_ms = taken_ms};
  if (!from_disk) inventory.databases.emplace();
  for (const Unit& unit : world.units) {
    if (unit.machine != &machine || !unit.item || unit.created_ms > taken_ms) continue;
    InventoryItem item = *unit.item;
    if (from_disk) {
      item.replica = "{replica}";
      const size_t at = item.uuid.empty() ? std::string::npos : item.path.find(item.uuid);
      if (at != std::string::npos) item.path.replace(at, item.uuid.size(), "{uuid}");
    } else if (item.state != InventoryItem::State::kAttached) {
      if (item.table.empty()) continue;  // A detached database is in no system table.
      item.path = item.replica = "";
    }
    if (!from_disk) inventory.databases->push_back(item.database);
    inventory.items.push_back(std::move(item));
  }
  if (!machine.modern) return inventory;
  inventory.server_uuid = machine.uuid;
  inventory.other_tables.emplace();
  for (const Unit& unit : world.units) {
    if (unit.machine != &machine || !unit.user || unit.created_ms > taken_ms) continue;
    const std::string name = fmt::format("t{}", inventory.other_tables->size());
    inventory.other_tables->push_back({InventoryItem::State::kAttached, "shop", name, unit.uuid});
    inventory.definitions.push_back({.database = "shop", .table = name, .sql = *unit.user});
  }
  return inventory;
}

void AddTrueInventory(World& world, const Machine& machine, Question& question) {
  const bool from_disk = !machine.running() || !machine.modern || world.dice.Percent(50);
  const bool stale = world.dice.Percent(15);
  world.Note(stale ? "stale inventory" : "right inventory");
  const ServerName name = AsTyped(world, machine, machine.own_name);
  // Replicas on two ports of a host may be two servers', and an inventory is only one's.
  const bool ambiguous = !name.port && machine.cluster_name.port != machine.own_name.port;
  question.beyond_doubt &= !stale && !ambiguous && !machine.mistakable;
  question.request.check.evidence.inventories.push_back(
      {name, InventoryOf(world, machine, from_disk, stale ? kYoungMs - 1000 : kNowMs)});
}

// Clones share a UUID, which is gone only with the last of them.
bool UuidIsGone(const World& world, const Machine& machine) {
  return machine.modern && std::ranges::all_of(world.machines, [&](const Machine& other) {
           return other.uuid != machine.uuid || other.gone();
         });
}

void AddTrueEvidence(World& world, Question& question) {
  Dice& dice = world.dice;
  Evidence& evidence = question.request.check.evidence;
  for (const Machine& machine : world.machines) {
    if (machine.gone() && dice.Percent(75)) {
      question.beyond_doubt &= !machine.mistakable;
      for (const ServerName& name : machine.names()) {
        if (dice.Percent(85)) evidence.gone_hosts.push_back(AsTyped(world, machine, name));
      }
    }
    if (UuidIsGone(world, machine) && dice.Percent(50))
      evidence.gone_hosts.push_back({machine.uuid});
    if (!machine.gone() && dice.Percent(30)) AddTrueInventory(world, machine, question);
    if (machine.names().size() > 1 && dice.Percent(20)) {
      world.Note("alias");
      evidence.aliases.push_back({machine.own_name, machine.names().back()});
    }
    const auto keeps_the_name = [&](const Unit& unit) {
      return unit.owned && unit.machine != nullptr &&
             unit.machine->replica_name == machine.replica_name;
    };
    if (dice.Percent(30) && std::ranges::none_of(world.units, keeps_the_name)) {
      evidence.gone_replicas.push_back(machine.replica_name);
    }
  }
  for (const Unit* tree : world.UnitsOf(Unit::Kind::kSharedTree)) {
    if (!tree->owned && tree->replicas.empty() && dice.Percent(50))
      evidence.gone_replicas.push_back(GoneName(SharedTree{.path = tree->path}));
  }
  // A disk's {replica} may stand for any replica that names no server, and so claims it.
  const auto is_nameless = [](const Unit& unit) { return unit.is_replica() && !unit.address; };
  if (!evidence.inventories.empty() && !evidence.gone_replicas.empty()) {
    question.beyond_doubt &= std::ranges::none_of(world.units, is_nameless);
  }
}

Question Truthful(World& world, Repair repair) {
  Question question{{.repair = repair}};
  // Whoever made it, a node of this name in a replica is a sign of life, to ClickHouse too.
  for (const Unit& unit : world.units) {
    const char* sign = unit.kind == Unit::Kind::kReplica ? "/is_active" : "/active";
    if (unit.is_replica() && !unit.active && world.nodes.contains(unit.path + sign)) {
      question.beyond_doubt = false;
    }
  }
  if (repair == Repair::kClean || world.dice.Percent(40)) AddTrueEvidence(world, question);
  return question;
}

// Locks then lie outside the root.
void MaybeNarrowRoot(World& world, Question& question) {
  const std::string root = "/clickhouse/tables";
  const auto inside = [&](const std::string& path) { return IsAtOrUnder(path, root); };
  if (!world.dice.Percent(30) || !std::ranges::all_of(question.request.targets, inside)) return;
  world.Note("narrow root");
  question.request.scan.root = root;
  question.beyond_doubt = false;
}

bool InUse(const Unit& unit) {
  return unit.owned || std::ranges::any_of(unit.replicas, &Unit::owned);
}

MaybeQuestion AskToClean(World& world) {
  Question question = Truthful(world, Repair::kClean);
  if (world.dice.Percent(30)) MaybeNarrowRoot(world, question);
  return question;
}

MaybeQuestion AskToDropGoneHost(World& world) {
  const Machine* machine = PickIf(world, world.machines, [](auto& m) { return m.gone(); });
  if (machine == nullptr) return std::nullopt;
  Question question = Truthful(world, Repair::kDropHost);
  question.request.hosts = {AsTyped(world, *machine, world.dice.Pick(machine->names()))};
  question.beyond_doubt &= !machine->mistakable;
  return question;
}

MaybeQuestion AskToDropGoneUuid(World& world) {
  const Unit* entry = PickIf(world, world.units, [&](const Unit& unit) {
    return unit.kind == Unit::Kind::kTreeEntry && UuidIsGone(world, *unit.machine);
  });
  if (entry == nullptr) return std::nullopt;
  Question question = Truthful(world, Repair::kDropHost);
  question.request.hosts = {{entry->machine->uuid}};
  question.beyond_doubt &= !entry->machine->mistakable;
  return question;
}

MaybeQuestion AskToFixLocks(World& world) {
  const Unit* lock = PickIf(world, world.units,
                            [](const Unit& unit) { return unit.kind == Unit::Kind::kFileLock; });
  if (lock == nullptr) return std::nullopt;
  Question question = Truthful(world, Repair::kFix);
  question.request.check.paths = {lock->whole->path + "/processing"};
  return question;
}

MaybeQuestion AskToDropLiveHost(World& world) {
  const Machine* machine = PickIf(world, world.machines, [](auto& m) { return m.running(); });
  if (machine == nullptr) return std::nullopt;
  // A server without a sign of life would be taken as stated gone, and that is not true.
  if (!machine->live_names.contains(ToString(machine->own_name))) return std::nullopt;
  return Question{.request = {.repair = Repair::kDropHost,
                              .hosts = {AsTyped(world, *machine, machine->own_name)},
                              .waivers = {{Risk::kOwnerAlive, "/"}}},
                  .beyond_doubt = false,
                  .given_up = machine};
}

MaybeQuestion AskToDropReplica(World& world) {
  const Unit* replica =
      PickIf(world, world.units, [](const Unit& unit) { return unit.is_replica() && !unit.owned; });
  if (replica == nullptr) return std::nullopt;
  Question question = Truthful(world, Repair::kDropReplica);
  question.request.targets = {replica->path};
  MaybeNarrowRoot(world, question);
  return question;
}

// A folder has no owner, but what is in it may.
MaybeQuestion AskToDropTable(World& world) {
  const bool folder = world.dice.Percent(20);
  const Unit* target = PickIf(world, world.units, [&](const Unit& unit) {
    if (folder) return unit.kind == Unit::Kind::kFolder;
    return !InUse(unit) && (unit.kind == Unit::Kind::kTable || unit.kind == Unit::Kind::kDatabase ||
                            unit.kind == Unit::Kind::kEmptyParent);
  });
  if (target == nullptr) return std::nullopt;
  Question question = Truthful(world, Repair::kDropTable);
  question.request.targets = {target->path};
  MaybeNarrowRoot(world, question);
  return question;
}

MaybeQuestion AskToRemoveTasks(World& world) {
  const std::vector<Unit*> tasks = world.UnitsOf(Unit::Kind::kTask);
  if (tasks.empty()) return std::nullopt;
  Dice& dice = world.dice;
  Question question = Truthful(world, Repair::kRemoveTasks);
  if (dice.Percent(40)) {
    question.request.targets = {dice.Pick(tasks)->path};
    return question;
  }
  question.request.select = {dice.Percent(60), dice.Percent(60), dice.Percent(60)};
  if (question.request.select.empty()) question.request.select.older_than = absl::Hours(2);
  return question;
}

MaybeQuestion AskToMarkFinished(World& world) {
  const Machine* machine = PickIf(world, world.machines, [](auto& m) { return m.gone(); });
  if (machine == nullptr || world.UnitsOf(Unit::Kind::kTask).empty()) return std::nullopt;
  Question question = Truthful(world, Repair::kMarkFinished);
  question.request.hosts = {AsTyped(world, *machine, machine->cluster_name)};
  return question;
}

// Why the tree shows that this name is a running server's. Empty if it does not.
std::string WhyVisiblyAlive(const World& world, const Machine& machine, const ServerName& name) {
  if (!machine.written_names.contains(ToString(name))) return "";
  if (machine.live_names.contains(ToString(name))) return "live server stated gone";
  const bool lives_under_own_name = machine.live_names.contains(ToString(machine.own_name));
  if (name == machine.former_name) {
    const auto shows_its_uuid = [&](const Unit& unit) {
      return unit.machine == &machine && unit.address == name && !unit.nested;
    };
    const bool linked = machine.modern && !machine.live_names.empty() &&
                        std::ranges::any_of(world.units, shows_its_uuid);
    return linked ? "live server stated gone under its former name" : "";
  }
  // Only DNS could tell whose an address is.
  if (!lives_under_own_name || name.host.starts_with("10.")) return "";
  if (name.host == machine.own_name.host) return "live server stated gone under its secure port";
  return machine.own_name.host.ends_with(".cluster.local")
             ? "live server stated gone under its Kubernetes name"
             : "live server stated gone under its short name";
}

MaybeQuestion MistakeLiveHostForGone(World& world) {
  const Machine* machine = PickIf(world, world.machines, [](auto& m) { return m.running(); });
  if (machine == nullptr) return std::nullopt;
  const ServerName name =
      world.dice.Percent(50) ? machine->cluster_name : world.dice.Pick(machine->names());
  Question question{.mistake = WhyVisiblyAlive(world, *machine, name)};
  if (question.mistake.empty()) return std::nullopt;
  Request& request = question.request;
  request.repair = world.dice.Pick<Repair>(
      {Repair::kClean, Repair::kDropHost, Repair::kMarkFinished, Repair::kRemoveTasks});
  const bool names_host =
      request.repair == Repair::kDropHost || request.repair == Repair::kMarkFinished;
  (names_host ? request.hosts : request.check.evidence.gone_hosts).push_back(name);
  request.select.abandoned = request.repair == Repair::kRemoveTasks;
  return question;
}

MaybeQuestion MistakeLiveReplicaForGone(World& world) {
  const Unit* replica = PickIf(world, world.units, [](const Unit& unit) {
    return unit.is_replica() && unit.owned && !unit.nested && unit.address &&
           unit.machine->live_names.contains(ToString(*unit.address));
  });
  if (replica == nullptr) return std::nullopt;
  Question question{.mistake = "live server's replica stated gone"};
  if (replica->active && world.dice.Percent(30)) {
    question.request.check.evidence.gone_replicas = {replica->machine->replica_name};
  } else if (world.dice.Percent(50)) {
    question.request = {Repair::kDropReplica, {replica->path}};
  } else {
    question.request = {Repair::kDropTable, {replica->whole->path}};
  }
  return question;
}

MaybeQuestion MistakeLiveUuidForGone(World& world) {
  const Unit* entry = PickIf(world, world.units, [](const Unit& unit) {
    return unit.kind == Unit::Kind::kTreeEntry && unit.active && !unit.nested &&
           !unit.whole->disturbed;
  });
  if (entry == nullptr) return std::nullopt;
  Question question{.mistake = "live server stated gone under its UUID"};
  question.request.check.evidence.gone_hosts = {{entry->machine->uuid}};
  return question;
}

// It gives itself away by listing a replica that is active on the server that it came from.
MaybeQuestion MistakeOneInventoryForAnother(World& world) {
  const Unit* listed = PickIf(world, world.units, [](const Unit& unit) {
    return unit.kind == Unit::Kind::kReplica && unit.active && !unit.nested;
  });
  if (listed == nullptr) return std::nullopt;
  const Machine* other = PickIf(
      world, world.machines, [&](const Machine& machine) { return &machine != listed->machine; });
  // A name that no replica bears may be a second name of the listed server. The mistake may then
  // pass, but must do no harm.
  const bool has_replica = std::ranges::any_of(world.units, [&](const Unit& unit) {
    return unit.address == other->own_name && !unit.nested;
  });
  Question question{.mistake = has_replica ? "another server's inventory" : "",
                    .beyond_doubt = false};
  question.request.check.evidence.inventories = {
      {other->own_name, InventoryOf(world, *listed->machine, /*from_disk=*/false, kNowMs)}};
  return question;
}

}  // namespace

std::vector<Question> MakeQuestions(World& world) {
  // Each with its chance, in percent, of being tried.
  const std::vector<std::pair<MaybeQuestion (*)(World&), int>> kinds = {
      {AskToClean, 100},
      {AskToDropGoneHost, 50},
      {AskToDropLiveHost, 40},
      {AskToDropReplica, 30},
      {AskToDropTable, 50},
      {AskToRemoveTasks, 40},
      {AskToMarkFinished, 40},
      {MistakeLiveHostForGone, 100},
      {MistakeLiveReplicaForGone, 30},
      {MistakeOneInventoryForAnother, 50},
      {AskToDropGoneUuid, 50},
      {AskToFixLocks, 100},
      {MistakeLiveUuidForGone, 30},
  };
  std::vector<Question> questions;
  for (const auto& [make, chance] : kinds) {
    if (!world.dice.Percent(chance)) continue;
    if (MaybeQuestion question = make(world)) questions.push_back(*std::move(question));
  }
  return questions;
}

std::string Describe(const Request& request) {
  std::string text(ToString(request.repair));
  const Evidence& evidence = request.check.evidence;
  for (const std::string& target : request.targets) text += " " + target;
  for (const ServerName& name : request.hosts) text += " " + ToString(name);
  if (request.select.finished) text += " --finished";
  if (request.select.abandoned) text += " --abandoned";
  if (request.select.tombstones) text += " --tombstones";
  if (request.select.older_than) text += " --older-than 2h";
  if (request.scan.root != "/") text += " --root " + request.scan.root;
  for (const ServerName& name : evidence.gone_hosts) text += " --gone-host " + ToString(name);
  for (const std::string& name : evidence.gone_replicas) text += " --gone-replica " + name;
  for (const HostAlias& alias : evidence.aliases) text += " --host-alias " + ToString(alias);
  for (const ServerInventory& owner : evidence.inventories) {
    text += fmt::format(" --inventory {}={}", ToString(owner.server), owner.inventory.source);
  }
  for (const Waiver& waiver : request.waivers) text += " --accept " + ToString(waiver);
  return Legible(text);
}

}  // namespace zkch::test::generated
