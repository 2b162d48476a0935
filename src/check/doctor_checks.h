// The doctor's checks, a file for each family. They run in the order below, so that each can name
// as its cause a finding of those before it.
#pragma once

#include <deque>

#include "check/ownership.h"
#include "check/part_index.h"
#include "check/phrases.h"
#include "zkch/keeper/reader.h"
#include "zkch/sql/statement.h"

namespace zkch {

// What the examined tables hold that was not judged.
struct UnjudgedWork {
  uint64_t young_entries = 0;
  uint64_t young_mutations = 0;
  uint64_t young_quorums = 0;
  uint64_t tables_being_dropped = 0;
  uint64_t omitted_entries = 0;
  uint64_t longest_queue = 0;
  std::vector<std::string> long_queues;  // Their paths.
  std::vector<std::string> long_logs;
};

// The findings so far.
class DoctorFindings {
 public:
  explicit DoctorFindings(const Ownership& ownership) : ownership_(ownership) {}

  const Ownership& ownership() const { return ownership_; }
  const Cluster& cluster() const { return ownership_.cluster(); }
  const CheckOptions& options() const { return ownership_.options(); }

  bool Stuck(int64_t since_ms) const { return cluster().Age(since_ms) >= options().stuck_after; }
  // "3m20s"
  std::string Age(int64_t since_ms) const;

  // The reference lasts as long as this object.
  Finding& Add(std::string_view kind, const std::string& path, Severity severity,
               std::string_view group, std::string summary);
  void Adopt(Finding leftover);

  // The first of `kinds` that has been found at `path`.
  std::optional<FindingId> Find(const std::string& path,
                                std::initializer_list<std::string_view> kinds) const;
  // Null if there is none.
  Finding* Get(const FindingId& id);
  std::deque<Finding>& all() { return findings_; }
  // Makes a finding a symptom, which the steps of `cause` end. Nothing if there is no such finding.
  void Explain(const FindingId& symptom, const FindingId& cause);
  // The finding that says why the replica is not there.
  std::optional<FindingId> AbsenceOf(const Replica& replica) const;

  // Adds a step: a query that picks the replica's table out of a system table of its server.
  void AskServer(Finding& finding, const Replica& replica, std::string_view select_from,
                 std::string_view condition = {}) const;
  std::string ServerLabel(const Replica& replica) const;
  // Whether SQL may be sent to the replica's server.
  bool Reachable(const Replica& replica) const;

  // Adds a step that runs the doctor on the table with its queues kept whole.
  void AskToCheckAllEntries(Finding& finding, const Table& table, std::string why) const;

  // Counters that a converted Keeper makes seem behind, and that may be.
  Names& doubtful_counters() { return doubtful_counters_; }
  const Names& doubtful_counters() const { return doubtful_counters_; }

  std::vector<Finding> Take();

  UnjudgedWork unjudged;
  // The tables that may meet an ALTER, by the host and the statement that restart them.
  std::map<std::pair<std::string, std::string>, ObjectName> risky_restarts;

 private:
  const Ownership& ownership_;
  std::deque<Finding> findings_;
  std::map<FindingId, Finding*> by_id_;
  Names doubtful_counters_;
};

inline constexpr std::string_view kDdlHeading = "ON CLUSTER queries";
inline constexpr std::string_view kReplicationHeading = "Replication";
inline constexpr std::string_view kLimitsHeading = "Counters and sizes";

// The replica's parts that no other part of it contains, sorted. Patches are left out.
std::vector<PartName> CurrentParts(const Replica& replica, PartNameFormat format);

// Whether the mutation has yet to change the part.
bool Needs(const PartName& part, const Mutation& mutation);
// Whether it rewrites the parts for an ALTER of the schema.
inline bool ChangesSchema(const MutationNode& node) {
  return node.mutation.alter_version.value_or(-1) >= 0;
}
// The mutation's commands, with secrets masked.
std::string CommandsOf(const MutationNode& node);
// The stuck mutation that the entry of a queue would carry out.
std::optional<FindingId> MutationBehind(const DoctorFindings& findings, const Table& table,
                                        const LogEntry& entry, PartNameFormat format);

// Whether the entry is a merge or mutation that has waited too long.
bool IsStuckMerge(const Cluster& cluster, const CheckOptions& options, const LogNode& node);
// Whether an active replica has entries of the log still to copy.
bool IsBehindLog(const Table& table, const Replica& replica);

// Whether the replica has the newest entry of the log still to copy, and may be trying to.
bool MayBeFailingToCopyLog(const Table& table, const Replica& replica);

void CheckInventoriedReplicas(DoctorFindings& findings, const Table& table);
void CheckDropsOverLiveReplicas(DoctorFindings& findings);

// All take tables whose details are loaded.
void CheckHeavyLog(DoctorFindings& findings, const Table& table);
void CheckLostReplicas(DoctorFindings& findings, const Table& table);
void CheckPinnedLog(DoctorFindings& findings, const Table& table);
void CheckFetches(DoctorFindings& findings, const Table& table);
void CheckQuorums(DoctorFindings& findings, const Table& table);
void CheckIntersections(DoctorFindings& findings, const Table& table);
void CheckSchemas(DoctorFindings& findings, const Table& table);
void CheckMutations(DoctorFindings& findings, const Table& table);
void CheckMerges(DoctorFindings& findings, const Table& table);
void CheckLag(DoctorFindings& findings, const Table& table);
void CheckCounters(DoctorFindings& findings, const Table& table);
void CheckBlockCounters(DoctorFindings& findings, const Table& table);
void CheckUntrimmedLog(DoctorFindings& findings, const Table& table);
void CheckPartitions(DoctorFindings& findings, const Table& table);

void CheckQueueCounter(DoctorFindings& findings, const DdlQueue& queue);
void CheckMissingReplicas(DoctorFindings& findings);
void CheckMissingKeeperMaps(DoctorFindings& findings);
void CheckSplitTables(DoctorFindings& findings);
// The tables whose details that check needs.
std::set<const Table*> SplitTables(const Ownership& ownership);
void CheckSizes(DoctorFindings& findings);
void CheckOtherTrees(DoctorFindings& findings);

// For Report::unseen. The first takes each table, with or without details.
void NoteUnjudgedWork(DoctorFindings& findings, const Table& table);
std::vector<std::string> WhatWasNotSeen(const DoctorFindings& findings);

}  // namespace zkch
