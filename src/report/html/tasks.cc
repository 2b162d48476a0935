// DDL tasks by hosts.
#include <algorithm>

#include "base/text.h"
#include "report/html/sections.h"
#include "zkch/model/duration.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr size_t kQueryBytesShown = 4000;
constexpr size_t kErrorBytesShown = 1000;

std::string HostOfTask(const Servers& servers, std::string_view host_id) {
  const Server* server = servers.OfTaskHost(host_id);
  return server != nullptr ? server->label() : DisplayHost(host_id);
}

GridCell ResultCell(const TaskResult& result) {
  if (!result.status) return {Health::kUnknown, "unread"};
  if (result.written_by_zkch()) return {Health::kWell, "marked, not run"};
  if (result.status->code == 0) return {};
  return {Health::kWarning, fmt::format("error {}", result.status->code)};
}

// One message for each error code.
Html ErrorsHtml(const DdlTask& task) {
  std::map<int, std::vector<const TaskResult*>> by_code;
  for (const TaskResult& result : task.finished) {
    if (!result.status || result.status->code == 0 || result.written_by_zkch()) continue;
    by_code[result.status->code].push_back(&result);
  }
  Html html;
  for (const auto& [code, results] : by_code) {
    const TaskResult& first = *results.front();
    html +=
        Markup("<pre class=error><b>{}:</b> {}</pre>", DisplayHost(first.host),
               Excerpt(MaskSecretsOf(task.entry->query, first.status->message), kErrorBytesShown));
  }
  return html;
}

GridRow TaskRowHtml(const Cluster& cluster, const Servers& servers, const DdlTask& task) {
  GridRow row{Markup("<b>{}</b> {} old", task.name, FormatAge(cluster.Age(task.stat.ctime_ms)))};
  const auto note = [&](Health health, std::string_view word) {
    row.health = std::max(row.health, health);
    row.heading += Markup(" {}", Badge(health, word));
  };
  const bool unread = !task.entry || cluster.FindGapIn(task.path) != nullptr;
  if (unread) note(Health::kUnknown, "not read whole");
  if (task.tombstone()) note(Health::kWarning, "half removed");

  for (const TaskResult& result : task.finished)
    row.Put(HostOfTask(servers, result.host), ResultCell(result));
  for (const std::string& host : task.OwedBy()) {
    const auto executor = std::ranges::find(task.executing, host, &TaskExecutor::host);
    GridCell cell{Health::kBad, "not started"};
    if (unread) cell = {Health::kUnknown, "unread"};
    if (executor != task.executing.end()) {
      cell = {Health::kBad, "running " + FormatAge(cluster.Age(executor->stat.ctime_ms))};
    }
    row.Put(HostOfTask(servers, host), std::move(cell));
  }
  // Without the query, the secrets that an error repeats could not be told.
  if (!task.entry) return row;
  row.heading +=
      Markup("<pre>{}</pre>{}", Excerpt(MaskSecrets(task.entry->query), kQueryBytesShown),
             ErrorsHtml(task));
  return row;
}

}  // namespace

Html TasksSection(const Cluster& cluster, const Servers& servers) {
  Html html;
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    std::vector<GridRow> rows;
    rows.reserve(queue.tasks.size());
    for (const DdlTask& task : queue.tasks) rows.push_back(TaskRowHtml(cluster, servers, task));
    html += Markup("<p class=note><code>{}</code> holds {}. ✓ is success.</p>\n{}", queue.path,
                   Count(queue.tasks.size(), "task"),
                   RenderGrid(std::move(rows), servers, "task", "finished"));
  }
  return html.source.empty() ? Markup("<p>No DDL queue was found.</p>") : html;
}

}  // namespace zkch
