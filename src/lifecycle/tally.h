// Sums up a log in one pass, in any order of rows. The window is known only at the end, so counts
// are kept by day, and folded away as it moves on. Memory follows tables and days, not rows.
#pragma once

#include <array>
#include <memory>

#include "lifecycle/query_log.h"
#include "lifecycle/reads.h"
#include "zkch/keeper/control.h"

namespace zkch::lifecycle {

struct Sample {
  size_t file = 0;
  uint64_t line = 0;
  std::optional<absl::Time> time;
  std::string text;  // Not yet masked.
  bool shortened = false;
};

struct DoubtExample {
  std::shared_ptr<const Sample> query;
  std::string detail;
};

// Of one table, over one day or several.
struct Uses {
  uint64_t queries = 0;
  uint64_t secondary = 0;
  bool certain = false;  // A bounded query read this very table.
  std::map<int32_t, uint64_t> lookbacks;
  int64_t longest = -1;
  int64_t peak = 0;
  std::shared_ptr<const Sample> longest_query;
  std::array<uint64_t, kDoubts> doubts{};
  uint64_t set_aside = 0;  // Unbounded queries, which are not among the doubts.

  void Add(const Uses& other);
  int64_t Percentile99() const;
};

inline constexpr size_t kMaxUnboundedGroups = 20;  // Of one table.

struct UnboundedGroup {
  std::map<absl::CivilDay, uint64_t> queries;  // On the days of the window.
  std::shared_ptr<const Sample> newest;
  bool set_aside = false;
};

struct TableTally {
  std::map<std::pair<std::string, std::string>, UnboundedGroup> unbounded;  // By user, fingerprint.
  std::map<absl::CivilDay, Uses> days;
  std::array<DoubtExample, kDoubts> examples;  // The newest of each kind.
  uint64_t bad_rows = 0;
  std::shared_ptr<const Sample> bad_row;
  Uses window;
  Uses earlier;
};

struct LogTally {
  QueryLogSummary summary;
  std::vector<TableTally> tables;
  std::vector<UnresolvedName> unresolved;
  std::vector<std::string> stale_files;  // Without a row in the window.
  bool more_unresolved = false;
  bool lacks_database = false;
  bool cut_unlisted = false;  // A query was cut, and the log does not list its tables.
};

absl::StatusOr<LogTally> TallyLogs(const LifecycleOptions& options, const absl::TimeZone& zone,
                                   absl::Time now, size_t table_count, ReadFinder& finder,
                                   const Control& control, const LogStreams& streams);

}  // namespace zkch::lifecycle
