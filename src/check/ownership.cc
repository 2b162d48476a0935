#include "check/ownership.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/near_names.h"
#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "check/refusals.h"
#include "check/tree_owners.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

// A database replica answers to "shard|replica" and to the second half alone.
std::string_view ShortName(const DatabaseReplica& replica) {
  return std::string_view(replica.name).substr(replica.name.find('|') + 1);
}

// Calls `visit` with each name, path and sign of life (empty if there is none).
template <typename Function>
void ForEachReplicaName(const Cluster& cluster, const Function& visit) {
  const auto visit_replica = [&](const Replica& replica) {
    visit(replica.name, replica.path, replica.active ? "/is_active" : "");
  };
  for (const Table& table : cluster.tables) std::ranges::for_each(table.replicas, visit_replica);
  std::ranges::for_each(cluster.stray_replicas, visit_replica);
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      visit(replica.name, replica.path, replica.active ? "/active" : "");
      visit(std::string(ShortName(replica)), replica.path, replica.active ? "/active" : "");
    }
  }
  for (const ZeroCopyLock& lock : cluster.idle_locks) visit(lock.replica, lock.path, "");
  // TreeOwners finds the statements that these disprove.
  for (const SharedTree* tree : SharedTrees(cluster)) {
    if (tree->users.empty()) visit(GoneName(*tree), tree->path, "");
    for (const TreeUser& user : tree->users) {
      for (const std::string& name : GoneNames(*tree, user)) visit(name, user.path, "");
    }
  }
  for (const RefreshableView& view : cluster.refreshable_views) {
    if (view.running_on) visit(*view.running_on, view.path, "/running");
  }
}

// Only a running server exports an inventory. One that had a writable table then, and has no sign
// of life now, has stopped since.
bool ShowsRunningServer(const Cluster& cluster, const Inventory& inventory) {
  constexpr absl::Duration kFresh = absl::Minutes(15);
  return inventory.databases && cluster.Age(inventory.taken_ms) < kFresh &&
         std::ranges::none_of(inventory.items, [](const InventoryItem& item) {
           return item.state == InventoryItem::State::kAttached && !item.table.empty() &&
                  item.read_only != true;
         });
}

bool Knows(const Servers& servers, const ServerName& name) {
  return std::ranges::any_of(servers.all(), [&](const Server& s) { return s.Matches(name); });
}

std::string SuggestHosts(const Servers& servers, const ServerName& name) {
  if (const absl::StatusOr<ServerName> split = ParseServerName(name.host);
      split.ok() && split->port) {
    return fmt::format(
        "ServerName::host holds a port: give the host '{}' and the port {} apart, or use "
        "ParseServerName.",
        split->host, *split->port);
  }
  std::set<std::string> known;
  for (const Server& server : servers.all()) {
    for (const ServerName& own : server.names) known.insert(ToString(own));
  }
  return SuggestNames(ToString(name), known);
}

// An alias with one mistyped side joins nothing, so the sign of life it was to bring is missed.
std::vector<std::string> AliasWarnings(const Cluster& cluster, const Evidence& evidence) {
  std::vector<std::string> warnings;
  if (evidence.aliases.empty()) return warnings;
  const Servers in_tree(cluster);
  std::map<std::string, int> uses;
  for (const ServerName& name : evidence.gone_hosts) ++uses[Lower(name.host)];
  for (const HostAlias& alias : evidence.aliases) {
    for (const ServerName& name : {alias.first, alias.second}) ++uses[Lower(name.host)];
  }
  for (const HostAlias& alias : evidence.aliases) {
    for (const ServerName& name : {alias.first, alias.second}) {
      // A name that another statement uses need not be in the tree.
      if (Knows(in_tree, name) || OtherTreesName(cluster, name) || uses[Lower(name.host)] > 1)
        continue;
      warnings.push_back(FormatMessage("--host-alias {}: {} matches no server. {}", ToString(alias),
                                       ToString(name), SuggestHosts(in_tree, name)));
    }
  }
  return warnings;
}

}  // namespace

Ownership::Ownership(const Cluster& cluster, const CheckOptions& options)
    : cluster_(cluster),
      options_(options),
      servers_(cluster, options.evidence.aliases),
      claims_(cluster, servers_, options.evidence),
      tables_by_lock_key_(TablesByLockKey(cluster)) {
  for (const Server& server : servers_.all()) {
    const auto names_it = [&](const ServerName& name) { return server.Matches(name); };
    if (std::ranges::any_of(options.evidence.gone_hosts, names_it)) gone_.insert(&server);
    for (const ServerInventory& owner : options.evidence.inventories) {
      if (server.Matches(owner.server) && ShowsRunningServer(cluster, owner.inventory))
        answered_.insert(&server);
    }
  }
  if (const Gap* gap = cluster.FindGapHidingLife()) blind_spot_ = *gap;
}

