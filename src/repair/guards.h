// The guards. They are pure: each judges some of the targets, and adds either actions or
// objections to the plan.
#pragma once

#include "repair/targets.h"

namespace zkch {

// A risk that some removal runs.
struct Need {
  Risk risk;
  std::string unit;  // The table or task. A waiver without a path covers only one.
  std::string path;  // What is removed.
  std::string reason;
};

// A refusal for each need that the plan's waivers do not cover, which says how to cover it.
std::vector<Refusal> UnmetNeeds(const std::vector<Need>& needs, const Plan& plan);

// Whether the plan is blocked now, because a sign of life may be in an unreadable node.
bool BlockOnHiddenLife(const Cluster& cluster, Plan& plan);

// What must be loaded before GuardReplicas can judge. Repeat until it is empty.
std::vector<DetailRequest> DetailsForGuards(const Judge& judge, const Targets& targets);

void GuardReplicas(const Judge& judge, const Targets& targets, Plan& plan);
void GuardLocks(const Judge& judge, const Targets& targets, Plan& plan);
void GuardEmptyNodes(const Judge& judge, const Targets& targets, Plan& plan);
void GuardTasks(const Judge& judge, const Targets& targets, Plan& plan);
void GuardEntries(const Judge& judge, const Targets& targets, Plan& plan);

}  // namespace zkch
