// Answers that every kind of tree gives in the same words.
#pragma once

#include "base/status.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/writer.h"

namespace zkch {

// The payload of a failure to connect in which a member accepted the connection and closed it.
inline constexpr const char* kClosesConnections = "zkch/closes-connections";

inline absl::Status NoSuchNode(const std::string& path) {
  return absl::NotFoundError(path + " does not exist");
}

inline absl::Status NoPermission(const std::string& path) {
  return absl::PermissionDeniedError("no permission to read " + path);
}

template <typename T, typename Function>
std::vector<absl::StatusOr<T>> ForEachPath(Paths paths, const Function& function) {
  std::vector<absl::StatusOr<T>> results;
  results.reserve(paths.size());
  for (const std::string& path : paths) results.push_back(function(path));
  return results;
}

// The result of a transaction that must not reach a server: Keeper mishandles an empty one, and
// an invalid path corrupts the C client's heap.
inline std::optional<CommitResult> DecideLocally(const Transaction& transaction, int64_t session) {
  using enum CommitResult::Outcome;
  for (const Operation& operation : transaction.operations()) {
    if (absl::Status valid = ValidatePath(operation.path); !valid.ok()) {
      return CommitResult{kInvalid, operation.path, Message(valid)};
    }
  }
  if (transaction.session() != 0 && transaction.session() != session) {
    return CommitResult{kNotSent, {}, "the session was lost"};
  }
  if (transaction.operations().empty()) return CommitResult{kApplied};
  return std::nullopt;
}

}  // namespace zkch
