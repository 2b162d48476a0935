// Replicas that are lost, that lag, or that hold others back.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// ClickHouse's min_replicated_logs_to_keep and max_replicated_logs_to_keep.
constexpr size_t kLogEntriesAlwaysKept = 10;
constexpr size_t kLogEntriesAtMost = 1000;

bool NotYetCopied(const Replica& replica, std::string_view log_name) {
  return SequenceNumber(log_name) >= replica.log_pointer.value_or(0);
}

}  // namespace

bool IsBehindLog(const Table& table, const Replica& replica) {
  return replica.active && !replica.lost && !table.log_names->empty() &&
         NotYetCopied(replica, table.log_names->back());
}

void CheckLostReplicas(DoctorFindings& findings, const Table& table) {
  const auto healthy = [](const Replica& replica) { return replica.host && !replica.lost; };
  const auto lost = [](const Replica& replica) { return replica.host && replica.lost; };
  std::optional<FindingId> all_lost;
  if (std::ranges::none_of(table.replicas, healthy) && std::ranges::any_of(table.replicas, lost)) {
    Finding& finding =
        findings.Add("all-replicas-lost", table.path, Severity::kCritical, kReplicationHeading,
                     fmt::format("Every replica of {} is marked lost, so none can clone from "
                                 "another and the table stays read-only.",
                                 TableLabel(table)));
    finding.remedy = {
        "If a healthy replica was removed by zkch, undo that. Otherwise detach the table "
        "everywhere, drop it from Keeper, attach it, and run SYSTEM RESTORE REPLICA first on the "
        "server with the best data. Do not clear is_lost by hand: the log that it missed is gone.",
        std::string(kRestoreReplicaRisks)};
    all_lost = FindingId{finding.kind, finding.path};
  }
  for (const Replica& replica : table.replicas) {
    if (!lost(replica)) continue;
    // Every new replica starts as lost.
    const bool cloning = replica.active && !all_lost && !findings.Stuck(replica.is_lost->mtime_ms);
    Finding& finding =
        findings.Add("lost-replica", replica.path, cloning ? Severity::kInfo : Severity::kWarning,
                     kReplicationHeading,
                     fmt::format("Replica {} of {} has been marked lost for {}.", replica.name,
                                 TableLabel(table), findings.Age(replica.is_lost->mtime_ms)));
    finding.evidence = {
        "It is new, or the log was trimmed past it. On activating it clones a healthy "
        "peer, and sets aside the parts that only it has."};
    finding.cause = all_lost ? all_lost : findings.AbsenceOf(replica);
    if (replica.active && !all_lost) {
      findings.AskServer(finding, replica,
                         "is_readonly, zookeeper_exception, queue_size FROM system.replicas");
    }
  }
}

void CheckPinnedLog(DoctorFindings& findings, const Table& table) {
  const Names& log = *table.log_names;
  if (table.active_replicas() == 0 || log.size() <= kLogEntriesAlwaysKept) return;
  const auto passed_by_the_live = [&](const std::string& name) {
    return std::ranges::none_of(table.replicas, [&](const Replica& replica) {
      return replica.active && NotYetCopied(replica, name);
    });
  };
  for (const Replica& replica : table.replicas) {
    if (replica.active || (replica.lost && replica.host)) continue;
    // Without a `host` the clean-up fails, whatever the pointer says.
    const auto pinned =
        std::count_if(log.begin(), log.end() - kLogEntriesAlwaysKept, [&](const auto& name) {
          return (!replica.host || NotYetCopied(replica, name)) && passed_by_the_live(name);
        });
    if (pinned == 0) continue;
    Finding& finding = findings.Add(
        "log-pinned", replica.path, Severity::kWarning, kReplicationHeading,
        fmt::format("The log keeps {} that the live replicas have passed, only for {}.",
                    Count(static_cast<uint64_t>(pinned), "entry", "entries"), replica.name));
    if (replica.host) {
      finding.evidence = {
          fmt::format("By default it is marked lost, and the log trimmed, once it is {} "
                      "entries behind.",
                      kLogEntriesAtMost)};
    }
    finding.remedy = {"Bring the replica back or drop it. Never remove log entries by hand."};
    finding.cause = findings.AbsenceOf(replica);
  }
}

