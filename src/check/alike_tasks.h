// Keeps a DDL queue that has grown without bound from filling a report with one finding.
#pragma once

#include <algorithm>
#include <map>

#include "zkch/check/finding.h"
#include "zkch/check/options.h"

namespace zkch {

// For output that folds alike findings anyway: text, metrics and the page. It lists as many as
// ClickHouse lets a queue hold by default.
inline CheckOptions CountingAlikeTasks(CheckOptions options) {
  options.max_alike_tasks = std::min<uint64_t>(options.max_alike_tasks, 1000);
  return options;
}

// Counts the tasks of which one thing is true, by what else their findings would say.
class AlikeTasks {
 public:
  explicit AlikeTasks(size_t listed) : listed_(listed) {}

  // Whether the task gets a finding of its own. It must outlive this.
  bool Lists(const DdlTask& task, std::vector<std::string> traits);

  // Call it for each finding that was listed, once all tasks are counted.
  void NoteUnlisted(Finding& finding) const;

 private:
  struct Group {
    const DdlTask* first;
    size_t size = 0;
  };

  const size_t listed_;
  std::map<std::vector<std::string>, Group> groups_;
  std::map<std::string_view, size_t> unlisted_;  // By the path of a group's first task.
};

}  // namespace zkch
