// The query that a DDL statement waits for, and whether a host knows the name that a task gives it.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/answers_pass.h"
#include "check/doctor_ddl_checks.h"
#include "check/guesses.h"
#include "zkch/model/duration.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

using RunningQueries = std::vector<const RunningQuery*>;

constexpr size_t kQueriesDescribed = 5;

// Matches a query that names one of the statement's targets, and not its namesake elsewhere.
std::string PatternOfTargets(const Statement& statement) {
  const auto word = [](const std::string& name) {
    return "[`\"]?" + RE2::QuoteMeta(name) + "[`\"]?";
  };
  std::vector<std::string> names;
  for (const ObjectName& name : statement.names) {
    if (name.table.empty()) {
      names.push_back(word(name.database));
    } else {
      names.push_back(fmt::format(R"(({}\.)?{})",
                                  name.database.empty() ? R"([\w`"]+)" : word(name.database),
                                  word(name.table)));
    }
  }
  return fmt::format(R"((^|[^\w.`"])({})(\W|$))", Join(names, "|"));
}

// Those that name its table, and have run for longer than it has.
RunningQueries OlderQueries(const ServerAnswers& server, const Statement& statement,
                            int64_t elapsed_ms) {
  RunningQueries older;
  if (statement.names.empty()) return older;
  const RE2 names(PatternOfTargets(statement), RE2::Latin1);
  for (const RunningQuery& query : *server.processes) {
    if (query.elapsed_ms > elapsed_ms && RE2::PartialMatch(query.query, names))
      older.push_back(&query);
  }
  return older;
}

bool OnlyReads(const RunningQuery& query) {
  static const RE2 select(R"((?is)^(\s|\(|/\*.*?\*/|--[^\n]*\n)*(SELECT|WITH)\b)", RE2::Latin1);
  static const RE2 insert(R"((?i)\bINSERT\b)", RE2::Latin1);
  return RE2::PartialMatch(query.query, select) && !RE2::PartialMatch(query.query, insert);
}

void DescribeQueries(const std::string& host, const RunningQueries& queries, Finding& finding) {
  for (size_t i = 0; i < std::min(queries.size(), kQueriesDescribed); ++i) {
    const RunningQuery& query = *queries[i];
    finding.evidence.push_back(fmt::format(
        "On {}, the older query {} of user {} names its table, and has run for {}{}: {}", host,
        query.id, query.user, FormatAge(absl::Milliseconds(query.elapsed_ms)),
        query.cancelled ? " although it was killed" : "", OneLineOf(query.query)));
  }
  if (queries.size() > kQueriesDescribed)
    finding.evidence.push_back(fmt::format("So do {} more.", queries.size() - kQueriesDescribed));
}

RemedyStep KillQueryStep(Effect effect, const std::string& host, const RunningQuery& query,
                         std::string why = {}) {
  return SqlStep(effect, host, "KILL QUERY WHERE query_id = " + SqlString(query.id),
                 std::move(why));
}

void AdviseOnOlderQueries(const std::string& host, const RunningQueries& older, Finding& finding) {
  RemedySteps kills;
  for (const RunningQuery* query : older) {
    if (query->cancelled) continue;
    if (OnlyReads(*query)) {
      kills.push_back(KillQueryStep(Effect::kChanges, host, *query, "It only reads."));
    } else {
      finding.otherwise.push_back(
          {fmt::format("the query {} on {} may be cut short, and its client can send it again",
                       query->id, host),
           {KillQueryStep(Effect::kLosesData, host, *query)}});
    }
  }
  finding.steps.insert(finding.steps.begin(), kills.begin(), kills.end());
}

