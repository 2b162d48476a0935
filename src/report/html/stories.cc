// Findings, with symptoms inside their causes.
#include "base/text.h"
#include "report/cause_tree.h"
#include "report/html/sections.h"

namespace zkch {
namespace {

// Further findings of a kind keep only their summary, or one dead host would fill megabytes.
constexpr size_t kAlikeInDetail = 50;

Html RemedyHtml(const std::string& line) {
  return IsPasteable(line) ? Markup("<pre class=paste>{}</pre>", line) : Markup("<p>{}</p>", line);
}

Html DetailsHtml(const Finding& finding) {
  Html evidence;
  for (const std::string& line : finding.evidence) evidence += Markup("<li>{}", line);
  Html html = Markup("<ul>{}</ul>", evidence);
  for (const std::string& line : finding.remedy) html += RemedyHtml(line);
  return html;
}

Html StoriesHtml(const std::vector<AlikeStories>& lists, bool in_detail);

Html StoryHtml(const Story& story, bool in_detail) {
  const Finding& finding = *story.finding;
  Html html = Markup(
      "<article class=item>{} <b>{}</b> <code>{}</code>{}<p>{}</p>",
      SeverityBadge(finding.severity, ToString(finding.severity)), finding.kind, finding.path,
      finding.verdict ? Markup(" <i>{}</i>", ToString(*finding.verdict)) : Html{}, finding.summary);
  if (in_detail && finding.evidence.size() + finding.remedy.size() > 0) {
    html +=
        Markup("<details><summary>{}</summary>{}</details>",

               finding.remedy.empty() ? "Evidence" : "Evidence and remedy", DetailsHtml(finding));
  }
  if (!story.symptoms.empty()) {
    html += Markup("<div class=group><h4>Because of it</h4>{}</div>",
                   StoriesHtml(story.symptoms, in_detail));
  }
  return html += Markup("</article>\n");
}

Html StoriesHtml(const std::vector<AlikeStories>& lists, bool in_detail) {
  Html html;
  for (const AlikeStories& list : lists) {
    const std::vector<Story>& alike = list.stories;
    const std::string& kind = alike.front().finding->kind;
    const size_t in_view = list.in_view();
    Html folded;
    for (size_t i = 0; i < alike.size(); ++i) {
      (i < in_view ? html : folded) += StoryHtml(alike[i], in_detail && i < kAlikeInDetail);
    }
    if (in_view == alike.size()) continue;
    html += Fold(fmt::format("{} more of kind {}", alike.size() - in_view, kind), folded);
  }
  return html;
}

}  // namespace

Html SeverityBadge(Severity severity, std::string_view word) {
  if (severity == Severity::kInfo) return Markup("<span class=badge>{}</span>", word);
  return Badge(severity == Severity::kCritical ? Health::kBad : Health::kWarning, word);
}

Html FindingsSection(const Report& report) {
  Html html;
  for (const StoryGroup& group : CauseTree(report)) {
    html += Markup("<div class=group><h3>{}</h3>\n{}</div>\n", group.heading,
                   StoriesHtml(group.causes, /*in_detail=*/true));
  }
  for (const std::string& sentence : report.unseen)
    html += Markup("<p>Not seen: {}</p>\n", sentence);
  for (const NextStep& step : report.next) {
    html += Markup("<p>{}:</p><pre class=paste>{}</pre>\n", step.why, step.command);
  }
  return html;
}

}  // namespace zkch
