#pragma once

#include "zkch/config/inventory.h"

namespace zkch {

absl::StatusOr<Inventory> LoadInventoryDirectory(const std::string& path);
absl::StatusOr<Inventory> LoadInventoryExport(const std::string& path);

// Empty for all zeros, which tables of an Ordinary database have.
std::string RealUuid(std::string_view text);

}  // namespace zkch
