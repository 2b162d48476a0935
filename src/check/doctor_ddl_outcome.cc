#include "check/doctor_ddl_outcome.h"

#include <algorithm>

namespace zkch {
namespace {

// ClickHouse stops trying once the counter exceeds this. It raises it before each try.
constexpr int64_t kMaxTries = 3;
// TIMEOUT_EXCEEDED and UNFINISHED, which a replica records when it stops waiting for its shard.
constexpr int kGaveUpCodes[] = {159, 341};

void AddSpentShards(const QueueCheck& check, const DdlTask& task, TaskOutcome& outcome) {
  const std::vector<std::string> owed = task.OwedBy();
  for (const TaskShard& shard : task.shards) {
    if (shard.executed || shard.locked_by || shard.tries <= kMaxTries) continue;
    bool awaited = false;
    bool given_up = false;
    for (const std::string& host : shard.hosts) {
      const bool owes = std::ranges::count(owed, host) > 0;
      awaited |= owes && check.Alive(host);
      given_up |= !owes;
    }
    // A replica of a database that no longer owes the entry has recovered past it.
    if (check.queue().database_log && !awaited) continue;
    outcome.spent.push_back(&shard);
    if (awaited || (!given_up && !owed.empty())) {
      outcome.retrying.push_back(&shard);
    } else {
      outcome.misses.push_back({TaskMiss::Reason::kOutOfTries, HostOfShard(check, shard)});
    }
  }
}

bool IsBack(const QueueCheck& check, const TaskResult& mark) {
  const Server* server = check.ownership().servers().OfTaskHost(mark.host);
  return server != nullptr &&
         (check.Alive(mark.host) || server->last_seen_ms > mark.stat.mtime_ms) &&
         !check.ownership().StatedGone(server);
}

}  // namespace

std::string HostOfShard(const QueueCheck& check, const TaskShard& shard) {
  if (shard.hosts.empty()) return shard.name;
  const auto live =
      std::ranges::find_if(shard.hosts, [&](const auto& h) { return check.Alive(h); });
  return live == shard.hosts.end() ? shard.hosts.front() : *live;
}

TaskOutcome OutcomeOf(const QueueCheck& check, const DdlTask& task) {
  TaskOutcome outcome;
  AddSpentShards(check, task, outcome);
  if (check.queue().database_log) return outcome;

  // One run serves a whole shard, since its table replicates the change.
  std::set<const TaskShard*> served(outcome.spent.begin(), outcome.spent.end());
  const auto add = [&](const TaskShard* shard, TaskMiss miss) {
    if (shard == nullptr || served.insert(shard).second) outcome.misses.push_back(std::move(miss));
  };
  for (const TaskResult& result : task.finished) {
    if (!result.status) continue;
    const TaskShard* shard = task.FindShardOf(result.host);
    const bool by_peer = shard != nullptr && shard->executed && shard->executed_by != result.host &&
                         task.FindResult(shard->executed_by) != nullptr;
    if (result.written_by_zkch()) {
      if (!by_peer && IsBack(check, result)) add(shard, {TaskMiss::Reason::kMarked, result.host});
    } else if (result.status->code == 0) {
      outcome.succeeded |= !by_peer;
    } else if (!by_peer || std::ranges::count(kGaveUpCodes, result.status->code) == 0) {
      add(shard, {TaskMiss::Reason::kFailed, result.host, &*result.status});
    }
  }
  const std::vector<std::string> owed = task.OwedBy();
  for (const std::string& host : owed) {
    if (!check.PassedOver(host, task)) continue;
    outcome.passed_over_by.push_back(host);
    const TaskShard* shard = task.FindShardOf(host);
    if (shard == nullptr || !shard->executed) add(shard, {TaskMiss::Reason::kPassedOver, host});
  }
  outcome.removable = outcome.passed_over_by.size() == owed.size() && task.understood();
  return outcome;
}

}  // namespace zkch
