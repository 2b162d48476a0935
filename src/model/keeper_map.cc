#include "zkch/model/keeper_map.h"

#include "base/status.h"
#include "base/text.h"
#include "zkch/model/replica_address.h"

namespace zkch {

absl::StatusOr<KeeperMapMetadata> ParseKeeperMapMetadata(std::string_view text) try {
  constexpr std::string_view kOpening = "KeeperMap metadata format version: 1\ncolumns: ";
  constexpr std::string_view kKey = "\nprimary key: ";
  const size_t key = text.find(kKey, kOpening.size());
  if (!text.starts_with(kOpening) || key == std::string_view::npos || !text.ends_with('\n')) {
    return BadInput("it is not the columns and key of a KeeperMap, in format version 1");
  }
  return KeeperMapMetadata{std::string(text.substr(kOpening.size(), key + 1 - kOpening.size())),
                           std::string(Trim(text.substr(key + kKey.size())))};
} catch (...) {
  return CaughtException();
}

absl::StatusOr<KeeperMapEntry> ParseKeeperMapEntry(std::string_view name) try {
  const std::string_view table = name.substr(0, name.size() / 2);
  const std::string_view server = name.substr(table.size());
  if (!IsUuid(table) || !IsUuid(server)) {
    return BadInput("its name is not a table's UUID followed by a server's");
  }
  return KeeperMapEntry{ServerUuidOf(table).value_or(""), ServerUuidOf(server).value_or("")};
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
