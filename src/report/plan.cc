#include "zkch/report/plan.h"

#include <algorithm>

#include "base/status.h"
#include "repair/plan_json.h"
#include "report/lines.h"

namespace zkch {
namespace {

constexpr size_t kActionsInFull = 20;

void AddActions(Lines& lines, const std::vector<Action>& actions, bool every_action) {
  const size_t limit = every_action ? SIZE_MAX : kActionsInFull;
  std::map<Action::Type, size_t> shown;
  std::map<Action::Type, size_t> hidden;
  for (const Action& action : actions) {
    // What costs data or skips a query is never folded away.
    if (++shown[action.type] > limit && action.lost_parts.empty() && action.hosts.empty()) {
      ++hidden[action.type];
      continue;
    }
    lines.Add(2, "{} {}", ToString(action.type), action.path);
    lines.Add(6, "{}", action.summary);
    for (size_t i = 0; i < std::min(action.details.size(), limit); ++i) {
      lines.Add(6, "{}", action.details[i]);
    }
    if (action.details.size() > limit) {
      lines.Add(6, "... and {} more (--verbose lists them)", action.details.size() - limit);
    }
    if (every_action && action.lost_parts.size() > kActionsInFull) {
      for (const std::string& part : action.lost_parts) lines.Add(8, "{}", part);
    }
  }
  for (const auto& [type, count] : hidden) {
    lines.Add(2, "{} ... and {} more (--verbose lists them)", ToString(type), count);
  }
}

std::string PlanText(const Plan& plan, bool every_action) {
  const size_t limit = every_action ? SIZE_MAX : kActionsInFull;
  const bool ready = plan.status().ok();
  Lines lines;
  if (!plan.actions.empty()) {
    lines.Add(0, "{} ({}):", ready ? "Plan" : "Plan, which cannot run as it is",
              Count(plan.actions.size(), "action"));
    AddActions(lines, plan.actions, every_action);
  }
  lines.AddReasons("Skipped:", plan.skipped, limit);
  if (!plan.notes.empty()) lines.Break();
  for (const std::string& note : plan.notes) lines.Add(0, "{}", note);
  lines.AddReasons("Incomplete: these could not be read, and are left as they are.", plan.gaps,
                   limit);
  lines.AddReasons("Refused:", plan.refusals);
  lines.AddReasons("Blocked: the plan depends on nodes that could not be read.", plan.blockers,
                   limit);
  if (!ready || plan.actions.empty()) {
    lines.Break();
    lines.Add(0, "{}", ready ? "Nothing to do." : "Nothing was changed.");
  }
  return lines.Take();
}

bool CanBeUndone(const Plan& plan) {
  return std::ranges::any_of(plan.actions, [](const Action& action) {
    return action.type <= Action::Type::kRemoveLocks ||
           action.type == Action::Type::kRemoveEmptyNode;
  });
}

std::string OutcomeText(const Plan& plan, const Outcome& outcome, std::string_view flags,
                        bool undoing) {
  Lines lines;
  const auto suggest = [&](std::string_view why, std::string_view verb) {
    lines.Add(0, "{}:", why);
    lines.Add(2, "zkch {} {}{}{}", verb, ShellQuote(outcome.journal), flags.empty() ? "" : " ",
              flags);
  };
  const bool refused = absl::IsFailedPrecondition(outcome.status);
  for (const std::string& note : outcome.notes) lines.Add(0, "{}", note);
  lines.AddReasons("Refused:", outcome.refusals);
  lines.Break();
  if (outcome.status.ok()) {
    lines.Add(0, "Done: {}, {} changed.", Count(outcome.actions_done, "action"),
              Count(outcome.nodes_changed, "node"));
  } else if (outcome.journal.empty() || (refused && outcome.nodes_changed == 0)) {
    if (outcome.refusals.empty()) lines.Add(0, "Stopped: {}.", Message(outcome.status));
    lines.Add(0, "Nothing was changed.");
  } else {
    lines.Add(0, "Stopped after {} of {}: {}.", outcome.actions_done,
              Count(plan.actions.size(), "action"),
              refused && !outcome.refusals.empty() ? "a guard refused" : Message(outcome.status));
  }
  if (!outcome.unfinished.empty()) {
    lines.Add(0, "Half dropped, and a hindrance to peers until finished or undone: {}.",
              JoinSome(outcome.unfinished));
  }
  if (outcome.journal.empty()) return lines.Take();

  lines.Add(0, "Journal: {}", outcome.journal);
  if (!outcome.status.ok() && (!refused || !outcome.unfinished.empty())) {
    suggest(refused ? "To finish, once the refusal no longer holds" : "To finish",
            undoing ? "undo --apply" : "resume --apply");
  }
  if (!undoing && CanBeUndone(plan) &&
      (!refused || outcome.nodes_changed > 0 || !outcome.unfinished.empty())) {
    suggest("To see what can be put back", "undo");
  }
  return lines.Take();
}

}  // namespace

std::string RenderPlan(const Plan& plan, Format format, bool every_action) {
  return format == Format::kJson ? PlanToJson(plan) : PlanText(plan, every_action);
}

std::string RenderOutcome(const Plan& plan, const Outcome& outcome, Format format,
                          std::string_view command_flags, bool undoing) {
  if (format == Format::kText) return OutcomeText(plan, outcome, command_flags, undoing);
  return PrettyJson({{"schema", 1},
                     {"done", outcome.status.ok()},
                     {"error", Message(outcome.status)},
                     {"journal", outcome.journal},
                     {"actions_done", outcome.actions_done},
                     {"nodes_changed", outcome.nodes_changed},
                     {"refusals", EncodeRefusals(outcome.refusals)},
                     {"unfinished", JsonStrings(outcome.unfinished)},
                     {"notes", JsonStrings(outcome.notes)},
                     {"plan", EncodePlan(plan)}});
}

}  // namespace zkch