bool Ownership::IsRunning(const Server* server) const {
  return server != nullptr &&
         ((server->alive() && server->may_be.empty()) || answered_.contains(server));
}

bool Ownership::NamedGone(std::string_view name, std::string_view path) const {
  return std::ranges::count(options_.evidence.gone_replicas, name) > 0 && options_.Covers(path);
}

OwnerVerdict Ownership::VerdictOnOwner(std::string_view path, const Server* server,
                                       bool named_gone) const {
  const OwnerVerdict* listed = claims_.Find(path);
  if (listed != nullptr &&
      (listed->verdict == Verdict::kOwned || (listed->cleared && !blind_spot_)))
    return *listed;
  if (!StatedGone(server) && !named_gone) {
    if (listed != nullptr && !listed->cleared) return *listed;
    if (server == nullptr) return {Verdict::kSuspect, "Nothing in Keeper says who owns it."};
    if (server->alive()) {
      return {Verdict::kSuspect,
              fmt::format("{} ({}), so the table may be detached or waiting to be dropped.",
                          DescribeLife(*server), server->signs_of_life.front())};
    }
    return {Verdict::kSuspect,
            fmt::format("{} shows no sign of life, but may only be stopped.", server->label())};
  }
  if (blind_spot_) {
    return {Verdict::kSuspect,
            fmt::format("It is stated gone, but a sign of life may be in {}: {}.",
                        blind_spot_->path, blind_spot_->reason)};
  }
  return {Verdict::kOrphan, StatedGone(server) ? server->label() + " is stated gone."
                                               : "Replicas of this name are stated gone."};
}

OwnerVerdict Ownership::VerdictOn(const Replica& replica) const {
  if (replica.half_dropped()) {
    return {Verdict::kOrphan, "It has no `host` node, so no server can activate it again."};
  }
  return VerdictOnOwner(replica.path, OwnerToAskAbout(replica),
                        NamedGone(replica.name, replica.path));
}

const Server* Ownership::OwnerToAskAbout(const Replica& replica) const {
  const Server* server = servers_.Of(replica);
  return replica.address || (server != nullptr && server->alive()) ? server : nullptr;
}

std::string Ownership::DescribeLife(const Server& server) {
  if (server.may_be.empty()) return server.label() + " is alive";
  return fmt::format("{} may be another name of {}, which is alive", server.label(), server.may_be);
}

OwnerVerdict Ownership::VerdictOn(const DatabaseReplica& replica) const {
  return VerdictOnOwner(
      replica.path, servers_.Of(replica),
      NamedGone(replica.name, replica.path) || NamedGone(ShortName(replica), replica.path));
}

OwnerVerdict Ownership::VerdictOn(const ZeroCopyLock& lock) const {
  return VerdictOnOwner(lock.path, nullptr, NamedGone(lock.replica, lock.path));
}

bool Ownership::OwedOnlyBySilentHosts(const DdlTask& task) const {
  const std::vector<std::string> owed = task.OwedBy();
  return !owed.empty() && std::ranges::none_of(owed, [&](const std::string& host) {
    const Server* server = servers_.OfTaskHost(host);
    return server != nullptr && server->alive();
  });
}

std::vector<std::string> Ownership::OwedByOthers(const DdlTask& task) const {
  std::vector<std::string> owed = task.OwedBy();
  std::erase_if(owed, [&](const auto& host) { return StatedGone(servers_.OfTaskHost(host)); });
  return owed;
}

std::vector<const Table*> Ownership::TablesOf(const ZeroCopyLock& lock) const {
  std::vector<const Table*> tables;
  for (auto [item, end] = tables_by_lock_key_.equal_range(lock.key); item != end; ++item) {
    tables.push_back(item->second);
  }
  return tables;
}

std::vector<const Replica*> Ownership::Holders(const ZeroCopyLock& lock) const {
  std::vector<const Replica*> holders;
  for (const Table* table : TablesOf(lock)) {
    const auto found = std::ranges::find(table->replicas, lock.replica, &Replica::name);
    if (found != table->replicas.end()) holders.push_back(&*found);
  }
  return holders;
}

