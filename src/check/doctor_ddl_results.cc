// Tasks that have failed or were skipped, in whole or in part. A task gets one such finding, whose
// steps cover every host that lacks its change.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_ddl_outcome.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr int kUnknownTableCode = 60;
constexpr int kUnknownDatabaseCode = 81;

std::vector<std::string> HostsThat(const TaskOutcome& outcome, TaskMiss::Reason reason) {
  std::vector<std::string> hosts;
  for (const TaskMiss& miss : outcome.misses) {
    if (miss.reason == reason) hosts.push_back(DisplayHost(miss.host));
  }
  return hosts;
}

void DescribeOutcome(const QueueCheck& check, const DdlTask& task, const TaskOutcome& outcome,
                     Finding& finding) {
  std::vector<std::string>& evidence = finding.evidence;
  evidence.push_back(
      fmt::format("It is {} old: {}.", check.findings().Age(task.stat.ctime_ms), HostStates(task)));
  for (const TaskShard* shard : outcome.spent)
    evidence.push_back(fmt::format("The shard {} has tried {} times.", shard->name, shard->tries));
  std::set<int> codes;
  for (const TaskMiss& miss : outcome.misses) {
    if (miss.status == nullptr || !codes.insert(miss.status->code).second) continue;
    const std::string message = MaskSecretsOf(task.entry->query, miss.status->message);
    evidence.push_back(fmt::format("{} failed with code {}: {}", DisplayHost(miss.host),
                                   miss.status->code,
                                   Trim(std::string_view(message).substr(0, message.find('\n')))));
    const TaskShard* shard = task.FindShardOf(miss.host);
    if (shard != nullptr && shard->executed_by == miss.host && shard->hosts.size() > 1) {
      evidence.emplace_back(
          "It ran the statement for its whole shard, whose other hosts record success either way.");
    }
  }
  if (const auto marked = HostsThat(outcome, TaskMiss::Reason::kMarked); !marked.empty())
    evidence.push_back(
        fmt::format("Marked as finished while gone, and back: {}.", JoinSome(marked)));
  if (outcome.passed_over_by.empty()) return;
  evidence.push_back(fmt::format(
      "{} went on to later tasks without a result here, and would run it after a restart.",
      JoinSome(DisplayHosts(outcome.passed_over_by))));
}

// Whether the error says that the host was already as the statement would have left it.
bool WasAlreadySo(const TaskReplay& replay, const TaskMiss& miss) {
  if (miss.status == nullptr || replay.commands > 1 || replay.statement.names.size() > 1)
    return false;
  if (replay.statement.verb == "DROP" && replay.statement.object != "INDEX")
    return miss.status->code == kUnknownTableCode || miss.status->code == kUnknownDatabaseCode;
  // The same words about a replica's path in Keeper mean that the table was not created.
  const std::string& message = miss.status->message;
  return replay.risk == TaskReplay::Risk::kNone &&
         message.find("already exists") != std::string::npos &&
         message.find("/replicas/") == std::string::npos &&
         message.find("Directory for table") == std::string::npos;
}

void AddComparison(const QueueCheck& check, const TaskReplay& replay, const TaskMiss& miss,
                   RemedySteps& steps) {
  const Statement& statement = replay.statement;
  if (statement.verb == "DROP" || statement.names.empty() || statement.object == "DATABASE") return;
  steps.push_back(SqlOnTaskHost(
      check.ownership(), Effect::kReads, miss.host,
      fmt::format("SELECT create_table_query FROM system.tables WHERE database = {} AND name = {}",
                  SqlString(statement.names.front().database),
                  SqlString(statement.names.front().table)),
      "It was there already. Compare it with the statement, and ALTER what differs."));
}

void AddReplay(const QueueCheck& check, const DdlTask& task, const TaskReplay& replay,
               const TaskMiss& miss, bool explained, RemedySteps& steps) {
  const Ownership& ownership = check.ownership();
  const Statement& statement = replay.statement;
  const std::string host = DisplayHost(miss.host);
  if (miss.status != nullptr && miss.status->code == kUnknownDatabaseCode && statement.defines() &&
      !statement.names.empty() &&
      miss.status->message.find(statement.names.front().database) != std::string::npos) {
    steps.push_back(SqlOnTaskHost(
        ownership, Effect::kChanges, miss.host,
        "CREATE DATABASE IF NOT EXISTS " + SqlIdentifier(statement.names.front().database)));
  } else if (miss.status != nullptr && !explained) {
    steps.push_back(
        ManualStep(Effect::kChanges, fmt::format("Remove the cause of the error on {}.", host)));
  }
  const Effect effect =
      replay.risk == TaskReplay::Risk::kLosesRows ? Effect::kLosesData : Effect::kChanges;
  if (!replay.sql.empty())
    return steps.push_back(SqlOnTaskHost(ownership, effect, miss.host, replay.sql));
  steps.push_back(ManualStep(
      effect, fmt::format("On {}, run the statement of {} without ON CLUSTER. It is not repeated "
                          "here, since it may hold a secret.",
                          host, task.name)));
}

void AdviseOnMisses(const QueueCheck& check, const DdlTask& task, const TaskOutcome& outcome,
                    Finding& finding) {
  const TaskReplay replay = ReplayOf(task);
  RemedySteps replays;
  std::vector<std::string> lacking;
  for (const TaskMiss& miss : outcome.misses) {
    if (WasAlreadySo(replay, miss)) {
      AddComparison(check, replay, miss, finding.steps);
    } else {
      AddReplay(check, task, replay, miss, finding.cause.has_value(), replays);
      lacking.push_back(DisplayHost(miss.host));
    }
  }
  RemedySteps removal;
  if (outcome.removable) {
    removal = {RemoveTaskStep(check.options(), task, "Removing the task clears this finding.")};
  } else {
    removal = {ManualStep(Effect::kReads,
                          "This finding stays while other hosts owe the task. Ask again then.")};
  }
  Append(replays, removal);
  const std::string condition = lacking.empty() ? "" : check.ConditionFor(task, replay);
  if (condition.empty()) return Append(finding.steps, std::move(replays));
  const std::string hosts = JoinSome(lacking);
  finding.otherwise.push_back(
      {fmt::format("the change is still missing on {}, and {}", hosts, condition), replays});
  finding.otherwise.push_back({fmt::format("nothing needs to change on {}", hosts), removal});
}

