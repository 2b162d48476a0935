#include "zkch/cluster/servers.h"

#include <algorithm>

#include "base/text.h"
#include "cluster/host_names.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

constexpr uint16_t kUsualSecurePort = 9440;

std::optional<ServerName> NameOfHostId(std::string_view host_id) {
  const absl::StatusOr<HostId> id = ParseHostId(host_id);
  if (!id.ok()) return std::nullopt;
  return ServerName{id->host, id->port};
}

// Names and UUIDs share one key space; only a name has a colon.
std::string KeyOf(const std::optional<ServerName>& name) {
  return name ? Lower(name->host) + ":" + std::to_string(name->port.value_or(0)) : "";
}

// The name that `alias` gives the server called `name`, if it speaks of that server.
std::optional<ServerName> OtherName(const HostAlias& alias, const ServerName& name) {
  for (const auto& [from, to] :
       {std::tie(alias.first, alias.second), std::tie(alias.second, alias.first)}) {
    if (from.Matches(name.host, name.port.value_or(0))) {
      return ServerName{to.host, to.port ? to.port : name.port};
    }
  }
  return std::nullopt;
}

// A union-find over names and running servers' UUIDs, with what was seen of each.
class Sightings {
 public:
  struct Item {
    size_t parent = 0;
    Server seen;
    std::set<std::string> uuids;  // Its own, and those of its replicas' creators.
    bool plain_port = false;      // A table's replica gives this port, so it is no secure one.
  };

  explicit Sightings(const Cluster& cluster) {
    for (const Table& table : cluster.tables) {
      for (const Replica& replica : table.replicas) AddReplica(replica);
      EndGroup();
    }
    for (const Replica& replica : cluster.stray_replicas) AddReplica(replica);
    group_.clear();
    for (const Database& database : cluster.databases) {
      for (const DatabaseReplica& replica : database.replicas) {
        Item* item = Add(AddressOf(replica), replica.active_uuid, replica.log_ptr_mtime_ms);
        if (item && replica.active) item->seen.signs_of_life.push_back(replica.path + "/active");
      }
      EndGroup();
    }
    for (const HostRegistration& host : cluster.registrations) {
      Item* item = Add(NameOfHostId(host.host), host.server_uuid, 0);
      if (item && host.active) item->seen.signs_of_life.push_back(host.path + "/active");
    }
    for (const DdlQueue& queue : cluster.queues) {
      for (const DdlTask& task : queue.tasks) AddTask(task);
    }
    AddOtherTrees(cluster);
  }

