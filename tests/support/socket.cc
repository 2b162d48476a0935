#include "support/socket.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <stdexcept>
#include <vector>

#include "base/text.h"

namespace zkch::test {
namespace {

sockaddr_in LoopbackEndpoint(int port, const std::string& host = "127.0.0.1") {
  sockaddr_in endpoint{.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port))};
  if (!host.starts_with("127.") || inet_pton(AF_INET, host.c_str(), &endpoint.sin_addr) != 1) {
    throw std::runtime_error(host + " is not a loopback address");
  }
  return endpoint;
}

// Accepted connections inherit the options.
Descriptor NewTcpSocket() {
  Descriptor result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(result.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(result.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return result;
}

// An abstract socket name is a lock between processes that leaves no file behind.
Descriptor ClaimPort(int port) {
  Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "zkch-test-port-{}", port);
  if (bind(claim.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0) return Descriptor();
  return claim;
}

}  // namespace

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

int FreePort() {
  static std::mutex mutex;
  static std::vector<Descriptor> claims;
  const std::lock_guard lock(mutex);
  std::random_device random;
  // Below the ephemeral range, so that no client takes the port of a stopped server.
  std::uniform_int_distribution<int> ports(12000, 32000);
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const int port = ports(random);
    Descriptor claim = ClaimPort(port);
    if (!claim.valid() || !ListenOn(port).valid()) continue;
    claims.push_back(std::move(claim));
    return port;
  }
  throw std::runtime_error("no free port on 127.0.0.1");
}

std::string LoopbackAddress(int port) { return fmt::format("127.0.0.1:{}", port); }

int LoopbackPort(std::string_view address) {
  for (const std::string_view host : {"127.0.0.1:", "localhost:"}) {
    if (!address.starts_with(host)) continue;
    if (const auto port = ParseInt<uint16_t>(address.substr(host.size()))) return *port;
  }
  throw std::runtime_error(fmt::format("{} is not one port of 127.0.0.1", address));
}

Descriptor ListenOn(int port) {
  Descriptor listener = NewTcpSocket();
  const sockaddr_in endpoint = LoopbackEndpoint(port);
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&endpoint), sizeof endpoint) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return Descriptor();
  }
  return listener;
}

Descriptor ConnectTo(int port, const std::string& host) {
  Descriptor client = NewTcpSocket();
  const sockaddr_in endpoint = LoopbackEndpoint(port, host);
  if (connect(client.get(), reinterpret_cast<const sockaddr*>(&endpoint), sizeof endpoint) != 0) {
    return Descriptor();
  }
  return client;
}

bool SendAll(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent <= 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> ReceiveExactly(const Descriptor& socket, size_t size) {
  std::string bytes(size, '\0');
  for (size_t done = 0; done < size;) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket.get(), &bytes[done], size - done, 0));
    if (got <= 0) return std::nullopt;
    done += got;
  }
  return bytes;
}

bool SendFrame(const Descriptor& socket, std::string_view message) {
  const uint32_t length = htonl(static_cast<uint32_t>(message.size()));
  return SendAll(
      socket, std::string(reinterpret_cast<const char*>(&length), sizeof length).append(message));
}

std::optional<std::string> ReceiveFrame(const Descriptor& socket) {
  // Rules out a four-letter word, which reads as a length of over a gigabyte.
  constexpr uint32_t kLargestFrame = 256U << 20U;
  uint32_t length = 0;
  const std::optional<std::string> header = ReceiveExactly(socket, sizeof length);
  if (!header) return std::nullopt;
  std::memcpy(&length, header->data(), sizeof length);
  if (ntohl(length) > kLargestFrame) return std::nullopt;
  return ReceiveExactly(socket, ntohl(length));
}

std::string Exchange(int port, std::string_view request, int timeout_seconds,
                     const std::string& host) {
  const Descriptor client = ConnectTo(port, host);
  if (!client.valid() || !SendAll(client, request)) return "";
  const timeval timeout{.tv_sec = timeout_seconds};
  setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  std::string reply;
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(client.get(), buffer.data(), buffer.size(), 0));
    if (got <= 0) return reply;
    reply.append(buffer.data(), got);
  }
}

}  // namespace zkch::test
