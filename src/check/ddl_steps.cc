#include "check/ddl_steps.h"

#include <fmt/format.h>

namespace zkch {

RemedyStep SqlOnTaskHost(const Ownership& ownership, Effect effect, const std::string& host,
                         const std::string& sql, const std::string& why) {
  const Server* server = ownership.servers().OfTaskHost(host);
  if (ownership.IsRunning(server)) return SqlStep(effect, server->label(), sql, why);
  return ManualStep(effect, fmt::format("{}{}Keeper does not show whether {} is up. Run there: {}",
                                        why, why.empty() ? "" : " ", DisplayHost(host), sql));
}

RemedyStep RemoveTaskStep(const CheckOptions& options, const DdlTask& task, std::string why) {
  std::vector<std::string> argv{"zkch-rmtask", task.path};
  if (!task.tombstone() && !task.OwedBy().empty())
    argv.insert(argv.end(), {"--accept", "skipped-ddl"});
  return ZkchStep(options, Effect::kChanges, std::move(argv), std::move(why));
}

RemedyStep MarkFinishedStep(const CheckOptions& options, std::string_view queue,
                            const std::string& host) {
  return ZkchStep(
      options, Effect::kChanges,
      WithEvidence(options, {"zkch-rmtask", "--mark-finished", DisplayHost(host), "--queue",
                             std::string(queue)}),
      "Take it out of remote_servers, and end the wait for it in the tasks that it owes.");
}

Alternative IfHostIsGone(const CheckOptions& options, std::string_view queue,
                         const std::string& host) {
  return {DisplayHost(host) + " will never return", {MarkFinishedStep(options, queue, host)}};
}

RemedyStep StartTaskHostStep(const std::string& host) {
  return ManualStep(
      Effect::kChanges,
      fmt::format("Start {}, or restart it if it is running. It then runs the tasks that it owes.",
                  DisplayHost(host)));
}

RemedyStep WaitForDdlStep(const CheckOptions& options) {
  return ZkchStep(options, Effect::kReads, {"zkch", "ddl", "--wait", "--wait-limit", "3m"},
                  "Wait for it:");
}

RemedyStep AskForQueries(const Ownership& ownership, const std::string& host) {
  return SqlOnTaskHost(
      ownership, Effect::kReads, host,
      "SELECT query_id, elapsed, query FROM system.processes ORDER BY elapsed DESC",
      "It may wait for an older query that uses its table.");
}

RemedyStep AskForOwnNames(const Ownership& ownership, const std::string& host) {
  return SqlOnTaskHost(ownership, Effect::kReads, host,
                       "SELECT cluster, host_name, port FROM system.clusters WHERE is_local",
                       fmt::format("A server takes only tasks that list a name which it knows as "
                                   "its own, so this must list {}.",
                                   DisplayHost(host)));
}

RemedyStep AskForErrors(const Ownership& ownership, const std::string& host) {
  return SqlOnTaskHost(ownership, Effect::kReads, host,
                       "SELECT name, last_error_time, last_error_message FROM system.errors "
                       "ORDER BY last_error_time DESC LIMIT 10",
                       "Keeper does not hold the error.");
}

}  // namespace zkch
