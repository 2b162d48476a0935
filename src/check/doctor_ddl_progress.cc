// ON CLUSTER queries that hosts do not get through. Each host works down the queue by itself, so
// only the first task that it owes can be what holds it up.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/catalog.h"
#include "check/doctor_ddl.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

// ClickHouse's distributed_ddl_task_timeout, task_max_lifetime and max_tasks_in_queue.
constexpr absl::Duration kClientPatience = absl::Seconds(180);
constexpr absl::Duration kTaskLifetime = absl::Hours(7 * 24);
constexpr int64_t kTasksKept = 1000;
constexpr size_t kNormalBacklog = 5;

struct HostPosition {
  std::string host;
  const DdlTask* first = nullptr;
  size_t behind = 0;
  int64_t since_ms = 0;  // When it could have started `first`.
  bool executing = false;
};

std::vector<HostPosition> Positions(const Cluster& cluster, const DdlQueue& queue) {
  std::map<std::string, HostPosition> hosts;
  for (const DdlTask& task : queue.tasks) {
    if (cluster.FindGapIn(task.path) != nullptr) continue;
    for (const TaskResult& result : task.finished) {
      HostPosition& position = hosts[result.host];
      if (position.first == nullptr)
        position.since_ms = std::max(position.since_ms, result.stat.mtime_ms);
    }
    for (const std::string& host : task.OwedBy()) {
      HostPosition& position = hosts[host];
      const bool executing = std::ranges::count(task.executing, host, &TaskExecutor::host) > 0;
      // If it is executing a later task, that is where it stands.
      if (position.first != nullptr && (position.executing || !executing)) {
        ++position.behind;
        continue;
      }
      position = {host, &task, 0, std::max(position.since_ms, task.stat.ctime_ms), executing};
    }
  }
  std::vector<HostPosition> positions;
  for (auto& [host, position] : hosts) {
    if (position.first != nullptr) positions.push_back(std::move(position));
  }
  return positions;
}

std::string Standing(const DoctorFindings& findings, const HostPosition& position) {
  return fmt::format(
      "{} has been at it for {}; {} behind it there.", DisplayHost(position.host),
      findings.Age(position.since_ms),
      position.behind == 1 ? "1 task waits" : fmt::format("{} tasks wait", position.behind));
}

// What is wrong with the table that the statement waits for on all its replicas.
std::optional<FindingId> TroubleInTargets(const DoctorFindings& findings,
                                          const Statement& statement) {
  if (statement.verb != "ALTER" && statement.verb != "TRUNCATE" && statement.verb != "OPTIMIZE")
    return std::nullopt;
  for (const std::string& target : statement.targets) {
    for (const Table* table : TablesNamed(findings.cluster(), target)) {
      for (const Replica& replica : table->replicas) {
        if (!replica.active) return findings.AbsenceOf(replica);
      }
      for (const MutationNode& node : table->mutations.value_or(std::vector<MutationNode>())) {
        if (auto id =
                findings.Find(ChildPath(table->path, "mutations/" + node.name), {"mutation-stuck"}))
          return id;
      }
      for (const Replica& replica : table->replicas) {
        if (auto id = findings.Find(replica.path, {"replica-lag"})) return id;
      }
    }
  }
  return std::nullopt;
}

std::string HostList(const std::vector<HostPosition>& positions) {
  std::vector<std::string> hosts;
  hosts.reserve(positions.size());
  for (const HostPosition& position : positions) hosts.push_back(DisplayHost(position.host));
  return JoinSome(hosts);
}

void AddBlocked(DoctorFindings& findings, const DdlTask& task,
                const std::vector<HostPosition>& positions) {
  const std::string hosts = HostList(positions);
  Finding& finding = findings.Add("ddl-blocked", task.path, Severity::kCritical, kDdlHeading,
                                  fmt::format("{} {} stuck on: {}", hosts,
                                              positions.size() == 1 ? "is" : "are", QueryOf(task)));
  for (const HostPosition& position : absl::MakeSpan(positions).subspan(0, 5)) {
    finding.evidence.push_back(Standing(findings, position));
  }
  finding.cause = findings.Find(task.path, {kTaskTombstone, "ddl-retries-exhausted"});
  if (finding.cause || !task.entry) return;
  const Statement statement = Summarize(task.entry->query);
  finding.cause = TroubleInTargets(findings, statement);
  if (const std::optional<std::string> kafka =
          DroppedKafkaTable(findings.cluster(), statement, &task)) {
    finding.evidence.push_back(*kafka +
                               " is a Kafka table, whose DROP waits for its consumers to stop.");
    finding.remedy = {fmt::format(
        "KILL QUERY does not end this, and neither does removing the task. Restart {}.", hosts)};
    return;
  }
  if (finding.cause)
    finding.evidence.emplace_back("The statement waits for every replica of its table.");
  finding.remedy = {
      fmt::format(
          "Removing the task would not cancel the query. It may wait for another one that uses its "
          "table. On {}, run:",
          hosts),
      "SELECT query_id, elapsed, query FROM system.processes ORDER BY elapsed DESC"};
}

// The first leftover of the server: its absence is the story.
std::optional<FindingId> AbsenceOfServer(const DoctorFindings& findings, const Server* server) {
  for (const Table& table : findings.cluster().tables) {
    for (const Replica& replica : table.replicas) {
      if (server == nullptr || replica.active ||
          findings.ownership().servers().Of(replica) != server)
        continue;
      if (auto id = findings.AbsenceOf(replica)) return id;
    }
  }
  return std::nullopt;
}

