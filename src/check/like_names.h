// Wording for servers whose names resemble each other, as those of a Kubernetes pod and its
// service.
#pragma once

#include "zkch/cluster/servers.h"

namespace zkch {

// "--host-alias A=B --host-alias C=D", quoted for a shell.
std::string AliasFlags(const std::vector<HostAlias>& aliases);

// Which servers this one probably is or may be, and how to confirm it. Empty if none is like it.
std::string DescribeLikeNames(const Server& server);

// The same once for each set of like names.
std::vector<std::string> DescribeLikeNames(const std::vector<Server>& servers);

}  // namespace zkch
