// Where an ensemble is.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

struct Endpoint {
  std::string host;
  uint16_t port = 2181;

  bool operator==(const Endpoint&) const = default;
};

struct EnsembleAddress {
  std::vector<Endpoint> members;
  std::string chroot;  // Empty, or a path other than "/".
};

// Parses HOST[:PORT][,HOST[:PORT]...][/chroot]. An IPv6 address with a port goes in brackets.
absl::StatusOr<EnsembleAddress> ParseEnsembleAddress(std::string_view text);

std::string ToString(const Endpoint& endpoint);

}  // namespace zkch
