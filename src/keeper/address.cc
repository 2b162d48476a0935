#include "zkch/keeper/address.h"

#include <algorithm>

#include "base/host_port.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {

absl::StatusOr<EnsembleAddress> ParseEnsembleAddress(std::string_view text) try {
  text = Trim(text);
  if (text.find("://") != std::string_view::npos) {
    return BadInput("a server is given as HOST[:PORT][,...][/chroot], not as a URL");
  }
  EnsembleAddress address;
  const size_t slash = text.find('/');
  for (const std::string_view member : Split(text.substr(0, slash), ',')) {
    ZKCH_ASSIGN_OR_RETURN(const HostPort parsed, ParseHostPort(member));
    const Endpoint endpoint{parsed.host, parsed.port.value_or(Endpoint().port)};
    if (std::ranges::count(address.members, endpoint) == 0) address.members.push_back(endpoint);
  }
  if (slash != std::string_view::npos) {
    ZKCH_ASSIGN_OR_RETURN(address.chroot, NormalizePath(text.substr(slash)));
    if (address.chroot == "/") address.chroot.clear();
  }
  return address;
} catch (...) {
  return CaughtException();
}

std::string ToString(const Endpoint& endpoint) {
  return FormatHostPort(endpoint.host, endpoint.port);
}

}  // namespace zkch
