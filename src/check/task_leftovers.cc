#include <fmt/format.h>

#include "base/text.h"
#include "check/alike_tasks.h"
#include "check/ddl_steps.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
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
  finding.group = kUnfinishedHeading;
  if (!HoldBack(ownership, FindObstacle(ownership.cluster(), task.path), finding, out)) {
    finding.steps = {RemoveTaskStep(ownership.options(), task, "Finish the removal.")};
    if (!owed.empty()) {
      finding.steps.push_back(ManualStep(Effect::kReads,
                                         "Then run zkch doctor again: the worker of an old server "
                                         "may have stopped at this task."));
    }
  }
  out.findings.push_back(std::move(finding));
}

void AdviseOnSilentHosts(const Ownership& ownership, const DdlTask& task,
                         const std::vector<std::string>& hosts, Finding& finding, Leftovers& out) {
  finding.evidence.push_back(fmt::format(
      "{} shows no sign of life, but would run it on returning. It blocks no other host.",
      JoinSome(DisplayHosts(hosts))));
  for (const std::string& host : hosts) {
    out.wanted.insert({task.path, {"--gone-host", DisplayHost(host)}});
    finding.steps.push_back(StartTaskHostStep(host));
    finding.otherwise.push_back(IfHostIsGone(ownership.options(), ParentPath(task.path), host));
  }
}

void AdviseOnOrphanTask(const CheckOptions& options, const DdlTask& task, Finding& finding) {
  finding.steps = {
      ZkchStep(options, Effect::kChanges, WithEvidence(options, {"zkch-rmtask", task.path}))};
  Alternative& keep = finding.otherwise.emplace_back();
  keep.when = "a client still waits for the task, or it should stay on record";
  for (const std::string& host : task.OwedBy())
    keep.steps.push_back(MarkFinishedStep(options, ParentPath(task.path), host));
}

void AddAbandonedTask(const Ownership& ownership, const DdlTask& task, Leftovers& out) {
  const CheckOptions& options = ownership.options();
  const std::vector<std::string> owed = task.OwedBy();
  const std::vector<std::string> unsettled = ownership.OwedByOthers(task);
  Finding finding{std::string(kAbandonedTask), task.path, Severity::kWarning, Verdict::kSuspect,
                  fmt::format("{} never ran: {}", JoinSome(DisplayHosts(owed)), QueryOf(task))};
  finding.evidence = {fmt::format("It is {} old: {}.",
                                  FormatAge(ownership.cluster().Age(task.stat.ctime_ms)),
                                  HostStates(task))};
  if (!unsettled.empty()) {
    AdviseOnSilentHosts(ownership, task, unsettled, finding, out);
  } else if (const Gap* gap = ownership.cluster().FindGapHidingLife()) {
    finding.evidence.push_back(
        fmt::format("A sign of life may be in {}: {}.", gap->path, gap->reason));
    finding.steps = {ManualStep(
        Effect::kChanges,
        fmt::format("Let zkch read {}, or give it to --exclude if it is not ClickHouse's.",
                    gap->path))};
  } else if (!task.understood()) {
    finding.evidence.emplace_back("Its format is newer than this zkch understands.");
    finding.steps = {ManualStep(
        Effect::kReads, "Use a newer zkch, or leave it: ClickHouse removes it after 7 days.")};
  } else {
    finding.verdict = Verdict::kOrphan;
    finding.evidence.emplace_back("Every host that owes it is stated gone.");
    if (!HoldBack(ownership, FindObstacle(ownership.cluster(), task.path), finding, out))
      AdviseOnOrphanTask(options, task, finding);
  }
  std::vector<const Server*> servers;
  servers.reserve(owed.size());
  for (const std::string& host : owed) servers.push_back(ownership.servers().OfTaskHost(host));
  for (const Server* server : servers) ownership.membership().Remark(server, finding);
  finding.group = ServerHeading(ownership, servers);
  out.findings.push_back(std::move(finding));
}

// All that decides the verdict and the steps of an abandoned task, and whether it is reported.
std::vector<std::string> AbandonedTaskTraits(const Ownership& ownership, const DdlTask& task) {
  std::vector<std::string> traits = task.OwedBy();
  if (!task.understood()) traits.emplace_back("not understood");
  if (FindObstacle(ownership.cluster(), task.path)) traits.emplace_back("held back");
  if (!ownership.options().AsksAbout(task.path)) traits.emplace_back("not asked about");
  return traits;
}

}  // namespace

bool IsAbandoned(const Ownership& ownership, const DdlTask& task) {
  return ownership.cluster().Age(task.stat.ctime_ms) >= ownership.options().min_age &&
         ownership.OwedOnlyBySilentHosts(task);
}

void FindTaskLeftovers(const Ownership& ownership, Leftovers& out) {
  const Cluster& cluster = ownership.cluster();
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    AlikeTasks abandoned(out.listed_tasks);
    const size_t first = out.findings.size();
    for (const DdlTask& task : queue.tasks) {
      if (cluster.FindGapIn(task.path) != nullptr) continue;
      if (task.tombstone()) {
        AddTombstone(ownership, task, out);
      } else if (IsAbandoned(ownership, task) &&
                 abandoned.Lists(task, AbandonedTaskTraits(ownership, task))) {
        AddAbandonedTask(ownership, task, out);
      }
    }
    for (size_t i = first; i < out.findings.size(); ++i) abandoned.NoteUnlisted(out.findings[i]);
  }
}

}  // namespace zkch
