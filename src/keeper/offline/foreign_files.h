// Names the files that people give in place of a dump, and says what to do with each.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace zkch {

// How many of a file's first bytes RefuseForeignFile needs.
inline constexpr size_t kForeignHeadBytes = 2048;

// InvalidArgument if `head` starts an archive, data in a compression that zkch does not read, or
// an export of system.zookeeper. `path` is "-" for standard input. `unpacked` says that the
// bytes came out of gzip or zstd.
absl::Status RefuseForeignFile(const std::string& path, std::string_view head, bool unpacked);

}  // namespace zkch
