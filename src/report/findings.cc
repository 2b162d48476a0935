#include "zkch/report/findings.h"

#include <algorithm>

#include "base/status.h"
#include "check/reasons_json.h"
#include "check/steps.h"
#include "report/cause_tree.h"
#include "report/findings_parts.h"
#include "report/lines.h"

namespace zkch {
namespace {

// Without --verbose.
constexpr size_t kEvidenceInView = 8;
constexpr size_t kStatementsInView = 5;

absl::Status WriteReportJson(const Report& report, const TextSink& sink) {
  JsonWriter out(sink);
  out.OpenObject();
  out.Fields({{"schema", 1}, {"complete", report.complete()}});
  out.Key("findings").OpenArray();
  for (const Finding& finding : report.findings) {
    out.Value(EncodeFinding(finding));
    ZKCH_RETURN_IF_ERROR(out.status());
  }
  out.Close();
  out.Key("contradictions").Value(EncodeRefusals(report.contradictions));
  out.Key("gaps").Value(EncodeGaps(report.gaps));
  out.Key("warnings").Strings(report.warnings);
  out.Key("unseen").Strings(report.unseen);
  return out.Finish();
}

void CountSymptoms(const Story& story, std::map<std::string_view, size_t>& counts) {
  for (const AlikeStories& alike : story.symptoms) {
    for (const Story& symptom : alike.stories) {
      ++counts[symptom.finding->kind];
      CountSymptoms(symptom, counts);
    }
  }
}

// Prints findings with their symptoms below them.
class StoryTeller {
 public:
  StoryTeller(bool every_finding, Lines& lines) : every_finding_(every_finding), lines_(lines) {}

  void Tell(const std::vector<AlikeStories>& lists, size_t indent) {
    for (const AlikeStories& alike : lists) {
      const size_t shown = every_finding_ ? alike.stories.size() : alike.in_view();
      std::map<std::string_view, size_t> hidden;
      for (size_t i = 0; i < alike.stories.size(); ++i)
        i < shown ? Tell(alike.stories[i], indent) : CountSymptoms(alike.stories[i], hidden);
      if (shown == alike.stories.size()) continue;
      std::string with;
      for (const auto& [kind, count] : hidden) with += fmt::format(", {} {}", count, kind);
      const Finding& first = *alike.stories.front().finding;
      const size_t listed = alike.stories.size() - shown;
      size_t unlisted = 0;
      for (const Story& story : alike.stories) unlisted += story.finding->unlisted;
      lines_.Add(indent, "[{}] {} ... and {} more like it{} (--verbose lists {})", LabelOf(first),
                 first.kind, listed + unlisted, with.empty() ? "" : ", causing" + with.substr(1),
                 unlisted == 0 ? "them" : fmt::format("{} of them", listed));
    }
  }

 private:
  void Tell(const Story& story, size_t indent) {
    const Finding& finding = *story.finding;
    lines_.Add(indent, "[{}] {} {}", LabelOf(finding), finding.kind, finding.path);
    lines_.Add(indent + 4, "{}", finding.summary);
    const size_t shown =
        std::min(finding.evidence.size(), every_finding_ ? SIZE_MAX : kEvidenceInView);
    for (size_t i = 0; i < shown; ++i) lines_.Add(indent + 4, "- {}", finding.evidence[i]);
    AddFolded(finding.evidence.size() - shown, indent + 6);
    if (finding.steps.empty() && finding.otherwise.empty()) {
      AddRemedy("Remedy:", finding.remedy, indent + 4);
    }
    AddRemedy("Remedy:", RemedyLines(finding.steps), indent + 4);
    for (const Alternative& alternative : finding.otherwise)
      AddRemedy("Only if " + alternative.when + ":", RemedyLines(alternative.steps), indent + 4);
    if (story.symptoms.empty()) return;
    lines_.Add(indent + 4, "Because of it:");
    Tell(story.symptoms, indent + 6);
  }

  void AddRemedy(const std::string& heading, const std::vector<std::string>& remedy,
                 size_t indent) {
    if (!remedy.empty()) lines_.Add(indent, "{}", heading);
    for (auto line = remedy.begin(); line != remedy.end();) {
      if (!IsPasteable(*line)) {
        lines_.Add(indent + 2, "{}", *line++);
        continue;
      }
      const auto end = std::find_if_not(line, remedy.end(), IsPasteable);
      const auto count = static_cast<size_t>(end - line);
      const size_t shown =
          every_finding_ || count <= 2 * kStatementsInView ? count : kStatementsInView;
      for (size_t i = 0; i < shown; ++i) lines_.Add(indent + 4, "{}", *line++);
      AddFolded(count - shown, indent + 4);
      line = end;
    }
  }

  void AddFolded(size_t count, size_t indent) {
    if (count > 0) lines_.Add(indent, "... and {} more (--verbose lists them)", count);
  }

  const bool every_finding_;
  Lines& lines_;
};

std::string Tally(const Report& report) {
  std::map<std::string_view, size_t> counts;
  size_t total = 0;
  for (const Finding& finding : report.findings) {
    counts[LabelOf(finding)] += 1 + finding.unlisted;
    total += 1 + finding.unlisted;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [label, count] : counts) parts.push_back(fmt::format("{} {}", count, label));
  const std::string found = parts.empty()
                                ? "Nothing found"
                                : fmt::format("{} ({})", Count(total, "finding"), Join(parts));
  return fmt::format("{} in {}, {}, {} and {}.", found, Count(report.tables, "table"),
                     Count(report.replicas, "replica"), Count(report.databases, "database"),
                     Count(report.tasks, "DDL task"));
}

absl::Status WriteReportText(const Report& report, bool every_finding, const TextSink& sink) {
  Lines lines(sink);
  if (!report.contradictions.empty()) {
    lines.AddReasons("Refused: the tree contradicts the evidence.", report.contradictions);
    return lines.Finish();
  }
  AddFindings(report, every_finding, lines);
  lines.AddReasons("Incomplete: these could not be read, so findings may be missing.", report.gaps,
                   every_finding ? SIZE_MAX : 10);
  lines.Break();
  lines.Add(0, "{}", Tally(report));
  if (!report.unseen.empty()) lines.Add(0, "Not seen:");
  for (const std::string& sentence : report.unseen) lines.Add(2, "{}", sentence);
  for (const NextStep& step : report.next) {
    lines.Add(0, "{}:", step.why);
    lines.Add(2, "{}", step.command);
  }
  return lines.Finish();
}

absl::Status WriteReportAs(const Report& report, Format format, bool every_finding,
                           const TextSink& sink) {
  if (format == Format::kJson) return WriteReportJson(report, sink);
  return WriteReportText(report, every_finding, sink);
}

}  // namespace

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
  if (finding.unlisted > 0) object["unlisted"] = finding.unlisted;
  return object;
}

void AddFindings(const Report& report, bool every_finding, Lines& lines) {
  for (const StoryGroup& group : CauseTree(report)) {
    lines.Break();
    lines.Add(0, "{}", group.heading);
    StoryTeller(every_finding, lines).Tell(group.causes, 2);
  }
}

std::string RenderReport(const Report& report, Format format, bool every_finding) {
  return Collected(
      [&](const TextSink& sink) { return WriteReportAs(report, format, every_finding, sink); });
}

absl::Status WriteReport(const Report& report, Format format, bool every_finding,
                         const TextSink& sink) try {
  return WriteReportAs(report, format, every_finding, sink);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