void ExplainBlockedHost(const DoctorFindings& findings, const DdlTask& task,
                        const TaskExecutor& executor, const ServerAnswers& server,
                        const std::string& host, Finding& finding) {
  const std::string mark = "ddl_entry=" + task.name;
  const auto own = std::ranges::find_if(*server.processes, [&](const RunningQuery& query) {
    return query.query.find(mark) != std::string::npos;
  });
  const int64_t elapsed_ms =
      own != server.processes->end()
          ? own->elapsed_ms
          : absl::ToInt64Milliseconds(findings.cluster().Age(executor.stat.ctime_ms));
  RunningQueries older = OlderQueries(server, Summarize(task.entry->query), elapsed_ms);
  std::erase_if(older, [](const RunningQuery* query) {
    return query->query.find("ddl_entry=") != std::string::npos;
  });
  DescribeQueries(host, older, finding);
  if (!server.running() || !RemoveQuestion(finding, host, "processes")) return;
  const RemedySteps restart =
      TakeAlternative(finding, guess::NotRunningTask(DisplayHost(executor.host)));
  if (own == server.processes->end()) {
    finding.evidence.push_back(fmt::format("{} is not running the statement.", host));
    // It may have ended between the reading of Keeper and the question.
    if (!restart.empty())
      finding.otherwise.push_back({"a second run of the doctor says the same of " + host, restart});
  } else if (older.empty()) {
    finding.evidence.push_back(fmt::format(
        "No older query on {} names its table, though one may use it through a view.", host));
  }
  // The check offers to kill by pattern only where the statement waits for the table's users.
  const auto kills_here = [&](const RemedyStep& step) {
    return step.host == host && step.sql.starts_with("KILL QUERY");
  };
  const bool waits_for_users = std::erase_if(finding.steps, kills_here) > 0;
  std::erase_if(finding.otherwise, [&](const Alternative& alternative) {
    return std::ranges::any_of(alternative.steps, kills_here);
  });
  if (waits_for_users) AdviseOnOlderQueries(host, older, finding);
}

void ExplainOwnName(const HostId& id, const ServerAnswers& server, const std::string& host,
                    Finding& finding) {
  const std::string name = ToString(ServerName{id.host, id.port});
  const ClusterHost* row = nullptr;
  for (const ClusterHost& each : *server.clusters) {
    if (EqualsIgnoreCase(each.host, id.host) && each.port == id.port &&
        (row == nullptr || each.is_local)) {
      row = &each;
    }
  }
  // Only the check knows whether the name is in doubt.
  Finding changed = finding;
  if (!RemoveQuestion(changed, host, "clusters")) return;
  if (server.running()) finding = std::move(changed);
  if (row == nullptr) {
    finding.evidence.push_back(fmt::format(
        "No cluster in its own configuration lists {}, so its remote_servers differs from the "
        "initiator's.",
        name));
    return;
  }
  std::erase_if(finding.evidence, [&](const std::string& line) {
    return line.find(name + ", so it may not know itself") != std::string::npos;
  });
  finding.evidence.push_back(
      row->is_local
          ? fmt::format("It knows itself as {}, so the name is not the cause.", name)
          : fmt::format("It does not know itself as {}: there that name leads to {}, which it does "
                        "not count as its own.",
                        name, row->address.empty() ? "no address" : row->address));
  if (!server.running()) return;
  RemedySteps mend = TakeAlternative(finding, guess::NameStillUnlisted(name));
  const auto restart = std::ranges::find_if(finding.steps, [&](const RemedyStep& step) {
    return step.text.starts_with(guess::Restart(name));
  });
  if (row->is_local) {
    if (restart != finding.steps.end())
      restart->text = fmt::format("Restart {}. Its worker then starts anew.", name);
  } else if (restart != finding.steps.end() && !mend.empty()) {
    *restart = mend.front();
  } else if (!mend.empty()) {
    // The check has put the restart under a condition, and this one restarts too.
    finding.otherwise.push_back({fmt::format("{} may be restarted, as above", name), mend});
  }
}

void ExplainTask(DoctorFindings& findings, const AnswerIndex& index, const DdlTask& task) {
  Finding* blocked = findings.Get({"ddl-blocked", task.path});
  Finding* unclaimed = findings.Get({"ddl-unclaimed", task.path});
  if ((blocked == nullptr && unclaimed == nullptr) || !task.entry) return;
  for (const std::string& host : task.OwedBy()) {
    const Server* server = findings.ownership().servers().OfTaskHost(host);
    if (server == nullptr) continue;
    const ServerAnswers* answers = nullptr;
    for (const ServerName& name : server->names) {
      if (answers == nullptr) answers = index.OfServer(name);
    }
    if (answers == nullptr) continue;
    const auto executor = std::ranges::find(task.executing, host, &TaskExecutor::host);
    if (blocked != nullptr && answers->processes && executor != task.executing.end())
      ExplainBlockedHost(findings, task, *executor, *answers, server->label(), *blocked);
    const absl::StatusOr<HostId> id = ParseHostId(host);
    if (unclaimed != nullptr && answers->clusters && id.ok())
      ExplainOwnName(*id, *answers, server->label(), *unclaimed);
  }
}

