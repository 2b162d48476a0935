// Replicas that are lost, that lag, or that hold others back.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "check/guesses.h"
#include "check/leftovers.h"
#include "check/queue_sample.h"
#include "check/restoring.h"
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

// For a log that was read only in places. Its entries are numbered without holes.
uint64_t EntriesFromTo(std::string_view first, std::string_view last) {
  return static_cast<uint64_t>(SequenceNumber(last).value_or(0)) -
         static_cast<uint64_t>(SequenceNumber(first).value_or(0)) + 1;
}

// A replica clones only as it activates.
void AdviseCloning(const DoctorFindings& findings, const Table& table, const Replica& replica,
                   Finding& finding) {
  findings.AskServer(finding, replica, "* FROM system.replicas");
  if (!findings.Reachable(replica)) return;
  const Coverage coverage = CoverageWithout(findings.ownership(), table, {&replica});
  RemedyStep restart = SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                               "SYSTEM RESTART REPLICA " + SqlNameOf(replica));
  if (coverage.lost_parts.empty()) return finding.steps.push_back(std::move(restart));
  finding.evidence.push_back("Only it has: " + SomeParts(coverage.lost_parts, SIZE_MAX) + ".");
  restart.effect = Effect::kLosesData;
  finding.otherwise = {
      {"the rows that only it has are copied to a peer, or not wanted", {restart}}};
}

// Its entries in the queues are part of that finding.
bool WaitsForStuckMutation(const DoctorFindings& findings, const Table& table,
                           const LogEntry& entry) {
  return (entry.type == LogEntryType::kMutate || entry.type == LogEntryType::kAlter) &&
         std::ranges::any_of(*table.mutations, [&](const MutationNode& node) {
           return findings.Find(ChildPath(table.path, "mutations/" + node.name), {"mutation-stuck"})
               .has_value();
         });
}

void AdviseOnLag(const DoctorFindings& findings, const Replica& replica, const LogNode* oldest,
                 Finding& finding) {
  if (!findings.Reachable(replica)) return;
  const auto sql = [&](std::string_view verb, std::string why = {}) {
    return SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                   fmt::format("SYSTEM {} {}", verb, SqlNameOf(replica)), std::move(why));
  };
  if (oldest == nullptr) {
    findings.AskServer(finding, replica, "* FROM system.replicas");
  } else {
    findings.AskServer(finding, replica,
                       "type, new_part_name, num_tries, last_exception, postpone_reason FROM "
                       "system.replication_queue");
    if (oldest->entry.type == LogEntryType::kGet)
      finding.steps.push_back(sql("START FETCHES", "Someone may have stopped them."));
  }
  // A replica is held back on purpose to save rows from a DROP PARTITION or a DELETE.
  finding.otherwise = {
      {fmt::format("{}, and nobody holds this replica back on purpose", guess::kNoError),
       {sql("RESTART REPLICA", "This also ends any SYSTEM STOP on the table.")}}};
}

}  // namespace

bool MayBeFailingToCopyLog(const Table& table, const Replica& replica) {
  // One that keeps failing writes nothing but its `host`.
  return replica.address && !replica.lost &&
         (replica.active || replica.host->mtime_ms >= replica.last_write_ms) &&
         !table.log_names->empty() && NotYetCopied(replica, table.log_names->back());
}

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
    finding.evidence = {
        "If zkch removed the last healthy replica, `zkch undo` with that run's journal mends this.",
        "Do not clear is_lost by hand: the log that a lost replica missed is gone."};
    all_lost = FindingId{finding.kind, finding.path};
    if (AdviseRebuilding(findings, table, {}, finding) || !finding.otherwise.empty()) {
      findings.Explain({std::string(kAbandonedTable), table.path}, *all_lost);
      for (const Replica& replica : table.replicas)
        findings.Explain({"replica-read-only", replica.path}, *all_lost);
    }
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
    if (replica.active && !all_lost && !cloning) AdviseCloning(findings, table, replica, finding);
  }
}

