// Single nodes, for `zkch show` and `zkch ls`.
#pragma once

#include "zkch/keeper/reader.h"
#include "zkch/report/format.h"

namespace zkch {

// The node's stat and its decoded value, with secrets masked.
absl::StatusOr<std::string> ShowNode(TreeReader& tree, const std::string& path, Format format);

// The names of its children.
absl::StatusOr<std::string> ListNode(TreeReader& tree, const std::string& path, Format format);

}  // namespace zkch
