#include "zkch/report/answers.h"

#include "base/text.h"
#include "report/lines.h"

namespace zkch {

std::string RenderSavedAnswers(const SavedAnswers& saved) {
  Lines lines;
  for (const std::string& file : saved.files) lines.Add(0, "{}", file);
  lines.AddReasons("Incomplete: these answers are missing.", saved.gaps, SIZE_MAX);
  lines.Break();
  for (const std::string& sentence : saved.unseen) lines.Add(0, "{}", sentence);
  if (saved.files.empty()) {
    lines.Add(0, "No server answered, so nothing was saved.");
  } else {
    lines.Add(0, "Saved the answers of {}. To use them, add --inventory {}",
              Count(saved.files.size(), "server"), ShellQuote(saved.directory));
  }
  return lines.Take();
}

}  // namespace zkch
