// Keeps a DDL queue that has grown without bound from filling a report with one finding.
#pragma once

#include <map>

#include "zkch/check/finding.h"

namespace zkch {

// Counts the tasks of which one thing is true, by what else their findings would say.
class AlikeTasks {
 public:
  // As many as ClickHouse lets a queue hold by default.
  static constexpr size_t kListedByDoctor = 1000;

  explicit AlikeTasks(size_t listed = kListedByDoctor) : listed_(listed) {}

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
