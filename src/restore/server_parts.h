// Checks a source against the parts that the ClickHouse servers have on their disks.
#pragma once

#include "restore/selection.h"
#include "zkch/cluster/cluster.h"
#include "zkch/keeper/tree_source.h"
#include "zkch/model/answers.h"

namespace zkch {

// The selected tables, with each replica's address and, if asked for, its parts. One pass.
absl::StatusOr<Cluster> ReadSourceReplicas(TreeSource& source, const Survey& survey,
                                           const RestoreSelection& selection, bool with_parts,
                                           const Control& control);

struct PartsVerdict {
  std::vector<SourceRisk> behind;     // A server has parts that the source does not know.
  std::vector<SourceRisk> unchecked;  // Its server did not tell.
  Names notes;
};

// Pure.
PartsVerdict CompareServerParts(const Cluster& source, const Survey& survey,
                                const std::vector<ServerAnswers>& answers);

}  // namespace zkch
