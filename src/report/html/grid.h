// Rows by hosts. Its size follows the cells that are filled, not rows times hosts.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "report/html/markup.h"
#include "zkch/cluster/servers.h"

namespace zkch {

// Each has a sign of its own, so that colour is never needed.
enum class Health : uint8_t { kWell, kUnknown, kWarning, kBad };

struct GridCell {
  Health health = Health::kWell;
  std::string word;
  std::string tooltip;
};

struct GridRow {
  Html heading;
  Health health = Health::kWell;
  std::map<std::string, GridCell> cells;  // By the label of a server.

  // Of several cells for one host, the worst is shown.
  void Put(const std::string& host, GridCell cell);
};

Html Badge(Health health, std::string_view word);

// Rows and hosts in trouble come first, and otherwise keep their order. Long lists are folded.
// `noun` names a row, and `well` says what the rows without trouble are.
Html RenderGrid(std::vector<GridRow> rows, const Servers& servers, std::string_view noun,
                std::string_view well);

}  // namespace zkch
