// Blocking TCP on loopback addresses, and nowhere else.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace zkch::test {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// A port that nothing listens on and that no other test program is given while this one runs.
int FreePort();
std::string LoopbackAddress(int port);
// The port in "127.0.0.1:PORT" or "localhost:PORT". Throws on any other address.
int LoopbackPort(std::string_view address);

// Both give an invalid descriptor on failure.
Descriptor ListenOn(int port);
Descriptor ConnectTo(int port, const std::string& host = "127.0.0.1");

// False, or nothing, once the peer is gone.
bool SendAll(const Descriptor& socket, std::string_view bytes);
std::optional<std::string> ReceiveExactly(const Descriptor& socket, size_t size);

// A message after its length in four big-endian bytes, which is how ZooKeeper frames them.
bool SendFrame(const Descriptor& socket, std::string_view message);
std::optional<std::string> ReceiveFrame(const Descriptor& socket);

// Sends `request` on a new connection and returns what arrives until the server closes it or stays
// silent for `timeout_seconds`. Empty if nothing listens.
std::string Exchange(int port, std::string_view request, int timeout_seconds,
                     const std::string& host = "127.0.0.1");

}  // namespace zkch::test
