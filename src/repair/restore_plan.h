// Plans `zkch restore`. Only reads. actions/restore_tree.cc says how such a plan is run.
#pragma once

#include "restore/read_source.h"
#include "restore/selection.h"
#include "zkch/repair/plan.h"

namespace zkch {

struct PreparedRestore {
  std::shared_ptr<SurveyedSource> source;
  RestoreSelection selection;
  Plan plan;  // The notes, and the refusals that no waiver has lifted. No actions yet.
};

// Reads and judges the source, whatever it is to be written into.
absl::StatusOr<PreparedRestore> PrepareRestore(const Request& request, const Control& control);

absl::StatusOr<Plan> PlanRestore(TreeReader& tree, const Request& request, const Control& control);

// Adds an action for each topmost node that the tree lacks, and refuses what is in the way.
absl::Status PlaceRestore(TreeReader& tree, PreparedRestore& restore, const Control& control);

// The saved plan, with a refusal for each of its paths that has been taken since. The source is
// not judged again: a run takes only one with the plan's checksum.
absl::StatusOr<Plan> RecheckRestore(TreeReader& tree, const Plan& saved, const Control& control);

// The source that the plan was made from. InvalidArgument if it holds other nodes now.
absl::StatusOr<std::shared_ptr<SurveyedSource>> SourceOfPlan(const Plan& plan,
                                                             const Control& control);

}  // namespace zkch
