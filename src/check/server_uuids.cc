#include "check/server_uuids.h"

#include <algorithm>

#include "base/text.h"
#include "cluster/host_names.h"

namespace zkch {

bool NamesHost(const ServerName& name, const std::string& host,
               const std::vector<HostAlias>& aliases) {
  return NamesServer(name, {host, name.port}, aliases);
}

ServerUuids::ServerUuids(const Ownership& ownership) : ownership_(ownership) {
  const Cluster& cluster = ownership.cluster();
  const Evidence& evidence = ownership.options().evidence;
  const std::vector<const SharedTree*> trees = SharedTrees(cluster);
  if (trees.empty()) return;
  AddTablesAndQueues();
  for (const SharedTree* tree : trees) {
    for (const TreeUser& user : tree->users) {
      if (user.active()) life_.try_emplace(user.server_uuid, user.sign_of_life);
      std::set<std::string>& hosts = hosts_[user.server_uuid];
      if (tree->engine != SharedTree::Engine::kS3Queue) continue;
      hosts.insert(Lower(user.host));
      machines_.try_emplace(user.host);
      if (user.active()) readers_.try_emplace(user.host, &user);
    }
  }
  for (const S3Queue& queue : cluster.s3queues) {
    for (const S3QueueLock& lock : queue.locks) machines_.try_emplace(lock.host);
  }
  for (const ServerAnswers& answers : evidence.answers) {
    if (answers.running()) life_.try_emplace(Lower(answers.facts.uuid), answers.url);
  }
  life_.erase("");
  servers_.erase("");
  hosts_.erase("");
  for (const auto& [uuid, hosts] : hosts_) {
    for (const ServerName& name : evidence.gone_hosts) {
      if (NamesHost(name, uuid, evidence.aliases)) gone_.try_emplace(uuid, name);
    }
  }
  for (auto& [host, machine] : machines_) {
    if (!host.empty()) machine = Describe(host);
  }
}

void ServerUuids::AddTablesAndQueues() {
  const Cluster& cluster = ownership_.cluster();
  const auto add_replica = [&](const Replica& replica) {
    const std::string& uuid =
        replica.active_uuid.empty() ? replica.creator_uuid : replica.active_uuid;
    if (uuid.empty()) return;
    if (replica.active && !life_.contains(uuid)) life_[uuid] = replica.path + "/is_active";
    const std::optional<ServerName> address = AddressOf(replica);
    if (address && std::ranges::count(servers_[uuid], *address) == 0) {
      servers_[uuid].push_back(*address);
    }
  };
  for (const Table& table : cluster.tables) std::ranges::for_each(table.replicas, add_replica);
  std::ranges::for_each(cluster.stray_replicas, add_replica);
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      if (replica.active) life_.try_emplace(replica.active_uuid, replica.path + "/active");
    }
  }
  for (const HostRegistration& host : cluster.registrations) {
    if (host.active) life_.try_emplace(host.server_uuid, host.path + "/active");
  }
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      for (const TaskExecutor& executor : task.executing) {
        life_.try_emplace(executor.server_uuid, task.path + "/active/" + executor.host);
      }
    }
  }
}

ServerUuids::Machine ServerUuids::Describe(const std::string& host) const {
  const Evidence& evidence = ownership_.options().evidence;
  Machine machine;
  const auto add_life = [&](const std::string& sign, const std::string& uuid) {
    if (machine.life.empty()) machine.life = sign;
    machine.anonymous |= !life_.contains(uuid);
  };
  bool others_stay = false;
  for (const Server& server : ownership_.servers().all()) {
    if (std::ranges::none_of(server.names, [&](const ServerName& name) {
          return HostsResemble(name.host, host) || NamesHost(name, host, evidence.aliases);
        })) {
      continue;
    }
    if (server.alive()) add_life(server.signs_of_life.front(), server.uuid);
    machine.known = true;
    others_stay |= !ownership_.StatedGone(&server);
  }
  for (const auto& [name, reader] : readers_) {
    if (HostsResemble(name, host)) add_life(reader->sign_of_life, reader->server_uuid);
  }
  for (const ServerAnswers& answers : evidence.answers) {
    if (answers.running() && HostsResemble(answers.facts.host_name, host)) {
      add_life(answers.url, Lower(answers.facts.uuid));
    }
  }
  // With a port, the statement is about one server, and the machine may run more.
  for (const ServerName& name : evidence.gone_hosts) {
    if (NamesHost(name, host, evidence.aliases) && !(name.port && others_stay)) machine.gone = name;
  }
  return machine;
}

std::string ServerUuids::LifeOf(const std::string& uuid) const {
  const auto found = life_.find(uuid);
  return found == life_.end() ? "" : found->second;
}

std::optional<ServerName> ServerUuids::Gone(const std::string& uuid) const {
  const auto found = gone_.find(uuid);
  if (found == gone_.end()) return std::nullopt;
  return found->second;
}

const std::vector<ServerName>& ServerUuids::ServersWith(const std::string& uuid) const {
  static const std::vector<ServerName> none;
  const auto found = servers_.find(uuid);
  return found == servers_.end() ? none : found->second;
}

size_t ServerUuids::MachinesWith(const std::string& uuid) const {
  const auto found = hosts_.find(uuid);
  return found == hosts_.end() ? 0 : found->second.size();
}

std::string ServerUuids::UuidOf(const ServerInventory& owner) const {
  if (!owner.inventory.server_uuid.empty()) return owner.inventory.server_uuid;
  const Server* named = nullptr;
  for (const Server& server : ownership_.servers().all()) {
    if (!server.Matches(owner.server)) continue;
    if (named != nullptr) return "";
    named = &server;
  }
  const bool runs = named != nullptr && named->alive() && named->may_be.empty();
  return runs && life_.contains(named->uuid) ? named->uuid : "";
}

}  // namespace zkch
