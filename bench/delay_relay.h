#pragma once

#include <chrono>
#include <list>
#include <string>
#include <thread>

#include "support/socket.h"

namespace zkch::bench {

// Forwards TCP on loopback, and holds each reply back for a while without slowing those behind it,
// as distance does.
class DelayRelay {
 public:
  DelayRelay(int server_port, std::chrono::microseconds delay);
  DelayRelay(const DelayRelay&) = delete;
  DelayRelay& operator=(const DelayRelay&) = delete;
  ~DelayRelay();

  std::string address() const { return test::LoopbackAddress(port_); }

 private:
  struct Link {
    test::Descriptor client;
    test::Descriptor server;
    std::jthread requests;
    std::jthread replies;
  };

  const int port_ = test::FreePort();
  const test::Descriptor listener_ = test::ListenOn(port_);
  std::list<Link> links_;
  std::thread acceptor_;
};

}  // namespace zkch::bench
