// Merges that do not finish.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/doctor_dead_entries.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/sql/secrets.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

// Keeper holds no statement, but an absent replica or an earlier entry may hold the old columns.
std::string NewColumns(const Table& table) {
  const std::string& now = table.schema->columns.data;
  std::string_view before;
  for (const Replica& replica : table.replicas) {
    if (replica.schema->columns.data != now) before = replica.schema->columns.data;
  }
  for (size_t i = 0; table.log && i < table.log->size(); ++i) {
    const LogEntry& entry = (*table.log)[i].entry;
    if (entry.type == LogEntryType::kAlter && entry.columns != now) before = entry.columns;
  }
  std::vector<std::string> changed;
  for (const std::string_view line : Split(now, '\n')) {
    if (before.empty() || !line.starts_with('`') ||
        std::ranges::count(Split(before, '\n'), line) > 0)
      continue;
    changed.emplace_back(line.substr(0, line.find('\t')));
  }
  return changed.empty() ? "" : ", which has the new or changed " + JoinSome(changed);
}

// The last change of the schema, in the best words that Keeper has for it.
std::string LastAlter(const Cluster& cluster, const Table& table, int64_t altered_ms) {
  // A task is created, and the schema then changed, at about the same time.
  const DdlTask* best = nullptr;
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      if (!task.entry || task.stat.ctime_ms > altered_ms ||
          task.newest_result_ms().value_or(altered_ms) < altered_ms) {
        continue;
      }
      const Statement statement = Summarize(task.entry->query);
      if (statement.verb != "ALTER" || statement.targets.empty()) continue;
      if (std::ranges::count(TablesNamed(cluster, statement.targets[0]), &table) > 0) best = &task;
    }
  }
  if (best != nullptr) return QueryOf(*best);
  const int32_t version = table.schema->metadata.stat.version;
  for (const MutationNode& node : *table.mutations) {
    if (node.mutation.alter_version == version) return CommandsOf(node);
  }
  return fmt::format("the change to schema version {}{}",
                     std::max(version, table.schema->columns.stat.version), NewColumns(table));
}

// Whether the schema changed after one of the entry's source parts was written.
bool PredatesAlter(const Replica& replica, const LogEntry& entry,
                   std::optional<int64_t> altered_zxid) {
  return altered_zxid && std::ranges::any_of(entry.source_parts, [&](const std::string& part) {
           const auto found = replica.part_stats.find(part);
           return found != replica.part_stats.end() && found->second &&
                  found->second->czxid < *altered_zxid;
         });
}

// Says why the merges and mutations of one table are stuck, and what to do.
class MergeAdvisor {
 public:
  MergeAdvisor(DoctorFindings& findings, const Table& table) : findings_(findings), table_(table) {}

  void Advise(const Replica& replica, const LogNode& node, const std::vector<std::string>& missing,
              Finding& finding) {
    if (missing.empty()) return AdviseWithAllSources(replica, node.entry, finding);
    finding.evidence = {fmt::format("It lacks source parts: {}.", JoinSome(missing))};
    if (!judge_) judge_.emplace(table_);
    const EntryVerdict verdict = judge_->VerdictOn(replica, node.entry);
    if (verdict.state != EntryVerdict::State::kMayRun) {
      finding.evidence.push_back("It can never run. " + verdict.reason);
    }
    if (verdict.dead()) return AdviseOnDead(finding);
    if (verdict.state == EntryVerdict::State::kHoldsBackPeersRows) {
      finding.otherwise = {GiveUpPeersRows(findings_, replica, {node.name})};
      return;
    }
    finding.cause = findings_.Find(table_.path, {"part-unavailable"});
    if (finding.cause) return;
    findings_.AskServer(finding, replica,
                        "type, new_part_name, last_exception, postpone_reason FROM "
                        "system.replication_queue");
    finding.otherwise = {Restart(replica, "FETCHES")};
  }

 private:
  Alternative Restart(const Replica& replica, std::string_view what) const {
    return {fmt::format("SYSTEM STOP {} was run there, and nobody needs it any more", what),
            {SqlStep(Effect::kChanges, findings_.ServerLabel(replica),
                     fmt::format("SYSTEM START {} {}", what, SqlNameOf(replica)))}};
  }

