// Serves one text at /metrics. Its folder is the only one that compiles Beast.
#pragma once

#include <memory>

#include "base/host_port.h"

namespace zkch {

// Answers on a thread of its own. Destroying it drops every connection.
class MetricsServer {
 public:
  // `address` has a port. InvalidArgument if it cannot be listened on.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const HostPort& address);
  virtual ~MetricsServer() = default;

  virtual std::string url() const = 0;
  // Replies that are under way keep the text that they began with.
  virtual void Publish(std::string text) = 0;
};

}  // namespace zkch
