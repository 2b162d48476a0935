#include "repair/like_hosts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/phrases.h"
#include "check/refusals.h"

namespace zkch {
namespace {

// Lists them as skipped, and counts them in words. Empty if there is nothing.
std::string SkipBelongings(const Ownership& ownership, const Server& server, Plan& plan) {
  const Servers& servers = ownership.servers();
  const auto skip = [&](const std::string& path, std::string_view how) -> size_t {
    if (!ownership.options().Covers(path)) return 0;
    plan.skipped.push_back(MakeRefusal(
        refusal::kUncertainOwner, path,
        fmt::format("It {} {}, whose name only resembles this host's.", how, server.label())));
    return 1;
  };
  size_t replicas = 0;
  const auto skip_replicas = [&](const auto& owners) {
    for (const auto& owner : owners) {
      for (const auto& replica : owner.replicas) {
        if (!replica.active && servers.Of(replica) == &server)
          replicas += skip(replica.path, "was last used by");
      }
    }
  };
  skip_replicas(ownership.cluster().tables);
  skip_replicas(ownership.cluster().databases);

  size_t tasks = 0;
  const auto is_it = [&](const std::string& host) { return servers.OfTaskHost(host) == &server; };
  for (const DdlQueue& queue : ownership.cluster().queues) {
    if (queue.database_log || server.alive()) continue;
    for (const DdlTask& task : queue.tasks) {
      if (std::ranges::any_of(task.OwedBy(), is_it)) tasks += skip(task.path, "waits for");
    }
  }
  std::vector<std::string> counts;
  if (replicas > 0) counts.push_back(Count(replicas, "replica"));
  if (tasks > 0) counts.push_back(Count(tasks, "task"));
  return Join(counts, " and ");
}

std::string DropHostCommand(const Request& request, const std::vector<HostAlias>& aliases) {
  std::vector<std::string> words{"drop-host", ToString(request.hosts.front())};
  words.insert(words.end(), request.check.paths.begin(), request.check.paths.end());
  // A waiver to lose data was given for what this plan shows, and not for the rest.
  for (const Waiver& waiver : request.waivers) {
    if (waiver.risk == Risk::kOwnerAlive) words.insert(words.end(), {"--accept", ToString(waiver)});
  }
  CheckOptions options = request.check;
  std::ranges::copy(aliases, std::back_inserter(options.evidence.aliases));
  return CommandWithEvidence(options, "zkch", words);
}

}  // namespace

void ReportLeftUnderLikeNames(const Ownership& ownership, const std::set<const Server*>& named,
                              Plan& plan) {
  for (const Server* server : named) {
    bool left = false;
    for (const Server& other : ownership.servers().all()) {
      if (named.contains(&other) || std::ranges::count(server->like_names, other.label()) == 0)
        continue;
      const std::string belongings = SkipBelongings(ownership, other, plan);
      if (belongings.empty()) continue;
      left = true;
      plan.notes.push_back(fmt::format(
          "This leaves {} under the name {}, which {} the same server.", belongings, other.label(),
          server->confirming_aliases.empty() ? "may or may not be" : "is probably"));
    }
    if (!left) continue;
    if (server->confirming_aliases.empty()) {
      plan.next.push_back(
          {"Several names are alike. Look at them, then say with --host-alias "
           "which are one server",
           Command(plan.request.check, "zkch", {"hosts"})});
    } else {
      plan.next.push_back({"If it is the same server, this removes what is left too",
                           DropHostCommand(plan.request, server->confirming_aliases)});
    }
  }
}

}  // namespace zkch
