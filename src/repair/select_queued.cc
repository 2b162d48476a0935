// Picks DDL tasks, and entries of a replica's queue.
#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "repair/targets.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

bool InDatabaseLog(const Cluster& cluster, std::string_view directory) {
  const DdlQueue* queue = cluster.FindQueue(directory);
  return (queue != nullptr && queue->database_log) ||
         (BaseName(directory) == "log" && cluster.FindDatabase(ParentPath(directory)) != nullptr);
}

void AddTaskTarget(const Request& request, const DdlTask& task, Targets& targets) {
  if (request.repair == Repair::kMarkFinished) {
    targets.Add(Action::Type::kMarkFinished, task.path);
  } else {
    targets.AddTask(task);
  }
}

Refusal DatabaseLogRefusal(std::string_view path) {
  return MakeRefusal(
      refusal::kDatabaseLog, path,
      "It belongs to the log of a Replicated database. A replica that has not run an entry "
      "would skip it without a word, and diverge.");
}

absl::StatusOr<std::string> TheQueue(const Cluster& cluster, const Request& request) {
  if (!request.queue.empty()) return request.queue;
  std::vector<std::string> paths;
  for (const DdlQueue& queue : cluster.queues) {
    if (!queue.database_log) paths.push_back(queue.path);
  }
  if (paths.size() > 1) {
    return BadInput("there are {} DDL queues; choose one with --queue: {}", paths.size(),
                    JoinSome(paths, 10));
  }
  return paths.empty() ? "" : paths.front();
}

absl::Status SelectNamedTask(const Cluster& cluster, const std::string& name, Targets& targets,
                             Plan& plan) {
  std::string path = name;
  if (!name.starts_with('/')) {
    ZKCH_ASSIGN_OR_RETURN(const std::string queue, TheQueue(cluster, plan.request));
    if (queue.empty() && BlockOnGap(cluster, "/", plan)) return absl::OkStatus();
    if (queue.empty()) {
      return Error(absl::StatusCode::kNotFound, "there is no task {}: no DDL queue was found",
                   name);
    }
    path = ChildPath(queue, name);
  } else if (!plan.request.queue.empty() && ParentPath(path) != plan.request.queue) {
    return BadInput("{} is not in the queue {}", path, plan.request.queue);
  }
  if (InDatabaseLog(cluster, ParentPath(path))) {
    plan.refusals.push_back(DatabaseLogRefusal(path));
  } else if (const DdlTask* task = cluster.FindTask(path)) {
    AddTaskTarget(plan.request, *task, targets);
  } else if (!BlockOnGap(cluster, path, plan)) {
    return Error(absl::StatusCode::kNotFound, "there is no DDL task at {}", path);
  }
  return absl::OkStatus();
}

bool OldEnough(const Cluster& cluster, const Selector& select, const NodeStat& stat) {
  return !select.older_than || cluster.Age(stat.ctime_ms) >= *select.older_than;
}

bool Picks(const Ownership& ownership, const Selector& select, const DdlTask& task) {
  if (!OldEnough(ownership.cluster(), select, task.stat)) return false;
  if (!select.picks_tasks()) return true;
  if (task.tombstone()) return select.tombstones;
  // One that cannot be read may be of any kind, and the guards will say so.
  if (!task.understood()) return select.finished || select.abandoned;
  return task.OwedBy().empty() ? select.finished
                               : select.abandoned && ownership.OwedOnlyBySilentHosts(task);
}

// Removing a task under a client that still polls it makes a query that succeeded report failure.
std::optional<std::string> WhyTooYoung(const Ownership& ownership, const DdlTask& task) {
  const std::optional<int64_t> newest = task.newest_result_ms();
  if (!newest && task.tombstone()) return std::nullopt;
  const absl::Duration age = ownership.cluster().Age(newest.value_or(task.stat.ctime_ms));
  if (age >= ownership.options().min_age) return std::nullopt;
  return FormatMessage("{} is {} old, under --min-age {}: its client may still be waiting.",
                       newest ? "Its newest status" : "It", FormatAge(age),
                       FormatAge(ownership.options().min_age));
}

}  // namespace

absl::StatusOr<Targets> SelectTasks(const Ownership& ownership, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  const Request& request = plan.request;
  Targets targets;
  for (const std::string& name : request.targets) {
    ZKCH_RETURN_IF_ERROR(SelectNamedTask(cluster, name, targets, plan));
  }
  if (!request.targets.empty()) return targets;

  targets.picked = true;
  ZKCH_ASSIGN_OR_RETURN(const std::string path, TheQueue(cluster, request));
  const DdlQueue* queue = cluster.FindQueue(path);
  if (InDatabaseLog(cluster, path)) {
    plan.refusals.push_back(DatabaseLogRefusal(path));
    return targets;
  }
  if (queue == nullptr) {
    if (!BlockOnGap(cluster, path.empty() ? "/" : path, plan)) {
      plan.notes.push_back(path.empty() ? "No DDL queue was found." : path + " holds no DDL task.");
    }
    return targets;
  }
  for (const Gap& gap : cluster.gaps) {
    if (IsAtOrUnder(gap.path, path)) plan.gaps.push_back(gap);
  }
  const bool marking = request.repair == Repair::kMarkFinished;
  size_t too_young = 0;
  for (const DdlTask& task : queue->tasks) {
    if (!Picks(ownership, request.select, task) || cluster.FindGapIn(task.path) != nullptr)
      continue;
    const std::optional<std::string> young = marking ? std::nullopt : WhyTooYoung(ownership, task);
    if (young) {
      plan.skipped.push_back(MakeRefusal(refusal::kTooYoung, task.path, *young));
      ++too_young;
    } else {
      AddTaskTarget(request, task, targets);
    }
  }
  if (too_young > 0) {
    plan.notes.push_back(FormatMessage(
        "--min-age {} holds back {}; add --min-age 0s to take young ones too.{}",
        FormatAge(ownership.options().min_age), Count(too_young, "task"),
        request.select.abandoned
            ? fmt::format(" To end a client's wait for a gone host at any age, use {}.",
                          FlagOr("--mark-finished HOST", "mark-finished"))
            : ""));
  }
  return targets;
}

absl::StatusOr<Targets> SelectEntries(const Ownership& ownership, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  const Request& request = plan.request;
  Targets targets;
  targets.picked = request.targets.empty();
  const Replica* replica = cluster.FindReplica(request.queue);
  if (BlockOnGap(cluster, replica != nullptr ? request.queue : OwnerPath(request.queue), plan)) {
    return targets;
  }
  if (replica == nullptr || !replica->queue) {
    return Error(absl::StatusCode::kNotFound, "there is no replica of a table at {}",
                 request.queue);
  }
  const std::string directory = replica->path + "/queue";
  for (const std::string& name : request.targets) {
    const std::string path = name.starts_with('/') ? name : ChildPath(directory, name);
    if (ParentPath(path) != directory ||
        std::ranges::count(*replica->queue, BaseName(path), &LogNode::name) == 0) {
      return Error(absl::StatusCode::kNotFound, "{} has no entry {}", directory, name);
    }
    targets.Add(Action::Type::kRemoveQueueEntries, path);
  }
  if (!targets.picked) return targets;
  const Selector& select = request.select;
  for (const LogNode& node : *replica->queue) {
    if (OldEnough(cluster, select, node.stat) &&
        (select.types.empty() || std::ranges::count(select.types, node.entry.type) > 0)) {
      targets.Add(Action::Type::kRemoveQueueEntries, ChildPath(directory, node.name));
    }
  }
  return targets;
}

}  // namespace zkch