  void AdviseWithAllSources(const Replica& replica, const LogEntry& entry, Finding& finding) const {
    finding.evidence = {
        fmt::format("It has all source parts ({}), so it fails, is held back, or is slow.",
                    JoinSome(entry.source_parts))};
    findings_.AskServer(finding, replica,
                        "num_tries, last_exception, postpone_reason FROM system.replication_queue",
                        "new_part_name = " + SqlString(entry.new_part));
    finding.otherwise = {
        Restart(replica, "MERGES"),
        {"that shows an error",
         {ManualStep(Effect::kChanges,
                     "Remove its cause, such as a full disk, a memory limit or a failing TTL "
                     "expression. The server keeps trying by itself. Do not remove the entry.")}}};
  }

  // One finding has the steps for all such entries of the table.
  void AdviseOnDead(Finding& finding) {
    if (!dead_root_ && HasOldDeadFetch()) {
      dead_root_ = findings_.Find(table_.path, {"part-unavailable"});
    }
    finding.cause = dead_root_;
    if (dead_root_) return;
    dead_root_ = {finding.kind, finding.path};
    finding.steps = StepsToRemoveDeadEntries(findings_, table_, *judge_);
  }

  // If so, part-unavailable has those steps.
  bool HasOldDeadFetch() {
    return std::ranges::any_of(table_.replicas, [&](const Replica& replica) {
      return replica.active && std::ranges::any_of(*replica.queue, [&](const LogNode& node) {
               return node.entry.type == LogEntryType::kGet &&
                      findings_.Stuck(node.stat.ctime_ms) &&
                      judge_->VerdictOn(replica, node.entry).dead();
             });
    });
  }

  DoctorFindings& findings_;
  const Table& table_;
  std::optional<EntryJudge> judge_;
  std::optional<FindingId> dead_root_;
};

}  // namespace

bool IsStuckMerge(const Cluster& cluster, const CheckOptions& options, const LogNode& node) {
  return (node.entry.type == LogEntryType::kMerge || node.entry.type == LogEntryType::kMutate) &&
         cluster.Age(node.stat.ctime_ms) >= options.stuck_after;
}

void CheckMerges(DoctorFindings& findings, const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  if (!format) return;
  std::optional<int64_t> altered_zxid;
  int64_t altered_ms = 0;
  for (const Node* node : {&table.schema->metadata, &table.schema->columns}) {
    if (node->stat.version == 0) continue;
    altered_zxid = std::max(altered_zxid, {node->stat.mzxid});
    altered_ms = std::max(altered_ms, node->stat.mtime_ms);
  }
  MergeAdvisor advisor(findings, table);
  std::set<std::string> partitions;
  std::vector<Finding*> across_alter;
  for (const Replica& replica : table.replicas) {
    for (const LogNode& node : *replica.queue) {
      if (!replica.active || !IsStuckMerge(findings.cluster(), findings.options(), node)) continue;
      const LogEntry& entry = node.entry;
      std::vector<std::string> missing = entry.source_parts;
      std::erase_if(missing, [&](const auto& part) {
        return std::ranges::binary_search(*replica.parts, part);
      });
      if (missing.empty() && MutationBehind(findings, table, entry, *format)) continue;
      Finding& finding =
          findings.Add("merge-stuck", ChildPath(replica.path + "/queue", node.name),
                       Severity::kWarning, kReplicationHeading,
                       fmt::format("Replica {} of {} has not made {} by a {} in {}.", replica.name,
                                   TableLabel(table), entry.new_part,
                                   entry.type == LogEntryType::kMerge ? "merge" : "mutation",
                                   findings.Age(node.stat.ctime_ms)));
      advisor.Advise(replica, node, missing, finding);
      const absl::StatusOr<PartName> part = ParsePartName(entry.new_part, *format);
      if (!part.ok() || !PredatesAlter(replica, entry, altered_zxid)) continue;
      partitions.insert(part->partition_id);
      across_alter.push_back(&finding);
    }
  }
  if (across_alter.empty()) return;
  const std::string note = fmt::format(
      "Its source parts are older than an ALTER of {}: {}. Partitions affected: {}.",
      FormatUtc(absl::FromUnixMillis(altered_ms)), LastAlter(findings.cluster(), table, altered_ms),
      JoinSome({partitions.begin(), partitions.end()}, 20));
  for (Finding* finding : across_alter) finding->evidence.push_back(note);
}

}  // namespace zkch
