// A connection to ZooKeeper or ClickHouse Keeper.
#pragma once

#include <memory>

#include "zkch/keeper/address.h"
#include "zkch/keeper/writer.h"

namespace zkch {

struct ConnectOptions {
  EnsembleAddress address;

  // The longest wait for a connection, and for the next reply. Also the session timeout asked for.
  absl::Duration timeout = absl::Seconds(10);
};

// Connects to the first member that answers. Unavailable, with each member's reason, if none
// does, or if the chroot is missing.
//
// When a connection breaks, the tree opens a new session, on any member, and repeats the reads
// that were lost. It never repeats a write. Destroying it ends the session.
//
// Silences the log of libzookeeper_mt, which has one level for the whole process.
absl::StatusOr<std::unique_ptr<TreeWriter>> Connect(const ConnectOptions& options);

}  // namespace zkch
