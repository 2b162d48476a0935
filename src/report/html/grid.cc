#include "report/html/grid.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/text.h"

namespace zkch {
namespace {

constexpr size_t kRowsInView = 25;
// A browser lays out only the folds that are open.
constexpr size_t kRowsInFold = 250;
constexpr size_t kHostsSideBySide = 8;
constexpr size_t kMaxColspan = 1000;

using GridRows = std::span<const GridRow>;
using HostSet = std::set<std::string>;

std::string_view ClassOf(Health health) {
  return std::array{"well", "unknown", "warning", "bad"}.at(static_cast<size_t>(health));
}

std::string Signed(Health health, std::string_view word) {
  const char* sign = std::array{"✓", "?", "▲", "✖"}.at(static_cast<size_t>(health));
  return word.empty() ? sign : fmt::format("{} {}", sign, word);
}

std::vector<std::string> ColumnsOf(GridRows rows) {
  std::map<std::string, Health> worst;
  for (const GridRow& row : rows) {
    for (const auto& [host, cell] : row.cells) worst[host] = std::max(worst[host], cell.health);
  }
  std::vector<std::string> hosts;
  hosts.reserve(worst.size());
  for (const auto& [host, health] : worst) hosts.push_back(host);
  std::ranges::stable_sort(hosts, std::greater<>(), [&](const auto& host) { return worst[host]; });
  return hosts;
}

Html CellHtml(const GridCell& cell) {
  if (cell.health == Health::kWell && cell.tooltip.empty()) {
    return Markup("<td>{}", Signed(cell.health, cell.word));
  }
  return Markup("<td class={} title=\"{}\">{}", ClassOf(cell.health), cell.tooltip,
                Signed(cell.health, cell.word));
}

Html RowHtml(const GridRow& row, const std::vector<std::string>& hosts) {
  Html html = Markup("<tr class=item><th>{}", row.heading);
  for (size_t i = 0; i < hosts.size();) {
    const size_t first = i;
    while (i < hosts.size() && i - first < kMaxColspan && !row.cells.contains(hosts[i])) ++i;
    html += i > first ? Markup("<td colspan={}>", i - first) : CellHtml(row.cells.at(hosts[i++]));
  }
  return html += Markup("</tr>\n");
}

Html GridTable(GridRows rows, const HostSet& silent, std::string_view noun) {
  const std::vector<std::string> hosts = ColumnsOf(rows);
  Html html = Markup("<div class=scroll><table class=\"grid{}\"><thead><tr><th>{}",
                     hosts.size() > kHostsSideBySide ? " wide" : "", noun);
  for (const std::string& host : hosts) {
    html += Markup("<th><div><span>{}</span>{}</div>", host,
                   silent.contains(host) ? Markup("<small>no sign of life</small>") : Html{});
  }
  html += Markup("<tbody>\n");
  for (const GridRow& row : rows) html += RowHtml(row, hosts);
  return html += Markup("</table></div>\n");
}

Html FoldedRows(GridRows rows, const HostSet& silent, std::string_view noun,
                const std::string& heading, bool open) {
  if (rows.empty()) return {};
  if (rows.size() <= kRowsInFold) return Fold(heading, GridTable(rows, silent, noun), open);
  Html folds;
  for (size_t first = 0; first < rows.size(); first += kRowsInFold) {
    const GridRows some = rows.subspan(first, std::min(kRowsInFold, rows.size() - first));
    folds += Fold(fmt::format("{} to {}", first + 1, first + some.size()),
                  GridTable(some, silent, noun));
  }
  return Fold(heading, folds);
}

}  // namespace

void GridRow::Put(const std::string& host, GridCell cell) {
  health = std::max(health, cell.health);
  GridCell& shown = cells[host];
  if (cell.health >= shown.health) shown = std::move(cell);
}

Html Badge(Health health, std::string_view word) {
  return Markup("<span class=\"badge {}\">{}</span>", ClassOf(health), Signed(health, word));
}

Html RenderGrid(std::vector<GridRow> rows, const Servers& servers, std::string_view noun,
                std::string_view well) {
  HostSet silent;
  for (const Server& server : servers.all()) {
    if (!server.alive()) silent.insert(server.label());
  }
  std::ranges::stable_sort(rows, std::greater<>(), &GridRow::health);
  const GridRows healthy(std::ranges::find(rows, Health::kWell, &GridRow::health), rows.end());
  const GridRows troubled = GridRows(rows).first(rows.size() - healthy.size());
  const GridRows first = troubled.first(std::min(troubled.size(), kRowsInView));
  const GridRows rest = troubled.subspan(first.size());

  Html html = first.empty() ? Html{} : GridTable(first, silent, noun);
  html += FoldedRows(rest, silent, noun, fmt::format("{} more in trouble", rest.size()), false);
  return html +=
         FoldedRows(healthy, silent, noun, Count(healthy.size(), fmt::format("{} {}", well, noun)),
                    troubled.empty() && healthy.size() <= kRowsInView);
}

}  // namespace zkch