  void AddAliases(const std::vector<HostAlias>& aliases) {
    // An alias may introduce a name that another alias then matches, so the list may grow.
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].seen.names.empty()) continue;
      const ServerName name = items_[i].seen.names.front();
      for (const HostAlias& alias : aliases) {
        if (const std::optional<ServerName> other = OtherName(alias, name))
          Join(i, IndexOf(*other));
      }
    }
  }

  size_t Root(size_t index) {
    while (items_[index].parent != index) {
      index = items_[index].parent = items_[items_[index].parent].parent;
    }
    return index;
  }

  // Whether `b` may be another name of `a`: they are alike, and nothing shows two servers. One
  // server answers on its plain port and on its secure one.
  bool Alike(size_t a, size_t b) const {
    if (items_[a].seen.names.empty() || items_[b].seen.names.empty()) return false;
    const ServerName& first = items_[a].seen.names.front();
    const ServerName& second = items_[b].seen.names.front();
    const bool secure = first.port == kUsualSecurePort && !items_[a].plain_port;
    if (first.port != second.port && items_[b].plain_port && !secure) return false;
    return HostsResemble(first.host, second.host) &&
           std::ranges::none_of(groups_, [&](const std::set<size_t>& group) {
             return group.contains(a) && group.contains(b);
           });
  }

  std::vector<Item>& items() { return items_; }
  const std::map<std::string, size_t>& index() const { return index_; }
  const std::map<std::string, size_t>& task_hosts() const { return task_hosts_; }
  // Creators that may be running, each with the item that shows it.
  const std::map<std::string, size_t>& running() const { return running_; }
  // The creators of replicas that have no address.
  const std::set<std::string>& nameless() const { return nameless_; }

 private:
  void AddReplica(const Replica& replica) {
    Item* item = Add(AddressOf(replica), replica.active_uuid, replica.last_write_ms);
    if (item == nullptr) {
      if (!replica.creator_uuid.empty()) nameless_.insert(replica.creator_uuid);
      if (!replica.active) return;
      item = Add(std::nullopt, replica.creator_uuid, 0);
      if (item == nullptr) return;
    }
    item->plain_port = true;
    if (replica.active) item->seen.signs_of_life.push_back(replica.path + "/is_active");
    // A replica may have moved: its creator counts only while no other server is known to hold it.
    if (!replica.active_uuid.empty() || replica.creator_uuid.empty()) return;
    item->uuids.insert(replica.creator_uuid);
    if (replica.active) running_.try_emplace(replica.creator_uuid, item - items_.data());
  }

  void AddTask(const DdlTask& task) {
    if (task.entry) {
      // Most tasks list the same hosts as the one before.
      if (last_hosts_ == nullptr || *last_hosts_ != task.entry->hosts) {
        group_.clear();
        for (const std::string& host : task.entry->hosts) AddTaskHost(host, 0);
        EndGroup();
        last_hosts_ = &task.entry->hosts;
      }
      // An initiator need not be in any cluster.
      const std::string& initiator = task.entry->initiator;
      if (task_hosts_.contains(initiator) || index_.contains(KeyOf(NameOfHostId(initiator))))
        AddTaskHost(initiator, task.stat.ctime_ms);
    }
    for (const TaskResult& result : task.finished) {
      AddTaskHost(result.host, result.written_by_zkch() ? 0 : result.stat.mtime_ms);
    }
    for (const TaskExecutor& executor : task.executing) {
      Item* item = Add(NameOfHostId(executor.host), executor.server_uuid, executor.stat.ctime_ms);
      if (item) item->seen.signs_of_life.push_back(task.path + "/active/" + executor.host);
    }
  }

  void AddTaskHost(const std::string& host_id, int64_t time_ms) {
    auto known = task_hosts_.find(host_id);
    if (known == task_hosts_.end()) {
      const std::optional<ServerName> name = NameOfHostId(host_id);
      if (!name) return;
      known = task_hosts_.emplace(host_id, IndexOf(*name)).first;
    }
    See(known->second, time_ms);
  }

  void AddOtherTrees(const Cluster& cluster) {
    for (const SharedTree* tree : SharedTrees(cluster)) {
      for (const TreeUser& user : tree->users) {
        Item* item = user.active() ? Add(std::nullopt, user.server_uuid, 0) : nullptr;
        if (item) item->seen.signs_of_life.push_back(user.sign_of_life);
      }
    }
    for (const Backup& backup : cluster.backups) {
      for (const Backup::Host& host : backup.hosts) {
        Item* item = host.sign_of_life.empty() ? nullptr : Add(NameOfHostId(host.id), "", 0);
        if (item) item->seen.signs_of_life.push_back(host.sign_of_life);
      }
    }
  }

  // `uuid` is that of a running server. The result lasts until the next call.
  Item* Add(const std::optional<ServerName>& name, const std::string& uuid, int64_t time_ms) {
    if (!name && uuid.empty()) return nullptr;
    const size_t index = name ? IndexOf(*name) : IndexOf(uuid, {{}, uuid});
    if (!uuid.empty()) {
      Join(index, IndexOf(uuid, {{}, uuid}));
      items_[index].uuids.insert(uuid);
      running_[uuid] = index;
    }
    return See(index, time_ms);
  }

  Item* See(size_t index, int64_t time_ms) {
    Item& item = items_[index];
    if (time_ms > 0) item.seen.last_seen_ms = std::max(item.seen.last_seen_ms, {time_ms});
    group_.insert(index);
    return &item;
  }

  void EndGroup() { groups_.insert(std::exchange(group_, {})); }

  size_t IndexOf(const ServerName& name) { return IndexOf(KeyOf(name), {{name}}); }

  size_t IndexOf(const std::string& key, Server first_sight) {
    const auto [found, added] = index_.try_emplace(key, items_.size());
    if (added) items_.push_back({items_.size(), std::move(first_sight)});
    return found->second;
  }

  // The lower index stays the root, so a server is labelled by the name seen first.
  void Join(size_t a, size_t b) {
    const auto [low, high] = std::minmax({Root(a), Root(b)});
    items_[high].parent = low;
  }

  std::vector<Item> items_;
  std::map<std::string, size_t> index_;
  std::map<std::string, size_t> running_;
  std::set<std::string> nameless_;
  // Names that stand side by side in one table, database or task, and so are different servers.
  std::set<std::set<size_t>> groups_;
  std::set<size_t> group_;
  std::map<std::string, size_t> task_hosts_;
  const std::vector<std::string>* last_hosts_ = nullptr;
};

