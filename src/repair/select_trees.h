// What clean, drop-host and fix pick in the trees of S3Queue, Kafka and KeeperMap. Pure.
#pragma once

#include "check/tree_owners.h"
#include "repair/targets.h"

namespace zkch {

// The types of action that remove one of its entries, and all of it.
Action::Type EntryRemoval(const SharedTree& tree);
Action::Type TreeRemoval(const SharedTree& tree);

// Whether the entry is an orphan that this request is about: drop-host takes only its own.
bool TakesEntry(const Request& request, const UserVerdict& verdict);

// For clean: a tree that has no owner goes in place of its entries, if the paths cover it.
void TakeTreesWithTheirLastEntries(const Ownership& ownership, Targets& targets);

// For drop-host: the hosts' entries, their stale locks, and the trees that only they use. Lists as
// skipped the entries that only seem to be those of `servers`.
void SelectEntriesOfHosts(const Ownership& ownership, const std::set<const Server*>& servers,
                          Targets& targets, Plan& plan);

// For fix. The guard skips those that may still be held.
void SelectOldFileLocks(const Ownership& ownership, Targets& targets);

}  // namespace zkch
