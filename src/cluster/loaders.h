// What the shapes' modules load for others too.
#pragma once

#include "cluster/fetcher.h"

namespace zkch {

// Fills in a replica whose path is known. It must stay in place until the fetcher has run. If its
// node vanishes meanwhile, it is left with an empty name.
void LoadReplica(Fetcher& fetcher, Replica& replica);

// The same for a DDL task, or an entry of a Replicated database's log.
void LoadTask(Fetcher& fetcher, DdlTask& task);

// Counts the tables' locks outside the cluster's root, and sets Cluster::lock_search_gaps.
absl::Status LoadLocksOutsideRoot(TreeReader& tree, Cluster& cluster, const Control& control);

// A Replicated database's name, and the definitions of its tables.
void LoadDefinitions(Fetcher& fetcher, Database& database);

}  // namespace zkch
