// The steps around SYSTEM RESTORE REPLICA, which makes a table's nodes anew from a server's disk.
#pragma once

#include "check/doctor_checks.h"

namespace zkch {

struct RestoredReplica {
  std::string host;
  std::string database;
  std::string table;
};

// For replicas that Keeper lacks, in the order given. It ends by mending the schema versions,
// which can take a restart of `peers` too. `path` may hold macros.
RemedySteps RestoreSteps(const CheckOptions& options, const std::string& path,
                         const std::vector<RestoredReplica>& replicas,
                         const std::vector<RestoredReplica>& peers = {});

// Advises to remove the table from Keeper and restore it, which also starts its counters anew. The
// steps go in `otherwise` if there are `conditions`, or if they could lose rows. Returns whether
// they went in `steps`.
bool AdviseRebuilding(const DoctorFindings& findings, const Table& table,
                      std::vector<std::string> conditions, Finding& finding);

// The replica that has the most blocks, and the parts of others that it does not cover. Never an
// orphan, which has no disk to restore from.
struct FullestReplica {
  const Replica* replica = nullptr;
  std::vector<std::string> uncovered;
};
FullestReplica FindFullest(const Ownership& ownership, const Table& table);

}  // namespace zkch
