#include "zkch/report/usage.h"

#include "check/reasons_json.h"
#include "report/lines.h"

namespace zkch {
namespace {

json::array EncodeUsageRows(const std::vector<UsageRow>& rows, std::string_view key) {
  json::array array;
  for (const UsageRow& row : rows) {
    array.emplace_back(json::object{{key, row.name}, {"nodes", row.nodes}, {"bytes", row.bytes}});
  }
  return array;
}

void AddUsageRows(Lines& lines, std::string_view heading, const std::vector<UsageRow>& rows,
                  const UsageRow& total) {
  if (rows.empty()) return;
  const auto percent = [](uint64_t part, uint64_t whole) {
    return 100 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
  };
  lines.Break();
  lines.Add(0, "{:>11} {:4} {:>10} {:4}  {}", "NODES", "", "BYTES", "", heading);
  for (const UsageRow& row : rows) {
    lines.Add(0, "{:>11} {:3.0f}% {:>10} {:3.0f}%  {}", row.nodes, percent(row.nodes, total.nodes),
              FormatBytes(row.bytes), percent(row.bytes, total.bytes), row.name);
  }
}

}  // namespace

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTPE";
  for (; value >= 1024; value /= 1024) units.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", value, units[0]);
}

std::string RenderUsage(const Usage& usage, Format format) {
  if (format == Format::kJson) {
    return PrettyJson({{"schema", 1},
                       {"complete", usage.gaps.empty()},
                       {"path", usage.total.name},
                       {"nodes", usage.total.nodes},
                       {"bytes", usage.total.bytes},
                       {"table_count", usage.table_count},
                       {"kinds", EncodeUsageRows(usage.kinds, "kind")},
                       {"tables", EncodeUsageRows(usage.tables, "path")},
                       {"subtrees", EncodeUsageRows(usage.subtrees, "path")},
                       {"gaps", EncodeGaps(usage.gaps)}});
  }
  Lines lines;
  lines.Add(0, "{} holds {} with {} of paths and values.", usage.total.name,
            Count(usage.total.nodes, "node"), FormatBytes(usage.total.bytes));
  AddUsageRows(lines, "KIND", usage.kinds, usage.total);
  AddUsageRows(lines, fmt::format("TABLE ({} of {})", usage.tables.size(), usage.table_count),
               usage.tables, usage.total);
  AddUsageRows(lines, "SUBTREE", usage.subtrees, usage.total);
  lines.AddReasons("Incomplete: these could not be read, and are not counted.", usage.gaps);
  return lines.Take();
}

}  // namespace zkch
