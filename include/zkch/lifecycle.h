// The front door for retention advice: the query log joined with what Keeper knows of each table.
//
//   absl::StatusOr<zkch::Lifecycle> result = zkch::AdviseLifecycle(client, {{"queries.jsonl"}});
//   for (const zkch::TableAdvice& table : result->tables) Show(table.name, table.statement);
//
// Errors are as in zkch.h. The functions are thread-safe, and none writes.
#pragma once

#include "zkch/lifecycle/advice.h"
#include "zkch/zkch.h"

namespace zkch {

// Streams the logs once, in bounded memory. InvalidArgument for a bad option, and for a log that
// cannot be opened, lacks a needed column, or has no good row. Other bad rows and unreadable nodes
// make the result incomplete, and withhold the advice that depends on them.
//
// A client with ClickHouse URLs takes definitions from those servers, the time zone if that is left
// at UTC, and the logs unless `query_logs` are given. Unavailable if a running server fails to
// tell.
absl::StatusOr<Lifecycle> AdviseLifecycle(const Client& client, const LifecycleOptions& options,
                                          const ScanOptions& scan = {},
                                          const Control& control = {});

// The query that exports system.query_log.
std::string_view QueryLogQuery();

}  // namespace zkch
