// How a DDL queue names a server.
#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace zkch {

struct HostId {
  std::string host;  // Unescaped.
  uint16_t port = 0;

  auto operator<=>(const HostId&) const = default;
};

// Reads "ch%2D1:9000" and, as servers do, "ch-1:9000". InvalidArgument without a host and a port.
absl::StatusOr<HostId> ParseHostId(std::string_view text);
// The escaped form, which names a host's nodes under a task.
std::string ToString(const HostId& id);

}  // namespace zkch
