#pragma once

#include <string_view>

namespace zkch {

// Whether two host names may be one host's: one is the other with a domain, or one is a Kubernetes
// service and the other its pod.
bool HostsResemble(std::string_view a, std::string_view b);

}  // namespace zkch
