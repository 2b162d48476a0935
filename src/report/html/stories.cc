// Findings, with symptoms inside their causes.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/html/sections.h"

namespace zkch {
namespace {

constexpr size_t kAlikeInView = 3;
// Further findings of a kind keep only their summary, or one dead host would fill megabytes.
constexpr size_t kAlikeInDetail = 50;

struct Story {
  const Finding* finding;
  Severity worst;
  std::vector<Story> symptoms;
};

using SymptomIndex = std::multimap<FindingId, const Finding*>;

Story StoryOf(const Finding& finding, const SymptomIndex& index) {
  Story story{&finding, finding.severity};
  const auto [begin, end] = index.equal_range({finding.kind, finding.path});
  for (auto symptom = begin; symptom != end; ++symptom) {
    story.symptoms.push_back(StoryOf(*symptom->second, index));
    story.worst = std::max(story.worst, story.symptoms.back().worst);
  }
  return story;
}

// Splits stories by a member of their findings. The worst list, and the worst in each, come first.
std::vector<std::vector<Story>> SplitStories(std::vector<Story> stories,
                                             std::string Finding::*member) {
  std::ranges::stable_sort(stories, std::greater<>(), &Story::worst);
  std::map<std::string_view, size_t> places;
  std::vector<std::vector<Story>> lists;
  for (Story& story : stories) {
    const auto [place, added] = places.emplace(story.finding->*member, lists.size());
    if (added) lists.emplace_back();
    lists[place->second].push_back(std::move(story));
  }
  return lists;
}

Html RemedyHtml(const std::string& line) {
  const bool sentence = line.ends_with('.') || line.ends_with(':');
  return sentence ? Markup("<p>{}</p>", line) : Markup("<pre class=paste>{}</pre>", line);
}

Html DetailsHtml(const Finding& finding) {
  Html evidence;
  for (const std::string& line : finding.evidence) evidence += Markup("<li>{}", line);
  Html html = Markup("<ul>{}</ul>", evidence);
  for (const std::string& line : finding.remedy) html += RemedyHtml(line);
  return html;
}

Html StoriesHtml(std::vector<Story> stories, bool in_detail);

Html StoryHtml(Story story, bool in_detail) {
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
                   StoriesHtml(std::move(story.symptoms), in_detail));
  }
  return html += Markup("</article>\n");
}

Html StoriesHtml(std::vector<Story> stories, bool in_detail) {
  Html html;
  for (std::vector<Story>& alike : SplitStories(std::move(stories), &Finding::kind)) {
    const std::string& kind = alike.front().finding->kind;
    const size_t in_view = alike.size() <= kAlikeInView ? alike.size() : 1;
    Html folded;
    for (size_t i = 0; i < alike.size(); ++i) {
      (i < in_view ? html : folded) +=
          StoryHtml(std::move(alike[i]), in_detail && i < kAlikeInDetail);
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
  std::set<FindingId> ids;
  for (const Finding& finding : report.findings) ids.insert({finding.kind, finding.path});
  SymptomIndex index;
  std::vector<const Finding*> causes;
  for (const Finding& finding : report.findings) {
    if (finding.cause && ids.contains(*finding.cause)) {
      index.emplace(*finding.cause, &finding);
    } else {
      causes.push_back(&finding);
    }
  }
  std::vector<Story> stories;
  stories.reserve(causes.size());
  for (const Finding* cause : causes) stories.push_back(StoryOf(*cause, index));

  Html html;
  for (std::vector<Story>& group : SplitStories(std::move(stories), &Finding::group)) {
    const std::string& heading = group.front().finding->group;
    html += Markup("<div class=group><h3>{}</h3>\n{}</div>\n", heading,
                   StoriesHtml(std::move(group), /*in_detail=*/true));
  }
  for (const NextStep& step : report.next) {
    html += Markup("<p>{}:</p><pre class=paste>{}</pre>\n", step.why, step.command);
  }
  return html;
}

}  // namespace zkch
