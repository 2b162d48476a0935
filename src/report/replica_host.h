#pragma once

#include "zkch/cluster/servers.h"

namespace zkch {

// One name for each server, whichever of its names the replica uses.
inline std::string HostOfReplica(const Servers& servers, const Replica& replica) {
  const Server* server = servers.Of(replica);
  return server != nullptr ? server->label() : "(unknown)";
}

}  // namespace zkch
