#include "zkch/cluster/servers.h"

#include <algorithm>

#include "base/text.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

std::optional<ServerName> NameOf(const Replica& replica) {
  if (!replica.address) return std::nullopt;
  return ServerName{replica.address->host, replica.address->tcp_port};
}

std::optional<ServerName> NameOf(const DatabaseReplica& replica) {
  if (!replica.id) return std::nullopt;
  return ServerName{replica.id->host, replica.id->port};
}

std::optional<ServerName> NameOfHostId(std::string_view host_id) {
  const absl::StatusOr<HostId> id = ParseHostId(host_id);
  if (!id.ok()) return std::nullopt;
  return ServerName{id->host, id->port};
}

// Names and UUIDs share one key space; only a name has a colon.
std::string KeyOf(const std::optional<ServerName>& name) {
  return name ? Lower(name->host) + ":" + std::to_string(name->port.value_or(0)) : "";
}

// A union-find over names and UUIDs, with what was seen of each.
class Sightings {
 public:
  struct Item {
    size_t parent = 0;
    Server seen;
  };

  explicit Sightings(const Cluster& cluster) {
    for (const Table& table : cluster.tables) {
      for (const Replica& replica : table.replicas) AddReplica(replica);
    }
    for (const Replica& replica : cluster.stray_replicas) AddReplica(replica);
    for (const Database& database : cluster.databases) {
      for (const DatabaseReplica& replica : database.replicas) {
        Server* seen = Add(NameOf(replica), replica.active_uuid, replica.log_ptr_mtime_ms);
        if (seen && replica.active) seen->signs_of_life.push_back(replica.path + "/active");
      }
    }
    for (const HostRegistration& host : cluster.registrations) {
      Server* seen = Add(NameOfHostId(host.host), host.server_uuid, 0);
      if (seen && host.active) seen->signs_of_life.push_back(host.path + "/active");
    }
    for (const DdlQueue& queue : cluster.queues) {
      for (const DdlTask& task : queue.tasks) AddTask(task);
    }
  }

  void AddAliases(const std::vector<HostAlias>& aliases) {
    // An alias may introduce a name that another alias then matches, so the list may grow.
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].seen.names.empty()) continue;
      const ServerName name = items_[i].seen.names.front();
      for (const HostAlias& alias : aliases) {
        for (const auto& [from, to] :
             {std::pair(alias.first, alias.second), std::pair(alias.second, alias.first)}) {
          if (!from.Matches(name.host, name.port.value_or(0))) continue;
          Join(i, IndexOf(ServerName{to.host, to.port ? to.port : name.port}));
        }
      }
    }
  }

  size_t Root(size_t index) {
    while (items_[index].parent != index) {
      index = items_[index].parent = items_[items_[index].parent].parent;
    }
    return index;
  }

  std::vector<Item>& items() { return items_; }
  const std::map<std::string, size_t>& index() const { return index_; }

 private:
  void AddReplica(const Replica& replica) {
    const std::optional<ServerName> name = NameOf(replica);
    // A replica may have moved: its creator counts only while no other server is known to hold it.
    const std::string& uuid =
        replica.active_uuid.empty() ? replica.creator_uuid : replica.active_uuid;
    Server* seen = Add(name, uuid, replica.host ? replica.host->mtime_ms : 0);
    if (seen && replica.active) seen->signs_of_life.push_back(replica.path + "/is_active");
  }

  void AddTask(const DdlTask& task) {
    if (task.entry) {
      for (const std::string& host : task.entry->hosts) Add(NameOfHostId(host), "", 0);
    }
    for (const TaskResult& result : task.finished) {
      Add(NameOfHostId(result.host), "", result.written_by_zkch() ? 0 : result.stat.mtime_ms);
    }
    for (const TaskExecutor& executor : task.executing) {
      Server* seen = Add(NameOfHostId(executor.host), executor.server_uuid, executor.stat.ctime_ms);
      if (seen) seen->signs_of_life.push_back(task.path + "/active/" + executor.host);
    }
  }

  // The result lasts until the next call.
  Server* Add(const std::optional<ServerName>& name, const std::string& uuid, int64_t time_ms) {
    if (!name && uuid.empty()) return nullptr;
    const size_t index = name ? IndexOf(*name) : IndexOf(uuid, {{}, uuid});
    if (!uuid.empty()) Join(index, IndexOf(uuid, {{}, uuid}));
    Server& seen = items_[index].seen;
    if (time_ms > 0) seen.last_seen_ms = std::max(seen.last_seen_ms, {time_ms});
    return &seen;
  }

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
};

}  // namespace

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
  std::vector<size_t> roots;
  for (size_t i = 0; i < sightings.items().size(); ++i) {
    if (sightings.Root(i) == i) {
      roots.push_back(i);
      continue;
    }
    const Server& part = sightings.items()[i].seen;
    Server& whole = sightings.items()[sightings.Root(i)].seen;
    std::ranges::copy(part.names, std::back_inserter(whole.names));
    std::ranges::copy(part.signs_of_life, std::back_inserter(whole.signs_of_life));
    if (whole.uuid.empty()) whole.uuid = part.uuid;
    whole.last_seen_ms = std::max(whole.last_seen_ms, part.last_seen_ms);
  }
  std::ranges::sort(roots, {}, [&](size_t root) { return sightings.items()[root].seen.label(); });
  std::map<size_t, size_t> position;
  for (const size_t root : roots) {
    position[root] = servers_.size();
    servers_.push_back(std::move(sightings.items()[root].seen));
  }
  for (const auto& [key, item] : sightings.index()) index_[key] = position[sightings.Root(item)];
}

const Server* Servers::Find(const std::string& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : &servers_[found->second];
}

const Server* Servers::Of(const Replica& replica) const {
  return Find(replica.address ? KeyOf(NameOf(replica)) : replica.creator_uuid);
}

const Server* Servers::Of(const DatabaseReplica& replica) const {
  return Find(KeyOf(NameOf(replica)));
}

const Server* Servers::OfTaskHost(std::string_view host_id) const {
  return Find(KeyOf(NameOfHostId(host_id)));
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
