// Nodes as they are, for `zkch show`, `zkch get` and `zkch ls`.
#pragma once

#include <functional>
#include <string_view>

#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"
#include "zkch/report/format.h"

namespace zkch {

// The node's stat and its decoded value, with secrets masked.
absl::StatusOr<std::string> ShowNode(TreeReader& tree, const std::string& path, Format format);

// The names of its children.
absl::StatusOr<std::string> ListNode(TreeReader& tree, const std::string& path, Format format);

// The node's value for a terminal: its lines as they are stored, with secrets masked and control
// characters escaped.
absl::StatusOr<std::string> DisplayValue(TreeReader& tree, const std::string& path);

struct ListOptions {
  bool with_stats = false;  // Each node's size, children, version, last write and session.
  bool recursive = false;   // The paths of all nodes below, instead of the children's names.
  std::vector<std::string> exclude;  // Subtrees to leave out.
  Format format = Format::kText;
};

// Gives `sink` the listing piece by piece, without holding the tree in memory. Parents come before
// their children. Nodes that may not be read are passed over, and then named in a PermissionDenied.
absl::Status ListNodes(TreeReader& tree, const std::string& path, const ListOptions& options,
                       const std::function<absl::Status(std::string_view text)>& sink,
                       const Control& control = {});

}  // namespace zkch
