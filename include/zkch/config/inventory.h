// Reads what a server has. The forms are in docs/evidence.md.
#pragma once

#include "zkch/model/evidence.h"

namespace zkch {

// `path` is a server's data directory, or the output of InventoryQuery. InvalidArgument, naming the
// file, for anything that is empty, cut short or not understood: it would seem to own too little.
absl::StatusOr<Inventory> LoadInventory(const std::string& path);

// Parses HOST[:TCP_PORT]=PATH, and loads the inventory.
absl::StatusOr<ServerInventory> LoadServerInventory(std::string_view text);

// Lists a server's databases and its attached, detached and dropped tables.
std::string_view InventoryQuery();

}  // namespace zkch
