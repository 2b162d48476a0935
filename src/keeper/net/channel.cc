#include "keeper/net/channel.h"

#include "base/status.h"
#include "keeper/net/stream.h"

namespace zkch {
namespace {

class StreamChannel final : public Channel {
 public:
  explicit StreamChannel(absl::Duration timeout) : stream_(timeout) {}

  Stream& stream() { return stream_; }

  absl::Status Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto start = [&](const NetDone& done) {
        stream_.StartWrite(asio::buffer(bytes), done);
      };
      ZKCH_ASSIGN_OR_RETURN(const size_t sent, stream_.Await(start));
      bytes.remove_prefix(sent);
    }
    return absl::OkStatus();
  }

  absl::Status Read(char* buffer, size_t size) override {
    for (size_t filled = 0; filled < size;) {
      ZKCH_ASSIGN_OR_RETURN(const size_t received, ReadSome(buffer + filled, size - filled));
      filled += received;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> ReadSome(char* buffer, size_t size) override {
    return stream_.Await([&](const NetDone& done) { stream_.StartRead({buffer, size}, done); });
  }

 private:
  Stream stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Channel>> Channel::Open(const Route& route, const TlsOptions& tls,
                                                       absl::Duration timeout) try {
  auto channel = std::make_unique<StreamChannel>(timeout);
  ZKCH_RETURN_IF_ERROR(channel->stream().Connect(route, tls));
  return channel;
} catch (const boost::system::system_error& error) {
  return absl::UnavailableError(error.what());
}

absl::Status CheckTlsFiles(const TlsOptions& tls) {
  return tls.enabled ? MakeTlsContext(tls).status() : absl::OkStatus();
}

}  // namespace zkch
