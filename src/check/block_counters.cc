#include "check/block_counters.h"

#include <fmt/format.h>

#include <algorithm>

#include "check/part_index.h"
#include "keeper/counter_bounds.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// A drop range that ends here stands for "all blocks", and drew no such number.
constexpr int64_t kOpenEndedBlock = 999'999'999;
constexpr size_t kLogEntriesAlwaysRead = 100;

// "202501" for "patch-HASH-202501".
std::string PatchedPartition(const std::string& patch_partition) {
  return patch_partition.substr(patch_partition.find('-', sizeof("patch-") - 1) + 1);
}

class BlockTally {
 public:
  explicit BlockTally(PartNameFormat format) : format_(format) {}

  void Add(const std::string& partition, int64_t number, std::string_view what,
           std::string_view name, bool in_use) {
    HighestBlock& highest = highest_[partition];
    highest.in_use |= in_use;
    if (number <= highest.number) return;
    highest.number = std::min(number, INT64_MAX - 1);
    highest.named_by = fmt::format("{} {}", what, name);
  }

  void Add(const PartName& part, std::string_view what, std::string_view name, bool in_use) {
    Add(part.partition_id, HighestBlockDrawn(part), what, name, in_use);
    if (part.mutation == 0 || part.IsDropRange()) return;
    // A patch counts its own blocks, but draws its version from the partition that it patches.
    Add(part.IsPatch() ? PatchedPartition(part.partition_id) : part.partition_id, part.mutation,
        what, name, in_use && !part.IsPatch());
  }

  void Add(const LogNode& node, std::string_view what, bool in_use) {
    for (const PartName& part : PartsNamedBy(node.entry, format_))
      Add(part, what, node.name, in_use);
  }

  std::map<std::string, HighestBlock> Take() { return std::move(highest_); }

 private:
  const PartNameFormat format_;
  std::map<std::string, HighestBlock> highest_;
};

// The first entry of the log that a live replica, or with none alive any replica, has not copied.
int64_t FirstUncopiedEntry(const Table& table) {
  const bool any_active = table.active_replicas() > 0;
  int64_t first = INT64_MAX;
  for (const Replica& replica : table.replicas) {
    if (replica.active || !any_active) first = std::min(first, replica.log_pointer.value_or(0));
  }
  return first;
}

}  // namespace

std::vector<PartName> PartsNamedBy(const LogEntry& entry, PartNameFormat format) {
  std::vector<PartName> parts = VirtualParts(entry, format);
  if (auto range = DropRange(entry, format)) parts.push_back(*std::move(range));
  return parts;
}

int64_t HighestBlockDrawn(const PartName& part) {
  return part.IsDropRange() && part.max_block >= kOpenEndedBlock ? -1 : part.max_block;
}

std::map<std::string, HighestBlock> HighestBlocks(const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  if (!format) return {};
  BlockTally tally(*format);
  for (const Replica& replica : table.replicas) {
    for (const std::string& name : *replica.parts) {
      const absl::StatusOr<PartName> part = ParsePartName(name, *format);
      if (part.ok()) tally.Add(*part, "the part", name, /*in_use=*/true);
    }
  }
  std::optional<std::string> finished_by_all;
  for (const Replica& replica : table.replicas) {
    const std::string what = fmt::format("{}'s queue entry", replica.name);
    for (const LogNode& node : *replica.queue) tally.Add(node, what, /*in_use=*/true);
    if (!finished_by_all || *replica.mutation_pointer < *finished_by_all) {
      finished_by_all = replica.mutation_pointer;
    }
  }
  for (const MutationNode& node : *table.mutations) {
    for (const auto& [partition, number] : node.mutation.block_numbers) {
      tally.Add(partition, number, "mutation", node.name, node.name > finished_by_all);
    }
  }
  if (!table.log) return tally.Take();
  const int64_t uncopied = FirstUncopiedEntry(table);
  for (const LogNode& node : *table.log) {
    // An entry that came after the names were listed may be newer than the counters that were read.
    if (table.log_names->empty() || node.name > table.log_names->back()) break;
    tally.Add(node, "the log entry", SequenceNumber(node.name) >= uncopied);
  }
  return tally.Take();
}

std::map<std::string, int64_t> BlocksNamedBy(std::string_view value, bool is_mutation,
                                             PartNameFormat format) {
  if (is_mutation) return ParseMutation(value).value_or(Mutation()).block_numbers;
  absl::StatusOr<LogEntry> entry = ParseLogEntry(value);
  if (!entry.ok()) return {};
  BlockTally tally(format);
  tally.Add(LogNode{.entry = *std::move(entry)}, "", /*in_use=*/false);
  std::map<std::string, int64_t> blocks;
  for (const auto& [partition, highest] : tally.Take()) blocks[partition] = highest.number;
  return blocks;
}

std::vector<CounterBehind> CountersBehind(const Table& table) {
  std::vector<CounterBehind> behind;
  for (auto& [partition, highest] : HighestBlocks(table)) {
    const auto counter = table.block_numbers->find(partition);
    const bool missing = counter == table.block_numbers->end();
    const int64_t next = missing ? 0 : counter->second.next_sequence();
    if (next > highest.number || (missing && !highest.in_use)) continue;
    const bool certain =
        missing || CounterIsNotPast(counter->second, !table.on_keeper, highest.number);
    behind.push_back({ChildPath(table.path, "block_numbers/" + partition), missing, next,
                      std::move(highest), certain});
  }
  return behind;
}

bool CountersNeedLog(const Table& table) {
  const std::vector<std::string>& names = *table.log_names;
  if (table.log || names.empty()) return false;
  return names.size() <= kLogEntriesAlwaysRead ||
         SequenceNumber(names.back()) >= FirstUncopiedEntry(table) ||
         std::ranges::count(CountersBehind(table), true, &CounterBehind::certain) > 0;
}

}  // namespace zkch
