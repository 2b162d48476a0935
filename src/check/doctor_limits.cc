// Counters and nodes that are near a limit, behind, or no longer needed.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/block_counters.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

constexpr int64_t kCounterLimit = INT32_MAX;

void CheckNearLimit(DoctorFindings& findings, const std::string& path, int64_t next,
                    std::string_view effect) {
  // Only Keeper's 64-bit counter gets well past the limit, and then there is none.
  if (next < kCounterLimit / 10 * 9 || next > kCounterLimit + 1) return;
  Finding& finding = findings.Add(
      "counter-near-limit", path,
      next >= kCounterLimit / 100 * 99 ? Severity::kCritical : Severity::kWarning, kLimitsHeading,
      fmt::format("Its sequence counter is at {}, and ZooKeeper's ends at {}.", next,
                  kCounterLimit));
  finding.evidence = {
      fmt::format("At the limit {}. Recent releases of ClickHouse Keeper count further.", effect)};
  finding.remedy = {
      "A counter cannot be reset in place. Move to a new path before it runs out: for a table, "
      "create another there, and fill it with ATTACH PARTITION ... FROM. Never copy the nodes: "
      "that resets counters and versions, and inserts then fail or vanish."};
}

// A restored or copied directory counts from zero, but its children's names still tell.
int64_t NextNumber(const std::optional<NodeStat>& stat, std::string_view first,
                   std::string_view last) {
  if (SequenceNumber(first).value_or(0) < 0) return kCounterLimit;
  const int64_t by_name = std::min(SequenceNumber(last).value_or(-1), INT64_MAX - 1) + 1;
  return std::max(stat ? stat->next_sequence() : 0, by_name);
}

template <typename T>
int64_t NextNumber(const std::optional<NodeStat>& stat, const std::vector<T>& items) {
  return items.empty() ? NextNumber(stat, "", "")
                       : NextNumber(stat, items.front().name, items.back().name);
}

void AddStalePartitions(DoctorFindings& findings, const Table& table,
                        const std::vector<std::string>& partitions) {
  const auto live = std::ranges::find(table.replicas, true, &Replica::active);
  const auto behind = [&](const Replica& replica) { return IsBehindLog(table, replica); };
  if (partitions.empty() || live == table.replicas.end() ||
      std::ranges::any_of(table.replicas, behind))
    return;
  Finding& finding = findings.Add(
      "stale-block-numbers", table.path, Severity::kInfo, kLimitsHeading,
      fmt::format("Keeper counts blocks for {} of {} without any part: {}.",
                  Count(partitions.size(), "partition"), TableLabel(table), JoinSome(partitions)));
  finding.remedy = {
      "Each costs one node. For a partition that will never be written again (not in "
      "ClickHouse 18):"};
  for (const std::string& partition : absl::MakeSpan(partitions).subspan(0, 3)) {
    finding.remedy.push_back(fmt::format("ALTER TABLE {} FORGET PARTITION ID {}", SqlNameOf(*live),
                                         SqlString(partition)));
  }
}

}  // namespace

void CheckCounters(DoctorFindings& findings, const Table& table) {
  const Names& log = *table.log_names;
  CheckNearLimit(
      findings, ChildPath(table.path, "log"),
      NextNumber(table.log_stat, log.empty() ? "" : log.front(), log.empty() ? "" : log.back()),
      "inserts and merges fail");
  CheckNearLimit(findings, ChildPath(table.path, "mutations"),
                 NextNumber(table.mutations_stat, *table.mutations), "mutations fail");
  for (const Replica& replica : table.replicas) {
    CheckNearLimit(findings, replica.path + "/queue",
                   NextNumber(replica.queue_stat, *replica.queue),
                   "the replica stops following the log");
  }
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  if (!format) return;
  const std::string directory = ChildPath(table.path, "block_numbers");
  const auto highest = HighestBlocks(table);
  std::vector<std::string> stale;
  for (const auto& [partition, stat] : *table.block_numbers) {
    CheckNearLimit(findings, ChildPath(directory, partition), stat.next_sequence(),
                   "inserts into the partition fail");
    const auto named = highest.find(partition);
    if ((named == highest.end() || !named->second.in_use) && stat.num_children == 0)
      stale.push_back(partition);
  }
  AddStalePartitions(findings, table, stale);
}

void CheckQueueCounter(DoctorFindings& findings, const DdlQueue& queue) {
  CheckNearLimit(findings, queue.path, NextNumber(std::nullopt, queue.tasks),
                 "ON CLUSTER queries fail");
}

void CheckSizes(DoctorFindings& findings) {
  const uint64_t limit = findings.options().max_buffer;
  for (const LargeNode& node : findings.cluster().large_nodes) {
    if (node.bytes < limit / 10 * 8 || findings.Find(node.path, {"oversized-node"})) continue;
    Finding& finding =
        findings.Add("oversized-node", node.path, Severity::kWarning, kLimitsHeading,
                     fmt::format("Its {} takes {} bytes, and jute.maxbuffer is taken to be {}.",
                                 node.children ? "list of children" : "value", node.bytes, limit));
    finding.evidence = {
        node.children ? "Past the limit zkCli and other Java clients cannot list it, and each "
                        "listing by ClickHouse burdens the server."
                      : "Past the limit ZooKeeper drops the connection of whoever writes it."};
    finding.remedy = {
        "Raise jute.maxbuffer on every member, and say so with --max-buffer; or find what fills "
        "it:",
        Command(findings.options(), "zkch", {node.children ? "du" : "show", node.path})};
    finding.cause = findings.Find(std::string(ParentPath(node.path)), {"replica-lag"});
    if (!finding.cause) finding.cause = findings.Find(node.path, {"log-untrimmed"});
  }
}

}  // namespace zkch
