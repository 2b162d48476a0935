// A connection that blocks, but never for longer than its timeout.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string_view>

#include "zkch/keeper/address.h"

namespace zkch {

// Not thread-safe. After a failure it is of no further use: DeadlineExceeded for silence, and
// Unavailable for anything else.
class Channel {
 public:
  // `endpoint` holds a numeric address.
  static absl::StatusOr<std::unique_ptr<Channel>> Open(const Endpoint& endpoint,
                                                       absl::Duration timeout);
  virtual ~Channel() = default;

  virtual absl::Status Write(std::string_view bytes) = 0;
  // Fills the whole buffer. The timeout starts anew whenever something arrives.
  virtual absl::Status Read(char* buffer, size_t size) = 0;
};

}  // namespace zkch
