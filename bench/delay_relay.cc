#include "delay_relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <deque>
#include <vector>

namespace zkch::bench {
namespace {

void RelayWithDelay(const test::Descriptor& from, const test::Descriptor& to,
                    std::chrono::microseconds delay) {
  using Clock = std::chrono::steady_clock;
  std::deque<std::pair<Clock::time_point, std::string>> held;
  std::vector<char> buffer(size_t{256} << 10);
  for (bool open = true; open || !held.empty();) {
    std::chrono::nanoseconds wait(0);
    if (!held.empty())
      wait = std::max<std::chrono::nanoseconds>(wait, held.front().first - Clock::now());
    const timespec timeout{0, wait.count()};
    pollfd readable{open ? from.get() : -1, POLLIN, 0};
    if (ppoll(&readable, 1, held.empty() ? nullptr : &timeout, nullptr) > 0) {
      const ssize_t size = recv(from.get(), buffer.data(), buffer.size(), 0);
      open = size > 0;
      if (open)
        held.emplace_back(Clock::now() + delay,
                          std::string(buffer.data(), static_cast<size_t>(size)));
    }
    for (; !held.empty() && held.front().first <= Clock::now(); held.pop_front()) {
      open &= test::SendAll(to, held.front().second);
    }
  }
  shutdown(to.get(), SHUT_RDWR);
}

}  // namespace

DelayRelay::DelayRelay(int server_port, std::chrono::microseconds delay)
    : acceptor_([this, server_port, delay] {
        for (int fd = 0; (fd = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
          const int on = 1;
          setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
          Link& link =
              links_.emplace_back(Link{test::Descriptor(fd), test::ConnectTo(server_port)});
          link.requests = std::jthread([&link] { RelayWithDelay(link.client, link.server, {}); });
          link.replies =
              std::jthread([&link, delay] { RelayWithDelay(link.server, link.client, delay); });
        }
      }) {}

DelayRelay::~DelayRelay() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Link& link : links_) shutdown(link.client.get(), SHUT_RDWR);
}

}  // namespace zkch::bench
