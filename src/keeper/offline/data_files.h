// Finds ZooKeeper's files by their names.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

struct DataFile {
  // From the name. A snapshot was begun after this transaction; a log starts with it.
  int64_t zxid = 0;
  std::string path;

  auto operator<=>(const DataFile&) const = default;
};

// Each oldest first.
struct DataFiles {
  std::vector<DataFile> snapshots;
  std::vector<DataFile> logs;
};

// InvalidArgument if it cannot be listed.
absl::StatusOr<std::vector<std::string>> NamesInFolder(const std::filesystem::path& folder);

// Looks in the directory's version-2, or else in the directory itself. InvalidArgument if it
// cannot be listed.
absl::StatusOr<DataFiles> ListDataFiles(const std::string& directory);

// The zxid in a name such as snapshot.1f00000a2c.gz.
std::optional<int64_t> SnapshotZxid(const std::string& path);

}  // namespace zkch
