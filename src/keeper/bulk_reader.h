// Reads through MultiRead for as long as that proves sound.
#pragma once

#include "keeper/batches.h"
#include "keeper/bulk_session.h"
#include "keeper/session.h"

namespace zkch {

// Not thread-safe. It follows the C client's session: it connects to the same address, and syncs
// after that session has written or synced, so it never sees an older state.
class BulkReader {
 public:
  explicit BulkReader(const Destination& options) : options_(options) {}

  // Why it has given up, for good.
  const absl::Status& failure() const { return failure_; }

  void RequireSync() { needs_sync_ = true; }

  // Answers batches until there are no more, or its connection fails, or it gives up.
  template <typename T>
  void Fetch(Session& classic, Batches<T>& batches);

 private:
  absl::Status Prepare(Session& classic, Pacer& pacer);
  template <typename T>
  absl::Status Pipeline(Session& classic, Batches<T>& batches);
  template <typename T>
  absl::Status Verify(Session& classic, Paths paths, const absl::StatusOr<T>* results);

  const Destination& options_;
  std::unique_ptr<BulkSession> session_;
  int64_t following_ = 0;  // The id of the C client's session.
  bool needs_sync_ = true;
  int fruitless_ = 0;
  std::array<size_t, 2> unverified_{8, 4};  // Reads and listings that are still to be compared.
  absl::Status failure_;
};

}  // namespace zkch
