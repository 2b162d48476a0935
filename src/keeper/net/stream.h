// A TCP connection, with or without TLS, for the files of this folder.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <optional>

#include "keeper/net/channel.h"

namespace zkch {

namespace asio = boost::asio;
using NetError = boost::system::error_code;
using NetDone = std::function<void(const NetError& error, size_t bytes)>;

// Asio throws if it runs out of descriptors.
class Stream {
 public:
  explicit Stream(absl::Duration timeout) : timeout_(std::min(timeout, absl::Hours(24))) {}

  absl::Status Connect(const Route& route, const TlsOptions& tls);

  asio::io_context& io() { return io_; }
  void StartRead(asio::mutable_buffer buffer, const NetDone& done);
  void StartWrite(asio::const_buffer buffer, const NetDone& done);
  void Close();

  // Runs the operation that `start` begins, and returns the number of bytes that it moved.
  absl::StatusOr<size_t> Await(const std::function<void(const NetDone&)>& start);

  absl::Status Explain(const NetError& error);

 private:
  absl::Status Handshake(const std::string& server_name, const TlsOptions& tls);

  const absl::Duration timeout_;
  asio::io_context io_{1};
  asio::ip::tcp::socket socket_{io_};
  std::optional<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
};

absl::StatusOr<asio::ssl::context> MakeTlsContext(const TlsOptions& tls);

// Keeps a descriptor from the programs that the process starts.
void CloseOnExec(int fd);

}  // namespace zkch
