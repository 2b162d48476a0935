#include "support/proxy.h"

#include <poll.h>

#include "support/zookeeper.h"

namespace zkch::test {
namespace {

// Speaks just enough of the protocol, so that no client library retries behind the test's back.
class BareClient {
 public:
  explicit BareClient(const std::string& address) : socket_(ConnectTo(LoopbackPort(address))) {
    const std::string no_id(8, '\0');
    SendFrame(socket_, Int(0) + no_id + Int(30000) + no_id + Text(std::string(16, '\0')));
  }

  bool Connected() { return ReceiveFrame(socket_).has_value(); }
  bool HasReply() const {
    pollfd waiting{.fd = socket_.get(), .events = POLLIN};
    return poll(&waiting, 1, 0) > 0;
  }

  // Both say whether the server reported success, or nothing if the connection was lost.
  std::optional<bool> CreateEphemeral(const std::string& path) {
    const std::string open_acl = Int(1) + Int(31) + Text("world") + Text("anyone");
    return Call(Opcode::kCreate, Text(path) + Text("") + open_acl + Int(1));
  }
  std::optional<bool> Exists(const std::string& path) {
    return Call(Opcode::kExists, Text(path) + '\0');
  }

 private:
  static std::string Int(size_t value) {
    return {0, 0, static_cast<char>(value >> 8U), static_cast<char>(value)};
  }
  static std::string Text(const std::string& text) { return Int(text.size()) + text; }

  std::optional<bool> Call(Opcode opcode, const std::string& body) {
    SendFrame(socket_, Int(++xid_) + Int(static_cast<size_t>(opcode)) + body);
    const std::optional<std::string> reply = ReceiveFrame(socket_);
    if (!reply) return std::nullopt;
    return reply->substr(12, 4) == Int(0);
  }

  Descriptor socket_;
  size_t xid_ = 0;
};

class ProxyTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(direct_.Connected() && proxied_.Connected()); }

  const std::string path_ = FreshPrefix();
  ZooKeeperProxy proxy_{SharedServerAddress()};
  BareClient direct_{SharedServerAddress()};
  BareClient proxied_{proxy_.address()};
};

TEST_F(ProxyTest, LosesTheNthRequest) {
  proxy_.LoseRequest(Opcode::kCreate, 2);
  EXPECT_EQ(proxied_.CreateEphemeral(path_ + "-first"), true);
  EXPECT_EQ(proxied_.CreateEphemeral(path_), std::nullopt);
  EXPECT_EQ(direct_.Exists(path_), false);
  EXPECT_EQ(proxy_.Count(Opcode::kCreate), 2);
}

TEST_F(ProxyTest, LosesAReplyAfterTheChangeIsMade) {
  proxy_.LoseReply(Opcode::kCreate);
  EXPECT_EQ(proxied_.CreateEphemeral(path_), std::nullopt);
  EXPECT_EQ(direct_.Exists(path_), true);
}

TEST_F(ProxyTest, LetsAnotherClientGoFirst) {
  proxy_.Before(Opcode::kCreate, 1, [&] { direct_.CreateEphemeral(path_); });
  EXPECT_EQ(proxied_.CreateEphemeral(path_), false);
}

TEST_F(ProxyTest, SwallowsTrafficAndRecovers) {
  proxy_.BlackHole();
  BareClient unheard(proxy_.address());
  WaitUntil([&] { return proxy_.Count(Opcode::kConnect) == 2; }, "the second handshake");
  EXPECT_EQ(direct_.Exists(path_), false);
  EXPECT_FALSE(unheard.HasReply());
  proxy_.BlackHole(false);
  EXPECT_FALSE(unheard.Connected());
  EXPECT_TRUE(BareClient(proxy_.address()).Connected());
}

}  // namespace
}  // namespace zkch::test
