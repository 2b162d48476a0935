// A proxy that understands ZooKeeper's framing and loses traffic on purpose.
//
//   ZooKeeperProxy proxy(server.address());
//   proxy.LoseReply(Opcode::kMulti);  // The next transaction commits, but its client is not told.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/socket.h"

namespace zkch::test {

enum class Opcode : int32_t {
  kConnect = -10,  // Stands for the handshake, which has no opcode.
  kClose = -11,
  kCreate = 1,
  kDelete = 2,
  kExists = 3,
  kGetData = 4,
  kSetData = 5,
  kGetAcl = 6,
  kSetAcl = 7,
  kGetChildren = 8,
  kSync = 9,
  kPing = 11,
  kGetChildren2 = 12,
  kCheck = 13,
  kMulti = 14,
  kCreate2 = 15,
  kMultiRead = 22,
  kAuth = 100,
};

// Thread-safe. `nth` counts from 1, from the call on, over all connections; each fault fires once.
class ZooKeeperProxy {
 public:
  // Throws unless `server_address` is one port of 127.0.0.1.
  explicit ZooKeeperProxy(const std::string& server_address);
  ZooKeeperProxy(const ZooKeeperProxy&) = delete;
  ZooKeeperProxy& operator=(const ZooKeeperProxy&) = delete;
  ~ZooKeeperProxy();

  std::string address() const { return LoopbackAddress(port_); }

  // Closes every connection. Clients may connect again.
  void CutAll();
  // While on, connections are accepted and stay open, but all traffic is dropped. Turning it off
  // cuts them, since they have lost frames.
  void BlackHole(bool on = true);

  // Closes the connection instead of forwarding the request.
  void LoseRequest(Opcode opcode, int nth = 1);
  // Forwards the request, and closes the connection when the server answers it.
  void LoseReply(Opcode opcode, int nth = 1);
  // Holds the request while `action` runs on a thread of the proxy. The action may use the proxy;
  // an exception from it fails the test.
  void Before(Opcode opcode, int nth, std::function<void()> action);

  // Requests received so far, lost ones included.
  int Count(Opcode opcode) const;

 private:
  enum class Loss { kNone, kRequest, kReply };

  struct Fault {
    Opcode opcode;
    int at_count;
    Loss loss;
    std::function<void()> action;
  };

  struct Link {
    Descriptor client;
    Descriptor server;
    std::atomic<int64_t> doomed_xid = INT64_MAX;
    std::jthread requests;
    std::jthread replies;

    void Cut() const;
  };

  void AddFault(Opcode opcode, int nth, Loss loss, std::function<void()> action);
  Loss OnRequest(Opcode opcode);
  void AcceptClients();
  void ForwardRequests(Link& link);
  void ForwardReplies(Link& link);

  const int server_port_;
  const int port_ = FreePort();
  const Descriptor listener_ = ListenOn(port_);
  std::atomic<bool> black_hole_ = false;

  mutable std::mutex mutex_;
  std::map<Opcode, int> counts_;
  std::vector<Fault> faults_;
  std::list<Link> links_;

  std::thread acceptor_;
};

}  // namespace zkch::test
