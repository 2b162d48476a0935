// Carries the C client's connection through TLS, which Debian's libzookeeper_mt is built without.
#pragma once

#include "keeper/net/channel.h"

namespace zkch {

// Listens on 127.0.0.1 for one connection. Anyone on the host could connect there and would then
// act with this process's certificate, so only a socket that this process holds is served.
class Relay {
 public:
  // The server has been connected to and verified on return. Fails as Channel does.
  static absl::StatusOr<std::unique_ptr<Relay>> Open(const Route& route, const TlsOptions& tls,
                                                     absl::Duration timeout);
  virtual ~Relay() = default;

  virtual Endpoint endpoint() const = 0;
  // How the server's side failed, if it has. Thread-safe.
  virtual absl::Status failure() const = 0;
};

}  // namespace zkch
