// Whether the configured clusters still list a server. A hint for findings, never a verdict.
#pragma once

#include <set>

#include "zkch/check/finding.h"
#include "zkch/cluster/servers.h"

namespace zkch {

// `servers` must outlive it.
class Membership {
 public:
  Membership(const Servers& servers, const std::vector<ServerName>& cluster_hosts);

  // Adds to the evidence if the server, which may be null, is silent and in no cluster.
  void Remark(const Server* server, Finding& finding) const;

 private:
  std::set<const Server*> unlisted_;
};

}  // namespace zkch
