// Servers of one cluster whose tables or columns differ. Nothing says which side is right, so every
// change is an alternative, and none drops anything.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/answers_drift.h"
#include "check/answers_pass.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// What Keeper knows of a table, by its name.
struct TableHistory {
  const DdlTask* task = nullptr;    // The last that names it.
  std::optional<FindingId> missed;  // A finding about a task that names it, and that a host missed.
  std::map<const ServerAnswers*, const Table*> replicas;
  bool changing = false;  // Its replicas are still taking an ALTER, or metadata-mismatch has it.
};

std::optional<FindingId> MissedBySomeHost(const DoctorFindings& findings, const DdlTask& task) {
  return findings.Find(task.path, {"ddl-skipped", "ddl-diverged", "ddl-retries-exhausted"});
}

bool HasRunningTask(const DoctorFindings& findings) {
  for (const DdlQueue& queue : findings.cluster().queues) {
    if (findings.cluster().FindGapIn(queue.path) != nullptr) return true;
    for (const DdlTask& task : queue.tasks) {
      if (!findings.ownership().OwedByOthers(task).empty() && !MissedBySomeHost(findings, task))
        return true;
    }
  }
  return false;
}

bool IsTakingAlter(const DoctorFindings& findings, const Table& table) {
  if (!table.schema) return true;
  const Node& columns = table.schema->columns;
  return (columns.stat.version > 0 && !findings.Stuck(columns.stat.mtime_ms)) ||
         std::ranges::any_of(table.replicas, [&](const Replica& replica) {
           return replica.active && replica.schema->columns.data != columns.data;
         });
}

std::map<ObjectName, TableHistory> HistoriesOf(const DoctorFindings& findings,
                                               const AnswerIndex& index,
                                               const std::vector<TableDrift>& drifts) {
  std::map<ObjectName, TableHistory> histories;
  for (const TableDrift& drift : drifts) histories[drift.name];
  for (const DdlQueue& queue : findings.cluster().queues) {
    for (const DdlTask& task : queue.tasks) {
      if (!task.entry) continue;
      for (ObjectName name : Summarize(task.entry->query).names) {
        if (name.database.empty()) name.database = "default";
        const std::optional<FindingId> missed = MissedBySomeHost(findings, task);
        // A task about a database explains its tables only if it was missed.
        for (auto each = histories.lower_bound(name);
             each != histories.end() && each->first.database == name.database &&
             (each->first == name || (name.table.empty() && missed));
             ++each) {
          each->second.task = &task;
          if (missed) each->second.missed = missed;
        }
      }
    }
  }
  for (const Table& table : findings.cluster().tables) {
    for (const Replica& replica : table.replicas) {
      if (!AddressOf(replica)) continue;
      const auto found = histories.find({replica.address->database, replica.address->table});
      if (found == histories.end()) continue;
      found->second.replicas[index.OfServer(*AddressOf(replica))] = &table;
      found->second.changing |= IsTakingAlter(findings, table);
    }
  }
  return histories;
}

// Leaves out what other findings are about.
void KeepUnexplained(const TableHistory& history, TableDrift& drift) {
  std::erase_if(drift.lacking,
                [&](const auto* server) { return history.replicas.contains(server); });
  std::set<const Table*> tables;
  for (const TableOnServer& holder : drift.holders) {
    const auto found = history.replicas.find(holder.server);
    tables.insert(found != history.replicas.end() ? found->second : nullptr);
  }
  if (history.changing || (tables.size() == 1 && !tables.contains(nullptr))) drift.columns.clear();
}

// Nothing if the table may well be local on purpose; info if it only may be meant for all.
std::optional<Severity> SeverityOf(const TableDrift& drift, const TableHistory& history) {
  if (drift.lacking.empty() && drift.columns.empty()) return std::nullopt;
  const ServerTable& first = *drift.holders.front().table;
  const auto all_share = [&](std::string ServerTable::*member) {
    return drift.holders.size() > 1 && !(first.*member).empty() &&
           std::ranges::all_of(drift.holders, [&](const TableOnServer& holder) {
             return holder.table->*member == first.*member;
           });
  };
  const auto was_sent_to = [&](const ServerAnswers* server) {
    return std::ranges::count(DisplayHosts(history.task->entry->hosts), ToString(server->server)) >
           0;
  };
  const bool by_task = history.task != nullptr &&
                       (!drift.columns.empty() || std::ranges::any_of(drift.lacking, was_sent_to));
  const bool shared = first.engine.starts_with("Replicated") || first.engine == "Distributed";
  // Only ON CLUSTER gives several servers' tables one UUID.
  if (history.missed || by_task || all_share(&ServerTable::uuid) ||
      (shared && !drift.columns.empty() && all_share(&ServerTable::engine))) {
    return Severity::kWarning;
  }
  if (shared || (all_share(&ServerTable::engine) && drift.holders.size() > drift.lacking.size()))
    return Severity::kInfo;
  return std::nullopt;
}

std::string ListOfServers(const AnsweringServers& servers) {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const ServerAnswers* server : servers) names.push_back(ToString(server->server));
  return JoinSome(names);
}

std::string SqlNameOfDrift(const TableDrift& drift) {
  return SqlIdentifier(drift.name.database) + "." + SqlIdentifier(drift.name.table);
}

