#include "zkch/report/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "report/replica_host.h"

namespace zkch {
namespace {

using MetricLabels = std::vector<std::pair<std::string_view, std::string>>;

// Prometheus refuses a whole scrape over one label that is not UTF-8.
std::string LabelValue(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (c == '\\' || c == '"') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

class Gauge {
 public:
  Gauge(std::string_view name, std::string_view help) : name_(name), help_(help) {}

  // Values with the same labels are summed: a series must not appear twice.
  template <typename Number>
  Gauge& Add(Number value, const MetricLabels& labels = {}) {
    std::vector<std::string> pairs;
    pairs.reserve(labels.size());
    for (const auto& [name, text] : labels) {
      pairs.push_back(fmt::format("{}=\"{}\"", name, LabelValue(text)));
    }
    series_[pairs.empty() ? "" : "{" + Join(pairs, ",") + "}"] += static_cast<double>(value);
    return *this;
  }

  template <typename Number>
  Gauge& AddIfKnown(const std::optional<Number>& value, const MetricLabels& labels = {}) {
    return value ? Add(*value, labels) : *this;
  }

  std::string text() const {
    if (series_.empty()) return "";
    std::string text = fmt::format("# HELP zkch_{0} {1}\n# TYPE zkch_{0} gauge\n", name_, help_);
    for (const auto& [labels, value] : series_) {
      text += fmt::format("zkch_{}{} {}\n", name_, labels, value);
    }
    return text;
  }

 private:
  std::string_view name_;
  std::string_view help_;
  std::map<std::string, double> series_;
};

using SizedSeries = std::vector<std::pair<int32_t, MetricLabels>>;

std::string LongestOf(Gauge gauge, SizedSeries series, size_t top) {
  std::ranges::stable_sort(series, std::greater<>(), [](const auto& one) { return one.first; });
  series.resize(std::min(series.size(), top));
  for (const auto& [size, labels] : series) gauge.Add(size, labels);
  return gauge.text();
}

std::string FindingMetrics(const Report& report) {
  Gauge by_kind("findings", "Findings of zkch doctor. A kind without any has no series.");
  Gauge by_severity("findings_by_severity", "Findings of zkch doctor, of all kinds.");
  for (const Severity severity : {Severity::kInfo, Severity::kWarning, Severity::kCritical}) {
    by_severity.Add(0, {{"severity", std::string(ToString(severity))}});
  }
  for (const Finding& finding : report.findings) {
    const std::string severity(ToString(finding.severity));
    const auto count = static_cast<int64_t>(1 + finding.unlisted);
    by_kind.Add(count, {{"kind", finding.kind}, {"severity", severity}});
    by_severity.Add(count, {{"severity", severity}});
  }
  // A contradiction suppresses the findings, and zeros would read as health.
  return report.contradictions.empty() ? by_kind.text() + by_severity.text() : "";
}

std::string ReplicaMetrics(const Cluster& cluster, const Servers& servers, size_t top) {
  Gauge all("replicas", "Table replicas.");
  Gauge inactive("replicas_inactive", "Table replicas without is_active.");
  Gauge lost("replicas_lost", "Table replicas marked is_lost.");
  Gauge queued("queue_entries", "Entries in the replication queues of a host.");
  SizedSeries queues;
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) {
      const MetricLabels host{{"host", HostOfReplica(servers, replica)}};
      all.Add(1, host);
      inactive.Add(!replica.active, host);
      lost.Add(replica.lost, host);
      queued.Add(replica.queue_size(), host);
      if (replica.queue_size() == 0) continue;
      queues.push_back(
          {replica.queue_size(), {host[0], {"path", replica.path}, {"table", table.name()}}});
    }
  }
  return all.text() + inactive.text() + lost.text() + queued.text() +
         LongestOf({"replica_queue_entries", "Entries in each of the longest replication queues."},
                   std::move(queues), top);
}

std::string LogMetrics(const Cluster& cluster, size_t top) {
  Gauge total("log_entries", "Entries in the replication logs of all tables.");
  total.Add(0);
  SizedSeries logs;
  for (const Table& table : cluster.tables) {
    if (!table.log_stat) continue;
    total.Add(table.log_stat->num_children);
    logs.push_back({table.log_stat->num_children, {{"path", table.path}, {"table", table.name()}}});
  }
  return total.text() +
         LongestOf({"table_log_entries", "Entries in each of the longest replication logs."},
                   std::move(logs), top);
}

std::string DatabaseMetrics(const Cluster& cluster) {
  Gauge all("database_replicas", "Replicas of a Replicated database.");
  Gauge inactive("database_replicas_inactive", "Replicas of a Replicated database without active.");
  for (const Database& database : cluster.databases) {
    const MetricLabels path{{"path", database.path}};
    all.Add(database.replicas.size(), path);
    inactive.Add(std::ranges::count(database.replicas, false, &DatabaseReplica::active), path);
  }
  return all.text() + inactive.text();
}

std::string DdlMetrics(const Cluster& cluster) {
  Gauge all("ddl_tasks", "Tasks in a DDL queue, finished ones included.");
  Gauge unfinished("ddl_tasks_unfinished", "Tasks that some host still owes.");
  Gauge oldest("ddl_oldest_unfinished_age_seconds", "Age of the oldest unfinished task, or 0.");
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    size_t owed = 0;
    absl::Duration age;
    for (const DdlTask& task : queue.tasks) {
      if (task.OwedBy().empty()) continue;
      ++owed;
      age = std::max(age, cluster.Age(task.stat.ctime_ms));
    }
    const MetricLabels path{{"queue", queue.path}};
    all.Add(queue.tasks.size(), path);
    unfinished.Add(owed, path);
    oldest.Add(absl::ToInt64Seconds(age), path);
  }
  return all.text() + unfinished.text() + oldest.text();
}

