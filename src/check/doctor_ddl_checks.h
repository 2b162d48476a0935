// The parts of CheckDdl. Hosts are named by their escaped ids, as in tasks.
#pragma once

#include <map>

#include "check/ddl_replay.h"
#include "check/ddl_steps.h"
#include "check/doctor_checks.h"

namespace zkch {

inline constexpr std::string_view kDatabaseHeading = "Replicated databases";

// Whether a wait that began then has outlasted a client's 180 s, or --stuck-after if that is less.
bool OutlastedClient(const DoctorFindings& findings, int64_t since_ms);

// Where one host stands in a queue.
struct HostPosition {
  std::string host;
  const Server* server = nullptr;
  bool alive = false;
  const DdlTask* first = nullptr;  // The task that it is at. Null if it has none to run.
  bool executing = false;
  int64_t since_ms = 0;  // When it could have started `first`.
  bool has_results = false;
  std::vector<const DdlTask*> behind;
  // Tasks that it owes, though it has finished later ones. Only a restart takes it back to them.
  std::vector<const DdlTask*> passed_over;
};
using HostPositions = std::vector<const HostPosition*>;

// The findings about tables and servers that can explain a task's.
class DdlCauses {
 public:
  explicit DdlCauses(const DoctorFindings& findings);

  // Why the statement, once `host` has begun it, would wait for the replicas of its table.
  std::optional<FindingId> OfWaiting(const Statement& statement, const std::string& host) const;
  // Why its table on `host` would refuse it, with an error that is tried again.
  std::optional<FindingId> OfRefusal(const Statement& statement, const std::string& host) const;
  // The first leftover of a server that shows no sign of life.
  std::optional<FindingId> OfSilence(const Server* server) const;

 private:
  std::vector<const Table*> TablesOf(const Statement& statement, const Server* server) const;
  std::optional<FindingId> OfInactive(const Replica& replica) const;

  const DoctorFindings& findings_;
  std::map<ObjectName, std::vector<const Table*>> tables_;
  std::map<const Server*, FindingId> absences_;
};

// One queue or log, with what its checks share.
class QueueCheck {
 public:
  QueueCheck(DoctorFindings& findings, const DdlCauses& causes, const DdlQueue& queue);

  DoctorFindings& findings() const { return findings_; }
  const Ownership& ownership() const { return findings_.ownership(); }
  const CheckOptions& options() const { return findings_.options(); }
  const DdlCauses& causes() const { return causes_; }
  const DdlQueue& queue() const { return queue_; }
  const std::map<std::string, HostPosition>& positions() const { return positions_; }

  // Whether all of the task could be read.
  bool Readable(const DdlTask& task) const;
  bool Alive(const std::string& host) const;
  bool PassedOver(const std::string& host, const DdlTask& task) const;
  // What must hold before the statement is run now, as the end of a sentence. Empty if nothing.
  std::string ConditionFor(const DdlTask& task, const TaskReplay& replay) const;

  Finding& Add(std::string_view kind, const std::string& path, Severity severity,
               std::string summary) const;
  // Names the tasks that wait behind these positions, and those that were passed over.
  void DescribeOthers(const HostPositions& positions, Finding& finding) const;
  // A step, unless the host would then run a task that it passed over and that can do harm.
  void AdviseRestart(const HostPosition& position, const std::string& text, Finding& finding) const;

 private:
  void Advance(const DdlTask& task);

  DoctorFindings& findings_;
  const DdlCauses& causes_;
  const DdlQueue& queue_;
  std::map<std::string, HostPosition> positions_;
  mutable std::optional<LaterChanges> later_changes_;  // Few queues need it.
};

// "ch-1:9000, ch-2:9000", shortened for many.
std::string HostList(const HostPositions& positions);

// In the order in which they run, so that each can name as its cause a finding of those before it.
void CheckIdentities(DoctorFindings& findings);
void CheckDatabaseRecovery(DoctorFindings& findings, const Database& database);
void CheckDdlResults(const QueueCheck& check);
void CheckBlockedTasks(const QueueCheck& check);
void CheckUnclaimedTasks(const QueueCheck& check);
void CheckDatabaseLag(DoctorFindings& findings, const Database& database);

// For a host on which an entry of a database's log keeps failing.
RemedySteps MendDatabaseEntry(const Ownership& ownership, const std::string& host);
// The finding that says why the host's replica of the database does not work down its `log`.
std::optional<FindingId> DatabaseReplicaTrouble(const DoctorFindings& findings, const DdlQueue& log,
                                                const std::string& host);

}  // namespace zkch
