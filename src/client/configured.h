#pragma once

#include "keeper/destination.h"
#include "zkch/zkch.h"

namespace zkch {

// Checks that the source names one tree, and loads its configuration if it has one.
absl::StatusOr<std::optional<ServerConfig>> ConfigOf(const Source& source);

// Where Client::Open connects, and how. `config` is what `source.config` holds, if that is set.
absl::StatusOr<Destination> DestinationOf(const Source& source,
                                          const std::optional<ServerConfig>& config);

}  // namespace zkch