std::vector<Refusal> Ownership::Contradictions() const {
  std::vector<Refusal> refusals;
  for (const ServerName& name : options_.evidence.gone_hosts) {
    const auto matches = [&](const Server& server) { return server.Matches(name); };
    const bool ambiguous = std::ranges::count_if(servers_.all(), matches) > 1;
    for (const Server& server : servers_.all()) {
      if (!server.alive() || !matches(server)) continue;
      refusals.push_back(
          MakeRefusal(refusal::kServerAlive, server.signs_of_life.front(),
                      fmt::format("{} is stated gone, but this node shows that {}.{}",
                                  ToString(name), DescribeLife(server),
                                  ambiguous && !name.port
                                      ? " Several servers have that host name: give HOST:TCP_PORT."
                                      : "")));
    }
  }
  if (refusals.empty()) refusals = GoneButAnswering(options_.evidence);
  std::set<std::string> reported;
  ForEachReplicaName(
      cluster_, [&](const std::string& name, const std::string& path, std::string_view sign) {
        if (sign.empty() || !NamedGone(name, path) || !reported.insert(name).second) return;
        refusals.push_back(
            MakeRefusal(refusal::kReplicaActive, path + std::string(sign),
                        fmt::format("Replicas named {} are stated gone, but this one is active. "
                                    "Give paths to limit the statement.",
                                    name)));
      });
  const auto check_claims = [&](const auto& owners) {
    for (const auto& owner : owners) {
      for (const auto& replica : owner.replicas) {
        const OwnerVerdict* listed = claims_.Find(replica.path);
        if (listed == nullptr || listed->verdict != Verdict::kOwned) continue;
        const std::string_view short_name =
            std::string_view(replica.name).substr(replica.name.find('|') + 1);
        if (StatedGone(OwnerToAskAbout(replica)) || NamedGone(replica.name, replica.path) ||
            NamedGone(short_name, replica.path)) {
          refusals.push_back(MakeRefusal(refusal::kClaimed, replica.path,
                                         "It is stated gone, but: " + listed->reason));
        }
      }
    }
  };
  check_claims(cluster_.tables);
  check_claims(cluster_.databases);
  const Evidence& evidence = options_.evidence;
  if (refusals.empty() && (!evidence.gone_hosts.empty() || !evidence.gone_replicas.empty())) {
    refusals = TreeOwners(*this).Contradictions();
  }
  return refusals;
}

std::vector<std::string> Ownership::Warnings() const {
  std::vector<std::string> warnings;
  for (const ServerName& name : options_.evidence.gone_hosts) {
    if (Knows(servers_, name) || OtherTreesName(cluster_, name)) continue;
    warnings.push_back(
        FormatMessage("--gone-host {} matches no server. {}", ToString(name), HostsNear(name)));
  }
  for (const ServerInventory& owner : options_.evidence.inventories) {
    // After a wipe the tree names no server at all.
    if (owner.inventory.origin != Inventory::Origin::kGiven || Knows(servers_, owner.server) ||
        servers_.all().empty() || OtherTreesName(cluster_, owner.server))
      continue;
    warnings.push_back(FormatMessage("--inventory {} matches no server. {}", ToString(owner.server),
                                     HostsNear(owner.server)));
  }
  std::ranges::move(AliasWarnings(cluster_, options_.evidence), std::back_inserter(warnings));
  if (options_.evidence.gone_replicas.empty()) return warnings;
  std::set<std::string> known;
  ForEachReplicaName(cluster_, [&](const std::string& name, const std::string& path, auto) {
    if (options_.Covers(path)) known.insert(name);
  });
  for (const std::string& name : options_.evidence.gone_replicas) {
    if (known.contains(name)) continue;
    warnings.push_back(
        FormatMessage("--gone-replica {} matches no replica. {}", name, SuggestNames(name, known)));
  }
  return warnings;
}

std::string Ownership::LastSeen(const Server& server) const {
  if (!server.last_seen_ms) return "no write of its own is left in Keeper";
  return fmt::format("last seen {} ago, at {}", FormatAge(cluster_.Age(*server.last_seen_ms)),
                     FormatUtc(absl::FromUnixMillis(*server.last_seen_ms)));
}

absl::Status RequireServer(const Servers& servers, const ServerName& name) {
  if (Knows(servers, name)) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, "nothing in Keeper names the server {}. {}",
               ToString(name), SuggestHosts(servers, name));
}

std::string Ownership::HostsNear(const ServerName& name) const {
  return SuggestHosts(servers_, name);
}

}  // namespace zkch
