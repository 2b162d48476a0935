#include "zkch/lifecycle.h"

#include "ask/query_log.h"
#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "lifecycle/advise.h"

namespace zkch {
namespace {

// Advice that misses one server's reads could expire what that server reads, so a gap is an error.
absl::StatusOr<Lifecycle> AdviseFromServers(const Client& client, Cluster& cluster,
                                            LifecycleOptions options, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const CheckOptions asked,
                        client.WithAnswers(cluster, {}, {{Topic::kDefinitions}}, control));
  const AnswerGaps missing = GapsInAnswers(Servers(cluster), asked.evidence);
  if (!missing.gaps.empty()) {
    return Error(absl::StatusCode::kUnavailable, "{}: {}", missing.gaps[0].path,
                 missing.gaps[0].reason);
  }
  if (asked.evidence.inventories.empty()) {
    return Error(absl::StatusCode::kUnavailable, "no server answered. {}",
                 JoinSome(missing.unseen, 1));
  }
  for (const ServerInventory& owner : asked.evidence.inventories)
    options.inventories.push_back(owner.inventory);

  const bool has_exports = !options.query_logs.empty();
  const int64_t days = absl::ToInt64Hours(options.window) / 24 + 1;
  lifecycle::LogStreams streams;
  std::set<std::string> zones;
  std::vector<std::string> caveats;
  for (const ServerAnswers& answers : asked.evidence.answers) {
    if (!answers.answered()) {
      caveats.push_back(fmt::format("{} is down, so its queries and views are invisible.",
                                    ToString(answers.server)));
      continue;
    }
    zones.insert(answers.facts.timezone);
    if (has_exports) continue;
    options.query_logs.push_back(answers.url);
    streams[answers.url] = ask::QueryLogOf(client.clickhouse(), answers, days, control);
  }
  if (zones.size() > 1) {
    caveats.push_back(fmt::format("The servers differ in their time zones: {}.",
                                  Join({zones.begin(), zones.end()})));
  } else if (options.timezone == LifecycleOptions().timezone) {
    options.timezone = *zones.begin();
  }
  ZKCH_ASSIGN_OR_RETURN(Lifecycle result,
                        lifecycle::Advise(client.tree(), cluster, options, control, streams));
  result.caveats.insert(result.caveats.begin(), caveats.begin(), caveats.end());
  return result;
}

}  // namespace

absl::StatusOr<Lifecycle> AdviseLifecycle(const Client& client, const LifecycleOptions& options,
                                          const ScanOptions& scan, const Control& control) try {
  const bool asks = !client.clickhouse().urls.empty();
  if (!asks) ZKCH_RETURN_IF_ERROR(lifecycle::CheckLifecycleOptions(options));
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, client.Scan(scan, control));
  if (asks) return AdviseFromServers(client, cluster, options, control);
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
