// Reads an export of system.query_log, whichever of its columns it has.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "zkch/sql/statement.h"

namespace zkch::lifecycle {

// Numbered as ClickHouse numbers them.
enum class Event : uint8_t { kUnknown, kStart, kFinish, kFailedBeforeStart, kFailed };

// The views last until the callback returns.
struct LogRow {
  size_t file = 0;
  uint64_t line = 0;
  Event event = Event::kUnknown;
  absl::Time time;
  bool time_is_start = false;
  bool secondary = false;
  std::string_view sql;
  std::string_view database;  // Empty if the export does not say.
  std::string_view id;
  std::string_view initial_id;
  std::string_view tables;  // The text of an array.
  std::string_view user;    // Who sent the initial query. Empty if the export does not say.
};

struct LogCallbacks {
  std::function<absl::Status(const LogRow&)> on_row;
  // `problem` names the file and the line.
  std::function<absl::Status(uint64_t line, std::string_view text, const std::string& problem)>
      on_bad_row;
};

// Logs that come from servers and not from files, by their names in `query_logs`.
using LogStreams = std::map<std::string, LineReader::Source>;

// A row later than `latest` is bad: it would move the window away from all the others.
absl::Status ReadQueryLog(const std::string& path, size_t file, const absl::TimeZone& zone,
                          absl::Time latest, const LogCallbacks& callbacks,
                          const LogStreams& streams);

std::vector<ObjectName> ListedTables(std::string_view array);

inline constexpr size_t kFingerprintDigits = 12;
// Hexadecimal, and equal for queries in one database that differ only in literals and spacing.
std::string FingerprintOf(const LogRow& row);

// Remembers at least the last `size` keys, and at most twice as many.
class RecentKeys {
 public:
  explicit RecentKeys(size_t size) : size_(size) {}

  bool Contains(uint64_t key) const { return young_.contains(key) || old_.contains(key); }
  // False if it was there already.
  bool Insert(uint64_t key);
  void Erase(uint64_t key);

 private:
  size_t size_;
  absl::flat_hash_set<uint64_t> young_;
  absl::flat_hash_set<uint64_t> old_;
};

// Knows the further rows of a query: its end after its start, and its copy in another export. One
// that it has forgotten is counted twice, which changes no look-back.
class Repeats {
 public:
  bool IsRepeat(const LogRow& row);

 private:
  RecentKeys seen_{1'800'000};
  absl::flat_hash_map<uint64_t, uint32_t> running_;
};

}  // namespace zkch::lifecycle
