#pragma once

#include "zkch/repair/executor.h"
#include "zkch/report/format.h"

namespace zkch {

// What the plan would do, and what stops it. Unless `every_action`, text shows only the first of
// many alike. JSON is the plan's file format.
std::string RenderPlan(const Plan& plan, Format format, bool every_action = false);

// How a run ended, and what to do next. JSON holds the plan too. Suggested commands repeat
// `command_flags`; `undoing` says that the run was an undo.
std::string RenderOutcome(const Plan& plan, const Outcome& outcome, Format format,
                          std::string_view command_flags, bool undoing = false);

}  // namespace zkch
