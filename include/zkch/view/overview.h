// Views of a whole cluster: its servers, tables and DDL tasks. The functions are pure and need no
// more than a scan. Results are plain values, with secrets already masked.
#pragma once

#include "zkch/cluster/servers.h"

namespace zkch {

template <typename Row>
struct View {
  absl::Time now;  // Ages count back from this.
  std::vector<Row> rows;
  std::vector<Gap> gaps;  // What could not be read. Rows may be missing because of it.
};

struct HostRow {
  Server server;  // Has neither name nor UUID in the row of replicas whose server is not known.
  // Paths. Replicas are those of tables and of Replicated databases.
  std::vector<std::string> active_replicas;
  std::vector<std::string> inactive_replicas;
  std::vector<std::string> owed_tasks;

  // If its server was asked: where, and its version or why it gave no answers.
  std::string asked_at;
  std::string version;
  std::string problem;
};

View<HostRow> ViewHosts(const Cluster& cluster, const std::vector<HostAlias>& aliases = {});
// With the aliases of `evidence`, and what came of asking each server.
View<HostRow> ViewHostsAsked(const Cluster& cluster, const Evidence& evidence);

enum class TableState : uint8_t {
  kOk,
  kDegraded,  // Some replica is inactive or lost.
  kDown,      // Every replica is.
  kDropped,   // Marked as dropped, or left without replicas.
  kUnknown,   // Part of it could not be read.
};
std::string_view ToString(TableState state);

struct TableRow {
  std::string name;  // Empty if no replica says.
  std::string path;
  TableState state = TableState::kUnknown;
  size_t replicas = 0;
  size_t active = 0;
  size_t lost = 0;
  int32_t log_size = 0;
  // The largest among its replicas.
  int32_t max_queue = 0;
  int32_t max_parts = 0;
};

// Sorted by name, then path.
View<TableRow> ViewTables(const Cluster& cluster);

enum class RunState : uint8_t { kDone, kFailed, kRunning, kPending, kSkipped, kUnknown };
std::string_view ToString(RunState state);

struct TaskHostRow {
  std::string host;
  RunState state = RunState::kUnknown;  // kSkipped: zkch marked it as finished.
  bool alive = false;                   // It shows a sign of life.
  int code = 0;
  std::string error;
};

struct TaskRow {
  std::string path;
  int64_t created_ms = 0;
  std::string query;  // Empty if the task could not be parsed.
  std::string initiator;
  bool finished = false;   // Every host has a result, be it a failure.
  bool tombstone = false;  // Its removal was begun.
  std::vector<TaskHostRow> hosts;
};

struct DdlView : View<TaskRow> {
  // The finished tasks that were left out, and those of them that failed on some host.
  size_t hidden = 0;
  size_t hidden_failed = 0;

  size_t unfinished() const;
  // Leaves out and counts the finished tasks, but for those whose paths are given.
  void HideFinished(const std::set<std::string>& except = {});
};

// The unfinished tasks, or all, in the order in which they run. The entries of Replicated
// databases follow, as far as LoadDatabaseLogs has loaded them.
DdlView ViewDdl(const Cluster& cluster, bool all = false,
                const std::vector<HostAlias>& aliases = {});

}  // namespace zkch
