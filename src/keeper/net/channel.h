// A connection that blocks, but never for longer than its timeout.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string_view>

#include "zkch/keeper/connection.h"

namespace zkch {

// One address of one member.
struct Route {
  Endpoint numeric;
  std::string server_name;  // As the operator gave it. The certificate must bear it.
};

// Not thread-safe. After a failure it is of no further use: DeadlineExceeded for silence,
// Unauthenticated if TLS fails, and Unavailable for anything else.
class Channel {
 public:
  static absl::StatusOr<std::unique_ptr<Channel>> Open(const Route& route, const TlsOptions& tls,
                                                       absl::Duration timeout);
  virtual ~Channel() = default;

  virtual absl::Status Write(std::string_view bytes) = 0;
  // Fills the whole buffer. The timeout starts anew whenever something arrives.
  virtual absl::Status Read(char* buffer, size_t size) = 0;
  // Waits for at least one byte, and returns how many came.
  virtual absl::StatusOr<size_t> ReadSome(char* buffer, size_t size) = 0;
};

// InvalidArgument, naming the file, if a certificate or key cannot be used.
absl::Status CheckTlsFiles(const TlsOptions& tls);

}  // namespace zkch
