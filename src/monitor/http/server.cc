#include "monitor/http/server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>
#include <mutex>
#include <thread>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr uint32_t kMaxRequestBytes = 8192;
constexpr size_t kMaxConnections = 128;
constexpr std::chrono::seconds kConnectionLifetime{30};

class LatestText {
 public:
  std::shared_ptr<const std::string> Get() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }
  void Set(std::string text) {
    const std::lock_guard lock(mutex_);
    text_ = std::make_shared<const std::string>(std::move(text));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const std::string> text_;
};

// One request and its reply. Lives as long as an operation on its socket is pending.
class Scrape : public std::enable_shared_from_this<Scrape> {
 public:
  Scrape(tcp::socket socket, const LatestText& latest)
      : socket_(std::move(socket)), latest_(latest) {}

  void Start() {
    deadline_.async_wait([weak = weak_from_this()](const error_code&) {
      if (const auto self = weak.lock()) self->Close();
    });
    parser_.header_limit(kMaxRequestBytes);
    http::async_read_header(
        socket_, buffer_, parser_,
        [self = shared_from_this()](const error_code& error, size_t) { self->Answer(error); });
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void Answer(const error_code& error) {
    using enum http::status;
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return Send(request_header_fields_too_large, "The request is too large.\n");
    }
    if (error) return Send(bad_request, "This is not an HTTP request.\n");
    if (parser_.get().method() != http::verb::get && parser_.get().method() != http::verb::head) {
      response_.set(http::field::allow, "GET, HEAD");
      return Send(method_not_allowed, "Use GET.\n");
    }
    const auto target = parser_.get().target();
    if (target.substr(0, target.find('?')) != "/metrics") return Send(not_found, "See /metrics.\n");
    text_ = latest_.Get();
    if (!text_) return Send(service_unavailable, "The first scan has not ended yet.\n");
    Send(ok, *text_);
  }

  void Send(http::status status, std::string_view body) {
    response_.result(status);
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.content_length(body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = {body.data(), body.size()};
    http::async_write(socket_, response_, [self = shared_from_this()](const error_code&, size_t) {
      error_code ignored;
      self->socket_.shutdown(tcp::socket::shutdown_send, ignored);
      self->Drain(size_t{16} * kMaxRequestBytes);
    });
  }

  // Closing with input unread resets the connection, which can cost the client the reply.
  void Drain(size_t budget) {
    buffer_.clear();
    socket_.async_read_some(
        buffer_.prepare(kMaxRequestBytes),
        [self = shared_from_this(), budget](const error_code& error, size_t size) {
          if (!error && size < budget) self->Drain(budget - size);
        });
  }

  tcp::socket socket_;
  const LatestText& latest_;
  asio::steady_timer deadline_{socket_.get_executor(), kConnectionLifetime};
  boost::beast::flat_buffer buffer_{kMaxRequestBytes};
  http::request_parser<http::empty_body> parser_;
  std::shared_ptr<const std::string> text_;
  http::response<http::span_body<const char>> response_;
};

class BeastServer final : public MetricsServer {
 public:
  explicit BeastServer(const HostPort& address)
      : endpoint_(*tcp::resolver(io_)
                       .resolve(address.host, std::to_string(*address.port),
                                tcp::resolver::numeric_service)
                       .begin()) {
    Accept();
    thread_ = std::thread([this] {
      while (!io_.stopped()) {
        try {
          io_.run();
        } catch (const std::exception&) {
          // Out of memory. The scrape that needed it is dropped, and the others go on.
        }
      }
    });
  }

  ~BeastServer() override {
    io_.stop();
    thread_.join();
  }

  std::string url() const override {
    return "http://" + FormatHostPort(endpoint_.address().to_string(), endpoint_.port()) +
           "/metrics";
  }

  void Publish(std::string text) override { latest_.Set(std::move(text)); }

 private:
  void Accept() {
    acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
      std::erase_if(open_, [](const auto& scrape) { return scrape.expired(); });
      // The oldest gives way, so that idle connections cannot lock a scraper out.
      const bool full = error == asio::error::no_descriptors || open_.size() >= kMaxConnections;
      if (full && !open_.empty()) {
        open_.front().lock()->Close();
        open_.pop_front();
      }
      if (error) {
        retry_.expires_after(std::chrono::milliseconds(10));
        retry_.async_wait([this](const error_code&) { Accept(); });
        return;
      }
      Accept();
      const auto scrape = std::make_shared<Scrape>(std::move(socket), latest_);
      open_.push_back(scrape);
      scrape->Start();
    });
  }

  LatestText latest_;
  asio::io_context io_{1};
  const tcp::endpoint endpoint_;
  tcp::acceptor acceptor_{io_, endpoint_};
  asio::steady_timer retry_{io_};
  std::deque<std::weak_ptr<Scrape>> open_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const HostPort& address) {
  try {
    return std::make_unique<BeastServer>(address);
  } catch (const boost::system::system_error& error) {
    return BadInput("cannot listen on {}: {}", FormatHostPort(address.host, address.port),
                    Lower(error.code().message()));
  } catch (const std::system_error& error) {  // Out of threads.
    return absl::ResourceExhaustedError(error.what());
  }
}

}  // namespace zkch
