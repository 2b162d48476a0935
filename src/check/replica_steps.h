// What to do about replicas that are not active.
#pragma once

#include "check/leftovers.h"

namespace zkch {

// For the finding about one orphaned replica, or about a table whose replicas are all orphans.
void AdviseOnOrphans(const Ownership& ownership, const Table& table, const ReplicaList& orphans,
                     Finding& finding);
void AdviseOnOrphan(const Ownership& ownership, const Database& database,
                    const DatabaseReplica& replica, Finding& finding);

// Says what would bring it back, and what would settle that it is an orphan.
void AdviseOnSuspect(const Ownership& ownership, const Table& table, const Replica& replica,
                     Finding& finding, Leftovers& out);
void AdviseOnSuspect(const Ownership& ownership, const DatabaseReplica& replica, Finding& finding,
                     Leftovers& out);

// For a replica that an inventory claims.
void AdviseOnOwned(const Ownership& ownership, const OwnerVerdict& claim, const Server* server,
                   Finding& finding);

}  // namespace zkch
