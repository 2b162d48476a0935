#include "zkch/check/doctor.h"

#include <algorithm>

#include "check/answers_pass.h"
#include "check/block_counters.h"
#include "check/doctor_checks.h"
#include "check/doctor_ddl.h"
#include "check/doctor_stages.h"
#include "check/ensemble_health.h"
#include "check/leftovers.h"
#include "check/like_names.h"
#include "check/phrases.h"
#include "check/restarts.h"
#include "check/schema_versions.h"
#include "zkch/check/orphans.h"

namespace zkch {
namespace {

bool WorthChecking(const Table& table) { return !table.being_dropped && !table.replicas.empty(); }

void CheckTable(DoctorFindings& findings, const Table& table) {
  if (!table.being_dropped) CheckInventoriedReplicas(findings, table);
  // With a list missing, a part or a counter would seem absent.
  const Gap* gap = findings.cluster().FindGapIn(table.path);
  if (!WorthChecking(table) || !table.block_numbers || gap != nullptr) return;
  for (const auto check :
       {CheckHeavyLog, CheckLostReplicas, CheckPinnedLog, CheckFetches, CheckIntersections,
        CheckSchemas, CheckMutations, CheckMerges, CheckLag, CheckQuorums, CheckCounters,
        CheckBlockCounters, CheckUntrimmedLog, CheckPartitions, NoteAltersToCome}) {
    check(findings, table);
  }
}

void CheckMembers(DoctorFindings& findings, const MemberComparison& members) {
  for (Finding& finding : EnsembleFindings(members)) {
    Finding& added = findings.Add(finding.kind, finding.path, finding.severity, finding.group, "");
    added = std::move(finding);
  }
}

// Only the findings asked about, with the causes that explain them.
void KeepAskedAbout(const CheckOptions& options, std::vector<Finding>& findings) {
  std::map<FindingId, const Finding*> by_id;
  for (const Finding& finding : findings) by_id[{finding.kind, finding.path}] = &finding;
  for (Finding& finding : findings) {
    if (finding.cause && !by_id.contains(*finding.cause)) finding.cause.reset();
  }
  std::set<FindingId> kept;
  for (const Finding& finding : findings) {
    // Another finding says the same of it, and more.
    const bool repeats = finding.verdict == Verdict::kOwned && finding.cause;
    if (!options.AsksAbout(finding.path) || (repeats && !options.include_owned)) continue;
    std::optional<FindingId> id = FindingId{finding.kind, finding.path};
    while (id && kept.insert(*id).second) id = by_id.at(*id)->cause;
  }
  std::erase_if(findings, [&](const Finding& f) { return !kept.contains({f.kind, f.path}); });
}

std::optional<NextStep> LookCloser(const Cluster& cluster, const CheckOptions& options,
                                   const std::vector<Finding>& findings) {
  const auto worst = std::ranges::max_element(findings, {}, &Finding::severity);
  if (worst == findings.end() || worst->severity == Severity::kInfo) return std::nullopt;
  if (worst->kind == "missing-in-keeper" || worst->kind == "ensemble-unhealthy")
    return std::nullopt;
  for (const Table& table : cluster.tables) {
    if (worst->path != table.path && !worst->path.starts_with(table.path + "/")) continue;
    const char* view = worst->kind == "mutation-stuck" ? "mutations" : "replicas";
    return NextStep{"To look closer", Command(options, "zkch", {view, table.path})};
  }
  return NextStep{"To look closer",
                  Command(options, "zkch", {worst->kind.starts_with("ddl-") ? "ddl" : "hosts"})};
}

// For each server of which several findings ask changes.
std::vector<NextStep> OfferScripts(const CheckOptions& options,
                                   const std::vector<Finding>& findings) {
  constexpr size_t kScriptsOffered = 3;
  std::map<std::string, std::set<const Finding*>> by_host;
  for (const Finding& finding : findings) {
    for (const RemedyStep& step : finding.steps) {
      if (!step.host.empty() && step.effect != Effect::kReads) by_host[step.host].insert(&finding);
    }
  }
  std::vector<NextStep> scripts;
  for (const auto& [host, asking] : by_host) {
    if (asking.size() < 2 || scripts.size() == kScriptsOffered) continue;
    scripts.push_back({"For all the SQL that is asked of " + host,
                       CommandWithEvidence(options, "zkch", {"script", host})});
  }
  return scripts;
}

DetailRequest FirstDetails(const Table& table) {
  DetailRequest request{.table = table.path,
                        .parts = true,
                        .log_names = true,
                        .mutations = true,
                        .schemas = true,
                        .quorums = true,
                        .block_numbers = true,
                        .hash_sizes = true,
                        .sample_long_log = true};
  for (const Replica& replica : table.replicas) request.queues.push_back(replica.name);
  return request;
}

// What only a table in trouble needs.
DetailRequest FurtherDetails(const Ownership& ownership, const Table& table) {
  DetailRequest request{.table = table.path,
                        .log = CountersNeedLog(table) || SchemasNeedLog(table)};
  // All else that a Coverage may ask for is loaded by now.
  const auto add = [&](const std::optional<DetailRequest>& needs) {
    if (!needs) return;
    request.log = true;
    request.queue_drops.insert(request.queue_drops.end(), needs->queue_drops.begin(),
                               needs->queue_drops.end());
  };
  add(DetailsOfOrphans(ownership, table));
  for (const Replica& replica : table.replicas) {
    request.log |= MayBeFailingToCopyLog(table, replica);
    // Its steps say what a removal would lose, which a logged drop may lessen.
    if (!replica.active || replica.lost) add(CoverageWithout(ownership, table, {&replica}).needs);
    if (!replica.active) continue;
    for (const LogNode& node : *replica.queue) {
      if (!IsStuckMerge(ownership.cluster(), ownership.options(), node)) continue;
      request.log = true;
      for (const std::string& part : node.entry.source_parts) {
        if (replica.part_stats.contains(part) || !std::ranges::binary_search(*replica.parts, part))
          continue;
        request.part_stats.emplace_back(replica.name, part);
      }
    }
  }
  request.log &= !table.log;
  return request;
}

}  // namespace

std::optional<DetailRequest> DetailsOfTable(const Ownership& ownership, const Table& table) {
  if (!WorthChecking(table) || !ownership.options().AsksAbout(table.path)) return std::nullopt;
  if (!table.block_numbers) return FirstDetails(table);
  DetailRequest request = FurtherDetails(ownership, table);
  if (!request.log && request.part_stats.empty() && request.queue_drops.empty())
    return std::nullopt;
  return request;
}

std::vector<DetailRequest> DetailsForDoctor(const Cluster& cluster, const CheckOptions& options) {
  const Ownership ownership(cluster, options);
  std::vector<DetailRequest> requests;
  for (const Table& table : cluster.tables) {
    if (auto request = DetailsOfTable(ownership, table)) requests.push_back(*std::move(request));
  }
  return requests.empty() ? DetailsForLeftovers(ownership) : requests;
}

Report Diagnose(const Cluster& cluster, const CheckOptions& options,
                const MemberComparison& members) {
  const Ownership ownership(cluster, options);
  Doctor doctor(ownership);
  for (const Table& table : cluster.tables) doctor.Examine(table);
  return doctor.Finish(members);
}

Doctor::Doctor(const Ownership& ownership)
    : ownership_(ownership),
      contradicted_(!ownership.Contradictions().empty()),
      findings_(ownership) {}

// Also those that were not asked about: a cause may lie outside the options' paths.
void Doctor::Adopt(Leftovers found) {
  leftovers_.wanted.merge(found.wanted);
  std::ranges::move(found.unjudged, std::back_inserter(leftovers_.unjudged));
  for (Finding& finding : found.findings) {
    leftovers_.findings.push_back(
        {.kind = finding.kind, .path = finding.path, .verdict = finding.verdict});
    findings_.Adopt(std::move(finding));
  }
}

void Doctor::Examine(const Table& table) {
  if (contradicted_) return;
  Leftovers found;
  FindTableLeftovers(ownership_, table, found);
  Adopt(std::move(found));
  CheckTable(findings_, table);
  NoteUnjudgedWork(findings_, table);
}

void Doctor::DropDetails(Table& table) {
  if (!table.block_numbers) return;
  const CheckOptions& options = ownership_.options();
  if (!split_tables_) split_tables_ = SplitTables(ownership_);
  if (!answer_needs_) answer_needs_.emplace(options);
  if (split_tables_->contains(&table) || answer_needs_->NeedsDetailsOf(table)) return;

  // A DDL task may wait for a stuck mutation.
  std::vector<MutationNode> stuck;
  for (MutationNode& node : *table.mutations) {
    if (findings_.Find(table.path + "/mutations/" + node.name, {"mutation-stuck"}))
      stuck.push_back(std::move(node));
  }
  // A difference between the servers' columns counts only if no ALTER is under way.
  std::vector<std::optional<Schema>*> places;
  if (!options.evidence.answers.empty()) {
    places.push_back(&table.schema);
    for (Replica& replica : table.replicas) places.push_back(&replica.schema);
  }
  std::vector<std::optional<Schema>> schemas(places.size());
  for (size_t i = 0; i < places.size(); ++i) schemas[i].swap(*places[i]);
  table.DropDetails();
  for (size_t i = 0; i < places.size(); ++i) schemas[i].swap(*places[i]);
  if (!stuck.empty()) table.mutations = std::move(stuck);
}

Report Doctor::Finish(const MemberComparison& members) {
  const Cluster& cluster = ownership_.cluster();
  const CheckOptions& options = ownership_.options();
  const Ownership& ownership = ownership_;
  DoctorFindings& findings = findings_;
  Report report = BeginReport(ownership);
  for (const std::string& reason : members.unreachable) {
    report.warnings.push_back("One server was not compared with the others: " + reason);
  }
  if (!report.contradictions.empty()) return report;

  Adopt(LeftoversOutsideTables(ownership, ownership.options().max_alike_tasks));
  AddWhatIsOpen(ownership, std::move(leftovers_), report);
  CheckMembers(findings, members);
  CheckDropsOverLiveReplicas(findings);
  CheckSplitTables(findings);
  CheckDdl(findings);
  CheckMissingReplicas(findings);
  CheckMissingKeeperMaps(findings);
  CheckSizes(findings);
  CheckOtherTrees(findings);
  ApplyAnswers(findings);
  GuardRestarts(findings);

  report.findings = findings.Take();
  KeepAskedAbout(options, report.findings);
  WriteRemedies(report.findings);
  std::ranges::move(WhatWasNotSeen(findings), std::back_inserter(report.unseen));
  std::ranges::move(UnseenOfMembers(members.ensemble), std::back_inserter(report.unseen));
  std::ranges::move(DescribeLikeNames(ownership.servers().all()),
                    std::back_inserter(report.unseen));
  // The next commands are about leftovers, and other findings may have explained them all.
  if (std::ranges::none_of(report.findings, [](const Finding& f) {
        return f.verdict && f.verdict != Verdict::kOwned && !f.cause;
      })) {
    report.next.clear();
  }
  std::ranges::move(OfferScripts(options, report.findings), std::back_inserter(report.next));
  if (const auto step = LookCloser(cluster, options, report.findings);
      step && report.next.empty()) {
    report.next.push_back(*step);
  }
  return report;
}

}  // namespace zkch
