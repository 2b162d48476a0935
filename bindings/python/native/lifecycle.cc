#include "zkch/lifecycle.h"

#include "base/status.h"
#include "common/options.h"
#include "python/native/analysis.h"
#include "zkch/report/lifecycle.h"

namespace zkch::python {

// clang-format off
template <>
py::object Describe(const LoggedQuery& value) {
  return Record("LoggedQuery")
      ("file", value.file)
      ("line", value.line)
      ("time", value.time)
      ("sql", value.sql)
      .Make();
}

template <>
py::object Describe(const Obstacle& value) {
  return Record("Obstacle")
      ("kind", value.kind)
      ("reason", value.reason)
      ("query", value.query)
      .Make();
}

template <>
py::object Describe(const Expiry& value) {
  return Record("Expiry")
      ("partitions", value.partitions)
      ("all_partitions", value.all_partitions)
      ("undated_partitions", value.undated_partitions)
      ("keeper_nodes", value.keeper_nodes)
      ("first_kept_day", value.first_kept_day)
      .Make();
}

template <>
py::object Describe(const UnboundedQueries& value) {
  return Record("UnboundedQueries")
      ("user", value.user)
      ("fingerprint", value.fingerprint)
      ("queries", value.queries)
      ("newest", value.newest)
      ("set_aside", value.set_aside)
      .Make();
}

template <>
py::object Describe(const AdviceWithout& value) {
  return Record("AdviceWithout")
      ("status", Member("Retention", ToString(value.status)))
      ("retention_days", value.retention_days)
      ("expiry", value.expiry)
      ("obstacles", value.obstacles)
      .Make();
}

template <>
py::object Describe(const TableAdvice& value) {
  return Record("TableAdvice")
      ("name", value.name)
      ("paths", value.paths)
      ("partition_key", value.partition_key)
      ("current_ttl", value.current_ttl)
      ("parts", value.parts)
      ("status", Member("Retention", ToString(value.status)))
      ("queries", value.queries)
      ("secondary_queries", value.secondary_queries)
      ("longest_lookback_days", value.longest_lookback_days)
      ("p99_lookback_days", value.p99_lookback_days)
      ("longest_query", value.longest_query)
      ("retention_days", value.retention_days)
      ("expiry", value.expiry)
      ("statement", value.statement)
      ("run_on", value.run_on)
      ("obstacles", value.obstacles)
      ("notes", value.notes)
      ("unbounded", value.unbounded)
      ("set_aside_queries", value.set_aside_queries)
      ("without_unbounded", value.without_unbounded)
      .Make();
}

template <>
py::object Describe(const UnresolvedName& value) {
  return Record("UnresolvedName")
      ("name", value.name)
      ("queries", value.queries)
      .Make();
}

template <>
py::object Describe(const QueryLogSummary& value) {
  return Record("QueryLogSummary")
      ("rows", value.rows)
      ("reads", value.reads)
      ("before_window", value.before_window)
      ("repeats", value.repeats)
      ("not_reads", value.not_reads)
      ("never_started", value.never_started)
      ("bad_rows", value.bad_rows)
      ("bad_row_samples", value.bad_row_samples)
      ("unparsed", value.unparsed)
      ("first", value.first)
      ("last", value.last)
      ("window_from", value.window_from)
      ("window_to", value.window_to)
      ("window_days", value.window_days)
      ("days_covered", value.days_covered)
      ("missing_days", value.missing_days)
      .Make();
}

template <>
py::object Describe(const Lifecycle& value) {
  return Record("Lifecycle")
      ("now", value.now)
      ("timezone", value.timezone)
      ("log", value.log)
      ("tables", value.tables)
      ("unresolved", value.unresolved)
      ("caveats", value.caveats)
      ("gaps", value.gaps)
      ("complete", value.complete())
      ("set_aside_users", value.set_aside_users)
      ("set_aside_queries", value.set_aside_queries)
      ("_text", RenderLifecycle(value, Format::kText))
      ("_json", RenderLifecycle(value, Format::kJson))
      .Make();
}
// clang-format on

void DefineLifecycle(py::module_& module, py::class_<Connection>& connection) {
  module.def("query_log_sql", [] { return Convert(QueryLogQuery()); });
  connection.def("lifecycle", [](const Connection& self, Text options, py::handle hooks) {
    const auto advise = [&](const Client& client, Call& call) -> absl::StatusOr<Lifecycle> {
      ZKCH_ASSIGN_OR_RETURN(const auto asked, bindings::ReadLifecycleOptions(options));
      return AdviseLifecycle(client, asked.first, asked.second, call.control());
    };
    return Convert(Unwrap(self.Run(hooks, advise)));
  });
}

}  // namespace zkch::python
