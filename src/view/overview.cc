#include "zkch/view/overview.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "view/shared.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

TableState TableStateOf(const Cluster& cluster, const Table& table) {
  if (TouchesGap(cluster, table.path)) return TableState::kUnknown;
  if (table.marked_dropped || table.replicas.empty()) return TableState::kDropped;
  const auto sound = [](const Replica& replica) { return replica.active && !replica.lost; };
  if (std::ranges::all_of(table.replicas, sound)) return TableState::kOk;
  return std::ranges::any_of(table.replicas, sound) ? TableState::kDegraded : TableState::kDown;
}

TaskHostRow RunOf(const Cluster& cluster, const DdlTask& task, const std::string& host) {
  TaskHostRow run{DisplayHost(host)};
  if (const TaskResult* result = task.FindResult(host)) {
    if (!result->status) return run;
    run.code = result->status->code;
    run.error = Trim(MaskSecretsOf(Loaded(task.entry).query, result->status->message));
    run.state = run.code == 0 ? RunState::kDone : RunState::kFailed;
    if (result->written_by_zkch()) run.state = RunState::kSkipped;
  } else if (std::ranges::count(task.executing, host, &TaskExecutor::host) > 0) {
    run.state = RunState::kRunning;
  } else if (!TouchesGap(cluster, task.path + "/finished/" + host)) {
    run.state = RunState::kPending;
  }
  return run;
}

TaskRow TaskRowOf(const Cluster& cluster, const Servers& servers, const DdlTask& task) {
  TaskRow row{.path = task.path,
              .created_ms = task.stat.ctime_ms,
              .query = MaskedQuery(task),
              .initiator = DisplayHost(Loaded(task.entry).initiator),
              .finished = task.entry && task.OwedBy().empty(),
              .tombstone = task.tombstone()};
  for (auto& [host, run] : RunsOf(cluster, task)) {
    const Server* server = servers.OfTaskHost(host);
    run.alive = server != nullptr && server->alive();
    row.hosts.push_back(std::move(run));
  }
  return row;
}

}  // namespace

std::string_view ToString(TableState state) {
  constexpr std::array kNames{"ok", "degraded", "down", "dropped", "unknown"};
  return kNames.at(static_cast<size_t>(state));
}

std::string_view ToString(RunState state) {
  constexpr std::array kNames{"done", "failed", "running", "pending", "skipped", "unknown"};
  return kNames.at(static_cast<size_t>(state));
}

std::string MaskedQuery(const DdlTask& task) {
  return std::string(Trim(MaskSecrets(Loaded(task.entry).query)));
}

std::vector<std::pair<std::string, TaskHostRow>> RunsOf(const Cluster& cluster,
                                                        const DdlTask& task) {
  std::vector<std::pair<std::string, TaskHostRow>> runs;
  std::set<std::string_view> seen;
  const auto add = [&](const std::string& host) {
    if (seen.insert(host).second) runs.emplace_back(host, RunOf(cluster, task, host));
  };
  for (const std::string& host : Loaded(task.entry).hosts) add(host);
  for (const TaskResult& result : task.finished) add(result.host);
  for (const TaskExecutor& executor : task.executing) add(executor.host);
  return runs;
}

View<HostRow> ViewHosts(const Cluster& cluster, const std::vector<HostAlias>& aliases) {
  const Servers servers(cluster, aliases);
  View<HostRow> view{cluster.now, {}, cluster.gaps};
  for (const Server& server : servers.all()) view.rows.push_back({server});
  HostRow unknown;
  const auto row_of = [&](const Server* server) -> HostRow& {
    return server ? view.rows[static_cast<size_t>(server - servers.all().data())] : unknown;
  };
  const auto add = [&](const auto& replicas) {
    for (const auto& replica : replicas) {
      HostRow& row = row_of(servers.Of(replica));
      (replica.active ? row.active_replicas : row.inactive_replicas).push_back(replica.path);
    }
  };
  for (const Table& table : cluster.tables) add(table.replicas);
  for (const Database& database : cluster.databases) add(database.replicas);
  add(cluster.stray_replicas);
  for (const DdlQueue* queue : QueuesAndLogs(cluster)) {
    for (const DdlTask& task : queue->tasks) {
      for (const std::string& host : task.OwedBy()) {
        // A task may list one server under two of its names.
        Names& owed = row_of(servers.OfTaskHost(host)).owed_tasks;
        if (owed.empty() || owed.back() != task.path) owed.push_back(task.path);
      }
    }
  }
  if (!unknown.active_replicas.empty() || !unknown.inactive_replicas.empty() ||
      !unknown.owed_tasks.empty()) {
    view.rows.push_back(std::move(unknown));
  }
  return view;
}

View<TableRow> ViewTables(const Cluster& cluster) {
  View<TableRow> view{cluster.now, {}, cluster.gaps};
  for (const Table& table : cluster.tables) {
    TableRow row{.name = table.name(),
                 .path = table.path,
                 .state = TableStateOf(cluster, table),
                 .replicas = table.replicas.size(),
                 .active = table.active_replicas(),
                 .log_size = Loaded(table.log_stat).num_children};
    for (const Replica& replica : table.replicas) {
      row.lost += replica.lost ? 1 : 0;
      row.max_queue = std::max(row.max_queue, replica.queue_size());
      row.max_parts = std::max(row.max_parts, replica.part_count());
    }
    view.rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(view.rows, {}, &TableRow::name);
  return view;
}

DdlView ViewDdl(const Cluster& cluster, bool all, const std::vector<HostAlias>& aliases) {
  const Servers servers(cluster, aliases);
  DdlView view{{cluster.now, {}, cluster.gaps}};
  for (const DdlQueue* queue : QueuesAndLogs(cluster)) {
    for (const DdlTask& task : queue->tasks) view.rows.push_back(TaskRowOf(cluster, servers, task));
  }
  if (!all) view.HideFinished();
  return view;
}

size_t DdlView::unfinished() const {
  return static_cast<size_t>(std::ranges::count(rows, false, &TaskRow::finished));
}

void DdlView::HideFinished(const std::set<std::string>& except) {
  hidden += std::erase_if(rows, [&](const TaskRow& row) {
    if (!row.finished || except.contains(row.path)) return false;
    if (std::ranges::count(row.hosts, RunState::kFailed, &TaskHostRow::state) > 0) ++hidden_failed;
    return true;
  });
}

}  // namespace zkch
