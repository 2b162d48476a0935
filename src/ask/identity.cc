#include "ask/identity.h"

#include <algorithm>

#include "ask/url.h"
#include "base/status.h"
#include "base/text.h"
#include "cluster/host_names.h"

namespace zkch::ask {
namespace {

template <typename T>
absl::Span<const T> RowsOf(const std::optional<std::vector<T>>& rows) {
  return rows ? absl::MakeConstSpan(*rows) : absl::Span<const T>();
}

bool UuidsDiffer(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && !EqualsIgnoreCase(a, b);
}

// Every server takes these for itself.
bool IsEveryonesName(const std::string& host) {
  return EqualsIgnoreCase(host, "localhost") || host == "::1" || host.starts_with("127.");
}

// Old releases mark every replica of their own shard as local. Of several, only one that bears the
// server's host name can be told to be the server.
std::vector<const ClusterHost*> LocalEntries(const ServerAnswers& answers) {
  std::map<std::pair<std::string_view, int64_t>, std::vector<const ClusterHost*>> by_shard;
  for (const ClusterHost& host : RowsOf(answers.clusters)) {
    if (host.is_local) by_shard[{host.cluster, host.shard}].push_back(&host);
  }
  std::vector<const ClusterHost*> local;
  for (auto& [shard, hosts] : by_shard) {
    if (hosts.size() > 1) {
      std::erase_if(hosts, [&](const ClusterHost* host) {
        return !HostsResemble(host->host, answers.facts.host_name);
      });
    }
    if (hosts.size() == 1) local.push_back(hosts.front());
  }
  return local;
}

// Old releases do not tell their port. Zero if no cluster does either.
uint16_t TcpPortOf(const ServerAnswers& answers) {
  if (answers.facts.tcp_port != 0) return answers.facts.tcp_port;
  const std::vector<const ClusterHost*> local = LocalEntries(answers);
  return local.empty() ? 0 : local.front()->port;
}

// The most telling first.
std::vector<std::string> OwnHostNames(const ServerAnswers& answers) {
  const auto configured = RowsOf(answers.own_names);
  std::vector<std::string> names(configured.begin(), configured.end());
  for (const ClusterHost* host : LocalEntries(answers)) {
    if (!IsEveryonesName(host->host)) names.push_back(host->host);
  }
  names.insert(names.end(), {answers.facts.fqdn, answers.facts.host_name});
  std::erase(names, "");
  return names;
}

// For a server that the tree does not name.
ServerName NameByItself(const ServerAnswers& answers) {
  const uint16_t port = TcpPortOf(answers);
  const std::string asked = HostOfUrl(answers.url);
  const std::vector<std::string> names = OwnHostNames(answers);
  const bool in_a_cluster = std::ranges::any_of(RowsOf(answers.clusters), [&](const auto& host) {
    return EqualsIgnoreCase(host.host, asked) && host.port == port && asked != "localhost";
  });
  const bool knows_better = std::ranges::any_of(
      LocalEntries(answers), [](const ClusterHost* host) { return !IsEveryonesName(host->host); });
  ServerName name{(in_a_cluster && !knows_better) || names.empty() ? asked : names.front()};
  if (port != 0) name.port = port;
  return name;
}

}  // namespace

Identifier::Identifier(const Cluster& cluster, const Servers& servers) {
  for (const Server& server : servers.all()) {
    for (const ServerName& name : server.names) Note(name);
  }
  const auto note_replica = [&](const auto& replica, const std::string& short_name) {
    const std::optional<ServerName> address = AddressOf(replica);
    if (!address) return;
    Known& known = Note(*address);
    known.holds_replicas = true;
    if (!replica.active_uuid.empty()) known.running_uuid = replica.active_uuid;
    by_replica_name_[short_name].insert(&known);
  };
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) {
      note_replica(replica, replica.name);
      by_path_[replica.path] = &replica;
      // A tail holds at least /TABLE/replicas/NAME.
      for (size_t at = replica.path.find('/', 1); at < table.path.size();
           at = replica.path.find('/', at + 1)) {
        const auto [found, added] = by_tail_.try_emplace(replica.path.substr(at), &replica);
        if (!added) found->second = nullptr;
      }
    }
  }
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      note_replica(replica, replica.name.substr(replica.name.find('|') + 1));
    }
  }
}

Identifier::Known& Identifier::Note(const ServerName& name) {
  const std::string host = Lower(name.host);
  for (auto [item, end] = known_.equal_range(host); item != end; ++item) {
    if (item->second.name.port == name.port) return item->second;
  }
  return known_.emplace(host, Known{name})->second;
}

// Port 0 is any.
std::vector<const Identifier::Known*> Identifier::OnHost(const std::string& host,
                                                         uint16_t port) const {
  std::vector<const Known*> found;
  for (auto [item, end] = known_.equal_range(Lower(host)); item != end; ++item) {
    if (port == 0 || item->second.name.port == port) found.push_back(&item->second);
  }
  return found;
}

