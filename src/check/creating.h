// The SQL that gives a server a replica.
#pragma once

#include "check/ownership.h"
#include "check/steps.h"

namespace zkch {

struct ReplicaCreation {
  RemedySteps steps;  // Empty if the schema is not loaded, or the server may not be running.
  // False if the statement lacks something that only a person can add, such as a storage policy.
  bool complete = false;
};

// Creates `table` on the server of `replica`, with that replica's name. `replica` may be of another
// table. The new table is called as that one is, with `suffix`.
ReplicaCreation CreationOf(const Ownership& ownership, const Table& table, const Replica& replica,
                           std::string_view suffix = {});
ReplicaCreation CreationOf(const Ownership& ownership, const Database& database,
                           const DatabaseReplica& replica);

}  // namespace zkch
