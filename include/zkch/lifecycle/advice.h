// How long each table needs to keep its data, going by a query log. Plain values.
//
// Days are written YYYY-MM-DD, in the server's time zone. A query's look-back is the number of days
// from the first day that it can read to the day on which it ran.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/cluster/cluster.h"
#include "zkch/model/inventory.h"

namespace zkch {

struct LifecycleOptions {
  // Exports of system.query_log: JSONEachRow, or TSV or CSV with names; plain or gzipped.
  std::vector<std::string> query_logs;
  // Counted back from the newest query in the logs, and widened to the start of that day.
  absl::Duration window = absl::Hours(10 * 24);
  std::string timezone = "UTC";  // The server's.
  // Added to the look-back; at least a day. The default is a quarter of it, and at least a week.
  std::optional<absl::Duration> margin;
  uint32_t cut_length = 100'000;  // The servers' log_queries_cut_to_length.
  // They define the views and Distributed tables that Keeper has no CREATE statement for.
  std::vector<Inventory> inventories;
  // Reads without a lower bound that shall not stand in the way of advice, which will then break
  // them: those of these users, and those with these fingerprints. Bounded reads always count.
  std::vector<std::string> set_aside_users;
  std::vector<std::string> set_aside_queries;
};

struct LoggedQuery {
  std::string file;
  uint64_t line = 0;
  std::optional<absl::Time> time;  // Absent for a bad row.
  std::string sql;                 // Secrets are masked, and a long text ends in "...".
};

// Why a table gets no advice.
struct Obstacle {
  // unbounded-query, unparsed-query, hidden-read, bad-row, standing-reader, unresolved-name,
  // ambiguous-name, unknown-name, renamed, shards-differ, no-date-key, old-syntax, existing-ttl,
  // far-future, incomplete-scan, unknown-unit, statement-differs or alias-in-front.
  std::string kind;
  std::string reason;
  std::optional<LoggedQuery> query;  // The newest of those that are the cause.
};

enum class Retention : uint8_t {
  kAdvised,   // `statement` sets a TTL, or shortens it.
  kKeep,      // Its TTL is already no longer than what would be advised.
  kWithheld,  // See `obstacles`.
  kUnread,    // No read was seen, which does not show that there is none.
};

// "advised", "keep", "withheld", "unread"
std::string_view ToString(Retention status);

// What a TTL would remove, on the day of the scan or dump.
struct Expiry {
  std::vector<std::string> partitions;  // Ids of those that go whole, oldest first.
  uint64_t all_partitions = 0;
  uint64_t undated_partitions = 0;  // Their ids do not tell their days, so they are not counted.
  uint64_t keeper_nodes = 0;        // Over all shards and replicas.
  std::string first_kept_day;
};

// One user's queries that differ only in their literals, and have no lower bound on a table.
struct UnboundedQueries {
  std::string user;         // Empty if the log does not say.
  std::string fingerprint;  // The same in every run.
  uint64_t queries = 0;
  LoggedQuery newest;
  bool set_aside = false;
};

// What a table would get if its unbounded queries were set aside.
struct AdviceWithout {
  Retention status = Retention::kUnread;
  std::optional<int64_t> retention_days;
  std::optional<Expiry> expiry;
  std::vector<Obstacle> obstacles;
};

// One table, with all its shards.
struct TableAdvice {
  std::string name;                // database.table, or the path if the name is not known.
  std::vector<std::string> paths;  // One for each shard.
  std::string partition_key;
  std::string current_ttl;
  uint64_t parts = 0;  // Over all shards and replicas.

  Retention status = Retention::kUnread;
  uint64_t queries = 0;
  // Sent by another server, for a query that the log lacks or that could not be followed.
  uint64_t secondary_queries = 0;
  // Among the queries that have a lower bound. Above 400 days the p99 is rounded up by up to 3%.
  std::optional<int64_t> longest_lookback_days;
  std::optional<int64_t> p99_lookback_days;
  std::optional<LoggedQuery> longest_query;

  std::optional<int64_t> retention_days;  // With the margin.
  std::optional<Expiry> expiry;
  std::string statement;  // ALTER TABLE ... MODIFY TTL. Only with kAdvised.
  std::string run_on;     // Where to run it: "one replica", ...
  std::vector<Obstacle> obstacles;
  std::vector<std::string> notes;

  std::vector<UnboundedQueries> unbounded;         // The most frequent first; at most 20.
  uint64_t set_aside_queries = 0;                  // Among `queries` and `secondary_queries`.
  std::optional<AdviceWithout> without_unbounded;  // Only with the obstacle unbounded-query.
};

// A name that was read, and is neither a replicated table nor defined by a known statement.
struct UnresolvedName {
  std::string name;
  uint64_t queries = 0;
};

struct QueryLogSummary {
  // Each row is in one of the six counts after this one.
  uint64_t rows = 0;
  uint64_t reads = 0;  // Queries in the window that read, or may have read, a table.
  uint64_t before_window = 0;
  uint64_t repeats = 0;        // Further rows of one query, and its secondary queries.
  uint64_t not_reads = 0;      // Plain INSERT, DDL, SHOW and the like.
  uint64_t never_started = 0;  // ExceptionBeforeStart.
  uint64_t bad_rows = 0;
  std::vector<std::string> bad_row_samples;  // The first ones, with file and line.
  uint64_t unparsed = 0;                     // Among `reads`.

  absl::Time first;  // Of all rows.
  absl::Time last;
  std::string window_from;
  std::string window_to;
  int64_t window_days = 0;                // As asked for, rounded up.
  int64_t days_covered = 0;               // Days in the window that have a row.
  std::vector<std::string> missing_days;  // Days without one, between two that have.
};

struct Lifecycle {
  absl::Time now;  // Of the scan or dump.
  std::string timezone;
  QueryLogSummary log;
  std::vector<TableAdvice> tables;         // The most-read first, then by name.
  std::vector<UnresolvedName> unresolved;  // The most-read first.
  std::vector<std::string> caveats;        // What the advice cannot know. Show them with it.
  std::vector<Gap> gaps;
  std::vector<std::string> set_aside_users;  // As in the options.
  std::vector<std::string> set_aside_queries;

  bool complete() const { return gaps.empty() && log.bad_rows == 0; }
};

}  // namespace zkch
