// Whether the servers of one address hold the same tree.
#pragma once

#include "zkch/keeper/connection.h"
#include "zkch/keeper/ensemble.h"

namespace zkch {

struct MemberComparison {
  std::vector<std::string> differences;  // The first one found with each member.
  std::vector<std::string> unreachable;  // A reason for each member that could not be asked.
  EnsembleState ensemble;                // No members, if they were not asked.
};

// Connects to each member by itself, and compares the top two levels and the nodes at `paths`.
// Each member syncs with its leader before it is read, so lag is no difference; nor is a node that
// changes during the comparison. It also compares their numbers of nodes, as AskEnsemble does.
// Does nothing for a single member.
absl::StatusOr<MemberComparison> CompareMembers(const EnsembleAddress& address,
                                                const ConnectOptions& options, Paths paths,
                                                const Control& control = {});

}  // namespace zkch
