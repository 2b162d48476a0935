#pragma once

#include <string_view>

namespace zkch {

// Whether two host names may be one host's: one is the other with a domain, or they are two of the
// names that Kubernetes gives a pod, or a pod and its service.
bool HostsResemble(std::string_view a, std::string_view b);

}  // namespace zkch
