#include "sql/ranges/results.h"

#include <algorithm>
#include <tuple>

namespace zkch::ranges_internal {
namespace {

void Widen(DayRange& hull, const DayRange& more) {
  if (hull.empty || more.empty) {
    if (hull.empty) hull = more;
    return;
  }
  hull.from = hull.from && more.from ? std::min(hull.from, more.from) : std::nullopt;
  hull.to = hull.to && more.to ? std::max(hull.to, more.to) : std::nullopt;
}

template <typename T, typename Less = std::less<>>
void SortUnique(std::vector<T>& items, Less less = {}) {
  std::sort(items.begin(), items.end(), less);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

void Tidy(QueryRanges& ranges) {
  std::vector<TableRead>& tables = ranges.tables;
  std::sort(tables.begin(), tables.end(),
            [](const TableRead& a, const TableRead& b) { return a.name < b.name; });
  size_t kept = 0;
  for (size_t i = 0; i < tables.size(); ++i) {
    if (kept > 0 && tables[kept - 1].name == tables[i].name) {
      Widen(tables[kept - 1].days, tables[i].days);
    } else {
      if (kept != i) tables[kept] = std::move(tables[i]);
      ++kept;
    }
  }
  tables.resize(kept);
  SortUnique(ranges.passed_through);
  SortUnique(ranges.unresolved);
  SortUnique(ranges.patterns, [](const TablePattern& a, const TablePattern& b) {
    return std::tie(a.database, a.database_is_pattern, a.table) <
           std::tie(b.database, b.database_is_pattern, b.table);
  });
}

}  // namespace zkch::ranges_internal