void CheckLag(DoctorFindings& findings, const Table& table) {
  for (const Replica& replica : table.replicas) {
    if (!replica.active) continue;
    const LogNode* uncopied = nullptr;
    if (table.log && IsBehindLog(table, replica)) {
      const auto first = std::ranges::find_if(
          *table.log, [&](const auto& n) { return NotYetCopied(replica, n.name); });
      if (first != table.log->end() && findings.Stuck(first->stat.ctime_ms)) uncopied = &*first;
    }
    const std::vector<LogNode>& queue = *replica.queue;
    const bool queue_is_old = !queue.empty() && findings.Stuck(queue.front().stat.ctime_ms);
    if (uncopied == nullptr && !queue_is_old) continue;

    const int64_t since = std::min(uncopied ? uncopied->stat.ctime_ms : INT64_MAX,
                                   queue_is_old ? queue.front().stat.ctime_ms : INT64_MAX);
    Finding& finding =
        findings.Add("replica-lag", replica.path, Severity::kWarning, kReplicationHeading,
                     fmt::format("Replica {} of {} is live, but {} behind.", replica.name,
                                 TableLabel(table), findings.Age(since)));
    if (uncopied != nullptr) {
      const auto count = static_cast<uint64_t>(&table.log->back() - uncopied + 1);
      finding.evidence.push_back(fmt::format("It has not copied {} from the log, from {} on.",
                                             Count(count, "entry", "entries"), uncopied->name));
      findings.AskServer(
          finding, replica,
          "is_readonly, last_queue_update, last_queue_update_exception FROM system.replicas");
    }
    if (!queue_is_old) continue;
    const LogNode& oldest = queue.front();
    finding.evidence.push_back(fmt::format("Its queue has {}; the oldest is {} {}.",
                                           Count(queue.size(), "entry", "entries"),
                                           TypeName(oldest.entry.type), oldest.entry.new_part));
    if (uncopied != nullptr) continue;
    finding.cause =
        oldest.entry.type == LogEntryType::kGet
            ? findings.Find(table.path, {"part-unavailable"})
            : findings.Find(ChildPath(replica.path + "/queue", oldest.name), {"merge-stuck"});
    if (finding.cause) continue;
    findings.AskServer(finding, replica,
                       "type, new_part_name, num_tries, last_exception, postpone_reason FROM "
                       "system.replication_queue");
  }
}

void CheckQuorums(DoctorFindings& findings, const Table& table) {
  std::vector<const QuorumNode*> old;
  for (const QuorumNode& quorum : *table.quorums) {
    if (findings.Stuck(quorum.stat.ctime_ms)) old.push_back(&quorum);
  }
  if (old.empty()) return;
  Finding& finding = findings.Add(
      "quorum-pending", table.path, Severity::kWarning, kReplicationHeading,
      fmt::format("{} into {} never reached its quorum.",
                  old.size() == 1 ? "An insert" : "More than one insert", TableLabel(table)));
  for (const QuorumNode* quorum : absl::MakeSpan(old).subspan(0, 5)) {
    const QuorumStatus& status = quorum->status;
    finding.evidence.push_back(
        fmt::format("{} is on {} of the {} replicas required ({}), after {}.{}", status.part_name,
                    status.replicas.size(), status.required_replicas, Join(status.replicas),
                    findings.Age(quorum->stat.ctime_ms),
                    quorum->path.ends_with("/quorum/status")
                        ? " Further quorum inserts that are not parallel fail meanwhile."
                        : ""));
  }
  finding.remedy = {
      "It is met once enough replicas have fetched the part: bring them back, or see why they do "
      "not fetch."};
  const auto absent = std::ranges::find(table.replicas, false, &Replica::active);
  if (absent != table.replicas.end()) finding.cause = findings.AbsenceOf(*absent);
}

}  // namespace zkch