void CheckHeavyLog(DoctorFindings& findings, const Table& table) {
  constexpr size_t kEntriesPerRequest = 100;  // ClickHouse's MAX_MULTI_OPS.
  constexpr uint64_t kBytesPerCreate = 60;    // Beside its path and its value.
  constexpr uint64_t kBytesPerRequest = 300;  // It also moves the pointer.
  const uint64_t limit = findings.options().max_buffer;
  for (const Replica& replica : table.replicas) {
    if (!table.log || !MayBeFailingToCopyLog(table, replica)) continue;
    const auto first = std::ranges::find_if(
        *table.log, [&](const LogNode& node) { return NotYetCopied(replica, node.name); });
    if (first == table.log->end() || !findings.Stuck(first->stat.ctime_ms)) continue;
    // One that has not begun to activate since is only absent.
    if (!replica.active && replica.host->mzxid < first->stat.czxid) continue;
    uint64_t bytes = kBytesPerRequest;
    uint64_t largest = 0;
    size_t count = 0;
    for (auto node = first; node != table.log->end() && count < kEntriesPerRequest;
         ++node, ++count) {
      const uint64_t size = ToString(node->entry).size() + replica.path.size() + kBytesPerCreate;
      bytes += size;
      largest = std::max(largest, size + kBytesPerRequest);
    }
    if (bytes <= limit) continue;
    Finding& finding = findings.Add(
        "log-too-heavy", replica.path, Severity::kCritical, kReplicationHeading,
        fmt::format(
            "Replica {} of {} cannot copy the log: its next {} take about {} bytes together, and "
            "jute.maxbuffer is taken to be {}.",
            replica.name, TableLabel(table), Count(count, "entry", "entries"), bytes, limit));
    finding.evidence = {
        "It copies them in one request, and ZooKeeper drops the connection of whoever sends too "
        "much. That makes all tables of its server read-only for a moment.",
        fmt::format("It has begun to activate {} times, last {} ago.", replica.host->version,
                    findings.Age(replica.host->mtime_ms))};
    RemedyStep raise = ManualStep(
        Effect::kChanges,
        fmt::format("Raise jute.maxbuffer to {0} on every ZooKeeper member, restarting one at a "
                    "time, and give zkch --max-buffer {0}.",
                    std::bit_ceil(bytes + bytes / 4)));
    if (largest > limit || !findings.Reachable(replica)) {
      finding.steps = {std::move(raise)};
    } else {
      finding.steps = {SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                               "SYSTEM RESTART REPLICA " + SqlNameOf(replica),
                               "After a restart it begins with small requests again. Repeat these "
                               "steps while its log_pointer moves.")};
      finding.otherwise = {{"its log_pointer does not move", {std::move(raise)}}};
    }
    const FindingId id{finding.kind, finding.path};
    findings.Explain({"replica-read-only", replica.path}, id);
    if (!findings.Find(replica.path, {"replica-read-only"})) {
      findings.Explain({std::string(kInactiveReplica), replica.path}, id);
      if (table.replicas.size() == 1)
        findings.Explain({std::string(kAbandonedTable), table.path}, id);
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
        fmt::format("The log keeps {}{} that the live replicas have passed, only for {}.",
                    table.log_is_partial ? "at least " : "",
                    Count(static_cast<uint64_t>(pinned), "entry", "entries"), replica.name));
    if (replica.host) {
      finding.evidence = {
          fmt::format("By default it is marked lost, and the log trimmed, once it is {} "
                      "entries behind.",
                      kLogEntriesAtMost)};
    }
    finding.evidence.emplace_back(
        "That ends when the replica is back or dropped. Never remove log entries by hand.");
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
    const auto waiting = std::ranges::find_if(queue, [&](const LogNode& node) {
      return !findings.Stuck(node.stat.ctime_ms) ||
             !WaitsForStuckMutation(findings, table, node.entry);
    });
    const LogNode* oldest =
        waiting != queue.end() && findings.Stuck(waiting->stat.ctime_ms) ? &*waiting : nullptr;
    if (uncopied == nullptr && oldest == nullptr) continue;

    const int64_t since = std::min(uncopied ? uncopied->stat.ctime_ms : INT64_MAX,
                                   oldest ? oldest->stat.ctime_ms : INT64_MAX);
    Finding& finding =
        findings.Add("replica-lag", replica.path, Severity::kWarning, kReplicationHeading,
                     fmt::format("Replica {} of {} is live, but {} behind.", replica.name,
                                 TableLabel(table), findings.Age(since)));
    if (uncopied != nullptr) {
      auto count = static_cast<uint64_t>(&table.log->back() - uncopied + 1);
      if (table.log_is_partial) count = EntriesFromTo(uncopied->name, table.log->back().name);
      finding.evidence.push_back(fmt::format("It has not copied {} from the log, from {} on.",
                                             Count(count, "entry", "entries"), uncopied->name));
      finding.cause = findings.Find(replica.path, {"log-too-heavy"});
    }
    if (oldest != nullptr) {
      finding.evidence.push_back(fmt::format("Its queue has {}; the oldest is {} {}.",
                                             Count(QueueLength(replica), "entry", "entries"),
                                             TypeName(oldest->entry.type), oldest->entry.new_part));
    }
    if (uncopied == nullptr) {
      finding.cause =
          oldest->entry.type == LogEntryType::kGet
              ? findings.Find(table.path, {"part-unavailable"})
              : findings.Find(ChildPath(replica.path + "/queue", oldest->name), {"merge-stuck"});
    }
    if (!finding.cause) AdviseOnLag(findings, replica, uncopied ? nullptr : oldest, finding);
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
  for (const QuorumNode* quorum : old) {
    const QuorumStatus& status = quorum->status;
    finding.evidence.push_back(
        fmt::format("{} is on {} of the {} replicas required ({}), after {}.{}", status.part_name,
                    status.replicas.size(), status.required_replicas, Join(status.replicas),
                    findings.Age(quorum->stat.ctime_ms),
                    quorum->path.ends_with("/quorum/status")
                        ? " Further quorum inserts that are not parallel fail meanwhile."
                        : ""));
  }
  const auto absent = std::ranges::find(table.replicas, false, &Replica::active);
  if (absent != table.replicas.end()) finding.cause = findings.AbsenceOf(*absent);
  for (const Replica& replica : table.replicas) {
    const auto lacks = [&](const QuorumNode* quorum) {
      return std::ranges::count(quorum->status.replicas, replica.name) == 0;
    };
    if (!replica.active || !replica.address || std::ranges::none_of(old, lacks)) continue;
    if (!finding.cause) finding.cause = findings.Find(table.path, {"part-unavailable"});
    if (!finding.cause) finding.cause = findings.Find(replica.path, {"replica-lag"});
  }
  if (finding.cause) return;
  finding.steps = {ManualStep(Effect::kChanges,
                              "It is met once enough replicas have fetched the part. Add replicas, "
                              "or drop that part and insert its rows with a lower insert_quorum.")};
}

}  // namespace zkch
