// Tasks that a host should have taken by now, and has not.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_ddl_checks.h"
#include "check/guesses.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

constexpr size_t kUnclaimedHostsDescribed = 5;

// The host's node beside the queue. Releases since late 2024 keep one.
const HostRegistration* RegistrationOf(const QueueCheck& check, const std::string& host) {
  const std::string path = ChildPath(ParentPath(check.queue().path), "replicas/" + host);
  const std::vector<HostRegistration>& all = check.findings().cluster().registrations;
  const auto found = std::ranges::lower_bound(all, path, {}, &HostRegistration::path);
  return found != all.end() && found->path == path ? &*found : nullptr;
}

bool KnowsItsName(const QueueCheck& check, const HostPosition& position) {
  const HostRegistration* registration = RegistrationOf(check, position.host);
  // A server sets the node when it takes it for its own.
  return position.has_results ||
         (registration != nullptr && (registration->active || registration->stat.version > 0));
}

// A server whose replicas are all inactive is more likely down.
bool MayNotKnowItsName(const QueueCheck& check, const HostPosition& position) {
  if (check.queue().database_log || KnowsItsName(check, position)) return false;
  return position.alive || (!check.causes().OfSilence(position.server) &&
                            !check.ownership().StatedGone(position.server));
}

// The tasks before a position that name hosts which are stated gone, and that no other host owes.
struct GoneHostTasks {
  std::set<std::string> hosts;
  std::vector<const DdlTask*> tasks;
};

GoneHostTasks FindGoneHostTasks(const QueueCheck& check, const DdlTask& before) {
  GoneHostTasks found;
  if (check.options().evidence.gone_hosts.empty()) return found;
  const Ownership& ownership = check.ownership();
  for (const DdlTask& task : check.queue().tasks) {
    if (&task == &before) break;
    if (!check.Readable(task) || task.tombstone() || !ownership.OwedByOthers(task).empty())
      continue;
    for (const std::string& host : task.entry->hosts) {
      if (!ownership.StatedGone(ownership.servers().OfTaskHost(host))) continue;
      found.hosts.insert(DisplayHost(host));
      if (found.tasks.empty() || found.tasks.back() != &task) found.tasks.push_back(&task);
    }
  }
  return found;
}

RemedyStep RemoveGoneHostTasks(const QueueCheck& check, const GoneHostTasks& gone) {
  const Cluster& cluster = check.findings().cluster();
  CheckOptions options = check.options();
  std::vector<std::string> argv{"zkch-rmtask", "--finished"};
  bool owed = false;
  for (const DdlTask* task : gone.tasks) {
    const absl::Duration age = cluster.Age(task->newest_result_ms().value_or(task->stat.ctime_ms));
    options.min_age =
        std::clamp(absl::Trunc(age, absl::Seconds(1)), absl::ZeroDuration(), options.min_age);
    owed |= !task->OwedBy().empty();
  }
  if (owed) argv.emplace_back("--abandoned");
  argv.insert(argv.end(), {"--older-than", FormatAge(cluster.Age(gone.tasks.back()->stat.ctime_ms)),
                           "--queue", check.queue().path});
  return ZkchStep(options, Effect::kChanges, WithEvidence(options, std::move(argv)),
                  "Take what is gone out of remote_servers, and remove the old tasks.");
}

// Releases before about 23.12 resolve every name in every task, and start over if one fails.
void CheckGoneHostNames(const QueueCheck& check, const DdlTask& task, HostPositions positions) {
  std::erase_if(positions, [&](const HostPosition* position) {
    return !position->alive || RegistrationOf(check, position->host) != nullptr;
  });
  if (positions.empty() || check.queue().database_log) return;
  const GoneHostTasks gone = FindGoneHostTasks(check, task);
  if (gone.tasks.empty()) return;
  Finding& finding = check.Add(
      "ddl-names-gone-host", task.path, Severity::kWarning,
      fmt::format("Older tasks name {}, which is gone, and {} may not get past them to this one.",
                  JoinSome({gone.hosts.begin(), gone.hosts.end()}), HostList(positions)));
  finding.evidence = {
      fmt::format("That holds for {}, from {} to {}.", Count(gone.tasks.size(), "task"),
                  gone.tasks.front()->name, gone.tasks.back()->name),
      "A server older than about 23.12 looks up every host of every task, finished or not, and "
      "starts over when a name no longer resolves. Its log then repeats DNS_ERROR."};
  finding.steps = {RemoveGoneHostTasks(check, gone)};
}

