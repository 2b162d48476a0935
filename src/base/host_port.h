// HOST[:PORT] as people type it.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zkch {

struct HostPort {
  std::string host;
  std::optional<uint16_t> port;
};

// An IPv6 address takes a port only in brackets.
absl::StatusOr<HostPort> ParseHostPort(std::string_view text);
std::string FormatHostPort(std::string_view host, std::optional<int64_t> port);

}  // namespace zkch
