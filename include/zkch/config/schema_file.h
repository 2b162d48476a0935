// The JSON file that tells `zkch sql ranges` about tables. See docs/sql.md.
//
//   {"db.orders": {"partition_key": "toYYYYMM(day)", "columns": {"day": "Date", "id": "UInt64"}}}
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <string_view>

#include "zkch/sql/global.h"
#include "zkch/sql/ranges.h"

namespace zkch {

using Relations = std::map<ObjectName, Relation>;

// A name without a database is in `default_database`. InvalidArgument names the file and the entry.
absl::StatusOr<Relations> ReadSchemaFile(const std::string& path,
                                         const std::string& default_database);

// FindRanges on these relations. Those that merge() may match are among the tables.
absl::StatusOr<QueryRanges> FindRanges(std::string_view sql, const Relations& relations,
                                       const RangeOptions& options);

// MakeGlobal on these relations.
absl::StatusOr<GlobalRewrite> MakeGlobal(std::string_view sql, const Relations& relations,
                                         const std::string& default_database);

// From what a user typed. `now` is "2024-03-15 12:00:00" or a date, in `time_zone` unless an offset
// follows, or Unix seconds; empty for the present. InvalidArgument if either is not understood.
absl::StatusOr<RangeOptions> ParseRangeOptions(std::string_view now, std::string_view time_zone,
                                               std::string default_database);

}  // namespace zkch
