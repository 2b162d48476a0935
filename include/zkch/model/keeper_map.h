// The names and values that a KeeperMap table keeps.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace zkch {

// The value of `metadata`, and of `data`.
struct KeeperMapMetadata {
  std::string columns;  // As ParseColumns takes them.
  std::string primary_key;
};

// The name of a child of `metadata/tables`. A UUID of all zeros is empty here.
struct KeeperMapEntry {
  std::string table_uuid;
  std::string server_uuid;
};

// InvalidArgument if the text is not such a value or name.
absl::StatusOr<KeeperMapMetadata> ParseKeeperMapMetadata(std::string_view text);
absl::StatusOr<KeeperMapEntry> ParseKeeperMapEntry(std::string_view name);

}  // namespace zkch
