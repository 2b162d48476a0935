#include "zkch/report/selftest.h"

#include <algorithm>

#include "base/json.h"
#include "base/status.h"
#include "report/grid.h"

namespace zkch {
namespace {

std::string SelftestJson(const SelftestReport& report) {
  json::array checks;
  for (const SelftestCheck& check : report.checks) {
    checks.push_back(json::object{{"name", check.name},
                                  {"assumption", check.assumption},
                                  {"result", ToString(check.result)},
                                  {"detail", check.detail}});
  }
  return PrettyJson({{"schema", 1},
                     {"zkch_version", ZKCH_VERSION},
                     {"server", report.server == ServerKind::kKeeper ? "keeper" : "zookeeper"},
                     {"server_version", report.server_version},
                     {"applied", report.applied},
                     {"passed", report.passed()},
                     {"scratch", report.scratch},
                     {"found_scratch", report.found_scratch},
                     {"left_scratch", report.left_scratch},
                     {"error", Message(report.status)},
                     {"checks", std::move(checks)}});
}

void AddSelftestSummary(const SelftestReport& report, Lines& lines) {
  using enum SelftestCheck::Result;
  Names counts;
  for (const auto result : {kPassed, kFailed, kSkipped, kNotRun}) {
    const auto count = std::ranges::count(report.checks, result, &SelftestCheck::result);
    if (count > 0)
      counts.push_back(
          fmt::format("{} {}", count, result == kNotRun ? "not run" : ToString(result)));
  }
  lines.Add(0, "{}.", Join(counts));
  if (report.any_failed()) {
    lines.Add(0, "Do not repair or restore with zkch on this server. Please report this table.");
  }
  if (!report.status.ok()) lines.Add(0, "The selftest did not finish: {}", Message(report.status));
  if (report.left_scratch) {
    lines.Add(0, "{} may still be there. Run the selftest again to remove it.", report.scratch);
  } else {
    lines.Add(0, "{} was removed{}.", report.scratch,
              report.found_scratch ? ", with what an earlier run had left in it" : "");
  }
}

}  // namespace

std::string RenderSelftest(const SelftestReport& report, Format format) {
  if (format == Format::kJson) return SelftestJson(report);
  Lines lines;
  lines.Add(
      0, "zkch {} on {} {}", ZKCH_VERSION,
      report.server == ServerKind::kKeeper ? "ClickHouse Keeper" : "ZooKeeper",
      report.server_version.empty() ? "(it does not tell its version)" : report.server_version);
  lines.Break();
  Grid grid({"CHECK", "RESULT", "ASSUMPTION"});
  for (const SelftestCheck& check : report.checks) {
    const bool failed = check.result == SelftestCheck::Result::kFailed;
    const std::string result = failed ? "FAILED" : ToString(check.result);
    grid.Add({check.name, report.applied ? result : "", check.assumption});
    if (!check.detail.empty()) grid.Note(check.detail);
  }
  grid.WriteTo(lines);
  lines.Break();
  if (report.applied) {
    AddSelftestSummary(report, lines);
    return lines.Take();
  }
  if (report.found_scratch) {
    lines.Add(0, "{} is there already: another run is going, or was killed.", report.scratch);
  }
  lines.Add(0, "Dry run: nothing was tried. Add --apply to try these under the scratch node {}.",
            report.scratch);
  return lines.Take();
}

}  // namespace zkch
