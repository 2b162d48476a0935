// Tasks that a host has taken and does not get through.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/catalog.h"
#include "check/doctor_ddl_checks.h"
#include "check/guesses.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "sql/outline.h"

namespace zkch {
namespace {

constexpr size_t kBlockedHostsDescribed = 5;

// The shard that the host waits for, if none of its replicas runs the query or has run it.
const TaskShard* IdleShardOf(const DdlTask& task, const std::string& host) {
  const TaskShard* shard = task.FindShardOf(host);
  return shard != nullptr && !shard->executed && !shard->locked_by ? shard : nullptr;
}

bool WaitsForPeer(const DdlTask& task, const std::string& host) {
  const TaskShard* shard = task.FindShardOf(host);
  return shard != nullptr && shard->locked_by && shard->locked_by != host &&
         std::ranges::count(task.executing, *shard->locked_by, &TaskExecutor::host) > 0;
}

std::string DescribeBlockedHost(const QueueCheck& check, const HostPosition& position) {
  const size_t behind = position.behind.size();
  std::string text = fmt::format("{} has {} for {}", DisplayHost(position.host),
                                 WaitsForPeer(*position.first, position.host)
                                     ? "waited for the replica that runs it for their shard"
                                     : "been at it",
                                 check.findings().Age(position.since_ms));
  if (behind > 0)
    text += fmt::format("; {} behind it there", Count(behind, "task waits", "tasks wait"));
  return text + ".";
}

void AdviseOnIdleShard(const QueueCheck& check, const std::string& host, const ObjectName& name,
                       Finding& finding) {
  const auto sql = [&](Effect effect, const std::string& text, const std::string& why = {}) {
    return SqlOnTaskHost(check.ownership(), effect, host, text, why);
  };
  const std::string database = name.database.empty() ? "default" : name.database;
  const std::string table = SqlIdentifier(database) + "." + SqlIdentifier(name.table);
  const RemedyStep restart = sql(Effect::kChanges, "SYSTEM RESTART REPLICA " + table);
  finding.steps.push_back(
      sql(Effect::kReads,
          fmt::format("SELECT is_leader, is_readonly, is_session_expired FROM system.replicas "
                      "WHERE database = {} AND table = {}",
                      SqlString(database), SqlString(name.table)),
          "Only a leader runs it. A replica becomes one when it starts."));
  if (!name.database.empty()) finding.steps.push_back(restart);
  finding.otherwise.push_back(
      {fmt::format("{} is still no leader, and no other host of its shard is", DisplayHost(host)),
       {sql(Effect::kChanges,
            fmt::format("ALTER TABLE {} MODIFY SETTING replicated_can_become_leader = 1", table)),
        restart}});
}

// A condition on system.processes: the query names a target, and began before the task could.
std::string OlderUsersOf(const Statement& statement, absl::Duration waited) {
  std::vector<std::string> names;
  names.reserve(statement.names.size());
  for (const ObjectName& name : statement.names)
    names.push_back(RE2::QuoteMeta(name.table.empty() ? name.database : name.table));
  // The second match leaves out the task's own query, and this one.
  return fmt::format("elapsed >= {} AND match(query, {}) AND NOT match(query, 'ddl_entry=')",
                     absl::ToInt64Seconds(waited),
                     SqlString(fmt::format(R"((^|\W)({})(\W|$))", Join(names, "|"))));
}

void AdviseOnRunningQuery(const QueueCheck& check, const HostPosition& position,
                          const Statement& statement, Finding& finding) {
  const std::string& host = position.host;
  finding.steps.push_back(AskForQueries(check.ownership(), host));
  finding.otherwise.push_back(
      {fmt::format("{} /* ddl_entry={} */", guess::NotRunningTask(DisplayHost(host)),
                   position.first->name),
       {ManualStep(
           Effect::kChanges,
           fmt::format("Its worker has stopped. Restart {}, which runs the statement again.",
                       DisplayHost(host)))}});
  if (statement.names.empty() ||
      !IsOneOf(statement.verb, {"DROP", "DETACH", "TRUNCATE", "RENAME", "EXCHANGE"})) {
    return;
  }
  const std::string kill =
      "KILL QUERY WHERE " +
      OlderUsersOf(statement, check.findings().cluster().Age(position.since_ms));
  finding.steps.push_back(SqlOnTaskHost(
      check.ownership(), Effect::kChanges, host,
      kill +
          R"( AND match(query, '(?i)^\\s*(SELECT|WITH)\\b') AND NOT match(query, '(?i)\\bINSERT\\b'))",
      "Stop those that only read."));
  finding.otherwise.push_back(
      {fmt::format("an INSERT on {} holds it up, and its client can send the rows again",
                   DisplayHost(host)),
       {SqlOnTaskHost(check.ownership(), Effect::kLosesData, host,
                      kill + R"( AND match(query, '(?i)\\bINSERT\\b'))")}});
}

void AdviseOnBlocked(const QueueCheck& check, const DdlTask& task, const HostPositions& positions,
                     Finding& finding) {
  const Statement statement = Summarize(task.entry->query);
  if (const auto kafka = DroppedKafkaTable(check.findings().cluster(), statement, &task)) {
    finding.evidence.push_back(*kafka +
                               " is a Kafka table, whose DROP waits for its consumers to stop. "
                               "KILL QUERY does not end this.");
    for (const HostPosition* position : positions)
      check.AdviseRestart(*position, "Restart " + DisplayHost(position->host) + ".", finding);
    return;
  }
  std::set<const TaskShard*> idle;
  bool runs = false;
  for (const HostPosition* position : positions) {
    if (WaitsForPeer(task, position->host)) continue;
    const TaskShard* shard = IdleShardOf(task, position->host);
    if (shard != nullptr && idle.insert(shard).second) {
      finding.evidence.push_back(
          fmt::format("No query runs in the shard {}: no replica holds its `lock`. The worker "
                      "waits for a leader, a replica that can run it.",
                      shard->name));
    }
    const std::optional<FindingId> cause =
        shard != nullptr ? check.causes().OfRefusal(statement, position->host)
                         : check.causes().OfWaiting(statement, position->host);
    if (cause && !finding.cause) {
      finding.cause = cause;
      if (shard == nullptr)
        finding.evidence.emplace_back("The statement waits for every replica of its table.");
    }
    if (cause) continue;
    if (shard != nullptr && !statement.names.empty()) {
      AdviseOnIdleShard(check, position->host, statement.names.front(), finding);
    } else {
      AdviseOnRunningQuery(check, *position, statement, finding);
      runs = true;
    }
  }
  if (!runs) return;
  finding.steps.push_back(ManualStep(Effect::kReads,
                                     "It goes on by itself once no older query uses its table. If "
                                     "none does, it is only slow: let it run."));
  if (!check.queue().database_log)
    finding.evidence.emplace_back("Removing the task would not cancel the query.");
}

void AddBlocked(const QueueCheck& check, const DdlTask& task, const HostPositions& positions) {
  Finding& finding = check.Add("ddl-blocked", task.path, Severity::kCritical,
                               fmt::format("{} {} stuck on: {}", HostList(positions),
                                           positions.size() == 1 ? "is" : "are", QueryOf(task)));
  for (size_t i = 0; i < std::min(positions.size(), kBlockedHostsDescribed); ++i)
    finding.evidence.push_back(DescribeBlockedHost(check, *positions[i]));
  check.DescribeOthers(positions, finding);
  finding.cause = check.findings().Find(task.path, {kTaskTombstone, "ddl-retries-exhausted"});
  if (!finding.cause) AdviseOnBlocked(check, task, positions, finding);
}

// However young it is: servers create `active` and `finished` in one transaction.
void AddUnrecordable(const QueueCheck& check, const DdlTask& task, const HostPositions& positions) {
  Finding& finding = check.Add(
      "ddl-blocked", task.path, Severity::kCritical,
      "Hosts cannot record their results, and so run this again and again: " + QueryOf(task));
  finding.evidence = {
      "It has `active` and no `finished`, as after a removal by hand that stopped part way.",
      fmt::format("It is {} old: {}.", check.findings().Age(task.stat.ctime_ms), HostStates(task))};
  check.DescribeOthers(positions, finding);
  if (!task.OwedBy().empty() && check.ownership().OwedByOthers(task).empty())
    finding.cause = check.findings().Find(task.path, {kAbandonedTask});
  if (finding.cause) return;
  finding.steps = {ZkchStep(check.options(), Effect::kChanges,
                            {"zkch", "create", task.path + "/finished", "--accept", "raw-edit"},
                            "Give it `finished` back. Each host then runs it one last time.")};
  if (check.queue().database_log) return;
  // A newer worker gives up its node after each try, but an old one stops and keeps it.
  for (const TaskExecutor& executor : task.executing) {
    const auto position = std::ranges::find(positions, executor.host, &HostPosition::host);
    if (position == positions.end() || !OutlastedClient(check.findings(), executor.stat.ctime_ms))
      continue;
    check.AdviseRestart(**position,
                        fmt::format("Restart {} if it then records no result. The worker of an old "
                                    "server stops at this error.",
                                    DisplayHost(executor.host)),
                        finding);
  }
  finding.otherwise.push_back(
      {"no host may run it even once more",
       {RemoveTaskStep(
           check.options(), task,
           "This is refused while a host has it; if so, try again or stop that host.")}});
}

}  // namespace

void CheckBlockedTasks(const QueueCheck& check) {
  std::map<const DdlTask*, HostPositions> blocked;
  for (const DdlTask& task : check.queue().tasks) {
    if (task.unrecordable() && check.Readable(task)) blocked[&task];
  }
  for (const auto& [host, position] : check.positions()) {
    if (position.first == nullptr) continue;
    const bool taken = position.executing || (position.first->tombstone() && position.alive);
    if (position.first->unrecordable() ||
        (taken && OutlastedClient(check.findings(), position.since_ms))) {
      blocked[position.first].push_back(&position);
    }
  }
  for (const auto& [task, positions] : blocked) {
    if (task->unrecordable()) {
      AddUnrecordable(check, *task, positions);
    } else {
      AddBlocked(check, *task, positions);
    }
  }
}

}  // namespace zkch
