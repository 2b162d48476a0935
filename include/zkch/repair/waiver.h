// The risks that an operator can accept, one by one. docs/safety.md says what each can cost.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace zkch {

enum class Risk : uint8_t {
  kDataLoss,    // Parts that no healthy replica holds are given up.
  kOwnerAlive,  // The replica's server is running.
  kZeroCopy,    // The table shares data in object storage.
  kSkippedDdl,  // Hosts that may return will never run a query.
  kDivergence,  // A replica will never do work that its peers did.
  kRawEdit,     // A node of ClickHouse's is changed without the guards of its protocols.
  kStaleDump,   // What is restored was in use when its source was made.
};

struct Waiver {
  Risk risk = Risk::kDataLoss;  // So a Waiver{} accepts the loss of data. Always name the risk.
  // Limits it to what is at or under this path. If empty, it is taken only when a single table or
  // task needs it.
  std::string path;
};

// Parses NAME or NAME=PATH, where NAME is data-loss, owner-alive, zero-copy, skipped-ddl,
// divergence, raw-edit or stale-dump.
absl::StatusOr<Waiver> ParseWaiver(std::string_view text);
std::string ToString(const Waiver& waiver);

}  // namespace zkch