std::optional<FindingId> WhyUnclaimed(const QueueCheck& check, const HostPosition& position) {
  const DoctorFindings& findings = check.findings();
  const DdlTask& task = *position.first;
  if (check.queue().database_log) {
    if (auto id = DatabaseReplicaTrouble(findings, check.queue(), position.host)) return id;
  } else if (const HostRegistration* registration = RegistrationOf(check, position.host)) {
    if (auto id = findings.Find(registration->path, {"shared-identity"})) return id;
  }
  if (!position.alive) {
    if (MayNotKnowItsName(check, position)) return std::nullopt;
    const std::optional<FindingId> abandoned = findings.Find(task.path, {kAbandonedTask});
    return abandoned ? abandoned : check.causes().OfSilence(position.server);
  }
  if (auto id = findings.Find(task.path, {"ddl-retries-exhausted"})) return id;
  if (auto id = check.causes().OfRefusal(Summarize(task.entry->query), position.host)) return id;
  return findings.Find(task.path, {"ddl-names-gone-host"});
}

void AdviseOnUnknownName(const QueueCheck& check, const HostPosition& position, Finding& finding) {
  const std::string host = DisplayHost(position.host);
  finding.steps.push_back(AskForOwnNames(check.ownership(), position.host));
  check.AdviseRestart(
      position,
      fmt::format("{}{}. That cures it if the name did not resolve when it started.",
                  guess::Restart(host), position.alive ? "" : ", or start it if it is stopped"),
      finding);
  finding.otherwise.push_back(
      {guess::NameStillUnlisted(host),
       {ManualStep(Effect::kChanges,
                   "Make the name resolve there to one of its own addresses, and restart it. For "
                   "later tasks, a name in remote_servers that does so is enough.")}});
}

// Hosts of earlier tasks that show no sign of life, and have no replica left either.
std::set<std::string> VanishedHostsBefore(const QueueCheck& check, const HostPosition& position) {
  std::set<std::string> hosts;
  for (const DdlTask& task : check.queue().tasks) {
    if (&task == position.first) break;
    if (!task.entry) continue;
    for (const std::string& host : task.entry->hosts) {
      const Server* server = check.ownership().servers().OfTaskHost(host);
      if (server != nullptr && !server->alive() && !check.causes().OfSilence(server) &&
          !check.ownership().StatedGone(server)) {
        hosts.insert(DisplayHost(host));
      }
    }
  }
  return hosts;
}

void AdviseOnLiveHost(const QueueCheck& check, const HostPosition& position, Finding& finding) {
  const std::string host = DisplayHost(position.host);
  finding.steps.push_back(ManualStep(
      Effect::kReads,
      fmt::format("Look for DDLWorker in the log of {}: a lost session, or an error that repeats. "
                  "Such an error holds the task until its cause is removed.",
                  host)));
  check.AdviseRestart(
      position,
      fmt::format("{} if no error repeats. Its worker then starts anew.", guess::Restart(host)),
      finding);
  if (RegistrationOf(check, position.host) != nullptr) return;
  for (const std::string& vanished : VanishedHostsBefore(check, position)) {
    finding.otherwise.push_back(
        {fmt::format("{}, which older tasks name, will never return", vanished),
         {ZkchStep(check.options(), Effect::kReads,
                   WithEvidence(check.options(), {"zkch", "doctor", "--gone-host", vanished}),
                   "An old server may be stuck on that name. Ask again:")}});
  }
}

