// Counters of partitions and logs whose next number is one that has been used.
#include <fmt/format.h>

#include <algorithm>

#include "check/block_counters.h"
#include "check/restoring.h"
#include "check/table_sql.h"
#include "keeper/counter_bounds.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// A counter that is further behind takes long enough for inserts to come in between.
constexpr int64_t kStepsInAMoment = 1000;

std::string NextNumberText(const Table& table, const NodeStat& stat) {
  const int64_t most = CounterAtMost(stat, !table.on_keeper);
  return fmt::format("{}{}", most, most == stat.next_sequence() ? "" : " at most");
}

RemedyStep MoveToNewPath() {
  return ManualStep(
      Effect::kChanges,
      fmt::format("Stop inserts. The counter is too far behind for zkch fix, whose limit is {} "
                  "steps. Create a table like this one at a new path, fill it with ALTER TABLE "
                  "... ATTACH PARTITION ... FROM, which numbers the parts anew, and use that.",
                  kMaxCounterAdvance));
}

// `path` is one counter, or their parent. `distance` is the sum of their steps.
void AddCounterSteps(const DoctorFindings& findings, const Table& table, const std::string& path,
                     int64_t distance, Finding& finding) {
  const auto advance = [&](std::string why) {
    return ZkchStep(findings.options(), Effect::kChanges, {"zkch", "fix", path}, std::move(why));
  };
  finding.steps = {
      advance("Pause inserts into the table until this is done. No restart is needed.")};
  if (distance <= kStepsInAMoment || table.active_replicas() == 0) return;
  RemedySteps steps;
  const auto on_each_server = [&](const auto& statement) {
    for (const Replica& replica : table.replicas) {
      if (!replica.active) continue;
      steps.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                              statement(findings.cluster(), replica)));
    }
  };
  on_each_server(DetachSql);
  steps.push_back(advance(""));
  on_each_server(AttachSql);
  finding.otherwise.push_back({"inserts cannot be paused", std::move(steps)});
}

// Advancing the counter would not bring back the entries that replicas have passed over.
void CheckLogCounter(DoctorFindings& findings, const Table& table) {
  const std::string path = ChildPath(table.path, "log");
  if (!table.log_stat || findings.Find(path, {"counter-near-limit"})) return;
  int64_t pointer = 0;
  for (const Replica& replica : table.replicas)
    pointer = std::max(pointer, replica.log_pointer.value_or(0));
  std::string next = NextNumberText(table, *table.log_stat);
  if (!CounterIsNotPast(*table.log_stat, !table.on_keeper, pointer - 1)) {
    // Keeper's Stat may leave it open. The newest entries are never trimmed, so they settle it.
    if (table.log_stat->next_sequence() >= pointer || table.log_is_partial || !table.log_names ||
        table.log_names->empty())
      return;
    const int64_t newest = SequenceNumber(table.log_names->back()).value_or(pointer);
    if (newest < 0 || newest >= pointer - 1) return;
    next = std::to_string(newest + 1);
  }
  Finding& finding = findings.Add(
      "counter-behind", path, Severity::kCritical, kLimitsHeading,
      fmt::format(
          "The next entry in the log of {} gets number {}, but replicas look only from {} on. "
          "Inserts and ALTERs fail, or do not replicate.",
          TableLabel(table), next, pointer));
  finding.evidence = {"The node was created anew, as by copying the tree node by node."};
  AdviseRebuilding(findings, table, {"inserts are stopped, and the table may be offline briefly"},
                   finding);
}

}  // namespace

void CheckBlockCounters(DoctorFindings& findings, const Table& table) {
  CheckLogCounter(findings, table);
  // The first finding has the steps for all: a copied tree has one for each partition.
  Finding* root = nullptr;
  std::string path;
  int64_t distance = 0;
  for (const CounterBehind& counter : CountersBehind(table)) {
    if (!counter.certain) {
      findings.doubtful_counters().push_back(counter.path);
      continue;
    }
    Finding& finding = findings.Add(
        "counter-behind", counter.path, Severity::kCritical, kLimitsHeading,
        fmt::format("The next insert into partition {} of {} gets block {}, but {} names block {}. "
                    "New rows may vanish, or parts may collide.",
                    BaseName(counter.path), TableLabel(table),
                    counter.missing ? "0"
                                    : NextNumberText(table, table.block_numbers->at(std::string(
                                                                BaseName(counter.path)))),
                    counter.highest.named_by, counter.highest.number));
    finding.evidence = {
        counter.missing
            ? "The node is missing, so TRUNCATE and mutations also miss the partition."
            : "The node was created anew, as by copying the tree or by a recursive delete.",
        "A part with a number that was used counts as merged or dropped already, and mutations "
        "from before its insert are applied to it."};
    if (counter.distance() > kMaxCounterAdvance) {
      finding.steps = {MoveToNewPath()};
      continue;
    }
    distance += counter.distance();
    path = root == nullptr ? counter.path : ChildPath(table.path, "block_numbers");
    if (root == nullptr) {
      root = &finding;
    } else {
      finding.cause = {root->kind, root->path};
    }
  }
  if (root != nullptr) AddCounterSteps(findings, table, path, distance, *root);
}

}  // namespace zkch
