#include "support/http_stand_in.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <memory>
#include <stdexcept>

#include "base/text.h"

namespace zkch::test {
namespace {

Descriptor ListenAt(const std::string& host, int port) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in endpoint{.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port))};
  if (!host.starts_with("127.") || inet_pton(AF_INET, host.c_str(), &endpoint.sin_addr) != 1 ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&endpoint), sizeof endpoint) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw std::runtime_error("cannot listen on " + host);
  }
  return listener;
}

// False if the connection is to be left hanging.
bool ServeOneRequest(const Descriptor& peer, SSL_CTX* tls, HttpRequest request,
                     const HttpStandIns::Handler& handler) {
  const std::unique_ptr<BIO, decltype(&BIO_free_all)> stream(
      BIO_push(tls != nullptr ? BIO_new_ssl(tls, /*client=*/0) : nullptr,
               BIO_new_socket(peer.get(), BIO_NOCLOSE)),
      BIO_free_all);
  while (!request.text.ends_with("\r\n\r\n")) {
    std::array<char, 16384> bytes{};
    const int count = BIO_read(stream.get(), bytes.data(), bytes.size());
    if (count <= 0) return true;
    request.text.append(bytes.data(), static_cast<size_t>(count));
  }
  const std::optional<std::string> reply = handler(request);
  if (reply) BIO_write(stream.get(), reply->data(), static_cast<int>(reply->size()));
  return reply.has_value();
}

}  // namespace

std::string HttpRequest::target() const { return std::string(Split(text, ' ').at(1)); }

HttpStandIns::HttpStandIns(std::vector<std::string> hosts, Handler handler, std::string pem)
    : hosts_(std::move(hosts)), handler_(std::move(handler)), pem_(std::move(pem)) {
  for (const std::string& host : hosts_) listeners_.push_back(ListenAt(host, port_));
  thread_ = std::thread(&HttpStandIns::Serve, this);
}

HttpStandIns::~HttpStandIns() {
  stop_ = true;
  thread_.join();
}

std::string HttpStandIns::Url(const std::string& host) const {
  return fmt::format("{}://{}:{}", pem_.empty() ? "http" : "https", host, port_);
}

void HttpStandIns::Serve() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(
      pem_.empty() ? nullptr : SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (tls) {
    SSL_CTX_use_certificate_chain_file(tls.get(), pem_.c_str());
    SSL_CTX_use_PrivateKey_file(tls.get(), pem_.c_str(), SSL_FILETYPE_PEM);
  }
  std::vector<pollfd> polled;
  polled.reserve(listeners_.size());
  for (const Descriptor& listener : listeners_) polled.push_back({listener.get(), POLLIN, 0});
  std::vector<Descriptor> hanging;
  while (!stop_) {
    if (hang_up_) hanging.clear();
    if (poll(polled.data(), polled.size(), 20) <= 0) continue;
    for (size_t i = 0; i < polled.size(); ++i) {
      if (polled[i].revents == 0) continue;
      Descriptor peer(accept4(polled[i].fd, nullptr, nullptr, SOCK_CLOEXEC));
      if (!ServeOneRequest(peer, tls.get(), {hosts_[i]}, handler_))
        hanging.push_back(std::move(peer));
    }
  }
}

std::vector<std::string> LoopbackHosts(size_t count) {
  std::vector<std::string> hosts;
  hosts.reserve(count);
  for (size_t i = 0; i < count; ++i)
    hosts.push_back(fmt::format("127.0.{}.{}", 1 + i / 250, 1 + i % 250));
  return hosts;
}

std::string ReplyOfEmptyServer(const HttpRequest& request) {
  const std::string facts = fmt::format(
      R"(["26.7.2.1","{0}","{0}","9000","","default","UTC","4102444800000","1"])", request.host);
  const std::string body =
      fmt::format(R"({{"stamp":"{}","rows":[{}]}})", request.host,
                  request.text.find("version%28%29") == std::string::npos ? "" : facts);
  return fmt::format("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
}

std::string ReplyOfRealServer(const HttpRequest& request, const std::string& host, int port) {
  return Exchange(port, "GET " + request.target() + " HTTP/1.0\r\n\r\n", 300, host);
}

}  // namespace zkch::test