void DescribeDrift(const TableDrift& drift, Finding& finding) {
  const std::string table = ToString(drift.name);
  if (!drift.lacking.empty()) {
    finding.evidence.push_back(fmt::format("{} is on {} of cluster {}, but not on {}.", table,
                                           Count(drift.holders.size(), "server"), drift.cluster,
                                           ListOfServers(drift.lacking)));
  }
  for (const ColumnDrift& column : drift.columns) {
    std::vector<std::string> sides;
    sides.reserve(column.types.size() + 1);
    for (const auto& [type, servers] : column.types)
      sides.push_back(fmt::format("{} on {}", type, ListOfServers(servers)));
    if (!column.lacking.empty()) sides.push_back("missing on " + ListOfServers(column.lacking));
    finding.evidence.push_back(
        fmt::format("The column {} of {} is {}.", column.name, table, Join(sides, "; ")));
  }
}

// One ALTER reaches all replicas of a table.
RemedySteps StepsToAddColumn(const TableDrift& drift, const ColumnDrift& column,
                             const TableHistory& history) {
  RemedySteps steps;
  std::set<const Table*> altered;
  const bool after_is_sure =
      !column.after.empty() &&
      std::ranges::count(drift.columns, column.after, &ColumnDrift::name) == 0;
  for (const ServerAnswers* server : column.lacking) {
    const auto replica = history.replicas.find(server);
    if (replica != history.replicas.end() && !altered.insert(replica->second).second) continue;
    steps.push_back(SqlStep(
        Effect::kChanges, ToString(server->server),
        fmt::format("ALTER TABLE {} ADD COLUMN {} {}{}", SqlNameOfDrift(drift),
                    SqlIdentifier(column.name), column.types.begin()->first,
                    after_is_sure ? " AFTER " + SqlIdentifier(column.after) : ""),
        steps.empty() ? "Add any DEFAULT, CODEC or TTL that SHOW CREATE TABLE gave it." : ""));
  }
  return steps;
}

void AdviseOnDrift(const TableDrift& drift, const TableHistory& history, Finding& finding) {
  const std::string table = ToString(drift.name);
  std::set<const ServerAnswers*> shown;
  if (!drift.lacking.empty()) {
    shown.insert(drift.holders.front().server);
    finding.otherwise.push_back(
        {fmt::format("{} belongs on {}", table, ListOfServers(drift.lacking)),
         {ManualStep(Effect::kChanges,
                     fmt::format("Create {} there as SHOW CREATE TABLE gave it, with that server's "
                                 "own shard and replica in a path. First see that it is not there "
                                 "under an older name, or detached.",
                                 table))}});
  }
  for (const ColumnDrift& column : drift.columns) {
    for (const auto& [type, servers] : column.types) shown.insert(servers.front());
    if (column.types.size() == 1) {
      finding.otherwise.push_back(
          {fmt::format("{} should have the column {} everywhere, and it was not renamed", table,
                       column.name),
           StepsToAddColumn(drift, column, history)});
      continue;
    }
    finding.otherwise.push_back(
        {fmt::format("you know which type the column {} of {} should have", column.name, table),
         {ManualStep(Effect::kChanges,
                     "On the other servers, check that all its values fit that type, and change it "
                     "with ALTER TABLE ... MODIFY COLUMN.")}});
  }
  for (const ServerAnswers* server : shown) {
    finding.steps.push_back(SqlStep(Effect::kReads, ToString(server->server),
                                    "SHOW CREATE TABLE " + SqlNameOfDrift(drift)));
  }
}

}  // namespace

void CheckSchemaDrift(DoctorFindings& findings, const AnswerIndex& index) {
  const std::vector<DdlQueue>& queues = findings.cluster().queues;
  const auto queue = std::ranges::find(queues, false, &DdlQueue::database_log);
  if (queue == queues.end() || HasRunningTask(findings)) return;
  std::vector<TableDrift> drifts = FindDrift(findings.options().evidence, index);
  if (drifts.empty()) return;
  const std::map<ObjectName, TableHistory> histories = HistoriesOf(findings, index, drifts);

  Finding found{.severity = Severity::kInfo};
  std::vector<std::string> tables;
  std::string path = queue->path;
  for (TableDrift& drift : drifts) {
    const TableHistory& history = histories.at(drift.name);
    KeepUnexplained(history, drift);
    const std::optional<Severity> severity = SeverityOf(drift, history);
    if (!severity) continue;
    found.severity = std::max(found.severity, *severity);
    tables.push_back(ToString(drift.name));
    DescribeDrift(drift, found);
    if (history.task != nullptr) {
      path = ParentPath(history.task->path);
      found.evidence.push_back(fmt::format("The last task about it is {}: {}", history.task->name,
                                           QueryOf(*history.task)));
    }
    if (!history.missed) {
      AdviseOnDrift(drift, history, found);
    } else if (!found.cause) {
      found.cause = history.missed;
    }
  }
  if (tables.empty()) return;
  Finding& finding =
      findings.Add("schema-drift", path, found.severity, kDdlHeading,
                   fmt::format("The servers of one cluster differ in {}.", JoinSome(tables)));
  finding.evidence = std::move(found.evidence);
  finding.cause = found.cause;
  if (found.steps.empty()) return;
  finding.evidence.emplace_back(
      "A server may have missed a task that has since expired. If that was a DROP, what is left "
      "may have been written to since: look before you drop it.");
  finding.steps = std::move(found.steps);
  finding.otherwise = std::move(found.otherwise);
}

}  // namespace zkch
