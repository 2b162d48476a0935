#include "zkch/check/doctor.h"

#include <algorithm>

#include "check/block_counters.h"
#include "check/doctor_checks.h"
#include "check/doctor_ddl.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "check/schema_versions.h"
#include "zkch/check/orphans.h"

namespace zkch {
namespace {

bool WorthChecking(const Table& table) { return !table.being_dropped && !table.replicas.empty(); }

void CheckTable(DoctorFindings& findings, const Table& table) {
  // With a list missing, a part or a counter would seem absent.
  const Gap* gap = findings.cluster().FindGapIn(table.path);
  if (!WorthChecking(table) || !table.block_numbers || gap != nullptr) return;
  for (const auto check : {CheckLostReplicas, CheckPinnedLog, CheckFetches, CheckQuorums,
                           CheckIntersections, CheckSchemas, CheckMutations, CheckMerges, CheckLag,
                           CheckCounters, CheckBlockCounters, CheckUntrimmedLog}) {
    check(findings, table);
  }
}

void CheckMembers(DoctorFindings& findings, const MemberComparison& members) {
  if (members.differences.empty()) return;
  Finding& finding =
      findings.Add("members-disagree", "/", Severity::kCritical, "The ensemble",
                   "The given servers do not hold the same tree, even after a sync.");
  finding.evidence = members.differences;
  finding.remedy = {
      "Check that the list names one ensemble, and that `srvr` shows one leader. ClickHouse "
      "servers "
      "that use different members see different states. zkch changes nothing until they agree."};
}

// Only the findings asked about, with the causes that explain them.
void KeepAskedAbout(const CheckOptions& options, std::vector<Finding>& findings) {
  std::map<FindingId, const Finding*> by_id;
  for (const Finding& finding : findings) by_id[{finding.kind, finding.path}] = &finding;
  std::set<FindingId> kept;
  for (const Finding& finding : findings) {
    if (!options.AsksAbout(finding.path) ||
        (finding.verdict == Verdict::kOwned && !options.include_owned))
      continue;
    std::optional<FindingId> id = FindingId{finding.kind, finding.path};
    while (id && kept.insert(*id).second) id = by_id.at(*id)->cause;
  }
  std::erase_if(findings, [&](const Finding& f) { return !kept.contains({f.kind, f.path}); });
}

std::optional<NextStep> LookCloser(const Cluster& cluster, const CheckOptions& options,
                                   const std::vector<Finding>& findings) {
  const auto worst = std::ranges::max_element(findings, {}, &Finding::severity);
  if (worst == findings.end() || worst->severity == Severity::kInfo) return std::nullopt;
  for (const Table& table : cluster.tables) {
    if (worst->path != table.path && !worst->path.starts_with(table.path + "/")) continue;
    const char* view = worst->kind == "mutation-stuck" ? "mutations" : "replicas";
    return NextStep{"To look closer", Command(options, "zkch", {view, table.path})};
  }
  return NextStep{"To look closer",
                  Command(options, "zkch", {worst->kind.starts_with("ddl-") ? "ddl" : "hosts"})};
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
DetailRequest FurtherDetails(const Cluster& cluster, const CheckOptions& options,
                             const Table& table) {
  DetailRequest request{.table = table.path,
                        .log = CountersNeedLog(table) || SchemasNeedLog(table)};
  for (const Replica& replica : table.replicas) {
    if (!replica.active) continue;
    request.log |= IsBehindLog(table, replica);
    for (const LogNode& node : *replica.queue) {
      if (!IsStuckMerge(cluster, options, node)) continue;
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

std::vector<DetailRequest> DetailsForDoctor(const Cluster& cluster, const CheckOptions& options) {
  std::vector<DetailRequest> requests;
  for (const Table& table : cluster.tables) {
    if (!WorthChecking(table) || !options.AsksAbout(table.path)) continue;
    DetailRequest request =
        table.block_numbers ? FurtherDetails(cluster, options, table) : FirstDetails(table);
    if (request.parts || request.log || !request.part_stats.empty())
      requests.push_back(std::move(request));
  }
  return requests.empty() ? DetailsForOrphans(cluster, options) : requests;
}

Report Diagnose(const Cluster& cluster, const CheckOptions& options,
                const MemberComparison& members) {
  const Ownership ownership(cluster, options);
  // A cause may lie outside the paths that were asked about.
  std::vector<Finding> leftovers;
  Report report = ReportLeftovers(ownership, &leftovers);
  for (const std::string& reason : members.unreachable) {
    report.warnings.push_back("One server was not compared with the others: " + reason);
  }
  if (!report.contradictions.empty()) return report;

  DoctorFindings findings(ownership, std::move(leftovers));
  CheckMembers(findings, members);
  for (const Table& table : cluster.tables) CheckTable(findings, table);
  CheckDdl(findings);
  CheckMissingReplicas(findings);
  CheckSizes(findings);

  report.findings = findings.Take();
  KeepAskedAbout(options, report.findings);
  WriteRemedies(report.findings);
  if (const auto step = LookCloser(cluster, options, report.findings);
      step && report.next.empty()) {
    report.next.push_back(*step);
  }
  return report;
}

}  // namespace zkch
