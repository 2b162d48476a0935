#pragma once

#include "keeper/destination.h"
#include "zkch/zkch.h"

namespace zkch {

// Where Client::Open connects, and how. `config` is what `source.config` holds, if that is set.
absl::StatusOr<Destination> DestinationOf(const Source& source,
                                          const std::optional<ServerConfig>& config);

}  // namespace zkch
