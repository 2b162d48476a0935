#include "keeper/net/relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

#include "base/status.h"
#include "keeper/net/stream.h"

namespace zkch {
namespace {

using Tcp = asio::ip::tcp;

std::optional<Tcp::endpoint> AddressOf(int fd, int (*query)(int, sockaddr*, socklen_t*)) {
  Tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  if (query(fd, endpoint.data(), &size) != 0 || endpoint.data()->sa_family != AF_INET)
    return std::nullopt;
  int type = 0;
  size = sizeof(type);
  if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
    return std::nullopt;
  return endpoint;
}

// A TCP connection is the only one between its two addresses, so they identify its other end.
bool ComesFromThisProcess(int accepted) {
  const auto peer = AddressOf(accepted, getpeername);
  const auto local = AddressOf(accepted, getsockname);
  if (!peer || !local) return false;
  // Descriptors are tried in turn, because a bare root has no /proc to list them.
  const long limit = std::min(sysconf(_SC_OPEN_MAX), 1L << 20);
  for (int fd = 0; fd < limit; ++fd) {
    if (AddressOf(fd, getsockname) == peer && AddressOf(fd, getpeername) == local) return true;
  }
  return false;
}

class TlsRelay final : public Relay {
 public:
  explicit TlsRelay(absl::Duration timeout) : server_(timeout) {}

  ~TlsRelay() override {
    server_.io().stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Start(const Route& route, const TlsOptions& tls) {
    ZKCH_RETURN_IF_ERROR(server_.Connect(route, tls));
    listener_.open(Tcp::v4());
    CloseOnExec(listener_.native_handle());
    listener_.bind({asio::ip::address_v4::loopback(), 0});
    listener_.listen();
    port_ = listener_.local_endpoint().port();
    Accept();
    server_.io().restart();
    thread_ = std::thread([this] {
      try {
        server_.io().run();
      } catch (const std::exception&) {
        Stop({});  // To the session this is a lost connection.
      }
    });
    return absl::OkStatus();
  }

  Endpoint endpoint() const override { return {"127.0.0.1", port_}; }

  absl::Status failure() const override {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

 private:
  using Buffer = std::array<char, 65536>;

  void Accept() {
    listener_.async_accept(client_, [this](const NetError& error) {
      NetError ignored;
      if (error) return Stop({});
      if (!ComesFromThisProcess(client_.native_handle())) {
        client_.close(ignored);
        return Accept();
      }
      listener_.close(ignored);
      CloseOnExec(client_.native_handle());
      client_.set_option(Tcp::no_delay(true), ignored);
      Read(/*from_server=*/true);
      Read(/*from_server=*/false);
    });
  }

  void Read(bool from_server) {
    const asio::mutable_buffer buffer = asio::buffer(from_server ? down_ : up_);
    const NetDone done = [this, from_server, buffer](const NetError& error, size_t bytes) {
      error ? Stop(from_server ? error : NetError()) : Write(from_server, {buffer.data(), bytes});
    };
    from_server ? server_.StartRead(buffer, done) : client_.async_read_some(buffer, done);
  }

  void Write(bool from_server, asio::const_buffer rest) {
    if (rest.size() == 0) return Read(from_server);
    const NetDone done = [this, from_server, rest](const NetError& error, size_t bytes) {
      error ? Stop(from_server ? NetError() : error) : Write(from_server, rest + bytes);
    };
    from_server ? client_.async_write_some(rest, done) : server_.StartWrite(rest, done);
  }

  // The reason is stored before the C client can notice.
  void Stop(const NetError& server_error) {
    if (server_error && server_error != asio::error::operation_aborted) {
      const std::lock_guard lock(mutex_);
      failure_.Update(server_.Explain(server_error));
    }
    NetError ignored;
    listener_.close(ignored);
    client_.close(ignored);
    server_.Close();
  }

  Stream server_;
  Tcp::acceptor listener_{server_.io()};
  Tcp::socket client_{server_.io()};
  uint16_t port_ = 0;
  Buffer up_{};
  Buffer down_{};
  mutable std::mutex mutex_;
  absl::Status failure_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Relay>> Relay::Open(const Route& route, const TlsOptions& tls,
                                                   absl::Duration timeout) try {
  auto relay = std::make_unique<TlsRelay>(timeout);
  ZKCH_RETURN_IF_ERROR(relay->Start(route, tls));
  return relay;
} catch (const std::runtime_error& error) {
  return absl::UnavailableError(error.what());
}

}  // namespace zkch
