// ON CLUSTER queries that have failed, in whole or in part.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_ddl.h"
#include "check/phrases.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

// ClickHouse stops trying once the counter exceeds this.
constexpr int64_t kMaxTries = 3;

std::string FailureOf(const DdlTask& task, const TaskResult& result) {
  const std::string message = MaskSecretsOf(task.entry->query, result.status->message);
  std::string_view line = Trim(std::string_view(message).substr(0, message.find('\n')));
  return fmt::format("{} failed with code {}: {}", DisplayHost(result.host), result.status->code,
                     line);
}

void CheckFailures(DoctorFindings& findings, const DdlTask& task) {
  std::vector<const TaskResult*> failures;
  bool succeeded = false;
  for (const TaskResult& result : task.finished) {
    if (!result.status || result.written_by_zkch()) continue;
    succeeded |= result.status->code == 0;
    if (result.status->code != 0) failures.push_back(&result);
  }
  if (failures.empty() || (!succeeded && !task.OwedBy().empty())) return;
  Finding& finding =
      succeeded ? findings.Add("ddl-diverged", task.path, Severity::kWarning, kDdlHeading,
                               "It succeeded on some hosts and failed on others: " + QueryOf(task))
                : findings.Add("ddl-failed", task.path, Severity::kInfo, kDdlHeading,
                               "It failed on every host, and holds nothing up: " + QueryOf(task));
  finding.evidence = {
      fmt::format("It is {} old: {}.", findings.Age(task.stat.ctime_ms), HostStates(task))};
  std::set<int> codes;
  for (const TaskResult* failure : failures) {
    if (codes.insert(failure->status->code).second)
      finding.evidence.push_back(FailureOf(task, *failure));
  }
  if (!succeeded) return;
  finding.remedy = {
      "ClickHouse does not try again. Fix the cause, and run the query without ON CLUSTER where "
      "it failed. Removing the task then clears this finding:",
      Command(findings.options(), "zkch-rmtask", {task.path})};
}

void CheckRetries(DoctorFindings& findings, const DdlTask& task) {
  std::vector<std::string> spent;
  for (const TaskShard& shard : task.shards) {
    if (!shard.executed && shard.tries > kMaxTries) {
      spent.push_back(fmt::format("The shard {} has tried {} times.", shard.name, shard.tries));
    }
  }
  if (spent.empty()) return;
  const bool owed = !task.OwedBy().empty();
  Finding& finding = findings.Add("ddl-retries-exhausted", task.path,
                                  owed ? Severity::kCritical : Severity::kWarning, kDdlHeading,
                                  "No replica of a shard will try this again: " + QueryOf(task));
  finding.evidence = std::move(spent);
  finding.remedy = {"Keeper does not hold the error: look for " + task.name +
                    " in the logs of those servers."};
  if (!owed) return;
  finding.evidence.emplace_back("Hosts that still owe it may wait on it until it is removed.");
  finding.remedy.emplace_back("Then remove the task, and run the query again on that shard:");
  finding.remedy.push_back(Command(findings.options(), "zkch-rmtask", {task.path}));
}

}  // namespace

void CheckDdlResults(DoctorFindings& findings, const DdlQueue& queue) {
  for (const DdlTask& task : queue.tasks) {
    if (!task.entry || task.tombstone() || findings.cluster().FindGapIn(task.path) != nullptr)
      continue;
    CheckRetries(findings, task);
    CheckFailures(findings, task);
  }
}

}  // namespace zkch
