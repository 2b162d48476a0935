// Runs the checks of each queue, and then mentions what is unfinished and was not found stuck.
#include "check/doctor_ddl.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/alike_tasks.h"
#include "check/doctor_ddl_checks.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// ClickHouse's task_max_lifetime and max_tasks_in_queue.
constexpr absl::Duration kTaskLifetime = absl::Hours(7 * 24);
constexpr int64_t kTasksKept = 1000;
constexpr size_t kNormalBacklog = 5;

// The finding that holds up the first host which is stuck on its way to the task.
std::optional<FindingId> ObstacleTo(const QueueCheck& check, const DdlTask& task) {
  for (const std::string& host : task.OwedBy()) {
    const DdlTask* first = check.positions().at(host).first;
    std::optional<FindingId> id;
    if (check.PassedOver(host, task)) {
      id = check.findings().Find(
          task.path, {"ddl-skipped", "ddl-diverged", "ddl-retries-exhausted", "ddl-blocked"});
    } else if (first != nullptr) {
      id = check.findings().Find(first->path, {"ddl-blocked", "ddl-unclaimed"});
    }
    if (id) return id;
  }
  return std::nullopt;
}

void ExplainOrWait(const QueueCheck& check, const std::optional<FindingId>& cause,
                   Finding& finding) {
  finding.cause = cause;
  if (!cause) finding.steps = {WaitForDdlStep(check.options())};
}

// The findings of one kind about a queue's unfinished tasks.
class TaskFindings {
 public:
  TaskFindings(const QueueCheck& check, std::string_view kind, Severity severity)
      : check_(check), kind_(kind), severity_(severity), alike_(check.options().max_alike_tasks) {}

  // Without a summary yet. Null if the task is only counted.
  Finding* Add(const DdlTask& task, const std::optional<FindingId>& obstacle) {
    std::vector<std::string> traits = task.OwedBy();
    if (obstacle) traits.push_back(obstacle->path);
    if (!check_.options().AsksAbout(task.path)) traits.emplace_back("not asked about");
    if (!alike_.Lists(task, std::move(traits))) return nullptr;
    return listed_.emplace_back(&check_.Add(kind_, task.path, severity_, ""));
  }

  void NoteUnlisted() const {
    for (Finding* finding : listed_) alike_.NoteUnlisted(*finding);
  }

 private:
  const QueueCheck& check_;
  const std::string_view kind_;
  const Severity severity_;
  AlikeTasks alike_;
  std::vector<Finding*> listed_;
};

// An old task that waits behind a stuck one is named in that one's finding.
void CheckRunning(const QueueCheck& check, const DdlTask& task,
                  const std::optional<FindingId>& obstacle, TaskFindings& running) {
  if ((obstacle && OutlastedClient(check.findings(), task.stat.ctime_ms)) ||
      (!check.queue().database_log && IsAbandoned(check.ownership(), task)) ||
      check.findings().Find(task.path, {"ddl-blocked", "ddl-unclaimed", "ddl-retries-exhausted",
                                        "ddl-skipped", "ddl-diverged", "ddl-failed"})) {
    return;
  }
  Finding* added = running.Add(task, obstacle);
  if (added == nullptr) return;
  Finding& finding = *added;
  finding.summary = "It has not finished yet: " + QueryOf(task);
  finding.evidence = {
      fmt::format("It is {} old: {}.", check.findings().Age(task.stat.ctime_ms), HostStates(task))};
  ExplainOrWait(check, obstacle, finding);
}

void CheckExpiry(const QueueCheck& check, const DdlTask& task,
                 const std::optional<FindingId>& obstacle, TaskFindings& expiring) {
  const absl::Duration age = check.findings().cluster().Age(task.stat.ctime_ms);
  const auto newer = static_cast<int64_t>(
      static_cast<uint64_t>(SequenceNumber(check.queue().tasks.back().name).value_or(0)) -
      static_cast<uint64_t>(SequenceNumber(task.name).value_or(0)));
  if (age < kTaskLifetime - absl::Hours(24) && newer < kTasksKept / 10 * 9) return;
  Finding* added = expiring.Add(task, obstacle);
  if (added == nullptr) return;
  Finding& finding = *added;
  finding.summary = fmt::format("Clean-up will soon remove this, and {} will then never run it: {}",
                                JoinSome(DisplayHosts(task.OwedBy())), QueryOf(task));
  finding.evidence = {
      fmt::format("It is {} old, with {} newer tasks. By default a task goes after 7 days or {} "
                  "newer ones, finished or not.",
                  check.findings().Age(task.stat.ctime_ms), newer, kTasksKept)};
  ExplainOrWait(check, obstacle, finding);
  finding.otherwise = {{"it cannot be run in time",
                        {ZkchStep(check.options(), Effect::kReads, {"zkch", "show", task.path},
                                  "Keep the statement, to run it there by hand later:")}}};
}

void CheckUnfinished(const QueueCheck& check) {
  const DdlQueue& queue = check.queue();
  std::vector<const DdlTask*> unfinished;
  std::optional<FindingId> first_obstacle;
  TaskFindings running(check, "ddl-running", Severity::kInfo);
  TaskFindings expiring(check, "ddl-expiring", Severity::kWarning);
  for (const DdlTask& task : queue.tasks) {
    if (!check.Readable(task) || task.tombstone() || task.OwedBy().empty()) continue;
    unfinished.push_back(&task);
    const std::optional<FindingId> obstacle = ObstacleTo(check, task);
    if (!first_obstacle) first_obstacle = obstacle;
    CheckRunning(check, task, obstacle, running);
    // A replica of a database that misses entries recovers from the definitions.
    if (!queue.database_log) CheckExpiry(check, task, obstacle, expiring);
  }
  running.NoteUnlisted();
  expiring.NoteUnlisted();
  if (unfinished.size() <= kNormalBacklog) return;
  const std::string count =
      queue.database_log ? fmt::format("{} entries", unfinished.size())
                         : fmt::format("{} of {} tasks", unfinished.size(), queue.tasks.size());
  Finding& finding =
      check.Add("ddl-backlog", queue.path, Severity::kWarning,
                fmt::format("{} are unfinished; the oldest is {} old.", count,
                            check.findings().Age(unfinished.front()->stat.ctime_ms)));
  ExplainOrWait(check, first_obstacle, finding);
}

void CheckWholeQueue(const QueueCheck& check) {
  CheckDdlResults(check);
  CheckBlockedTasks(check);
  CheckUnclaimedTasks(check);
  CheckUnfinished(check);
}

}  // namespace

void CheckDdlProgress(DoctorFindings& findings, const DdlQueue& queue) {
  const DdlCauses causes(findings);
  const QueueCheck check(findings, causes, queue);
  CheckBlockedTasks(check);
  CheckUnclaimedTasks(check);
}

void CheckDdl(DoctorFindings& findings) {
  const DdlCauses causes(findings);
  CheckIdentities(findings);
  for (const Database& database : findings.cluster().databases) {
    CheckDatabaseRecovery(findings, database);
    if (database.log) CheckWholeQueue({findings, causes, *database.log});
    CheckDatabaseLag(findings, database);
  }
  for (const DdlQueue& queue : findings.cluster().queues) {
    if (queue.database_log) continue;
    CheckWholeQueue({findings, causes, queue});
    CheckQueueCounter(findings, queue);
  }
}

}  // namespace zkch
