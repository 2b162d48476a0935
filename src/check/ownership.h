// Weighs the operator's evidence against the tree. Checks and planners share these verdicts.
#pragma once

#include <set>

#include "check/claims.h"
#include "check/membership.h"
#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/servers.h"

namespace zkch {

// Both arguments must outlive it. Details may be loaded into the cluster meanwhile.
class Ownership {
 public:
  Ownership(const Cluster& cluster, const CheckOptions& options);

  const Cluster& cluster() const { return cluster_; }
  const CheckOptions& options() const { return options_; }
  const Servers& servers() const { return servers_; }
  const Membership& membership() const { return membership_; }

  const Claims& claims() const { return claims_; }

  bool StatedGone(const Server* server) const { return gone_.contains(server); }

  // Whether SQL may be sent to it: it has a sign of life of its own, or has just told that all its
  // tables are read-only. It may be null.
  bool IsRunning(const Server* server) const;

  // The replica's server, or null if only its creator's UUID points to one that is not running.
  // Such a guess may protect a replica, but never makes it an orphan.
  const Server* OwnerToAskAbout(const Replica& replica) const;
  const Server* OwnerToAskAbout(const DatabaseReplica& replica) const {
    return servers_.Of(replica);
  }

  // For things that are not active.
  OwnerVerdict VerdictOn(const Replica& replica) const;
  OwnerVerdict VerdictOn(const DatabaseReplica& replica) const;
  OwnerVerdict VerdictOn(const ZeroCopyLock& lock) const;

  // Whether hosts still owe the task, and none of them shows a sign of life.
  bool OwedOnlyBySilentHosts(const DdlTask& task) const;
  // The hosts that owe the task and are not stated gone.
  std::vector<std::string> OwedByOthers(const DdlTask& task) const;

  // Replicas that bear the lock's name, in all tables that share its key.
  std::vector<const Replica*> Holders(const ZeroCopyLock& lock) const;
  std::vector<const Table*> TablesOf(const ZeroCopyLock& lock) const;

  // Statements that a sign of life or an inventory disproves.
  std::vector<Refusal> Contradictions() const;
  // One for each statement that matches nothing.
  std::vector<std::string> Warnings() const;

  // "last seen 5m ago, at ...", for a sentence.
  std::string LastSeen(const Server& server) const;
  // "ch-2:9000 is alive", or that it may be another server that is.
  static std::string DescribeLife(const Server& server);
  // "Did you mean ...?", or the known names if none is near.
  std::string HostsNear(const ServerName& name) const;

 private:
  OwnerVerdict VerdictOnOwner(std::string_view path, const Server* server, bool named_gone) const;
  bool NamedGone(std::string_view name, std::string_view path) const;

  const Cluster& cluster_;
  const CheckOptions& options_;
  Servers servers_;
  Membership membership_{servers_, options_.cluster_hosts};
  Claims claims_;
  std::set<const Server*> gone_;
  std::set<const Server*> answered_;
  std::multimap<std::string_view, const Table*> tables_by_lock_key_;
  std::optional<Gap> blind_spot_;
};

// NotFound, with near names, unless one of the servers has this name.
absl::Status RequireServer(const Servers& servers, const ServerName& name);

}  // namespace zkch