void AddUnclaimed(DoctorFindings& findings, const DdlTask& task,
                  const std::vector<HostPosition>& positions) {
  const std::string hosts = HostList(positions);
  Finding& finding =
      findings.Add("ddl-unclaimed", task.path, Severity::kWarning, kDdlHeading,
                   fmt::format("{} {} not taken: {}", hosts, positions.size() == 1 ? "has" : "have",
                               QueryOf(task)));
  std::vector<const Server*> silent;
  for (const HostPosition& position : positions) {
    const Server* server = findings.ownership().servers().OfTaskHost(position.host);
    const bool alive = server != nullptr && server->alive();
    if (!alive) silent.push_back(server);
    if (finding.evidence.size() == 5) continue;
    finding.evidence.push_back(
        fmt::format("{} {}, and could have started {} ago; later tasks that it owes: {}.",
                    DisplayHost(position.host), alive ? "is alive" : "shows no sign of life",
                    findings.Age(position.since_ms), position.behind));
  }
  finding.remedy = {
      "First suspect a lost session, which the server's log shows under DDLWorker, as it does an "
      "error that "
      "is being retried. Then a name mismatch: a server takes only tasks that list a name it knows "
      "as its "
      "own. On " +
          hosts + ", this must find a row:",
      "SELECT cluster, host_name, port FROM system.clusters WHERE is_local"};
  finding.cause = findings.Find(task.path, {"ddl-retries-exhausted"});
  if (finding.cause || silent.size() < positions.size()) return;
  finding.remedy.emplace_back(
      "Only then a dead host. It blocks no other, but every client waits for it until its "
      "timeout.");
  finding.group = ServerHeading(findings.ownership(), silent);
  finding.cause = findings.Find(task.path, {kAbandonedTask});
  if (!finding.cause) finding.cause = AbsenceOfServer(findings, silent.front());
}

void CheckExpiry(DoctorFindings& findings, const DdlQueue& queue, const DdlTask& task,
                 const std::optional<FindingId>& cause) {
  const absl::Duration age = findings.cluster().Age(task.stat.ctime_ms);
  const auto newer = static_cast<int64_t>(
      static_cast<uint64_t>(SequenceNumber(queue.tasks.back().name).value_or(0)) -
      static_cast<uint64_t>(SequenceNumber(task.name).value_or(0)));
  if (age < kTaskLifetime - absl::Hours(24) && newer < kTasksKept / 10 * 9) return;
  const std::string hosts = JoinSome(DisplayHosts(task.OwedBy()));
  Finding& finding =
      findings.Add("ddl-expiring", task.path, Severity::kWarning, kDdlHeading,
                   fmt::format("Clean-up will soon remove this, and {} will then never run it: {}",
                               hosts, QueryOf(task)));
  finding.evidence = {
      fmt::format("It is {} old, with {} newer tasks. By default a task goes after 7 days or {} "
                  "newer ones, finished or not.",
                  findings.Age(task.stat.ctime_ms), newer, kTasksKept)};
  finding.remedy = {"Get the host going first, or keep the query and run it there by hand."};
  finding.cause = cause;
}

}  // namespace

void CheckDdlProgress(DoctorFindings& findings, const DdlQueue& queue) {
  const std::vector<HostPosition> positions = Positions(findings.cluster(), queue);
  std::map<const DdlTask*, std::vector<HostPosition>> blocked;
  std::map<const DdlTask*, std::vector<HostPosition>> unclaimed;
  for (const HostPosition& position : positions) {
    const Server* server = findings.ownership().servers().OfTaskHost(position.host);
    const bool tombstone = position.first->tombstone();
    if (position.executing || (tombstone && server != nullptr && server->alive())) {
      if (findings.Stuck(position.since_ms)) blocked[position.first].push_back(position);
    } else if (!tombstone && findings.cluster().Age(position.since_ms) >=
                                 std::min(kClientPatience, findings.options().stuck_after)) {
      unclaimed[position.first].push_back(position);
    }
  }
  for (const auto& [task, hosts] : blocked) AddBlocked(findings, *task, hosts);
  for (const auto& [task, hosts] : unclaimed) AddUnclaimed(findings, *task, hosts);

  std::map<std::string, std::optional<FindingId>> obstacle;
  for (const HostPosition& position : positions) {
    obstacle[position.host] = findings.Find(position.first->path, {"ddl-blocked", "ddl-unclaimed"});
  }
  std::vector<const DdlTask*> unfinished;
  for (const DdlTask& task : queue.tasks) {
    const std::vector<std::string> owed = task.OwedBy();
    if (owed.empty() || task.tombstone() || findings.cluster().FindGapIn(task.path) != nullptr)
      continue;
    unfinished.push_back(&task);
    CheckExpiry(findings, queue, task, obstacle[owed.front()]);
  }
  if (unfinished.size() <= kNormalBacklog) return;
  Finding& finding = findings.Add(
      "ddl-backlog", queue.path, Severity::kWarning, kDdlHeading,
      fmt::format("{} of {} tasks are unfinished; the oldest is {} old.", unfinished.size(),
                  queue.tasks.size(), findings.Age(unfinished.front()->stat.ctime_ms)));
  finding.remedy = {Command(findings.options(), "zkch", {"ddl"})};
  finding.cause = obstacle[unfinished.front()->OwedBy().front()];
}

}  // namespace zkch
