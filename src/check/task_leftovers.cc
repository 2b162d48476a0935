#include <fmt/format.h>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

void AddTombstone(const Ownership& ownership, const DdlTask& task, Leftovers& out) {
  const std::vector<std::string> owed = DisplayHosts(task.OwedBy());
  Finding finding{std::string(kTaskTombstone), task.path,
                  owed.empty() ? Severity::kWarning : Severity::kCritical, Verdict::kOrphan,
                  "The removal of this task was not finished: " + QueryOf(task)};
  finding.evidence = {"It has `finished` and no `active`, so no host can start it."};
  if (!owed.empty()) {
    finding.evidence.push_back(fmt::format(
        "Any of {} that reaches it runs no later task until it is gone.", JoinSome(owed)));
  }
  finding.remedy = {Command(ownership.options(), "zkch-rmtask", {task.path})};
  finding.group = kUnfinishedHeading;
  HoldBack(ownership, FindObstacle(ownership.cluster(), task.path), finding, out);
  out.findings.push_back(std::move(finding));
}

void AddAbandonedTask(const Ownership& ownership, const DdlTask& task, Leftovers& out) {
  const std::vector<std::string> owed = task.OwedBy();
  const std::vector<std::string> unsettled = DisplayHosts(ownership.OwedByOthers(task));
  Finding finding{std::string(kAbandonedTask), task.path, Severity::kWarning, Verdict::kSuspect,
                  fmt::format("{} never ran: {}", JoinSome(DisplayHosts(owed)), QueryOf(task))};
  finding.evidence = {fmt::format("It is {} old: {}.",
                                  FormatAge(ownership.cluster().Age(task.stat.ctime_ms)),
                                  HostStates(task))};
  if (!unsettled.empty()) {
    std::string flags;
    for (const std::string& host : unsettled) {
      flags += " --gone-host " + ShellQuote(host);
      out.wanted.insert({task.path, {"--gone-host", host}});
    }
    finding.evidence.push_back(fmt::format(
        "{} shows no sign of life, but would run it on returning.", JoinSome(unsettled)));
    finding.remedy = {"It blocks no other host. If its hosts will never return, add" + flags};
  } else if (const Gap* gap = ownership.cluster().FindGapHidingLife()) {
    finding.evidence.push_back(
        fmt::format("A sign of life may be in {}: {}.", gap->path, gap->reason));
  } else if (!task.understood()) {
    finding.evidence.emplace_back("Its format is newer than this zkch understands.");
  } else {
    finding.verdict = Verdict::kOrphan;
    finding.evidence.emplace_back("Every host that owes it is stated gone.");
    finding.remedy = {CommandWithEvidence(ownership.options(), "zkch-rmtask", {task.path})};
    HoldBack(ownership, FindObstacle(ownership.cluster(), task.path), finding, out);
  }
  std::vector<const Server*> servers;
  servers.reserve(owed.size());
  for (const std::string& host : owed) servers.push_back(ownership.servers().OfTaskHost(host));
  for (const Server* server : servers) ownership.membership().Remark(server, finding);
  finding.group = ServerHeading(ownership, servers);
  out.findings.push_back(std::move(finding));
}

}  // namespace

void FindTaskLeftovers(const Ownership& ownership, Leftovers& out) {
  const Cluster& cluster = ownership.cluster();
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    for (const DdlTask& task : queue.tasks) {
      if (cluster.FindGapIn(task.path) != nullptr) continue;
      if (task.tombstone()) {
        AddTombstone(ownership, task, out);
      } else if (cluster.Age(task.stat.ctime_ms) >= ownership.options().min_age &&
                 ownership.OwedOnlyBySilentHosts(task)) {
        AddAbandonedTask(ownership, task, out);
      }
    }
  }
}

}  // namespace zkch
