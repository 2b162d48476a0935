// The ClickHouse servers that a tree names, and whether they show signs of life.
#pragma once

#include <map>

#include "zkch/cluster/cluster.h"
#include "zkch/model/evidence.h"

namespace zkch {

struct Server {
  std::vector<ServerName> names;  // Each with a port. Empty if only its UUID is known.
  std::string uuid;               // One of its server UUIDs, if any is known.

  // Paths of the ephemeral nodes that name it.
  std::vector<std::string> signs_of_life;

  // The newest write that only this server can have made. It may have died much later.
  std::optional<int64_t> last_seen_ms;

  bool alive() const { return !signs_of_life.empty(); }
  bool Matches(const ServerName& name) const;
  // Its first name, or its UUID.
  std::string label() const;
};

// Joins the names that share a server UUID or an alias. Immutable, and independent of the cluster
// that it was built from.
class Servers {
 public:
  explicit Servers(const Cluster& cluster, const std::vector<HostAlias>& aliases = {});

  // Sorted by label.
  const std::vector<Server>& all() const { return servers_; }

  // Null if nothing in the tree says. Results point into this object.
  const Server* Of(const Replica& replica) const;
  const Server* Of(const DatabaseReplica& replica) const;
  const Server* OfTaskHost(std::string_view host_id) const;

 private:
  const Server* Find(const std::string& key) const;

  std::vector<Server> servers_;
  std::map<std::string, size_t> index_;
};

// A host id from a task as people write it: ch%2D1:9000 becomes ch-1:9000.
std::string DisplayHost(std::string_view host_id);
std::vector<std::string> DisplayHosts(const std::vector<std::string>& host_ids);

}  // namespace zkch