// Sets `like_names` and `confirming_aliases`, once each root holds all of its server.
void NoteLikeNames(Sightings& sightings, const std::vector<std::pair<size_t, size_t>>& alike) {
  std::vector<Sightings::Item>& items = sightings.items();
  const auto name = [&](size_t item) { return items[item].seen.names.front(); };
  const auto server = [&](size_t item) -> Server& { return items[sightings.Root(item)].seen; };
  std::map<size_t, std::set<size_t>> circles;  // Each name, with itself and those like it.
  for (const auto& [a, b] : alike) {
    // These lend a sign of life, but are more likely two servers than one.
    const bool other_port = name(a).port != name(b).port && name(a).port != kUsualSecurePort &&
                            name(b).port != kUsualSecurePort;
    const bool other_uuid =
        !server(a).uuid.empty() && !server(b).uuid.empty() && server(a).uuid != server(b).uuid;
    if (other_port || other_uuid) continue;
    circles[a].insert({a, b});
    circles[b].insert({a, b});
  }
  for (const auto& [item, circle] : circles) {
    const bool all_alike = std::ranges::all_of(
        circle, [&, &own = circle](size_t other) { return circles.at(other) == own; });
    Server& whole = server(item);
    std::set<const Server*> joined{&server(*circle.begin())};
    for (const size_t other : circle) {
      const std::string label = server(other).label();
      if (&server(other) != &whole && std::ranges::count(whole.like_names, label) == 0)
        whole.like_names.push_back(label);
      if (!all_alike || !joined.insert(&server(other)).second) continue;
      HostAlias alias{name(other), name(*circle.begin())};
      if (alias.first.port == alias.second.port) alias.first.port = alias.second.port = {};
      const auto same = [&](const HostAlias& known) { return ToString(known) == ToString(alias); };
      if (std::ranges::none_of(whole.confirming_aliases, same))
        whole.confirming_aliases.push_back(std::move(alias));
    }
  }
}

void LendLife(const Server& live, Server& other) {
  if (other.alive() || !live.alive()) return;
  other.signs_of_life = {live.signs_of_life.front()};
  other.may_be = live.may_be.empty() ? live.label() : live.may_be;
}

// An S3Queue reader names its machine, and no port. Unless its UUID shows which server it is, it
// may be any server of a like name.
void LendLifeOfReaders(const Cluster& cluster, const std::map<std::string, size_t>& index,
                       std::vector<Server>& servers) {
  std::map<std::string_view, const TreeUser*> machines;
  for (const S3Queue& queue : cluster.s3queues) {
    for (const TreeUser& user : queue.users) {
      const auto known = index.find(user.server_uuid);
      if (user.active() && (known == index.end() || servers[known->second].names.empty())) {
        machines.emplace(user.host, &user);
      }
    }
  }
  for (const auto& [host, user] : machines) {
    const Server reader{.signs_of_life = {user->sign_of_life},
                        .may_be = "the S3Queue reader on " + user->host};
    for (Server& server : servers) {
      for (const ServerName& name : server.names) {
        if (HostsResemble(host, name.host)) LendLife(reader, server);
      }
    }
  }
}

}  // namespace

std::optional<ServerName> AddressOf(const Replica& replica) {
  if (!replica.address) return std::nullopt;
  return ServerName{replica.address->host, replica.address->tcp_port};
}

std::optional<ServerName> AddressOf(const DatabaseReplica& replica) {
  if (!replica.id) return std::nullopt;
  return ServerName{replica.id->host, replica.id->port};
}

bool Server::Matches(const ServerName& name) const {
  return std::ranges::any_of(
      names, [&](const ServerName& own) { return name.Matches(own.host, own.port.value_or(0)); });
}

std::string Server::label() const {
  return names.empty() ? "server " + uuid : ToString(names.front());
}

