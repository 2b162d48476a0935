// Hosts of a cluster that would not get to a new task.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_ddl.h"
#include "check/phrases.h"
#include "check/preflight_checks.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

// distributed_ddl_task_timeout: a host that has stood still this long would outwait the client.
constexpr absl::Duration kTaskTimeout = absl::Seconds(180);
constexpr const char* kHostsHeading = "The cluster's hosts";

ClusterHosts HostsOfCluster(Objections& out, const std::string& name,
                            const PreflightOptions& options) {
  ClusterHosts hosts;
  std::set<std::string> matched;
  for (const auto& [cluster, members] : options.clusters) {
    if (!FitsPattern(name, cluster)) continue;
    matched.insert(cluster);
    for (const HostId& member : members) hosts.insert(ToString(member));
  }
  std::map<std::string, const DdlTask*> newest;
  for (const DdlQueue& queue : out.cluster().queues) {
    for (const DdlTask& task : queue.tasks) {
      if (!task.entry || task.entry->hosts.empty() || queue.database_log) continue;
      const std::string cluster = Summarize(task.entry->query).cluster;
      if (matched.contains(cluster) || !FitsPattern(name, cluster)) continue;
      const DdlTask*& known = newest[cluster];
      if (known == nullptr || known->stat.czxid <= task.stat.czxid) known = &task;
    }
  }
  for (const auto& [cluster, task] : newest) {
    matched.insert(cluster);
    hosts.insert(task->entry->hosts.begin(), task->entry->hosts.end());
    out.Unseen(
        fmt::format("The hosts of cluster {} are those of {}, {} old; later changes are not known.",
                    cluster, task->name, FormatAge(out.cluster().Age(task->stat.ctime_ms))));
  }
  if (matched.empty()) {
    out.Unseen(fmt::format(
        "No task in the queue is on cluster {}, so its hosts are not known and were not checked.",
        name));
  } else if (!matched.contains(name)) {
    out.Unseen(fmt::format("Only servers know the value of {}; it was taken to be any of: {}.",
                           name, JoinSome({matched.begin(), matched.end()})));
  }
  return hosts;
}

// A server without replicated tables has no ephemeral node while it is idle, so silence alone does
// not show it to be down. These do: places where it would have one.
std::map<const Server*, std::string> MissingSigns(const Ownership& ownership) {
  std::map<const Server*, std::string> missing;
  const auto add = [&](const Server* server, const std::string& path) {
    if (server != nullptr && !server->alive()) missing.emplace(server, path);
  };
  for (const HostRegistration& node : ownership.cluster().registrations)
    add(ownership.servers().OfTaskHost(node.host), node.path);
  for (const Table& table : ownership.cluster().tables) {
    for (const Replica& replica : table.replicas)
      add(ownership.servers().Of(replica), replica.path);
  }
  for (const Database& database : ownership.cluster().databases) {
    for (const DatabaseReplica& replica : database.replicas)
      add(ownership.servers().Of(replica), replica.path);
  }
  return missing;
}

void ObjectToDeadHosts(Objections& out, const std::string& name, const ClusterHosts& hosts) {
  const std::map<const Server*, std::string> missing = MissingSigns(out.ownership());
  std::vector<std::string> unknown;
  for (const std::string& host : hosts) {
    const Server* server = out.ownership().servers().OfTaskHost(host);
    if (server != nullptr && server->alive()) continue;
    const auto sign = missing.find(server);
    if (sign == missing.end() || out.cluster().FindGapHidingLife() != nullptr) {
      unknown.push_back(DisplayHost(host));
      continue;
    }
    out.Add(
        {.kind = "dead-host",
         .path = sign->second,
         .summary = fmt::format("{}, a host of cluster {}, shows no sign of life.",
                                DisplayHost(host), name),
         .evidence = {fmt::format("Nothing of it is active, this node included; {}.",
                                  out.ownership().LastSeen(*server)),
                      "It blocks no other host, but the client waits for it until its timeout."},
         .group = kHostsHeading,
         .steps = {ManualStep(Effect::kChanges, fmt::format("Start {} again.", DisplayHost(host)))},
         .otherwise = {
             {DisplayHost(host) + " will never return",
              {ManualStep(Effect::kChanges, "Take it out of remote_servers on every server.")}}}});
  }
  if (unknown.empty()) return;
  out.Unseen(
      fmt::format("Keeper does not show whether these hosts are up: {}. If replicas know them by "
                  "other names, give --host-alias.",
                  JoinSome(unknown)));
}

bool IsExecuting(const DdlTask& task, const std::string& host) {
  return std::ranges::count(task.executing, host, &TaskExecutor::host) > 0;
}

// The doctor's findings on the queue, where they concern these hosts.
void ObjectToQueue(Objections& out, const DdlQueue& queue, const ClusterHosts& hosts) {
  CheckOptions options = out.ownership().options();
  options.stuck_after = std::min(options.stuck_after, kTaskTimeout);
  const Ownership ownership(out.cluster(), options);
  DoctorFindings findings(ownership);
  CheckDdlProgress(findings, queue);
  std::set<std::string> reported;
  for (Finding& finding : findings.Take()) {
    const bool blocked = finding.kind == "ddl-blocked";
    if (!blocked && finding.kind != "ddl-unclaimed") continue;
    const DdlTask& task = *out.cluster().FindTask(finding.path);
    const auto held_up = [&](const std::string& host) {
      return hosts.contains(host) && (task.tombstone() || IsExecuting(task, host) == blocked);
    };
    if (std::ranges::none_of(task.OwedBy(), held_up)) continue;
    reported.insert(task.path);
    finding.evidence.emplace_back("A new task would wait behind it there.");
    finding.group = kHostsHeading;
    out.Add(std::move(finding));
  }
  for (const DdlTask& task : queue.tasks) {
    std::vector<std::string> busy = task.OwedBy();
    std::erase_if(
        busy, [&](const auto& host) { return !hosts.contains(host) || !IsExecuting(task, host); });
    if (busy.empty() || reported.contains(task.path)) continue;
    out.Add({.kind = "ddl-busy",
             .path = task.path,
             .severity = Severity::kInfo,
             .summary = fmt::format("A new task would wait on {} for one that is running: {}",
                                    JoinSome(DisplayHosts(busy)), QueryOf(task)),
             .group = kHostsHeading});
  }
}

// With the other ids under which tasks list the same servers.
ClusterHosts IdsInQueue(const Servers& servers, const DdlQueue& queue, const ClusterHosts& hosts) {
  ClusterHosts ids = hosts;
  std::set<const Server*> members;
  for (const std::string& host : hosts) members.insert(servers.OfTaskHost(host));
  members.erase(nullptr);
  for (const DdlTask& task : queue.tasks) {
    for (const std::string& host : task.OwedBy()) {
      if (members.contains(servers.OfTaskHost(host))) ids.insert(host);
    }
  }
  return ids;
}

}  // namespace

ClusterHosts CheckClusterHosts(Objections& out, const std::string& cluster_name,
                               const PreflightOptions& options) {
  ClusterHosts hosts = HostsOfCluster(out, cluster_name, options);
  ObjectToDeadHosts(out, cluster_name, hosts);
  for (const DdlQueue& queue : out.cluster().queues) {
    if (!queue.database_log)
      ObjectToQueue(out, queue, IdsInQueue(out.ownership().servers(), queue, hosts));
  }
  return hosts;
}

}  // namespace zkch
