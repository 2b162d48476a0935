// Counters and nodes that are near a limit, behind, or no longer needed.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "check/block_counters.h"
#include "check/doctor_checks.h"
#include "check/restoring.h"
#include "keeper/counter_bounds.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr int64_t kCounterLimit = INT32_MAX;

const Table* TableAbove(const Cluster& cluster, std::string_view path) {
  for (; path != "/"; path = ParentPath(path)) {
    if (const Table* table = cluster.FindTable(path)) return table;
  }
  return nullptr;
}

void CheckNearLimit(DoctorFindings& findings, const std::string& path, int64_t next,
                    std::string_view effect) {
  // Only Keeper's 64-bit counter gets well past the limit.
  if (next < kCounterLimit / 10 * 9 || next > kCounterLimit + 1) return;
  const bool exhausted = next >= kCounterLimit;
  const Table* table = TableAbove(findings.cluster(), path);
  const std::string log = table != nullptr ? ChildPath(table->path, "log") : "";
  const std::optional<FindingId> in_log = findings.Find(log, {"counter-near-limit"});
  Finding& finding = findings.Add(
      "counter-near-limit", path,
      next >= kCounterLimit / 100 * 99 ? Severity::kCritical : Severity::kWarning, kLimitsHeading,
      exhausted
          ? fmt::format("Its sequence counter has run out at {}, so {}.", kCounterLimit, effect)
          : fmt::format("Its sequence counter is at {}. ZooKeeper's ends at {}, and then {}.", next,
                        kCounterLimit, effect));
  finding.evidence = {
      "A counter starts anew only with its node. ClickHouse Keeper counts further only with "
      "write_snapshot_version 7 or later."};
  if (table == nullptr) {
    finding.steps = {ManualStep(Effect::kChanges,
                                "Once all tasks have finished, give distributed_ddl a new path in "
                                "every server's configuration, and restart them.")};
    return;
  }
  finding.cause = in_log;
  if (in_log) return;
  // While the log takes entries, a replica can get rows that the first one restored will lack.
  std::vector<std::string> conditions;
  if (!exhausted || path != log)
    conditions = {
        "inserts are stopped, the queues are empty, and the table may be offline briefly"};
  AdviseRebuilding(findings, *table, std::move(conditions), finding);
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
  finding.evidence = {"Each costs one node, and does no other harm."};
  if (!live->address) return;
  // If such a partition were written again, the mutation would run on the new rows.
  std::set<std::string_view> mutated;
  for (const MutationNode& node : *table.mutations) {
    for (const auto& [partition, block] : node.mutation.block_numbers) mutated.insert(partition);
  }
  RemedySteps steps;
  for (const std::string& partition : partitions) {
    if (mutated.contains(partition)) continue;
    steps.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(*live),
                            fmt::format("ALTER TABLE {} FORGET PARTITION ID {}", SqlNameOf(*live),
                                        SqlString(partition))));
  }
  if (steps.size() < partitions.size()) {
    finding.evidence.push_back(fmt::format("{} must stay while a mutation names them.",
                                           Count(partitions.size() - steps.size(), "partition")));
  }
  if (steps.empty()) return;
  for (const Replica& peer : table.replicas) {
    if (&peer == &*live || !peer.active || !peer.address) continue;
    steps.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(peer),
                            "SYSTEM RESTART REPLICA " + SqlNameOf(peer),
                            "Its peers remember that the nodes exist."));
  }
  finding.otherwise = {{"these partitions will never be written again", std::move(steps)}};
  if (!live->schema->version)
    finding.otherwise[0].when += ", and the server is newer than ClickHouse 18";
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
    const auto named = highest.find(partition);
    int64_t next = stat.next_sequence();
    // A converted Keeper's Stat hides up to half of the counter.
    if (named != highest.end() && !CounterIsNotPast(stat, !table.on_keeper, named->second.number))
      next = std::max(next, named->second.number + 1);
    CheckNearLimit(findings, ChildPath(directory, partition), next,
                   "inserts into the partition fail");
    if ((named == highest.end() || !named->second.in_use) && stat.num_children == 0)
      stale.push_back(partition);
  }
  AddStalePartitions(findings, table, stale);
}

void CheckPartitions(DoctorFindings& findings, const Table& table) {
  // ClickHouse advises against more than about a thousand.
  constexpr size_t kManyPartitions = 1000;
  constexpr size_t kPartsOfAQuietPartition = 10;
  const size_t partitions = table.block_numbers->size();
  const auto parts = static_cast<size_t>(
      std::ranges::max_element(table.replicas, {}, &Replica::part_count)->part_count());
  if (partitions <= kManyPartitions || parts > partitions * kPartsOfAQuietPartition) return;
  Finding& finding = findings.Add(
      "too-many-partitions", table.path,
      std::min(parts, partitions) > 5 * kManyPartitions ? Severity::kWarning : Severity::kInfo,
      kLimitsHeading,
      fmt::format("The partition key of {} has made {} partitions, for {}.", TableLabel(table),
                  partitions, Count(parts, "part")));
  finding.evidence = {
      "Parts of different partitions never merge, so fewer inserts would not help. "
      "Each partition keeps a counter, and a node on every replica for each part."};
  if (table.metadata && !table.metadata->partition_key.empty())
    finding.evidence.push_back("The key is: " + MaskSecrets(table.metadata->partition_key));
  finding.steps = {ManualStep(
      Effect::kChanges,
      "Create a table with a coarser partition key, such as a month, copy the rows with INSERT ... "
      "SELECT, and swap the two names.")};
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
    finding.steps = {
        ZkchStep(findings.options(), Effect::kReads,
                 {"zkch", node.children ? "du" : "show", node.path}, "Find what fills it."),
        ManualStep(
            Effect::kChanges,
            fmt::format("If it cannot shrink, raise jute.maxbuffer to {0} on every ZooKeeper "
                        "member, restarting one at a time, and give zkch --max-buffer {0}.",
                        std::bit_ceil(2 * node.bytes)))};
    finding.cause = findings.Find(std::string(ParentPath(node.path)), {"replica-lag"});
    if (!finding.cause) finding.cause = findings.Find(node.path, {"log-untrimmed"});
  }
}

}  // namespace zkch
