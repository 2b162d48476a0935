// Read access to a tree of nodes: a server, a dump or a tree in memory.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <absl/types/span.h>

#include <optional>
#include <string>
#include <vector>

#include "zkch/keeper/name_list.h"
#include "zkch/keeper/node.h"

namespace zkch {

using Paths = absl::Span<const std::string>;
using Names = std::vector<std::string>;

// Thread-safe. A batch gives one result per path, and no result is older than the one before it.
//
// NotFound means that the node is absent. Any other error means that its state is unknown:
// PermissionDenied for that node alone, Unavailable when the server could not be reached, and
// InvalidArgument for a malformed path.
class TreeReader {
 public:
  virtual ~TreeReader() = default;

  virtual std::vector<absl::StatusOr<Node>> Read(Paths paths) = 0;

  // The names of each node's children, sorted.
  virtual std::vector<absl::StatusOr<Names>> List(Paths paths) = 0;

  // The same for a leading part of the paths, at least one: a server's tree stops once the results
  // are large or have been long in coming. For callers that bound their memory.
  virtual std::vector<absl::StatusOr<Node>> ReadSome(Paths paths) { return Read(paths); }
  virtual std::vector<absl::StatusOr<Names>> ListSome(Paths paths) { return List(paths); }
  // As ListSome, for directories that may have millions of children.
  virtual std::vector<absl::StatusOr<NameList>> ListPacked(Paths paths);

  // The moment from which ages count back: the clock, or the time of a capture.
  virtual absl::Time Now() const = 0;

  // The prefix on the server that all paths are relative to. Empty if there is none.
  virtual std::string chroot() const = 0;

  absl::StatusOr<Node> ReadOne(const std::string& path);
  absl::StatusOr<Names> ListOne(const std::string& path);

  // As ReadOne, but an absent node is an answer and not an error.
  absl::StatusOr<std::optional<Node>> Find(const std::string& path);
};

}  // namespace zkch
