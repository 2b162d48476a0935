#include "zkch/report/findings.h"

#include <algorithm>
#include <set>

#include "check/reasons_json.h"
#include "report/lines.h"

namespace zkch {
namespace {

constexpr size_t kFindingsInFull = 3;

json::array EncodeSteps(const std::vector<RemedyStep>& steps) {
  json::array encoded;
  for (const RemedyStep& step : steps) {
    json::object object{{"do", ToString(step.type)}, {"effect", ToString(step.effect)}};
    if (step.type == RemedyStep::Type::kZkch) object["argv"] = JsonStrings(step.argv);
    if (step.type == RemedyStep::Type::kSql)
      object.insert({{"host", step.host}, {"sql", step.sql}});
    if (!step.text.empty()) object["text"] = step.text;
    encoded.emplace_back(std::move(object));
  }
  return encoded;
}

json::object EncodeFinding(const Finding& finding) {
  json::object object{
      {"kind", finding.kind}, {"path", finding.path}, {"severity", ToString(finding.severity)}};
  if (finding.verdict) object["verdict"] = ToString(*finding.verdict);
  object["summary"] = finding.summary;
  object["evidence"] = JsonStrings(finding.evidence);
  object["remedy"] = JsonStrings(finding.remedy);
  object["cause"] = nullptr;
  if (finding.cause)
    object["cause"] = {{"kind", finding.cause->kind}, {"path", finding.cause->path}};
  object["steps"] = EncodeSteps(finding.steps);
  json::array& otherwise = object["otherwise"].emplace_array();
  for (const Alternative& alternative : finding.otherwise) {
    otherwise.emplace_back(
        json::object{{"when", alternative.when}, {"steps", EncodeSteps(alternative.steps)}});
  }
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
                     {"warnings", JsonStrings(report.warnings)},
                     {"unseen", JsonStrings(report.unseen)}});
}

std::string_view LabelOf(const Finding& finding) {
  return finding.verdict ? ToString(*finding.verdict) : ToString(finding.severity);
}

using FindingList = std::vector<const Finding*>;

// Prints findings with their symptoms below them.
class StoryTeller {
 public:
  StoryTeller(const Report& report, bool every_finding, Lines& lines)
      : every_finding_(every_finding), lines_(lines) {
    std::set<FindingId> present;
    for (const Finding& finding : report.findings) present.insert({finding.kind, finding.path});
    for (const Finding& finding : report.findings) {
      const bool symptom = finding.cause && present.contains(*finding.cause);
      (symptom ? symptoms_[*finding.cause] : groups_[finding.group]).push_back(&finding);
    }
  }

  // The worst story comes first.
  void Tell() {
    std::multimap<Severity, std::string_view, std::greater<>> order;
    for (const auto& [heading, findings] : groups_) order.emplace(Worst(findings), heading);
    for (const auto& [severity, heading] : order) {
      lines_.Break();
      lines_.Add(0, "{}", heading);
      AddAll(groups_[heading], 2);
    }
  }

 private:
  const FindingList& SymptomsOf(const Finding& finding) {
    return symptoms_[{finding.kind, finding.path}];
  }

  Severity Worst(const FindingList& findings) {
    Severity worst = Severity::kInfo;
    for (const Finding* finding : findings) {
      worst = std::max({worst, finding->severity, Worst(SymptomsOf(*finding))});
    }
    return worst;
  }

  void CountSymptoms(const Finding& finding, std::map<std::string_view, size_t>& counts) {
    for (const Finding* symptom : SymptomsOf(finding)) {
      ++counts[symptom->kind];
      CountSymptoms(*symptom, counts);
    }
  }

  void AddAll(const FindingList& findings, size_t indent) {
    std::map<std::pair<std::string_view, std::string_view>, FindingList> alike;
    for (const Finding* finding : findings)
      alike[{finding->kind, LabelOf(*finding)}].push_back(finding);
    for (auto& [key, list] : alike) {
      std::ranges::stable_sort(list, std::greater<>(),
                               [&](const Finding* f) { return Worst({f}); });
      const size_t shown = every_finding_ || list.size() <= kFindingsInFull ? list.size() : 1;
      std::map<std::string_view, size_t> hidden;
      for (size_t i = 0; i < list.size(); ++i)
        i < shown ? Add(*list[i], indent) : CountSymptoms(*list[i], hidden);
      if (shown == list.size()) continue;
      std::string with;
      for (const auto& [kind, count] : hidden) with += fmt::format(", {} {}", count, kind);
      lines_.Add(indent, "[{}] {} ... and {} more like it{} (--verbose lists them)", key.second,
                 key.first, list.size() - 1, with.empty() ? "" : ", causing" + with.substr(1));
    }
  }

  void Add(const Finding& finding, size_t indent) {
    lines_.Add(indent, "[{}] {} {}", LabelOf(finding), finding.kind, finding.path);
    lines_.Add(indent + 4, "{}", finding.summary);
    for (const std::string& evidence : finding.evidence) lines_.Add(indent + 4, "- {}", evidence);
    for (size_t i = 0; i < finding.remedy.size(); ++i) {
      lines_.Add(indent + 4, "{:7} {}", i == 0 ? "Remedy:" : "", finding.remedy[i]);
    }
    if (SymptomsOf(finding).empty()) return;
    lines_.Add(indent + 4, "Because of it:");
    AddAll(SymptomsOf(finding), indent + 6);
  }

  const bool every_finding_;
  Lines& lines_;
  std::map<std::string_view, FindingList> groups_;
  std::map<FindingId, FindingList> symptoms_;
};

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
  StoryTeller(report, every_finding, lines).Tell();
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
