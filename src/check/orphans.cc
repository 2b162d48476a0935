#include "zkch/check/orphans.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "check/leftovers.h"
#include "check/phrases.h"

namespace zkch {
namespace {

std::vector<NextStep> NextSteps(const CheckOptions& options, const Leftovers& leftovers) {
  std::set<std::pair<std::string, std::string>> wanted;
  for (const Finding& finding : leftovers.findings) {
    for (auto [item, end] = leftovers.wanted.equal_range(finding.path); item != end; ++item) {
      wanted.insert(item->second);
    }
  }
  std::vector<NextStep> steps;
  // One statement to a command: pasting must not vouch for several servers at once.
  for (const auto& [flag, value] : wanted) {
    if (steps.size() == 3) break;
    if (flag == "--inventory") {
      if (!options.evidence.answers.empty()) continue;  // The gaps say why it did not answer.
      steps.push_back({fmt::format("To settle those of {0}, add --clickhouse URL; or run there the "
                                   "query that this prints, save "
                                   "its JSONEachRow, and add --inventory {0}=FILE",
                                   value),
                       "zkch inventory-sql"});
      continue;
    }
    std::vector<std::string> words = options.paths;
    words.insert(words.end(), {flag, value});
    steps.push_back({flag == "--gone-host"
                         ? fmt::format("Only if {} will never return", value)
                         : fmt::format("Only if no server owns a replica named {}", value),
                     CommandWithEvidence(options, "zkch-orphans", words)});
  }
  if (std::ranges::count(leftovers.findings, Verdict::kOrphan, &Finding::verdict) > 0) {
    std::vector<std::string> words = options.paths;
    words.insert(words.begin(), "clean");
    steps.push_back({"To see a plan that removes the orphans (it changes nothing)",
                     CommandWithEvidence(options, "zkch", words)});
  }
  if (steps.empty() && !leftovers.findings.empty()) {
    steps.push_back({"To look at the first of them",
                     Command(options, "zkch", {"ls", leftovers.findings.front().path})});
  }
  return steps;
}

void NoteWhatIsOpen(const CheckOptions& options, const Leftovers& asked_about, Report& report) {
  if (!asked_about.unjudged.empty()) {
    report.unseen.push_back(fmt::format(
        "Whether the tables of {} still exist: Keeper does not say which servers have them. Add "
        "--clickhouse URL or an --inventory, or give the path.",
        JoinSome(asked_about.unjudged, 3)));
  }
  report.next = NextSteps(options, asked_about);
}

// The table's orphans, if they are to be reported.
std::optional<ReplicaList> ReportedOrphans(const Ownership& ownership, const Table& table) {
  const CheckOptions& options = ownership.options();
  if (table.being_dropped) return std::nullopt;
  ReplicaList orphans = OrphanReplicas(ownership, table);
  const auto reported = [&](const Replica* replica) {
    return options.AsksAbout(table.active_replicas() == 0 ? table.path : replica->path);
  };
  const bool goes = orphans.size() == table.replicas.size();
  if (goes ? !options.AsksAbout(table.path) : std::ranges::none_of(orphans, reported))
    return std::nullopt;
  return orphans;
}

Leftovers AskedAbout(const Ownership& ownership, Leftovers leftovers) {
  std::erase_if(leftovers.findings, [&](const Finding& f) {
    return !ownership.options().AsksAbout(f.path) ||
           (f.verdict == Verdict::kOwned && !ownership.options().include_owned);
  });
  std::ranges::sort(leftovers.findings, {},
                    [](const Finding& f) { return std::tie(f.path, f.kind); });
  return leftovers;
}

}  // namespace

bool HoldBack(const Ownership& ownership, const std::optional<Refusal>& obstacle, Finding& finding,
              Leftovers& out) {
  if (!obstacle || finding.verdict != Verdict::kOrphan) return false;
  finding.verdict = Verdict::kSuspect;
  finding.evidence.push_back(obstacle->reason);
  finding.otherwise.clear();
  if (obstacle->code == refusal::kTooYoung) {
    finding.steps = {ManualStep(Effect::kReads, "Look again later: a CREATE may be under way.")};
  } else {
    finding.steps = {
        ZkchStep(ownership.options(), Effect::kReads, {"zkch", "show", obstacle->path},
                 "Find out whose this is. zkch removes nothing around it while it is there.")};
  }
  out.obstacles.emplace(finding.path, MakeRefusal(obstacle->code, finding.path, obstacle->reason));
  return true;
}

Leftovers LeftoversOutsideTables(const Ownership& ownership, size_t listed_tasks) {
  Leftovers leftovers{.listed_tasks = listed_tasks};
  FindDatabaseReplicaLeftovers(ownership, leftovers);
  FindDatabaseLeftovers(ownership, leftovers);
  FindTaskLeftovers(ownership, leftovers);
  FindNodeLeftovers(ownership, leftovers);
  FindTreeLeftovers(ownership, leftovers);
  return leftovers;
}

Leftovers FindLeftovers(const Ownership& ownership) {
  Leftovers leftovers = LeftoversOutsideTables(ownership);
  for (const Table& table : ownership.cluster().tables)
    FindTableLeftovers(ownership, table, leftovers);
  return AskedAbout(ownership, std::move(leftovers));
}

absl::Status CheckInventories(const Cluster& cluster, const CheckOptions& options) try {
  return options.evidence.inventories.empty() ? absl::OkStatus()
                                              : Ownership(cluster, options).claims().status();
} catch (...) {
  return CaughtException();
}

Report BeginReport(const Ownership& ownership) {
  const Cluster& cluster = ownership.cluster();
  Report report;
  report.gaps = cluster.gaps;
  AddAnswerGaps(ownership.servers(), ownership.options().evidence, report);
  report.warnings = ownership.Warnings();
  for (const Gap& gap : cluster.not_understood) {
    report.warnings.push_back(
        fmt::format("{} is not understood in full: it {}.", gap.path, gap.reason));
  }
  report.tables = cluster.tables.size();
  report.databases = cluster.databases.size();
  for (const Table& table : cluster.tables) report.replicas += table.replicas.size();
  for (const DdlQueue& queue : cluster.queues) report.tasks += queue.tasks.size();

  report.contradictions = ownership.Contradictions();
  return report;
}

void AddWhatIsOpen(const Ownership& ownership, Leftovers leftovers, Report& report) {
  NoteWhatIsOpen(ownership.options(), AskedAbout(ownership, std::move(leftovers)), report);
}

Report FindOrphans(const Cluster& cluster, const CheckOptions& options) {
  const Ownership ownership(cluster, options);
  Report report = BeginReport(ownership);
  if (!report.contradictions.empty()) return report;
  Leftovers leftovers = FindLeftovers(ownership);
  NoteWhatIsOpen(options, leftovers, report);
  report.findings = std::move(leftovers.findings);
  WriteRemedies(report.findings);
  return report;
}

std::optional<DetailRequest> DetailsOfOrphans(const Ownership& ownership, const Table& table) {
  const std::optional<ReplicaList> orphans = ReportedOrphans(ownership, table);
  if (!orphans || orphans->empty()) return std::nullopt;
  return CoverageWithout(ownership, table, *orphans).needs;
}

std::optional<DetailRequest> DetailsOfWholeTrees(const Ownership& ownership) {
  const Cluster& cluster = ownership.cluster();
  const CheckOptions& options = ownership.options();
  DetailRequest whole;
  const auto inspect = [&](const std::string& path) {
    if (!cluster.inspections.contains(path)) whole.inspect.push_back(path);
  };
  for (const Table& table : cluster.tables) {
    const std::optional<ReplicaList> orphans = ReportedOrphans(ownership, table);
    if (!orphans) continue;
    const bool goes = orphans->size() == table.replicas.size();
    if (goes) inspect(table.path);
    whole.locks_outside_root |= goes && !cluster.lock_search_gaps;
    for (const Replica* replica : *orphans) inspect(replica->path);
  }
  for (const Database& database : cluster.databases) {
    if (!options.AsksAbout(database.path)) continue;
    const std::vector<const DatabaseReplica*> orphans = OrphanReplicas(ownership, database);
    if (orphans.size() == database.replicas.size()) inspect(database.path);
    for (const DatabaseReplica* replica : orphans) inspect(replica->path);
  }
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      if (queue.database_log || !options.AsksAbout(task.path)) continue;
      if (task.tombstone() ||
          (!options.evidence.gone_hosts.empty() && ownership.OwedOnlyBySilentHosts(task) &&
           ownership.OwedByOthers(task).empty())) {
        inspect(task.path);
      }
    }
  }
  std::ranges::for_each(TreesToInspect(ownership), inspect);
  if (whole.inspect.empty() && !whole.locks_outside_root) return std::nullopt;
  return whole;
}

std::vector<DetailRequest> DetailsForLeftovers(const Ownership& ownership) {
  std::vector<DetailRequest> requests;
  for (const Table& table : ownership.cluster().tables) {
    if (auto needs = DetailsOfOrphans(ownership, table)) requests.push_back(*std::move(needs));
  }
  if (auto whole = DetailsOfWholeTrees(ownership)) requests.push_back(*std::move(whole));
  return requests;
}

std::vector<DetailRequest> DetailsForOrphans(const Cluster& cluster, const CheckOptions& options) {
  return DetailsForLeftovers(Ownership(cluster, options));
}

}  // namespace zkch
