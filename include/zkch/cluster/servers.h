// The ClickHouse servers that a tree names, and whether they show signs of life.
#pragma once

#include <map>
#include <set>

#include "zkch/cluster/cluster.h"
#include "zkch/model/evidence.h"

namespace zkch {

struct Server {
  std::vector<ServerName> names;  // Each with a port. Empty if only its UUID is known.
  std::string uuid;               // One of its server UUIDs, if any is known.

  // Paths of the ephemeral nodes that name it, or else those of `may_be`.
  std::vector<std::string> signs_of_life;

  // The newest write that only this server can have made. It may have died much later.
  std::optional<int64_t> last_seen_ms;

  // Set if it has no sign of life of its own, and may be this live server under another name.
  std::string may_be;

  // The labels of the other servers whose names are like its own, as a pod's is like its service's.
  std::vector<std::string> like_names;
  // If all of those are probably this one server, the aliases that would say so. Empty if they
  // cannot all be, as when a short name fits pods in two namespaces.
  std::vector<HostAlias> confirming_aliases;

  bool alive() const { return !signs_of_life.empty(); }
  bool Matches(const ServerName& name) const;
  // Its first name, or its UUID.
  std::string label() const;
};

// Joins the names that share an alias or a running server's UUID. A like name, or the UUID of a
// replica's creator, joins nothing: it only lends a sign of life. Immutable, and independent of the
// cluster that it was built from.
class Servers {
 public:
  explicit Servers(const Cluster& cluster, const std::vector<HostAlias>& aliases = {});

  // Sorted by label.
  const std::vector<Server>& all() const { return servers_; }

  // Null if nothing in the tree says. Results point into this object. For a replica without an
  // address it is only a guess, from its creator's UUID.
  const Server* Of(const Replica& replica) const;
  const Server* Of(const DatabaseReplica& replica) const;
  const Server* OfTaskHost(std::string_view host_id) const;

  // Whether two of `all()` are one, or have a like name or a UUID in common.
  bool MayBeSame(const Server& a, const Server& b) const;

 private:
  const Server* Find(const std::string& key) const;

  std::vector<Server> servers_;
  std::map<std::string, size_t> index_;
  std::vector<std::set<std::string>> uuids_;  // Of each server, and of its replicas' creators.
  std::set<std::pair<size_t, size_t>> alike_;
  std::map<std::string, size_t, std::less<>> task_hosts_;  // By the ids in tasks, still escaped.
};

// The host and TCP port that the replica itself gives. Nothing before its first activation, and
// once its removal has begun.
std::optional<ServerName> AddressOf(const Replica& replica);
std::optional<ServerName> AddressOf(const DatabaseReplica& replica);

// Whether `name` means the server at `address`, itself or through aliases. No UUID counts.
bool NamesServer(const ServerName& name, const ServerName& address,
                 const std::vector<HostAlias>& aliases);

// A host id from a task as people write it: ch%2D1:9000 becomes ch-1:9000.
std::string DisplayHost(std::string_view host_id);
std::vector<std::string> DisplayHosts(const std::vector<std::string>& host_ids);

}  // namespace zkch