// Whether Keeper holds anything that an ALTER could be waiting for.
bool HasPendingWork(const Table& table) {
  return std::ranges::any_of(table.replicas, [&](const Replica& replica) {
    return !replica.active || !replica.queue->empty() || IsBehindLog(table, replica) ||
           (!table.mutations->empty() && table.mutations->back().name > *replica.mutation_pointer);
  });
}

void AddWaitingAlter(DoctorFindings& findings, const Replica& replica, const ServerAnswers& server,
                     const RunningQuery& alter, const Statement& statement) {
  const std::string host = findings.ServerLabel(replica);
  Finding& finding = findings.Add(
      "ddl-blocked", replica.path, Severity::kWarning, kReplicationHeading,
      fmt::format("{} has been at an ALTER for {}, and Keeper has nothing of it to wait for: {}",
                  host, FormatAge(absl::Milliseconds(alter.elapsed_ms)), OneLineOf(alter.query)));
  const RunningQueries older = OlderQueries(server, statement, alter.elapsed_ms);
  finding.evidence = {"Only that server's memory holds it, so a restart would forget it."};
  DescribeQueries(host, older, finding);
  finding.steps = {ManualStep(
      Effect::kReads, older.empty() ? "It may only be slow. No older query names its table."
                                    : "It goes on by itself when those queries have ended.")};
  AdviseOnOlderQueries(host, older, finding);
  finding.otherwise.push_back(
      {"the ALTER is not wanted now", {KillQueryStep(Effect::kChanges, host, alter)}});
}

}  // namespace

void ExplainTasks(DoctorFindings& findings, const AnswerIndex& index) {
  for (const DdlQueue* queue : QueuesAndLogs(findings.cluster())) {
    for (const DdlTask& task : queue->tasks) ExplainTask(findings, index, task);
  }
}

SlowAlters FindSlowAlters(const CheckOptions& options) {
  // FREEZE, FETCH and MOVE copy data, and may take hours.
  static const RE2 copies(R"((?i)\b(FREEZE|UNFREEZE|(FETCH|MOVE|ATTACH|REPLACE)\s+PART))",
                          RE2::Latin1);
  SlowAlters alters;
  for (const ServerAnswers& server : options.evidence.answers) {
    if (!server.running() || !server.processes) continue;
    for (const RunningQuery& query : *server.processes) {
      if (absl::Milliseconds(query.elapsed_ms) < options.stuck_after) continue;
      const Statement statement = Summarize(query.query);
      if (statement.verb != "ALTER" || statement.names.empty() || !statement.cluster.empty() ||
          query.query.find("ddl_entry=") != std::string::npos ||
          RE2::PartialMatch(query.query, copies)) {
        continue;
      }
      ObjectName name = statement.names.front();
      if (name.database.empty()) name.database = "default";
      alters.try_emplace({&server, std::move(name)}, &query);
    }
  }
  return alters;
}

void CheckWaitingAlters(DoctorFindings& findings, const AnswerIndex& index) {
  const SlowAlters alters = FindSlowAlters(findings.options());
  if (alters.empty()) return;
  for (const Table& table : findings.cluster().tables) {
    if (!table.block_numbers || findings.cluster().FindGapIn(table.path) != nullptr) continue;
    for (const Replica& replica : table.replicas) {
      const ReplicaAnswers* answers = index.Of(replica);
      if (answers == nullptr) continue;
      const auto alter =
          alters.find({answers->server, {answers->state->database, answers->state->table}});
      // The server was asked first, so what it was waiting for then may have ended since.
      if (alter == alters.end() || !answers->queue.empty() || !answers->mutations.empty() ||
          HasPendingWork(table)) {
        continue;
      }
      AddWaitingAlter(findings, replica, *answers->server, *alter->second,
                      Summarize(alter->second->query));
    }
  }
}

}  // namespace zkch
