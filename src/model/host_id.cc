#include "zkch/model/host_id.h"

#include "base/status.h"
#include "base/text.h"
#include "zkch/model/escape.h"

namespace zkch {

absl::StatusOr<HostId> ParseHostId(std::string_view text) try {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) {
    return BadInput("bad host id: expected HOST:PORT");
  }
  const std::optional<uint16_t> port = ParseInt<uint16_t>(text.substr(colon + 1));
  if (!port) return BadInput("bad host id: the port is not a number from 0 to 65535");
  return HostId{UnescapeFileName(text.substr(0, colon)), *port};
} catch (...) {
  return CaughtException();
}

std::string ToString(const HostId& id) {
  return fmt::format("{}:{}", EscapeFileName(id.host), id.port);
}

}  // namespace zkch
