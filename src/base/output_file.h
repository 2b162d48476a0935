// Keeps a slip of the hand in an output's name from destroying a file that cannot be made again.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <vector>

namespace zkch {

enum class OutputKind : uint8_t { kDump, kPage, kMetrics };

// InvalidArgument if writing `path` would replace:
// - a journal or a plan, or a dump unless `kind` is one;
// - one of `inputs`, under whatever name;
// - a file inside an input that is a directory, unless it is an earlier output of this kind.
absl::Status CheckOutputFile(const std::string& path, OutputKind kind,
                             const std::vector<std::string>& inputs = {});

}  // namespace zkch
