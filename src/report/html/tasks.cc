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
// Of those in trouble, and of the others. Twice what ClickHouse lets a queue hold by default.
constexpr size_t kTasksShown = 2000;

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

bool IsInTrouble(const Cluster& cluster, const DdlTask& task) {
  const auto well = [](const TaskResult& result) {
    return ResultCell(result).health == Health::kWell;
  };
  return !task.entry || task.tombstone() || !task.OwedBy().empty() ||
         cluster.FindGapIn(task.path) != nullptr || !std::ranges::all_of(task.finished, well);
}

// The oldest of those in trouble, since they hold up the rest, and the newest of the others.
std::vector<GridRow> TaskRowsHtml(const Cluster& cluster, const Servers& servers,
                                  const DdlQueue& queue) {
  std::vector<const DdlTask*> troubled;
  std::vector<const DdlTask*> others;
  for (const DdlTask& task : queue.tasks) {
    (IsInTrouble(cluster, task) ? troubled : others).push_back(&task);
  }
  std::vector<GridRow> rows;
  for (size_t i = 0; i < std::min(troubled.size(), kTasksShown); ++i)
    rows.push_back(TaskRowHtml(cluster, servers, *troubled[i]));
  for (size_t i = others.size() - std::min(others.size(), kTasksShown); i < others.size(); ++i)
    rows.push_back(TaskRowHtml(cluster, servers, *others[i]));
  return rows;
}

}  // namespace

Html TasksSection(const Cluster& cluster, const Servers& servers) {
  Html html;
  for (const DdlQueue& queue : cluster.queues) {
    if (queue.database_log) continue;
    std::vector<GridRow> rows = TaskRowsHtml(cluster, servers, queue);
    Html left_out;
    if (rows.size() < queue.tasks.size()) {
      left_out = Markup(" {} of them are not shown; <code>zkch ddl --all</code> lists all.",
                        queue.tasks.size() - rows.size());
    }
    html += Markup("<p class=note><code>{}</code> holds {}.{} ✓ is success.</p>\n{}", queue.path,
                   Count(queue.tasks.size(), "task"), left_out,
                   RenderGrid(std::move(rows), servers, "task", "finished"));
  }
  return html.source.empty() ? Markup("<p>No DDL queue was found.</p>") : html;
}

}  // namespace zkch
