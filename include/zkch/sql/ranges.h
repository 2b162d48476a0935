// Which tables a query reads, and which days of each one's partition column it can touch.
//
//   const Relation orders = Relation::Table({.partition_key = "toYYYYMM(day)",
//                                            .columns = {{"day", "Date"}, {"amount", "UInt32"}}});
//   const RelationLookup lookup = [&](const ObjectName& name) {
//     return name.table == "orders" ? &orders : nullptr;
//   };
//   absl::StatusOr<QueryRanges> ranges =
//       FindRanges("SELECT sum(amount) FROM orders WHERE day >= today() - 7", lookup,
//                  {.now = absl::Now(), .default_database = "shop"});
//
// Removing the rows outside a range does not change the query's result. What is not understood
// widens a range and never narrows it. Days are those of the column's own time zone, or else of the
// server's. Everything here is thread-safe if the lookup is.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "zkch/sql/statement.h"

namespace zkch {

// Both ends are inclusive, and a missing end is unbounded.
struct DayRange {
  std::optional<absl::CivilDay> from;
  std::optional<absl::CivilDay> to;
  bool empty = false;  // No day at all; there are no ends then.

  bool operator==(const DayRange&) const = default;
};

enum class DayEncoding {
  kDate,
  kDate32,
  kDateTime,
  kDateTime64,
  kDashedString,   // 'YYYY-MM-DD'
  kCompactString,  // 'YYYYMMDD'
  kDayNumber,      // The integer yyyymmdd.
  kUnixSeconds,    // An integer that the key passes to toDate, toDateTime or fromUnixTimestamp.
  kUnixMillis,  // An integer that the key divides by 1000, or passes to fromUnixTimestamp64Milli.
  kUnixMicros,
  kUnixNanos,
  kUnixDays,  // An integer that counts days since 1970.
};

struct ColumnSchema {
  std::string name;
  std::string type;       // As ClickHouse spells it.
  bool computed = false;  // MATERIALIZED, ALIAS or EPHEMERAL, which * leaves out.
  // The expression of a MATERIALIZED column. If this is the partition column, a filter on the
  // column that it is computed from bounds it too.
  std::string materialized = {};
};

struct TableSchema {
  std::string partition_key;          // An expression; empty for none.
  std::vector<ColumnSchema> columns;  // All of them, in the table's order.
  // For an engine that merges rows. FINAL lets a row of any day replace another unless this key
  // holds the partition column, so such a read is unbounded. Empty: rows of different days are
  // taken never to replace each other.
  std::string sorting_key = {};
  // How a String or integer partition column holds days, if that is known.
  std::optional<DayEncoding> encoding = {};
};

struct PartitionColumn {
  std::string name;
  DayEncoding encoding = DayEncoding::kDate;
  std::string time_zone;  // Of a DateTime or DateTime64 that names one.
  bool nullable = false;
  // The schema only allows this encoding: the column is a String or a bare integer, which may as
  // well hold regions or tenants. Ranges hold if every value is a valid day in this encoding.
  bool assumed = false;
  // The key passes the integer to toDate, which takes days as well as seconds. `encoding` is then
  // kUnixSeconds, and ranges hold for both units.
  bool days_or_seconds = false;
};

// What a name stands for, prepared once for many queries. Immutable and cheap to copy.
class Relation {
 public:
  // A table whose key cannot be parsed, or holds no day, has no partition column.
  static Relation Table(const TableSchema& schema);
  // `select` is expanded as a subquery, with `database` as its default. Fails as ParseSelect does.
  static absl::StatusOr<Relation> View(std::string select, std::string database);
  // A Distributed, Buffer or Merge table, or a materialized view: filters apply to the targets.
  static Relation Forward(std::vector<ObjectName> targets);
  // The same for one that is not Distributed. Only MakeGlobal tells the two apart.
  static Relation LocalForward(std::vector<ObjectName> targets);

  // Null for anything but a table that is partitioned by days.
  const PartitionColumn* partition_column() const;

  // The days that rows of this partition can have. Nothing if the id is a hash, does not fit the
  // key, or does not bound the days on both sides.
  std::optional<DayRange> DaysOfPartition(std::string_view id,
                                          const absl::TimeZone& server_zone) const;

  struct Definition;  // Opaque.
  const Definition& definition() const { return *definition_; }

 private:
  explicit Relation(std::shared_ptr<const Definition> definition)
      : definition_(std::move(definition)) {}

  std::shared_ptr<const Definition> definition_;
};

// Gets a qualified name. Null if it is unknown; else the result must outlive the FindRanges call.
using RelationLookup = std::function<const Relation*(const ObjectName&)>;

// The tables of merge(...): RE2 expressions that may match any part of a name.
struct TablePattern {
  std::string database;
  bool database_is_pattern = false;
  std::string table;

  bool operator==(const TablePattern&) const = default;
};

struct RangeOptions {
  absl::Time now;  // For now(), today() and yesterday().
  absl::TimeZone time_zone = absl::UTCTimeZone();
  std::string default_database = "default";
  // The names that merge() reads. If given, filters are followed to them.
  std::function<std::vector<ObjectName>(const TablePattern&)> match = {};
};

struct TableRead {
  ObjectName name;
  DayRange days;       // The hull of all its reads. Unbounded without a partition column.
  bool known = false;  // Whether the lookup knew it.
};

struct QueryRanges {
  std::vector<TableRead> tables;           // Sorted by name. No views, CTEs or INSERT targets.
  std::vector<ObjectName> passed_through;  // The views and forwarding tables on the way; sorted.
  std::vector<TablePattern> patterns;      // A match that is not in `tables` is read, unbounded.
  // Reads that may be of any table, such as remote() with a computed name: "remote()". Sorted.
  std::vector<std::string> unresolved;
};

// Fails as ParseSelect does, and with InvalidArgument if CTEs and views nest too deeply.
absl::StatusOr<QueryRanges> FindRanges(std::string_view sql, const RelationLookup& lookup,
                                       const RangeOptions& options);

}  // namespace zkch