std::string S3QueueMetrics(const Cluster& cluster) {
  Gauge processed("s3queue_processed_files", "Processed files that an S3Queue tracks one by one.");
  Gauge failed("s3queue_failed_files", "Files that an S3Queue has given up.");
  Gauge locks("s3queue_locks", "Locks on the files and buckets of an S3Queue.");
  Gauge oldest("s3queue_oldest_lock_age_seconds", "Age of the oldest of those locks, or 0.");
  for (const S3Queue& queue : cluster.s3queues) {
    absl::Duration age;
    for (const S3QueueLock& lock : queue.locks)
      age = std::max(age, cluster.Age(lock.stat.mtime_ms));
    const MetricLabels path{{"path", queue.path}};
    processed.Add(queue.processed_files, path);
    failed.Add(queue.failed_files, path);
    locks.Add(queue.locks.size(), path);
    oldest.Add(absl::ToInt64Seconds(age), path);
  }
  return processed.text() + failed.text() + locks.text() + oldest.text();
}

std::string OtherTreeMetrics(const Cluster& cluster) {
  Gauge replicas("kafka_replicas", "Replicas of a Kafka table that keeps its offsets in Keeper.");
  Gauge inactive("kafka_replicas_inactive", "Those of them without is_active.");
  for (const KafkaTree& tree : cluster.kafka_trees) {
    replicas.Add(tree.users.size(), {{"path", tree.path}});
    inactive.Add(std::ranges::count(tree.users, false, &TreeUser::active), {{"path", tree.path}});
  }
  Gauge rows("keeper_map_rows", "Rows of a KeeperMap.");
  for (const KeeperMap& map : cluster.keeper_maps) rows.Add(map.rows, {{"path", map.path}});
  Gauge backups("backups", "Trees of BACKUP and RESTORE ON CLUSTER, running or abandoned.");
  backups.Add(cluster.backups.size());
  Gauge refreshed("view_last_refresh_timestamp_seconds", "A view's last good refresh, or 0.");
  for (const RefreshableView& view : cluster.refreshable_views) {
    refreshed.Add(view.state.last_success_time, {{"path", view.path}});
  }
  Gauge objects("objects", "Sessions, access entities, functions and other cluster-wide objects.");
  for (const ObjectDirectory& directory : cluster.object_directories) {
    objects.Add(directory.objects, {{"kind", std::string(ToString(directory.kind))}});
  }
  return S3QueueMetrics(cluster) + replicas.text() + inactive.text() + rows.text() +
         backups.text() + refreshed.text() + objects.text();
}

}  // namespace

