// Whether the statement of a DDL task may be run later than it was meant to, or a second time.
#pragma once

#include <map>

#include "zkch/cluster/ddl_queue.h"
#include "zkch/sql/statement.h"

namespace zkch {

struct TaskReplay {
  enum class Risk : uint8_t {
    kNone,          // It only adds what is missing.
    kOutdated,      // It may undo what was changed since.
    kAppliesTwice,  // A second run is not the same as one.
    kLosesRows,
  };

  Statement statement;
  Risk risk = Risk::kOutdated;
  size_t commands = 1;  // Of an ALTER.
  // Without ON CLUSTER, and with IF NOT EXISTS where it adds something. Empty if it holds a secret,
  // or is not one whole statement.
  std::string sql;
};

TaskReplay ReplayOf(const DdlTask& task);

// The tasks of a queue that drop, rename or change something. The queue must outlive it.
class LaterChanges {
 public:
  explicit LaterChanges(const DdlQueue& queue);

  // The last of them that comes after `task` and concerns what its statement does. Null if none.
  const DdlTask* After(const DdlTask& task, const Statement& statement) const;

 private:
  std::map<ObjectName, const DdlTask*> last_;
};

}  // namespace zkch
