// Where hosts stand in a queue. Each works down it by itself, so only the first task that it owes
// after its last result can be what holds it up.
#include <absl/types/span.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "check/doctor_ddl_checks.h"

namespace zkch {
namespace {

// ClickHouse's distributed_ddl_task_timeout.
constexpr absl::Duration kClientPatience = absl::Seconds(180);

// The tasks are of one queue, where they lie in the order of their names.
std::string TaskNames(std::vector<const DdlTask*> tasks) {
  std::ranges::sort(tasks);
  tasks.erase(std::unique(tasks.begin(), tasks.end()), tasks.end());
  const auto shown = absl::MakeSpan(tasks).subspan(0, kItemsNamed);
  std::vector<std::string> names;
  names.reserve(shown.size());
  for (const DdlTask* task : shown) names.push_back(task->name);
  return JoinFirst(names, tasks.size());
}

void PassOver(HostPosition& position) {
  position.passed_over.push_back(std::exchange(position.first, nullptr));
  std::ranges::copy(std::exchange(position.behind, {}), std::back_inserter(position.passed_over));
}

}  // namespace

bool OutlastedClient(const DoctorFindings& findings, int64_t since_ms) {
  return findings.Stuck(since_ms) || findings.cluster().Age(since_ms) >= kClientPatience;
}

std::string HostList(const HostPositions& positions) {
  std::vector<std::string> hosts;
  hosts.reserve(positions.size());
  for (const HostPosition* position : positions) hosts.push_back(DisplayHost(position->host));
  return JoinSome(hosts);
}

QueueCheck::QueueCheck(DoctorFindings& findings, const DdlCauses& causes, const DdlQueue& queue)
    : findings_(findings), causes_(causes), queue_(queue) {
  for (const DdlTask& task : queue.tasks) {
    if (Readable(task)) Advance(task);
  }
  for (auto& [host, position] : positions_) {
    position.host = host;
    position.server = ownership().servers().OfTaskHost(host);
    position.alive = Alive(host);
  }
}

void QueueCheck::Advance(const DdlTask& task) {
  for (const TaskResult& result : task.finished) {
    if (result.written_by_zkch()) continue;
    HostPosition& position = positions_[result.host];
    position.has_results = true;
    // With a pool of workers, a later task may end first.
    if (position.executing) continue;
    position.since_ms = std::max(position.since_ms, result.stat.mtime_ms);
    // A result that is new may have overtaken the scan, which then missed an earlier one.
    if (position.first == nullptr || queue_.database_log ||
        !OutlastedClient(findings_, result.stat.mtime_ms)) {
      continue;
    }
    PassOver(position);
  }
  for (const std::string& host : task.OwedBy()) {
    HostPosition& position = positions_[host];
    const auto executor = std::ranges::find(task.executing, host, &TaskExecutor::host);
    const bool executing = executor != task.executing.end();
    if (position.first != nullptr && (position.executing || !executing)) {
      position.behind.push_back(&task);
      continue;
    }
    // If it is executing a later task, that is where it stands.
    if (position.first != nullptr && !queue_.database_log &&
        OutlastedClient(findings_, executor->stat.ctime_ms)) {
      PassOver(position);
    }
    position.first = &task;
    position.executing = executing;
    position.since_ms = std::max(position.since_ms, task.stat.ctime_ms);
  }
}

bool QueueCheck::Readable(const DdlTask& task) const {
  return task.entry && findings_.cluster().FindGapIn(task.path) == nullptr;
}

bool QueueCheck::Alive(const std::string& host) const {
  const Server* server = ownership().servers().OfTaskHost(host);
  return server != nullptr && (server->alive() || ownership().IsRunning(server));
}

bool QueueCheck::PassedOver(const std::string& host, const DdlTask& task) const {
  const auto found = positions_.find(host);
  return found != positions_.end() && std::ranges::binary_search(found->second.passed_over, &task);
}

std::string QueueCheck::ConditionFor(const DdlTask& task, const TaskReplay& replay) const {
  if (!later_changes_) later_changes_.emplace(queue_);
  std::vector<std::string> conditions;
  if (replay.risk == TaskReplay::Risk::kLosesRows)
    conditions.emplace_back("the rows that it would remove now, newer ones too, may go");
  if (replay.risk == TaskReplay::Risk::kAppliesTwice)
    conditions.emplace_back("none of it has been applied, since it would apply twice");
  if (const DdlTask* later = later_changes_->After(task, replay.statement)) {
    conditions.push_back(fmt::format("it is still wanted after {}", later->name));
  } else if (replay.risk == TaskReplay::Risk::kOutdated) {
    conditions.emplace_back("it is still wanted");
  }
  if (std::ranges::count(replay.statement.names, "", &ObjectName::database) > 0)
    conditions.emplace_back("it is run in the database that the cluster gives that host");
  return Join(conditions, ", and ");
}

Finding& QueueCheck::Add(std::string_view kind, const std::string& path, Severity severity,
                         std::string summary) const {
  return findings_.Add(kind, path, severity, queue_.database_log ? kDatabaseHeading : kDdlHeading,
                       std::move(summary));
}

void QueueCheck::DescribeOthers(const HostPositions& positions, Finding& finding) const {
  std::vector<const DdlTask*> behind;
  std::vector<const DdlTask*> passed_over;
  for (const HostPosition* position : positions) {
    std::ranges::copy(position->behind, std::back_inserter(behind));
    std::ranges::copy(position->passed_over, std::back_inserter(passed_over));
  }
  if (!behind.empty()) finding.evidence.push_back("Waiting behind it: " + TaskNames(behind) + ".");
  if (passed_over.empty()) return;
  finding.evidence.push_back(
      fmt::format("Also owed, but passed over and so not in the way: {}.", TaskNames(passed_over)));
}

void QueueCheck::AdviseRestart(const HostPosition& position, const std::string& text,
                               Finding& finding) const {
  std::vector<const DdlTask*> risky = position.passed_over;
  std::erase_if(risky, [&](const DdlTask* task) {
    return task->tombstone() || ConditionFor(*task, ReplayOf(*task)).empty();
  });
  RemedyStep step = ManualStep(Effect::kChanges, text);
  if (risky.empty()) return finding.steps.push_back(std::move(step));
  finding.otherwise.push_back(
      {fmt::format("you have dealt with {}, which {} would run when it starts", TaskNames(risky),
                   DisplayHost(position.host)),
       {std::move(step)}});
}

}  // namespace zkch
