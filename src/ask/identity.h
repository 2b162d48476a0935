// Finds which of the tree's servers gave an answer. The URL alone never decides: a load balancer or
// a reused address may lead to another server.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "zkch/cluster/servers.h"

namespace zkch::ask {

// Both arguments must outlive it.
class Identifier {
 public:
  Identifier(const Cluster& cluster, const Servers& servers);

  // The name that the tree has for it, or its own if the tree has none. FailedPrecondition, with
  // the reason, if it cannot be told which server it is; NotFound if it is another cluster's.
  absl::StatusOr<ServerName> NameOf(const ServerAnswers& answers) const;

  // Whether a replica of a table or a database gives this name as its address.
  bool HoldsReplicas(const ServerName& name) const;

  // The tree's replica that a server means, allowing for a different chroot. Null if none.
  const Replica* Find(const ServerReplica& replica) const;

 private:
  struct Known {
    ServerName name;
    std::string running_uuid;
    bool holds_replicas = false;
  };

  std::optional<ServerName> ByActiveReplica(const ServerAnswers& answers) const;
  std::optional<ServerName> ByOwnName(const ServerAnswers& answers) const;
  std::optional<ServerName> ByAddressAndTraits(const ServerAnswers& answers) const;
  std::vector<const Known*> OnHost(const std::string& host, uint16_t port) const;
  Known& Note(const ServerName& name);

  std::multimap<std::string, Known> known_;  // By host, in lower case.
  // By every tail of its path. Null where a tail is that of several.
  absl::flat_hash_map<std::string, const Replica*> by_tail_;
  absl::flat_hash_map<std::string, const Replica*> by_path_;
  std::map<std::string, std::set<const Known*>> by_replica_name_;
};

}  // namespace zkch::ask
