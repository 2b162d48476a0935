#include "support/proxy.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace zkch::test {
namespace {

// The handshake and its reply have no request id.
constexpr int64_t kHandshakeXid = INT64_MIN;

int32_t FrameInt(std::string_view frame, size_t offset) {
  uint32_t value = 0;
  for (const char byte : frame.substr(std::min(offset, frame.size()), sizeof value)) {
    value = value << 8U | static_cast<uint8_t>(byte);
  }
  return static_cast<int32_t>(value);
}

}  // namespace

ZooKeeperProxy::ZooKeeperProxy(const std::string& server_address)
    : server_port_(LoopbackPort(server_address)), acceptor_([this] { AcceptClients(); }) {}

ZooKeeperProxy::~ZooKeeperProxy() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  CutAll();
  // An action that is still running may walk the list.
  for (Link& link : links_) link.requests.join();
}

void ZooKeeperProxy::Link::Cut() const {
  shutdown(client.get(), SHUT_RDWR);
  shutdown(server.get(), SHUT_RDWR);
}

void ZooKeeperProxy::CutAll() {
  const std::lock_guard lock(mutex_);
  for (const Link& link : links_) link.Cut();
}

void ZooKeeperProxy::BlackHole(bool on) {
  if (!on && black_hole_) CutAll();
  black_hole_ = on;
}

void ZooKeeperProxy::LoseRequest(Opcode opcode, int nth) {
  AddFault(opcode, nth, Loss::kRequest, nullptr);
}

void ZooKeeperProxy::LoseReply(Opcode opcode, int nth) {
  AddFault(opcode, nth, Loss::kReply, nullptr);
}

void ZooKeeperProxy::Before(Opcode opcode, int nth, std::function<void()> action) {
  AddFault(opcode, nth, Loss::kNone, std::move(action));
}

int ZooKeeperProxy::Count(Opcode opcode) const {
  const std::lock_guard lock(mutex_);
  return counts_.contains(opcode) ? counts_.at(opcode) : 0;
}

void ZooKeeperProxy::AddFault(Opcode opcode, int nth, Loss loss, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  faults_.push_back({opcode, counts_[opcode] + nth, loss, std::move(action)});
}

ZooKeeperProxy::Loss ZooKeeperProxy::OnRequest(Opcode opcode) {
  std::vector<Fault> due;
  {
    const std::lock_guard lock(mutex_);
    const int count = ++counts_[opcode];
    for (const Fault& fault : faults_) {
      if (fault.opcode == opcode && fault.at_count == count) due.push_back(fault);
    }
  }
  Loss loss = Loss::kNone;
  for (const Fault& fault : due) {
    if (fault.loss != Loss::kNone) loss = fault.loss;
    try {
      if (fault.action) fault.action();
    } catch (const std::exception& error) {
      ADD_FAILURE() << "a proxy action threw: " << error.what();
    }
  }
  return loss;
}

void ZooKeeperProxy::AcceptClients() {
  while (true) {
    const auto fd = TEMP_FAILURE_RETRY(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (fd < 0) return;
    const std::lock_guard lock(mutex_);
    Link& link = links_.emplace_back();
    link.client = Descriptor(static_cast<int>(fd));
    link.server = ConnectTo(server_port_);
    link.requests = std::jthread([this, &link] { ForwardRequests(link); });
    link.replies = std::jthread([this, &link] { ForwardReplies(link); });
  }
}

void ZooKeeperProxy::ForwardRequests(Link& link) {
  for (bool first = true; const auto frame = ReceiveFrame(link.client); first = false) {
    const Loss loss = OnRequest(first ? Opcode::kConnect : Opcode{FrameInt(*frame, 4)});
    if (loss == Loss::kRequest) break;
    if (loss == Loss::kReply && link.doomed_xid == INT64_MAX) {
      link.doomed_xid = first ? kHandshakeXid : FrameInt(*frame, 0);
    }
    if (!black_hole_ && !SendFrame(link.server, *frame)) break;
  }
  link.Cut();
}

void ZooKeeperProxy::ForwardReplies(Link& link) {
  for (bool first = true; const auto frame = ReceiveFrame(link.server); first = false) {
    if (link.doomed_xid == (first ? kHandshakeXid : FrameInt(*frame, 0))) break;
    if (!black_hole_ && !SendFrame(link.client, *frame)) break;
  }
  // A black hole also swallows the server's hanging up.
  if (!black_hole_) link.Cut();
}

}  // namespace zkch::test
