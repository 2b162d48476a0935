// Judges a plan again, against the tree as it is now. Only reads.
#pragma once

#include "repair/journal.h"

namespace zkch {

// The plan's actions as the guards see them now; or refusals, if the request no longer picks them
// all or anything that they relied on has changed. It never holds more than `saved` does. `answers`
// take the place of the plan's own.
absl::StatusOr<Plan> RecheckPlan(TreeReader& tree, const Plan& saved,
                                 const std::vector<ServerAnswers>& answers, const Control& control);

struct Remainder {
  Plan plan;
  std::vector<size_t> indexes;  // Of its actions in the journal's plan.
};

// What is left of a run. Actions that are past their guards are kept as they are: stopping them
// half way would do more harm. The others are judged again.
absl::StatusOr<Remainder> RecheckRun(TreeReader& tree, const JournalContents& journal,
                                     const Control& control);

}  // namespace zkch