bool Identifier::HoldsReplicas(const ServerName& name) const {
  return std::ranges::any_of(OnHost(name.host, name.port.value_or(0)), &Known::holds_replicas);
}

const Replica* Identifier::Find(const ServerReplica& replica) const {
  if (!replica.keeper.empty()) return nullptr;
  const std::string path = replica.path + "/replicas/" + replica.replica;
  if (const auto exact = by_path_.find(path); exact != by_path_.end()) return exact->second;
  // Across a chroot the path is weaker evidence, so the table's name must agree.
  const auto if_same_table = [&](const auto& index, const std::string& key) -> const Replica* {
    const auto found = index.find(key);
    if (found == index.end() || found->second == nullptr) return nullptr;
    const std::optional<ReplicaAddress>& address = found->second->address;
    const bool same =
        address && address->database == replica.database && address->table == replica.table;
    return same ? found->second : nullptr;
  };
  const Replica* found = if_same_table(by_tail_, path);
  for (size_t at = path.find('/', 1); found == nullptr && at < replica.path.size();
       at = path.find('/', at + 1)) {
    found = if_same_table(by_path_, path.substr(at));
  }
  return found;
}

// Only one server at a time can have a replica writable.
std::optional<ServerName> Identifier::ByActiveReplica(const ServerAnswers& answers) const {
  for (const ServerReplica& own : RowsOf(answers.replicas)) {
    const Replica* replica = own.read_only ? nullptr : Find(own);
    if (replica == nullptr || !replica->active || !replica->address) continue;
    const uint16_t port = answers.facts.tcp_port;
    // Another cluster may have the same paths and names.
    if (UuidsDiffer(replica->active_uuid, answers.facts.uuid) ||
        (port != 0 && port != replica->address->tcp_port)) {
      continue;
    }
    return AddressOf(*replica);
  }
  return std::nullopt;
}

std::optional<ServerName> Identifier::ByOwnName(const ServerAnswers& answers) const {
  std::optional<ServerName> only_in_tasks;
  for (const std::string& host : OwnHostNames(answers)) {
    const std::vector<const Known*> found = OnHost(host, TcpPortOf(answers));
    if (found.size() != 1 || UuidsDiffer(found[0]->running_uuid, answers.facts.uuid)) continue;
    if (found[0]->holds_replicas) return found[0]->name;
    if (!only_in_tasks) only_in_tasks = found[0]->name;
  }
  return only_in_tasks;
}

// It was reached under the tree's name for a server, and has something that only that one has.
std::optional<ServerName> Identifier::ByAddressAndTraits(const ServerAnswers& answers) const {
  for (const Known* known : OnHost(HostOfUrl(answers.url), TcpPortOf(answers))) {
    if (UuidsDiffer(known->running_uuid, answers.facts.uuid)) continue;
    const auto is_its_replica = [&](const ServerReplica& own) {
      const Replica* replica = Find(own);
      return replica != nullptr && AddressOf(*replica) == known->name;
    };
    const auto names_its_replicas = [&](const ServerMacro& macro) {
      const auto found = by_replica_name_.find(macro.value);
      return macro.name == "replica" && found != by_replica_name_.end() &&
             found->second == std::set{known};
    };
    if ((!known->running_uuid.empty() && !answers.facts.uuid.empty()) ||
        std::ranges::any_of(RowsOf(answers.replicas), is_its_replica) ||
        std::ranges::any_of(RowsOf(answers.macros), names_its_replicas)) {
      return known->name;
    }
  }
  return std::nullopt;
}

absl::StatusOr<ServerName> Identifier::NameOf(const ServerAnswers& answers) const {
  if (const std::optional<ServerName> name = ByActiveReplica(answers)) return *name;
  const std::optional<ServerName> own = ByOwnName(answers);
  if (own && HoldsReplicas(*own)) return *own;
  if (const std::optional<ServerName> name = ByAddressAndTraits(answers)) return *name;
  if (own) return *own;

  const ServerName name = NameByItself(answers);
  const bool may_hide_replicas = !answers.replicas || !answers.sees_every_table();
  if (!OnHost(name.host, name.port.value_or(0)).empty() || (may_hide_replicas && !known_.empty())) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "nothing shows that the server which answers is the {} of this tree: it calls "
                 "itself {}, and has none of that server's replicas",
                 ToString(name), answers.facts.host_name);
  }
  const auto used = RowsOf(answers.replicas);
  const auto writable = [](const ServerReplica& r) { return r.keeper.empty() && !r.read_only; };
  if (!known_.empty() && std::ranges::any_of(used, writable)) {
    const auto here = [&](const ServerReplica& r) {
      const Replica* replica = Find(r);
      return replica != nullptr && !replica->active;
    };
    if (std::ranges::none_of(used, here)) {
      return Error(absl::StatusCode::kNotFound,
                   "it is answered by {}, whose writable replicas are not in this tree: it uses "
                   "another Keeper or root, or they were removed under it",
                   ToString(name));
    }
  }
  return name;
}

}  // namespace zkch::ask