// `explained` says that the steps of another finding bring the host back.
void AdviseOnSilentHost(const QueueCheck& check, const HostPosition& position, bool explained,
                        Finding& finding) {
  const std::string& queue = check.queue().path;
  if (check.ownership().StatedGone(position.server)) {
    finding.steps.push_back(MarkFinishedStep(check.options(), queue, position.host));
    return;
  }
  if (!explained) check.AdviseRestart(position, StartTaskHostStep(position.host).text, finding);
  finding.otherwise.push_back(IfHostIsGone(check.options(), queue, position.host));
}

void AdviseOnUnclaimed(const QueueCheck& check, const HostPosition& position,
                       const std::optional<FindingId>& cause, Finding& finding) {
  if (check.queue().database_log) {
    if (!cause) Append(finding.steps, MendDatabaseEntry(check.ownership(), position.host));
    return;
  }
  if (cause && (cause->kind == kAbandonedTask || cause->kind == "shared-identity")) return;
  const bool unknown_name = !cause && MayNotKnowItsName(check, position);
  if (unknown_name) AdviseOnUnknownName(check, position, finding);
  if (!position.alive) {
    AdviseOnSilentHost(check, position, cause || unknown_name, finding);
  } else if (!cause && !unknown_name) {
    AdviseOnLiveHost(check, position, finding);
  }
}

void DescribeUnclaimed(const QueueCheck& check, const HostPosition& position, bool explained,
                       Finding& finding) {
  const std::string host = DisplayHost(position.host);
  if (!explained && MayNotKnowItsName(check, position)) {
    finding.evidence.push_back(fmt::format(
        "No task in the queue was ever taken by {}, so it may not know itself by that name.",
        host));
  }
  finding.evidence.push_back(fmt::format("{} {}, and could have started {} ago.", host,
                                         position.alive ? "is alive" : "shows no sign of life",
                                         check.findings().Age(position.since_ms)));
}

void AddUnclaimed(const QueueCheck& check, const DdlTask& task, const HostPositions& positions) {
  Finding& finding = check.Add(
      "ddl-unclaimed", task.path, Severity::kWarning,
      fmt::format("{} {} not {}: {}", HostList(positions), positions.size() == 1 ? "has" : "have",
                  check.queue().database_log ? "run" : "taken", QueryOf(task)));
  std::vector<std::optional<FindingId>> causes;
  std::vector<const Server*> silent;
  for (const HostPosition* position : positions) {
    const std::optional<FindingId>& cause = causes.emplace_back(WhyUnclaimed(check, *position));
    if (causes.size() <= kUnclaimedHostsDescribed)
      DescribeUnclaimed(check, *position, cause.has_value(), finding);
    AdviseOnUnclaimed(check, *position, cause, finding);
    if (!position->alive && !MayNotKnowItsName(check, *position))
      silent.push_back(position->server);
  }
  check.DescribeOthers(positions, finding);
  if (std::ranges::all_of(causes, [](const auto& cause) { return cause.has_value(); }))
    finding.cause = causes.front();
  if (silent.size() < positions.size()) return;
  finding.evidence.emplace_back(
      "A dead host blocks no other, but every client waits for it until its timeout.");
  finding.group = ServerHeading(check.ownership(), silent);
}

}  // namespace

void CheckUnclaimedTasks(const QueueCheck& check) {
  std::map<const DdlTask*, HostPositions> unclaimed;
  for (const auto& [host, position] : check.positions()) {
    const DdlTask* task = position.first;
    if (task == nullptr || position.executing || task->tombstone() || task->unrecordable())
      continue;
    // While a database's entry has `try`, its initiator runs it and the others must wait.
    if (std::ranges::count(task->children, "try") > 0) continue;
    if (OutlastedClient(check.findings(), position.since_ms)) unclaimed[task].push_back(&position);
  }
  for (const auto& [task, positions] : unclaimed) {
    CheckGoneHostNames(check, *task, positions);
    AddUnclaimed(check, *task, positions);
  }
}

}  // namespace zkch