// With its counter set back, the shard's own replicas run the task, in its turn and only once.
void AdviseOnRetrying(const QueueCheck& check, const DdlTask& task, const TaskOutcome& outcome,
                      Finding& finding) {
  finding.evidence.emplace_back("Hosts that still owe it run no later task meanwhile.");
  RemedySteps resets;
  for (const TaskShard* shard : outcome.retrying) {
    resets.push_back(
        ZkchStep(check.options(), Effect::kChanges,
                 {"zkch", "set", task.path + "/shards/" + shard->name + "/tries_to_execute", "0",
                  "--accept", "raw-edit"},
                 "Give the shard new tries."));
  }
  const TaskReplay replay = ReplayOf(task);
  if (replay.risk <= TaskReplay::Risk::kOutdated) {
    Append(finding.steps, std::move(resets));
  } else {
    if (replay.risk == TaskReplay::Risk::kLosesRows) {
      for (RemedyStep& step : resets) step.effect = Effect::kLosesData;
    }
    finding.otherwise.push_back({check.ConditionFor(task, replay), std::move(resets)});
  }
  finding.otherwise.push_back(
      {"the hosts that owe it should never run it",
       {RemoveTaskStep(check.options(), task,
                       "This is refused while a host looks at it; if so, try again.")}});
}

void AddRetriesExhausted(const QueueCheck& check, const DdlTask& task, const TaskOutcome& outcome) {
  const bool in_log = check.queue().database_log;
  Finding& finding =
      check.Add("ddl-retries-exhausted", task.path,
                outcome.retrying.empty() ? Severity::kWarning : Severity::kCritical,
                (in_log ? "It keeps failing on a shard, which runs no later entry meanwhile: "
                        : "No replica of a shard will try this again: ") +
                    QueryOf(task));
  DescribeOutcome(check, task, outcome, finding);
  const Statement statement = Summarize(task.entry->query);
  for (const TaskShard* shard : outcome.spent) {
    const std::string host = HostOfShard(check, *shard);
    if (const std::optional<FindingId> cause = check.causes().OfRefusal(statement, host)) {
      // The last of them, so that all are mended before the steps below.
      if (!finding.cause || finding.cause->path < cause->path) finding.cause = cause;
    } else if (in_log) {
      Append(finding.steps, MendDatabaseEntry(check.ownership(), host));
    } else {
      finding.steps.push_back(AskForErrors(check.ownership(), host));
    }
  }
  if (in_log) return;
  // Steps are taken in the order of their findings' paths, and these would fail before the cause's.
  if (finding.cause && finding.cause->path > task.path) {
    finding.steps.push_back(
        ManualStep(Effect::kReads,
                   "Run zkch doctor again once its cause is mended, for the steps to rerun it."));
  } else if (outcome.retrying.empty()) {
    AdviseOnMisses(check, task, outcome, finding);
  } else {
    AdviseOnRetrying(check, task, outcome, finding);
  }
}

void AddFailed(const QueueCheck& check, const DdlTask& task, const TaskOutcome& outcome) {
  Finding& finding =
      check.Add("ddl-failed", task.path, Severity::kInfo,
                "It failed on every host that ran it, and holds nothing up: " + QueryOf(task));
  DescribeOutcome(check, task, outcome, finding);
  finding.steps = {RemoveTaskStep(check.options(), task,
                                  "Nothing needs mending. Removing the task clears this finding.")};
}

void CheckOutcome(const QueueCheck& check, const DdlTask& task) {
  const TaskOutcome outcome = OutcomeOf(check, task);
  if (!outcome.spent.empty()) return AddRetriesExhausted(check, task, outcome);
  if (outcome.misses.empty() && outcome.passed_over_by.empty()) return;
  const bool failed = !HostsThat(outcome, TaskMiss::Reason::kFailed).empty();
  if (failed && !outcome.succeeded) {
    if (outcome.removable) AddFailed(check, task, outcome);
    return;
  }
  std::vector<std::string> skipping = HostsThat(outcome, TaskMiss::Reason::kMarked);
  std::ranges::move(DisplayHosts(outcome.passed_over_by), std::back_inserter(skipping));
  Finding& finding =
      failed ? check.Add("ddl-diverged", task.path, Severity::kWarning,
                         "It succeeded on some hosts and failed on others: " + QueryOf(task))
             : check.Add("ddl-skipped", task.path, Severity::kWarning,
                         fmt::format("{} skipped: {}", JoinSome(skipping), QueryOf(task)));
  DescribeOutcome(check, task, outcome, finding);
  // Hosts that are gone need no change, and that finding's step removes the task.
  if (!outcome.passed_over_by.empty() && check.ownership().OwedByOthers(task).empty())
    finding.cause = check.findings().Find(task.path, {kAbandonedTask});
  if (!finding.cause) AdviseOnMisses(check, task, outcome, finding);
}

}  // namespace

void CheckDdlResults(const QueueCheck& check) {
  for (const DdlTask& task : check.queue().tasks) {
    if (check.Readable(task) && !task.tombstone() && !task.unrecordable())
      CheckOutcome(check, task);
  }
}

}  // namespace zkch
