#include "zkch/report/findings.h"

#include <algorithm>

#include "repair/plan_json.h"
#include "report/lines.h"

namespace zkch {
namespace {

constexpr size_t kFindingsInFull = 3;

json::object EncodeFinding(const Finding& finding) {
  json::object object{
      {"kind", finding.kind}, {"path", finding.path}, {"severity", ToString(finding.severity)}};
  if (finding.verdict) object["verdict"] = ToString(*finding.verdict);
  object["summary"] = finding.summary;
  object["evidence"] = JsonStrings(finding.evidence);
  object["remedy"] = JsonStrings(finding.remedy);
  return object;
}

std::string ReportJson(const Report& report) {
  json::array findings;
  for (const Finding& finding : report.findings) findings.emplace_back(EncodeFinding(finding));
  return PrettyJson({{"schema", 1},
                     {"complete", report.complete()},
                     {"findings", findings},
                     {"contradictions", EncodeRefusals(report.contradictions)},
                     {"gaps", EncodeGaps(report.gaps)},
                     {"warnings", JsonStrings(report.warnings)}});
}

std::string_view LabelOf(const Finding& finding) {
  return finding.verdict ? ToString(*finding.verdict) : ToString(finding.severity);
}

void AddFinding(Lines& lines, const Finding& finding) {
  lines.Add(2, "[{}] {} {}", LabelOf(finding), finding.kind, finding.path);
  lines.Add(6, "{}", finding.summary);
  for (const std::string& evidence : finding.evidence) lines.Add(6, "- {}", evidence);
  for (size_t i = 0; i < finding.remedy.size(); ++i) {
    lines.Add(6, "{:7} {}", i == 0 ? "Remedy:" : "", finding.remedy[i]);
  }
}

// The findings of one cause, by kind and verdict.
using Alike = std::map<std::pair<std::string_view, std::string_view>, std::vector<const Finding*>>;

void AddGroup(Lines& lines, const Alike& group, bool every_finding) {
  for (const auto& [key, findings] : group) {
    const bool all = every_finding || findings.size() <= kFindingsInFull;
    for (size_t i = 0; i < (all ? findings.size() : 1); ++i) AddFinding(lines, *findings[i]);
    if (all) continue;
    lines.Add(2, "[{}] {} ... and {} more like it (--verbose lists them)", key.second, key.first,
              findings.size() - 1);
  }
}

std::string Tally(const Report& report) {
  std::map<std::string_view, size_t> counts;
  for (const Finding& finding : report.findings) ++counts[LabelOf(finding)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [label, count] : counts) parts.push_back(fmt::format("{} {}", count, label));
  const std::string found =
      parts.empty() ? "Nothing found"
                    : fmt::format("{} ({})", Count(report.findings.size(), "finding"), Join(parts));
  return fmt::format("{} in {}, {}, {} and {}.", found, Count(report.tables, "table"),
                     Count(report.replicas, "replica"), Count(report.databases, "database"),
                     Count(report.tasks, "DDL task"));
}

std::string ReportText(const Report& report, bool every_finding) {
  Lines lines;
  if (!report.contradictions.empty()) {
    lines.AddReasons("Refused: the tree contradicts the evidence.", report.contradictions);
    return lines.Take();
  }
  std::map<std::string_view, Alike> groups;
  for (const Finding& finding : report.findings) {
    groups[finding.group][{finding.kind, LabelOf(finding)}].push_back(&finding);
  }
  for (const auto& [heading, group] : groups) {
    lines.Break();
    lines.Add(0, "{}", heading);
    AddGroup(lines, group, every_finding);
  }
  lines.AddReasons("Incomplete: these could not be read, so findings may be missing.", report.gaps,
                   every_finding ? SIZE_MAX : 10);
  lines.Break();
  lines.Add(0, "{}", Tally(report));
  for (const NextStep& step : report.next) {
    lines.Add(0, "{}:", step.why);
    lines.Add(2, "{}", step.command);
  }
  return lines.Take();
}

}  // namespace

std::string RenderReport(const Report& report, Format format, bool every_finding) {
  return format == Format::kJson ? ReportJson(report) : ReportText(report, every_finding);
}

}  // namespace zkch
