#include "zkch/lifecycle.h"

#include "base/status.h"
#include "lifecycle/advise.h"

namespace zkch {

absl::StatusOr<Lifecycle> AdviseLifecycle(const Client& client, const LifecycleOptions& options,
                                          const ScanOptions& scan, const Control& control) try {
  ZKCH_RETURN_IF_ERROR(lifecycle::CheckLifecycleOptions(options));
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, client.Scan(scan, control));
  return lifecycle::Advise(client.tree(), cluster, options, control);
} catch (...) {
  return CaughtException();
}

// The order puts a query before its secondary queries.
std::string_view QueryLogQuery() {
  return R"(SELECT type, query_start_time, query_id, initial_query_id, is_initial_query,
       user, initial_user, current_database, tables, query
FROM system.query_log
WHERE event_date >= today() - 10 AND type != 'QueryStart'
ORDER BY query_start_time, is_initial_query DESC
)";
}

}  // namespace zkch
