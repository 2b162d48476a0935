#include "report/cause_tree.h"

#include <algorithm>
#include <set>

namespace zkch {
namespace {

using SymptomIndex = std::multimap<FindingId, const Finding*>;

// Keeps the order, so the list of the worst story comes first.
template <typename Key>
std::vector<std::vector<Story>> SplitStories(std::vector<Story> stories, const Key& key_of) {
  std::ranges::stable_sort(stories, std::greater<>(), &Story::worst);
  std::map<decltype(key_of(Finding())), size_t> places;
  std::vector<std::vector<Story>> lists;
  for (Story& story : stories) {
    const auto [place, added] = places.emplace(key_of(*story.finding), lists.size());
    if (added) lists.emplace_back();
    lists[place->second].push_back(std::move(story));
  }
  return lists;
}

std::vector<AlikeStories> GatherAlike(std::vector<Story> stories) {
  const auto kind_and_label = [](const Finding& finding) {
    return std::pair(std::string_view(finding.kind), LabelOf(finding));
  };
  std::vector<AlikeStories> lists;
  for (std::vector<Story>& alike : SplitStories(std::move(stories), kind_and_label))
    lists.push_back({std::move(alike)});
  return lists;
}

// Takes the symptoms out of `index`, so that causes which form a circle end.
Story StoryOf(const Finding& finding, SymptomIndex& index) {
  Story story{&finding, finding.severity};
  std::vector<Story> symptoms;
  const FindingId id{finding.kind, finding.path};
  for (auto item = index.lower_bound(id); item != index.end() && item->first == id;
       item = index.lower_bound(id)) {
    symptoms.push_back(StoryOf(*index.extract(item).mapped(), index));
    story.worst = std::max(story.worst, symptoms.back().worst);
  }
  story.symptoms = GatherAlike(std::move(symptoms));
  return story;
}

}  // namespace

size_t AlikeStories::in_view() const {
  constexpr size_t kAlikeInView = 3;
  return stories.size() <= kAlikeInView ? stories.size() : 1;
}

std::string_view LabelOf(const Finding& finding) {
  return finding.verdict ? ToString(*finding.verdict) : ToString(finding.severity);
}

std::vector<StoryGroup> CauseTree(const Report& report) {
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
  while (!index.empty()) stories.push_back(StoryOf(*index.extract(index.begin()).mapped(), index));

  const auto heading = [](const Finding& finding) { return std::string_view(finding.group); };
  std::vector<StoryGroup> groups;
  for (std::vector<Story>& group : SplitStories(std::move(stories), heading)) {
    groups.push_back({group.front().finding->group});
    groups.back().causes = GatherAlike(std::move(group));
  }
  return groups;
}

}  // namespace zkch
