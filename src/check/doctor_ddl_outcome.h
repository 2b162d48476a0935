// What has come of a DDL task, host by host and shard by shard.
#pragma once

#include "check/doctor_ddl_checks.h"

namespace zkch {

// A host, or a shard through one of its hosts, that lacks the task's change and will not try again.
struct TaskMiss {
  enum class Reason : uint8_t { kFailed, kOutOfTries, kMarked, kPassedOver };

  Reason reason = Reason::kFailed;
  std::string host;
  const DdlStatus* status = nullptr;  // Its error, if it has failed.
};

struct TaskOutcome {
  bool succeeded = false;  // On some host that ran it itself.
  std::vector<TaskMiss> misses;
  std::vector<const TaskShard*> spent;  // Shards that are out of tries.
  // Those of them whose hosts still come back to the task, and so would see a counter set back.
  std::vector<const TaskShard*> retrying;
  std::vector<std::string> passed_over_by;
  bool removable = false;  // No host is still on its way to it.
};

TaskOutcome OutcomeOf(const QueueCheck& check, const DdlTask& task);

// The host to ask in the shard's name: a live one if there is any.
std::string HostOfShard(const QueueCheck& check, const TaskShard& shard);

}  // namespace zkch
