#include "check/log_trimming.h"

#include <algorithm>

#include "zkch/model/sequence.h"

namespace zkch {

LogTrim UnneededLogEntries(const Table& table) {
  std::vector<int64_t> numbers;
  for (const std::string& name : *table.log_names) {
    const std::optional<int64_t> number = SequenceNumber(name);
    if (number && name.starts_with("log-")) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  // Once the counter has wrapped, numbers no longer say what is old.
  if (numbers.size() < kNewestLogEntriesKept || numbers.front() < 0 ||
      std::ranges::all_of(table.replicas, IgnoredByTrimming)) {
    return {};
  }
  LogTrim trim{.keep_from = numbers[numbers.size() - kNewestLogEntriesKept]};
  for (const Replica& replica : table.replicas) {
    if (IgnoredByTrimming(replica)) continue;
    trim.keep_from = std::min(trim.keep_from, replica.log_pointer.value_or(0));
  }
  trim.entries = std::ranges::lower_bound(numbers, trim.keep_from) - numbers.begin();
  if (table.log_is_partial) {
    const int64_t kept = numbers.back() - trim.keep_from + 1;
    trim.entries = std::max(trim.entries, table.log_stat->num_children - kept);
  }
  return trim;
}

bool TrimmingHasStopped(const Cluster& cluster, const CheckOptions& options, const Table& table) {
  const bool old = table.log_is_partial ||
                   (table.oldest_log_entry &&
                    cluster.Age(table.oldest_log_entry->ctime_ms) >= options.stuck_after);
  return old && UnneededLogEntries(table).entries > Table::kOrdinaryLogEntries;
}

}  // namespace zkch
