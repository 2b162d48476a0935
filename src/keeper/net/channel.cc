#include "keeper/net/channel.h"

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

class TcpChannel final : public Channel {
 public:
  explicit TcpChannel(absl::Duration timeout) : timeout_(std::min(timeout, absl::Hours(24))) {}

  absl::Status Connect(const Endpoint& endpoint) {
    error_code error;
    const asio::ip::tcp::endpoint target(asio::ip::make_address(endpoint.host, error),
                                         endpoint.port);
    if (!error) socket_.open(target.protocol(), error);
    if (error) return Failure(error);
    fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
    socket_.set_option(asio::ip::tcp::no_delay(true), error);
    return Await([&](const auto& done) { socket_.async_connect(target, done); }).status();
  }

  absl::Status Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      ZKCH_ASSIGN_OR_RETURN(const size_t sent, Await([&](const auto& done) {
                              socket_.async_write_some(asio::buffer(bytes), done);
                            }));
      bytes.remove_prefix(sent);
    }
    return absl::OkStatus();
  }

  absl::Status Read(char* buffer, size_t size) override {
    for (size_t filled = 0; filled < size;) {
      ZKCH_ASSIGN_OR_RETURN(const size_t received, Await([&](const auto& done) {
                              socket_.async_read_some(asio::buffer(buffer + filled, size - filled),
                                                      done);
                            }));
      filled += received;
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status Failure(const error_code& error) {
    return absl::UnavailableError(error == asio::error::eof ? "the server closed the connection"
                                                            : Lower(error.message()));
  }

  // Runs one operation, and returns the number of bytes that it moved.
  template <typename Start>
  absl::StatusOr<size_t> Await(const Start& start) {
    std::optional<error_code> result;
    size_t moved = 0;
    start([&](const error_code& error, size_t bytes = 0) {
      result = error;
      moved = bytes;
    });
    io_.restart();
    io_.run_for(absl::ToChronoMilliseconds(timeout_));
    if (result) return *result ? absl::StatusOr<size_t>(Failure(*result)) : moved;
    // The handler refers to this frame, so it must have run before the return.
    error_code ignored;
    socket_.close(ignored);
    io_.restart();
    io_.run();
    return absl::DeadlineExceededError("no answer in time");
  }

  const absl::Duration timeout_;
  asio::io_context io_{1};
  asio::ip::tcp::socket socket_{io_};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Channel>> Channel::Open(const Endpoint& endpoint,
                                                       absl::Duration timeout) {
  try {
    auto channel = std::make_unique<TcpChannel>(timeout);
    ZKCH_RETURN_IF_ERROR(channel->Connect(endpoint));
    return channel;
  } catch (const boost::system::system_error& error) {  // Out of descriptors.
    return absl::UnavailableError(error.what());
  }
}

}  // namespace zkch
