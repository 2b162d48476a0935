#include "check/kinds.h"

namespace zkch {

absl::Span<const std::string_view> FindingKinds() {
  static constexpr std::string_view kKinds[] = {
      // Leftovers
      "inactive-replica", "abandoned-table", "half-dropped-replica", "half-dropped-table",
      "inactive-database-replica", "half-dropped-database", "abandoned-task", "task-tombstone",
      "empty-parent", "stale-zero-copy-lock",
      // Other trees
      "abandoned-s3queue", "abandoned-keeper-map", "inactive-kafka-replica", "abandoned-backup",
      "s3queue-stalled", "s3queue-failed-files", "refresh-failed", "refresh-paused",
      // DDL
      "ddl-running", "ddl-blocked", "ddl-unclaimed", "ddl-expiring", "ddl-failed", "ddl-diverged",
      "ddl-skipped", "ddl-retries-exhausted", "ddl-names-gone-host", "ddl-backlog",
      "shared-identity", "database-recovering", "schema-drift",
      // Replicas
      "no-tables", "missing-in-keeper", "replica-read-only", "drop-pending", "split-table",
      "lost-replica", "all-replicas-lost", "replica-lag", "quorum-pending", "metadata-mismatch",
      // Parts
      "part-unavailable", "intersecting-parts", "merge-stuck", "mutation-stuck", "part-not-on-disk",
      "part-not-registered",
      // Logs, counters and sizes
      "log-pinned", "log-untrimmed", "log-too-heavy", "counter-near-limit", "counter-behind",
      "oversized-node", "stale-block-numbers", "too-many-partitions", "members-disagree",
      "ensemble-unhealthy"};
  return kKinds;
}

}  // namespace zkch
