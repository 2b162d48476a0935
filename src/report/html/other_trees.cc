// A row for each tree of S3Queue, Kafka, KeeperMap, a backup or a view, and for cluster-wide
// objects.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/html/sections.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {

Html OtherTreesSection(const Report& report, const Cluster& cluster, const CheckOptions& check) {
  std::map<std::string_view, std::set<std::pair<Severity, std::string_view>>> findings;
  for (const Finding& finding : report.findings) {
    std::string_view path = finding.path;
    while (path.size() > 1 && !std::ranges::binary_search(cluster.other_residents, path)) {
      path = ParentPath(path);
    }
    findings[path].emplace(finding.severity, finding.kind);
  }
  Html rows;
  const auto add = [&](std::string_view kind, const std::string& path, const std::string& holds) {
    if (!check.AsksAbout(path)) return;
    Html badges;
    for (const auto& [severity, word] : findings[path]) {
      badges += Markup(" {}", SeverityBadge(severity, word));
    }
    rows += Markup("<tr class=item><th>{}{}<td>{}<td>{}</tr>\n", path, badges, kind, holds);
  };
  for (const S3Queue& queue : cluster.s3queues) {
    add("S3Queue", queue.path,
        fmt::format("{}, {}: {} tracked, {} failed, {}", Count(queue.users.size(), "table"),
                    queue.metadata.mode, Count(queue.processed_files, "file"), queue.failed_files,
                    Count(queue.locks.size(), "lock")));
  }
  for (const KafkaTree& tree : cluster.kafka_trees) {
    add("Kafka offsets", tree.path,
        fmt::format("{} of {} active, {}", std::ranges::count(tree.users, true, &TreeUser::active),
                    Count(tree.users.size(), "replica"), Count(tree.offsets.size(), "partition")));
  }
  for (const KeeperMap& map : cluster.keeper_maps) {
    add("KeeperMap", map.path, Count(map.users.size(), "table") + ", " + Count(map.rows, "row"));
  }
  for (const Backup& backup : cluster.backups) {
    add(backup.restore ? "restore" : "backup", backup.path,
        fmt::format("{}, last written {} ago", Count(backup.hosts.size(), "participant"),
                    FormatAge(cluster.Age(backup.last_write_ms))));
  }
  for (const RefreshableView& view : cluster.refreshable_views) {
    const int64_t time = view.state.last_success_time;
    add("refreshable view", view.path,
        Count(view.replicas.size(), "replica") +
            (time == 0 ? ", never refreshed"
                       : ", refreshed at " + FormatUtc(absl::FromUnixSeconds(time))));
  }
  for (const ObjectDirectory& directory : cluster.object_directories) {
    add(ToString(directory.kind), directory.path, Count(directory.objects, "node"));
  }
  if (rows.source.empty()) return {};
  return Markup("<table class=usage><thead><tr><th>path<th>kind<th>holds<tbody>\n{}</table>\n",
                rows);
}

}  // namespace zkch
