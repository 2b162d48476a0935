// Node paths: absolute, separated by "/", and with no "/" at the end except for the root.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace zkch {

std::string ChildPath(std::string_view parent, std::string_view name);

// Both point into `path`. The root is its own parent, and its name is empty.
std::string_view ParentPath(std::string_view path);
std::string_view BaseName(std::string_view path);

// Compares whole components: "/ab" is not under "/a".
bool IsAtOrUnder(std::string_view path, std::string_view ancestor);

// InvalidArgument unless `path` is well formed. Says nothing of the characters that only
// ZooKeeper forbids, because Keeper holds such names.
absl::Status ValidatePath(std::string_view path);

// A path as a person types it: slashes at the end are dropped, and the rest is validated.
absl::StatusOr<std::string> NormalizePath(std::string_view path);

}  // namespace zkch
