// What keeps a report without findings from being an all-clear.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

void AddYoungWork(const DoctorFindings& findings, std::vector<std::string>& unseen) {
  uint64_t entries = 0;
  uint64_t mutations = 0;
  uint64_t quorums = 0;
  uint64_t drops = 0;
  const auto young = [&](const auto& node) { return !findings.Stuck(node.stat.ctime_ms); };
  for (const Table& table : findings.cluster().tables) {
    if (!findings.options().AsksAbout(table.path)) continue;
    drops += table.being_dropped ? 1 : 0;
    if (!table.block_numbers) continue;
    std::optional<std::string> finished;
    for (const Replica& replica : table.replicas) {
      if (!replica.active) continue;
      entries += static_cast<uint64_t>(std::ranges::count_if(*replica.queue, young));
      if (!finished || *replica.mutation_pointer < *finished) finished = replica.mutation_pointer;
    }
    for (const MutationNode& node : *table.mutations)
      mutations += finished && node.name > *finished && young(node) ? 1 : 0;
    quorums += static_cast<uint64_t>(std::ranges::count_if(*table.quorums, young));
  }
  std::vector<std::string> counts;
  if (entries > 0) counts.push_back(Count(entries, "queue entry", "queue entries"));
  if (mutations > 0) counts.push_back(Count(mutations, "mutation"));
  if (quorums > 0) counts.push_back(Count(quorums, "quorum insert"));
  if (!counts.empty()) {
    unseen.push_back(
        fmt::format("Unfinished, but younger than {}: {}. Lower --stuck-after to judge them.",
                    FormatAge(findings.options().stuck_after), Join(counts)));
  }
  if (drops > 0) unseen.push_back(Count(drops, "table") + " that a server is dropping just now.");
}

void AddServersNotAsked(const DoctorFindings& findings, std::vector<std::string>& unseen) {
  const std::vector<ServerInventory>& inventories = findings.options().evidence.inventories;
  const std::vector<ServerAnswers>& answers = findings.options().evidence.answers;
  std::vector<std::string> others;
  for (const Server& server : findings.ownership().servers().all()) {
    const auto its_own = [&](const auto& owner) { return server.Matches(owner.server); };
    // Why a server gave no answers is told apart.
    if (std::ranges::any_of(answers, its_own)) continue;
    if (!findings.ownership().StatedGone(&server) && server.may_be.empty() &&
        std::ranges::none_of(inventories, its_own)) {
      others.push_back(server.label());
    }
  }
  if (others.empty() && (!inventories.empty() || !answers.empty())) return;
  unseen.push_back(
      fmt::format("What only {}: errors, pending drops, and tables that Keeper has lost. Add "
                  "--clickhouse {}, or "
                  "an --inventory for each.",
                  inventories.empty() ? "the servers know" : JoinSome(others) + " can tell",
                  others.empty() ? "URL" : "'http://{host}:8123'"));
}

}  // namespace

std::vector<std::string> WhatWasNotSeen(const DoctorFindings& findings) {
  std::vector<std::string> unseen;
  AddYoungWork(findings, unseen);
  AddServersNotAsked(findings, unseen);
  if (const Names& counters = findings.doubtful_counters(); !counters.empty()) {
    unseen.push_back(
        fmt::format("The true value of {}, such as {}. Each seems low, as a healthy one does after "
                    "clickhouse-keeper-converter. To make sure of one, name it to zkch fix.",
                    Count(counters.size(), "block counter"), counters.front()));
  }
  if (std::ranges::any_of(findings.options().evidence.answers, [](const ServerAnswers& answers) {
        return answers.answered() && !answers.disagreements;
      })) {
    unseen.emplace_back(
        "Whether the servers have the parts that Keeper lists. That takes reading both twice, with "
        "--server and --clickhouse.");
  }
  const Cluster& cluster = findings.cluster();
  if (cluster.root != "/")
    unseen.push_back(fmt::format("What is outside --root {}.", cluster.root));
  if (!cluster.excluded.empty())
    unseen.push_back(fmt::format("What --exclude leaves out: {}.", Join(cluster.excluded)));
  return unseen;
}

}  // namespace zkch
