// Names under which several servers take DDL tasks.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_ddl_checks.h"
#include "zkch/keeper/path.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

bool IsLoopbackName(const std::string& host) {
  const std::string name = Lower(host);
  return name == "localhost" || name.starts_with("localhost.") || name == "::1" ||
         name == "[::1]" ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
}

// The registrations beside one queue that have one port, and are not loopback names.
struct NamedServers {
  std::set<const Server*> servers;
  std::vector<std::string> unregistered;  // Those of their hosts that have no `active`.
};

struct IdentityFacts {
  std::map<std::pair<std::string_view, uint16_t>, NamedServers> named;  // By folder and port.
  std::map<std::string, std::set<std::string>> uuids;  // Of the running servers that give a name.
  std::map<std::string, size_t> owed;                  // Unfinished tasks by host.
};

IdentityFacts GatherIdentityFacts(const DoctorFindings& findings) {
  IdentityFacts facts;
  const Cluster& cluster = findings.cluster();
  for (const HostRegistration& node : cluster.registrations) {
    const absl::StatusOr<HostId> id = ParseHostId(node.host);
    const Server* server = findings.ownership().servers().OfTaskHost(node.host);
    if (!node.server_uuid.empty()) facts.uuids[node.host].insert(node.server_uuid);
    if (!id.ok() || IsLoopbackName(id->host) || findings.ownership().StatedGone(server)) continue;
    NamedServers& named = facts.named[{ParentPath(node.path), id->port}];
    named.servers.insert(server);
    if (!node.active) named.unregistered.push_back(node.host);
  }
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) {
      if (!replica.address || replica.active_uuid.empty()) continue;
      facts.uuids[ToString(HostId{replica.address->host, replica.address->tcp_port})].insert(
          replica.active_uuid);
    }
  }
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      for (const std::string& host : task.OwedBy()) ++facts.owed[host];
    }
  }
  return facts;
}

void AddLoopbackIdentity(DoctorFindings& findings, const HostRegistration& node,
                         const NamedServers& named, size_t owed) {
  const std::string name = DisplayHost(node.host);
  // ClickHouse's default configuration has such a cluster, so by itself it is no fault.
  const bool harms = owed > 0 || (node.active && !named.unregistered.empty());
  Finding& finding = findings.Add("shared-identity", node.path,
                                  harms ? Severity::kWarning : Severity::kInfo, kDdlHeading,
                                  fmt::format("{} each take {} for their own name.",
                                              Count(named.servers.size(), "server"), name));
  const Server* holder = findings.ownership().servers().OfTaskHost(node.host);
  finding.evidence = {fmt::format(
      "Only the one that holds this node runs the tasks that list that name, whoever sent them. {}",
      node.active && holder != nullptr ? "That is " + holder->label() + " now."
                                       : "None holds it now.")};
  if (owed > 0) finding.evidence.push_back(fmt::format("It owes {}.", Count(owed, "task")));
  const RemedyStep rename = ManualStep(
      Effect::kChanges,
      fmt::format("On every server, take {} out of remote_servers, or put the server's own name in "
                  "its place. The default configuration has it in the cluster `default`.",
                  name));
  if (!harms) {
    finding.otherwise = {{"ON CLUSTER is used with a cluster that lists it", {rename}}};
    return;
  }
  finding.steps = {rename};
  if (node.active && !named.unregistered.empty()) {
    finding.evidence.push_back(
        fmt::format("The DDL worker of {} has not registered. In some releases it cannot start "
                    "while another server holds this node.",
                    JoinSome(DisplayHosts(named.unregistered))));
    for (const std::string& host : named.unregistered)
      finding.steps.push_back(StartTaskHostStep(host));
  } else {
    finding.steps.push_back(
        ManualStep(Effect::kChanges,
                   "Restart the server that should run its tasks, so that it takes the node."));
  }
  if (!node.active || holder == nullptr) return;
  // A server claims every node in this folder that names it, whatever its configuration says.
  finding.otherwise = {
      {fmt::format("a server's log still names this node, and {} can be stopped for a moment",
                   holder->label()),
       {ManualStep(Effect::kChanges,
                   fmt::format("Stop {}, and let its session end.", holder->label())),
        ZkchStep(findings.options(), Effect::kChanges,
                 {"zkch", "rm", node.path, "--accept", "raw-edit"}),
        ManualStep(Effect::kChanges, fmt::format("Start {} again.", holder->label()))}}};
}

void AddCopiedIdentity(DoctorFindings& findings, const HostRegistration& node,
                       const std::set<std::string>& uuids) {
  const std::string name = DisplayHost(node.host);
  Finding& finding = findings.Add(
      "shared-identity", node.path, Severity::kWarning, kDdlHeading,
      fmt::format("{} call themselves {}.", Count(uuids.size(), "running server"), name));
  finding.evidence = {fmt::format("Their UUIDs are {}.", JoinSome({uuids.begin(), uuids.end()})),
                      "Once one has recorded its result for a task, the others skip it."};
  finding.steps = {ManualStep(
      Effect::kChanges,
      "Find them with SELECT serverUUID(). Give each a name of its own, in interserver_http_host "
      "and in remote_servers, and restart those that you renamed.")};
}

}  // namespace

void CheckIdentities(DoctorFindings& findings) {
  if (findings.cluster().registrations.empty()) return;
  IdentityFacts facts = GatherIdentityFacts(findings);
  for (const HostRegistration& node : findings.cluster().registrations) {
    const absl::StatusOr<HostId> id = ParseHostId(node.host);
    if (!id.ok() || findings.cluster().FindGapIn(node.path) != nullptr) continue;
    const NamedServers& named = facts.named[{ParentPath(node.path), id->port}];
    if (facts.uuids[node.host].size() > 1) {
      AddCopiedIdentity(findings, node, facts.uuids[node.host]);
    } else if (IsLoopbackName(id->host) && named.servers.size() > 1) {
      AddLoopbackIdentity(findings, node, named, facts.owed[node.host]);
    }
  }
}

}  // namespace zkch
