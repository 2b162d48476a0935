// What a tree in a file may hold. Each is far above real use, and is listed in docs/offline.md.
#pragma once

#include <algorithm>

#include "base/status.h"

namespace zkch {

// A line of a dump, a string in a snapshot, or a transaction in a log.
inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;
inline constexpr int64_t kMaxTreeDepth = 1000;

inline absl::Status CheckTreeDepth(std::string_view path) {
  if (std::ranges::count(path, '/') <= kMaxTreeDepth) return absl::OkStatus();
  return BadInput("a path is deeper than the limit of {} levels", kMaxTreeDepth);
}

}  // namespace zkch