std::string RenderScanMetrics(bool success, absl::Time start, absl::Time end) {
  const absl::Duration took = std::max(end - start, absl::ZeroDuration());
  return Gauge("scan_success", "1 if the last scan read everything, else 0.").Add(success).text() +
         Gauge("scan_timestamp_seconds", "When the last scan ended, well or not.")
             .Add(absl::ToUnixSeconds(end))
             .text() +
         Gauge("scan_duration_seconds", "How long the last scan took.")
             .Add(static_cast<double>(absl::ToInt64Milliseconds(took)) / 1000)
             .text();
}

std::string RenderEnsembleMetrics(const EnsembleState& ensemble) {
  const auto whole = [](std::string_view name, std::string_view help, const auto& value) {
    return Gauge(name, help).AddIfKnown(value).text();
  };
  const auto each = [&](std::string_view name, std::string_view help, const auto& figure) {
    Gauge gauge(name, help);
    for (const MemberState& member : ensemble.members)
      gauge.AddIfKnown(std::invoke(figure, member), {{"member", ToString(member.address)}});
    return gauge.text();
  };
  const auto serving = [](const MemberState& member) {
    return member.role == MemberRole::kUnknown ? std::nullopt : std::optional(member.serving());
  };
  const auto latency = [](const MemberState& member) {
    return member.average_latency_ms ? std::optional(*member.average_latency_ms / 1000)
                                     : std::nullopt;
  };
  Gauge roles("member_role", "1 for the role that a member has.");
  for (const MemberState& member : ensemble.members) {
    roles.Add(1,
              {{"member", ToString(member.address)}, {"role", std::string(ToString(member.role))}});
  }
  return whole("ensemble_has_quorum", "1 if a given member serves clients.",
               ensemble.has_quorum()) +
         whole("ensemble_voters", "Voting members, given or not.", ensemble.voters) +
         whole("ensemble_spare_voters", "How many more voters may fail.", ensemble.spare_voters()) +
         roles.text() + each("member_serving", "1 if a member serves clients.", serving) +
         each("member_lag_transactions", "How far it is behind the leader, at least.",
              &MemberState::lag) +
         each("member_nodes", "Nodes that it holds.", &MemberState::nodes) +
         each("member_data_bytes", "The approximate size of its tree.", &MemberState::data_bytes) +
         each("member_connections", "Its clients.", &MemberState::connections) +
         each("member_outstanding_requests", "Requests that wait.",
              &MemberState::outstanding_requests) +
         each("member_average_latency_seconds", "Of its requests since its start.", latency);
}

std::string RenderMetrics(const Report& report, const Cluster& cluster, const CheckOptions& check,
                          size_t top) {
  const Servers servers(cluster, check.evidence.aliases);
  return Gauge("scan_gaps", "Nodes that could not be read.").Add(report.gaps.size()).text() +
         Gauge("tables", "Replicated tables, one for each shard.")
             .Add(cluster.tables.size())
             .text() +
         ReplicaMetrics(cluster, servers, top) + LogMetrics(cluster, top) +
         DatabaseMetrics(cluster) + DdlMetrics(cluster) + FindingMetrics(report) +
         OtherTreeMetrics(cluster);
}

}  // namespace zkch
