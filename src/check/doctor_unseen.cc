// What keeps a report without findings from being an all-clear.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/queue_sample.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

void AddUnjudgedWork(const DoctorFindings& findings, std::vector<std::string>& unseen) {
  const UnjudgedWork& work = findings.unjudged;
  std::vector<std::string> counts;
  if (work.young_entries > 0)
    counts.push_back(Count(work.young_entries, "queue entry", "queue entries"));
  if (work.young_mutations > 0) counts.push_back(Count(work.young_mutations, "mutation"));
  if (work.young_quorums > 0) counts.push_back(Count(work.young_quorums, "quorum insert"));
  if (!counts.empty()) {
    unseen.push_back(
        fmt::format("Unfinished, but younger than {}: {}. Lower --stuck-after to judge them.",
                    FormatAge(findings.options().stuck_after), Join(counts)));
  }
  if (work.tables_being_dropped > 0) {
    unseen.push_back(Count(work.tables_being_dropped, "table") +
                     " that a server is dropping just now.");
  }
  if (!work.long_queues.empty()) {
    unseen.push_back(fmt::format(
        "{} of {}, which were counted but not checked one by one. Older ones of the same sort "
        "were. To check all, with 2 KiB of memory for each, add --max-entries {}.",
        Count(work.omitted_entries, "entry", "entries"), JoinSome(work.long_queues),
        work.longest_queue));
  }
  if (!work.long_logs.empty()) {
    unseen.push_back(fmt::format(
        "Most of {}. Of a log of over {} entries, only the newest and those that a replica copies "
        "next are read. zkch log shows all.",
        JoinSome(work.long_logs), Table::kMaxListedLogEntries));
  }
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

void NoteUnjudgedWork(DoctorFindings& findings, const Table& table) {
  if (!findings.options().AsksAbout(table.path)) return;
  UnjudgedWork& work = findings.unjudged;
  work.tables_being_dropped += table.being_dropped ? 1 : 0;
  if (!table.block_numbers) return;
  const auto young = [&](const auto& node) { return !findings.Stuck(node.stat.ctime_ms); };
  std::optional<std::string> finished;
  for (const Replica& replica : table.replicas) {
    if (replica.omitted) {
      work.omitted_entries += replica.omitted->count;
      work.longest_queue = std::max(work.longest_queue, QueueLength(replica));
      work.long_queues.push_back(replica.path + "/queue");
    }
    if (!replica.active) continue;
    work.young_entries += static_cast<uint64_t>(std::ranges::count_if(*replica.queue, young));
    if (replica.omitted) work.young_entries += replica.omitted->young;
    if (!finished || *replica.mutation_pointer < *finished) finished = replica.mutation_pointer;
  }
  for (const MutationNode& node : *table.mutations)
    work.young_mutations += finished && node.name > *finished && young(node) ? 1 : 0;
  work.young_quorums += static_cast<uint64_t>(std::ranges::count_if(*table.quorums, young));
  if (table.log_is_partial) work.long_logs.push_back(table.path + "/log");
}

std::vector<std::string> WhatWasNotSeen(const DoctorFindings& findings) {
  std::vector<std::string> unseen;
  AddUnjudgedWork(findings, unseen);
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
