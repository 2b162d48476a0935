#include "keeper/dial.h"

#include <absl/time/clock.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <system_error>
#include <thread>

#include "base/status.h"
#include "base/text.h"
#include "keeper/errors.h"
#include "keeper/patience.h"

namespace zkch {
namespace {

struct SocketAddress {
  Endpoint numeric;
  sockaddr_storage raw{};
  socklen_t size = 0;
};
using Resolved = absl::StatusOr<std::vector<SocketAddress>>;

Resolved LookUp(const Endpoint& member, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* list = nullptr;
  const int code =
      getaddrinfo(member.host.c_str(), std::to_string(member.port).c_str(), &hints, &list);
  if (code != 0) return absl::NotFoundError("the name does not resolve");
  std::vector<SocketAddress> addresses;
  for (const addrinfo* item = list; item != nullptr; item = item->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(item->ai_addr, item->ai_addrlen, host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0) {
      continue;
    }
    SocketAddress& address = addresses.emplace_back(SocketAddress{{host.data(), member.port}});
    std::memcpy(&address.raw, item->ai_addr, item->ai_addrlen);
    address.size = item->ai_addrlen;
  }
  freeaddrinfo(list);
  return addresses;
}

// getaddrinfo has no timeout, so a name is resolved on a thread that can be left behind.
Resolved Resolve(const Endpoint& member, absl::Time deadline) {
  if (Resolved numeric = LookUp(member, AI_NUMERICHOST); numeric.ok()) return numeric;
  std::packaged_task<Resolved()> task([member] { return LookUp(member, 0); });
  std::future<Resolved> result = task.get_future();
  std::thread thread(std::move(task));
  if (!AwaitFuture(result, deadline - absl::Now())) {
    thread.detach();
    return absl::DeadlineExceededError("the name did not resolve in time");
  }
  thread.join();
  return result.get();
}

// The C client does not say why a connection failed. Returns errno of a plain connect, or 0.
int ConnectError(const SocketAddress& address) {
  const int fd = socket(address.raw.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno;
  int error =
      connect(fd, reinterpret_cast<const sockaddr*>(&address.raw), address.size) ? errno : 0;
  if (error == EINPROGRESS) {
    pollfd wait{fd, POLLOUT, 0};
    socklen_t size = sizeof(error);
    error = 0;
    if (poll(&wait, 1, 200) == 1) getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  }
  close(fd);
  return error;
}

// NotFound means that nothing listens there.
absl::StatusOr<std::unique_ptr<Session>> DialMember(const Destination& options,
                                                    const Endpoint& member, absl::Time deadline) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<SocketAddress> addresses, Resolve(member, deadline));
  absl::Status failure = absl::NotFoundError("the name has no address");
  auto left = static_cast<int64_t>(addresses.size());
  for (const SocketAddress& address : addresses) {
    const absl::Time now = absl::Now();
    auto session =
        Session::Open({address.numeric, member.host}, options, now + (deadline - now) / left--);
    if (session.ok() || Patience::Exhausted()) return session;
    if (!absl::IsUnavailable(session.status())) {
      failure = session.status();
    } else if (const int error = ConnectError(address); error == 0) {
      failure = Error(absl::StatusCode::kUnavailable,
                      "it closes the connection (no leader, too many connections, a {} Keeper "
                      "<password>, or {})",
                      options.password.empty() ? "missing" : "wrong",
                      options.tls.enabled ? "a client certificate that is missing or not trusted"
                                          : "not a Keeper port without TLS");
      failure.SetPayload(kClosesConnections, {});
    } else if (absl::IsNotFound(failure)) {
      failure = absl::NotFoundError(Lower(std::generic_category().message(error)));
    }
  }
  return failure;
}

}  // namespace

absl::StatusOr<std::vector<Route>> RoutesTo(const Endpoint& member, absl::Time deadline) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<SocketAddress> addresses, Resolve(member, deadline));
  std::vector<Route> routes;
  routes.reserve(addresses.size());
  for (const SocketAddress& address : addresses) routes.push_back({address.numeric, member.host});
  return routes;
}

absl::StatusOr<std::unique_ptr<Session>> Dial(const Destination& options, bool patient) {
  const std::vector<Endpoint>& members = options.address.members;
  // The rest is kept for closing, so that the caller hears of a failure within the timeout.
  const absl::Time deadline = absl::Now() + options.timeout * 0.9;
  const absl::Duration pause = absl::Milliseconds(200);
  std::vector<std::string> reasons(members.size());
  bool closes = false;
  for (bool again = true; again;) {
    again = patient;
    for (size_t i = 0; i < members.size(); ++i) {
      const absl::Time now = absl::Now();
      const absl::Duration share = (deadline - now) / static_cast<int64_t>(members.size() - i);
      auto session = DialMember(options, members[i], now + share);
      if (session.ok()) return session;
      if (Patience::Exhausted()) return WaitGivenUp();
      closes |= session.status().GetPayload(kClosesConnections).has_value();
      // A last try that was cut short says less than the one before it.
      if (reasons[i].empty() || !absl::IsDeadlineExceeded(session.status())) {
        reasons[i] = fmt::format("{}: {}", ToString(members[i]), Message(session.status()));
      }
      again |= !absl::IsNotFound(session.status()) && !absl::IsUnauthenticated(session.status());
    }
    again &= absl::Now() + 2 * pause < deadline;
    if (again) Patience::Pause(pause);
    if (Patience::Exhausted()) return WaitGivenUp();
  }
  const bool default_port = std::ranges::count(members, Endpoint().port, &Endpoint::port) > 0;
  absl::Status failure =
      Error(absl::StatusCode::kUnavailable, "cannot connect to {}{}", Join(reasons, "; "),
            default_port ? " (ClickHouse Keeper usually listens on port 9181)" : "");
  if (closes) failure.SetPayload(kClosesConnections, {});
  return failure;
}

}  // namespace zkch
