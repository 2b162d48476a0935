#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "config/inventory_forms.h"

namespace zkch {

std::string RealUuid(std::string_view text) {
  return IsUuid(text) && text.find_first_not_of("0-") != std::string_view::npos ? Lower(text) : "";
}

absl::StatusOr<Inventory> LoadInventory(const std::string& path) try {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? LoadInventoryDirectory(path)
                                                      : LoadInventoryExport(path);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<ServerInventory> LoadServerInventory(std::string_view text) try {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals + 1 == text.size()) {
    return BadInput("'{}' is not HOST[:TCP_PORT]=PATH", text);
  }
  ServerInventory result;
  ZKCH_ASSIGN_OR_RETURN(result.server, ParseServerName(text.substr(0, equals)));
  ZKCH_ASSIGN_OR_RETURN(result.inventory, LoadInventory(std::string(text.substr(equals + 1))));
  return result;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