Servers::Servers(const Cluster& cluster, const std::vector<HostAlias>& aliases) {
  Sightings sightings(cluster);
  sightings.AddAliases(aliases);
  std::vector<Sightings::Item>& items = sightings.items();
  std::vector<std::pair<size_t, size_t>> alike;
  for (size_t i = 0; i < items.size(); ++i) {
    for (size_t j = 0; j < items.size(); ++j) {
      if (i != j && sightings.Alike(i, j)) alike.emplace_back(i, j);
    }
  }

  std::vector<size_t> roots;
  for (size_t i = 0; i < items.size(); ++i) {
    if (sightings.Root(i) == i) {
      roots.push_back(i);
      continue;
    }
    const Server& part = items[i].seen;
    Server& whole = items[sightings.Root(i)].seen;
    std::ranges::copy(part.names, std::back_inserter(whole.names));
    std::ranges::copy(part.signs_of_life, std::back_inserter(whole.signs_of_life));
    if (whole.uuid.empty()) whole.uuid = part.uuid;
    whole.last_seen_ms = std::max(whole.last_seen_ms, part.last_seen_ms);
    items[sightings.Root(i)].uuids.merge(items[i].uuids);
  }
  NoteLikeNames(sightings, alike);
  for (const std::string& uuid : sightings.nameless()) {
    const auto knows = [&](const Sightings::Item& item) { return item.uuids.contains(uuid); };
    if (std::ranges::any_of(items, knows)) continue;
    roots.push_back(items.size());
    items.push_back({items.size(), {{}, uuid}, {uuid}});
  }
  std::ranges::sort(roots, {}, [&](size_t root) { return items[root].seen.label(); });
  std::map<size_t, size_t> positions;
  for (const size_t root : roots) {
    positions[root] = servers_.size();
    servers_.push_back(std::move(items[root].seen));
    uuids_.push_back(std::move(items[root].uuids));
  }
  const auto position = [&](size_t item) { return positions.at(sightings.Root(item)); };
  for (const auto& [key, item] : sightings.index()) index_[key] = position(item);
  for (const auto& [id, item] : sightings.task_hosts()) task_hosts_[id] = position(item);
  for (const auto& [uuid, item] : sightings.running()) index_.try_emplace(uuid, position(item));

  for (size_t i = 0; i < servers_.size(); ++i) {
    for (const std::string& uuid : uuids_[i]) {
      if (servers_[i].uuid.empty()) servers_[i].uuid = uuid;
      const size_t holder = index_.try_emplace(uuid, i).first->second;
      if (sightings.running().contains(uuid)) LendLife(servers_[holder], servers_[i]);
    }
  }
  // One step only: two pods that each resemble their service do not resemble each other.
  const std::vector<Server> lenders = alike.empty() ? std::vector<Server>() : servers_;
  for (const auto& [from, to] : alike) {
    alike_.insert({{position(from), position(to)}, {position(to), position(from)}});
    LendLife(lenders[position(from)], servers_[position(to)]);
  }
  LendLifeOfReaders(cluster, index_, servers_);
}

bool Servers::MayBeSame(const Server& a, const Server& b) const {
  const auto first = static_cast<size_t>(&a - servers_.data());
  const auto second = static_cast<size_t>(&b - servers_.data());
  return first == second || alike_.contains({first, second}) ||
         std::ranges::any_of(
             uuids_[first], [&](const std::string& uuid) { return uuids_[second].contains(uuid); });
}

const Server* Servers::Find(const std::string& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : &servers_[found->second];
}

const Server* Servers::Of(const Replica& replica) const {
  return Find(replica.address ? KeyOf(AddressOf(replica)) : replica.creator_uuid);
}

const Server* Servers::Of(const DatabaseReplica& replica) const {
  return Find(KeyOf(AddressOf(replica)));
}

const Server* Servers::OfTaskHost(std::string_view host_id) const {
  const auto known = task_hosts_.find(host_id);
  return known != task_hosts_.end() ? &servers_[known->second] : Find(KeyOf(NameOfHostId(host_id)));
}

bool NamesServer(const ServerName& name, const ServerName& address,
                 const std::vector<HostAlias>& aliases) {
  std::vector<ServerName> names{address};
  for (size_t i = 0; i < names.size(); ++i) {
    if (name.Matches(names[i].host, names[i].port.value_or(0))) return true;
    for (const HostAlias& alias : aliases) {
      const std::optional<ServerName> other = OtherName(alias, names[i]);
      if (other && std::ranges::count(names, *other) == 0) names.push_back(*other);
    }
  }
  return false;
}

std::string DisplayHost(std::string_view host_id) {
  const std::optional<ServerName> name = NameOfHostId(host_id);
  return name ? ToString(*name) : std::string(host_id);
}

std::vector<std::string> DisplayHosts(const std::vector<std::string>& host_ids) {
  std::vector<std::string> hosts;
  std::ranges::transform(host_ids, std::back_inserter(hosts), DisplayHost);
  return hosts;
}

}  // namespace zkch
