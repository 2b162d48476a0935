// A report's findings, with each symptom below its cause. The text and the HTML page both draw it.
#pragma once

#include "zkch/check/finding.h"

namespace zkch {

struct Story;

// Stories of one kind and verdict. The worst comes first.
struct AlikeStories {
  std::vector<Story> stories;

  // How many to show before the rest are folded.
  size_t in_view() const;
};

struct Story {
  const Finding* finding;
  Severity worst;  // Of the finding and all below it.
  std::vector<AlikeStories> symptoms;
};

struct StoryGroup {
  std::string_view heading;
  std::vector<AlikeStories> causes;
};

// The worst comes first at every level. It points into `report`.
std::vector<StoryGroup> CauseTree(const Report& report);

// Its verdict, or else its severity.
std::string_view LabelOf(const Finding& finding);

// Whether a line of a remedy is a command or a statement, and not a sentence.
inline bool IsPasteable(std::string_view line) {
  return !line.ends_with('.') && !line.ends_with(':');
}

}  // namespace zkch
