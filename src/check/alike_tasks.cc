#include "check/alike_tasks.h"

#include <fmt/format.h>

#include "base/text.h"

namespace zkch {

bool AlikeTasks::Lists(const DdlTask& task, std::vector<std::string> traits) {
  Group& group = groups_.try_emplace(std::move(traits), Group{&task}).first->second;
  if (++group.size <= listed_) return true;
  ++unlisted_[group.first->path];
  return false;
}

void AlikeTasks::NoteUnlisted(Finding& finding) const {
  const auto found = unlisted_.find(finding.path);
  if (found == unlisted_.end()) return;
  finding.unlisted = found->second;
  finding.evidence.push_back(fmt::format(
      "The same is true of {} in all. Only the first {} are listed; --format json lists all.",
      Count(listed_ + found->second, "task"), listed_));
}

}  // namespace zkch
