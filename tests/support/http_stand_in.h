// Stand-ins for ClickHouse's HTTP interface, on loopback addresses. All of it throws on failure.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/socket.h"

namespace zkch::test {

struct HttpRequest {
  std::string host;  // The address that was asked.
  std::string text;  // The request line and the headers.

  // "/?query=..."
  std::string target() const;
};

// Listens on one port of each host, and serves one request at a time on a thread of its own.
class HttpStandIns {
 public:
  // Gives the bytes to send before closing. With nothing, the connection is left hanging.
  using Handler = std::function<std::optional<std::string>(const HttpRequest&)>;

  // With `pem`, a file that holds a certificate and its key, it speaks TLS.
  HttpStandIns(std::vector<std::string> hosts, Handler handler, std::string pem = "");
  HttpStandIns(const HttpStandIns&) = delete;
  HttpStandIns& operator=(const HttpStandIns&) = delete;
  ~HttpStandIns();

  std::string Url(const std::string& host = "{host}") const;
  // Closes the connections that hang, and any that would from now on.
  void HangUp() { hang_up_ = true; }

 private:
  void Serve();

  const std::vector<std::string> hosts_;
  const Handler handler_;
  const std::string pem_;
  const int port_ = FreePort();
  std::vector<Descriptor> listeners_;
  std::atomic<bool> hang_up_ = false;
  std::atomic<bool> stop_ = false;
  std::thread thread_;
};

// "127.0.1.1", "127.0.1.2", ...
std::vector<std::string> LoopbackHosts(size_t count);

// What a server without tables says, whose name is the address that was asked and whose TCP port
// is 9000.
std::string ReplyOfEmptyServer(const HttpRequest& request);

// What the real server at this loopback address says. The reply ends with the connection.
std::string ReplyOfRealServer(const HttpRequest& request, const std::string& host, int port);

}  // namespace zkch::test
