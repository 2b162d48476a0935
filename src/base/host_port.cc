#include "base/host_port.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace zkch {

absl::StatusOr<HostPort> ParseHostPort(std::string_view text) {
  text = Trim(text);
  // Not echoed: what stands before an @ may be a password.
  if (text.find('@') != std::string_view::npos) return BadInput("a host name cannot hold an @");
  std::string_view host = text;
  std::string_view rest;
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    if (close == std::string_view::npos) return BadInput("'{}' lacks a closing bracket", text);
    host = text.substr(1, close - 1);
    rest = text.substr(close + 1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    rest = text.substr(host.size());
  }
  if (host.empty() || host.find_first_of(" \t,/=") != std::string_view::npos) {
    return BadInput("'{}' is not HOST or HOST:PORT", text);
  }
  if (rest.empty()) return HostPort{std::string(host), std::nullopt};
  const std::optional<uint16_t> port = ParseInt<uint16_t>(rest.substr(1));
  if (rest[0] != ':' || port.value_or(0) == 0) {
    return BadInput("'{}' does not end in a port from 1 to 65535", text);
  }
  return HostPort{std::string(host), port};
}

std::string FormatHostPort(std::string_view host, std::optional<int64_t> port) {
  if (!port) return std::string(host);
  const bool ipv6 = host.find(':') != std::string_view::npos;
  return ipv6 ? fmt::format("[{}]:{}", host, *port) : fmt::format("{}:{}", host, *port);
}

}  // namespace zkch
