// Fill in objects whose path is known. Each object must stay in place until the fetcher has run.
// One whose node vanishes meanwhile is left with an empty name.
#pragma once

#include "cluster/fetcher.h"

namespace zkch {

void LoadTable(Fetcher& fetcher, Table& table);
void LoadReplica(Fetcher& fetcher, Replica& replica);
void LoadDatabase(Fetcher& fetcher, Database& database);
void LoadQueue(Fetcher& fetcher, DdlQueue& queue, const Names& children);

// Adds the locks below `directory`, whose children are part names, to the cluster.
void LoadLocks(Fetcher& fetcher, Cluster& cluster, const std::string& directory,
               const std::string& key, std::vector<std::string> active_replicas);

// Counts the tables' locks outside the cluster's root, and sets Cluster::lock_search_gaps.
absl::Status LoadLocksOutsideRoot(TreeReader& tree, Cluster& cluster, const Control& control);

}  // namespace zkch
