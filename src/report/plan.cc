#include "zkch/report/plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/status.h"
#include "check/reasons_json.h"
#include "repair/action_kind.h"
#include "repair/plan_json.h"
#include "report/lines.h"
#include "zkch/cluster/servers.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kActionsInFull = 20;
// Of a type that has more than that.
constexpr size_t kActionsAsExamples = 5;

// In a plan that cannot run, the reasons matter and must not scroll away.
constexpr size_t kAlikeWhenRefused = 3;

// Narrowed from the table to the refused node.
std::optional<Waiver> OfferedWaiver(const Refusal& refusal) {
  absl::StatusOr<Waiver> waiver = ParseWaiver(refusal.accept);
  if (!waiver.ok()) return std::nullopt;
  if (!waiver->path.empty()) waiver->path = refusal.path;
  return *std::move(waiver);
}

// A few for each risk, and more of those that no waiver covers.
void AddRefusals(Lines& lines, const std::vector<Refusal>& refusals, bool every,
                 std::string_view listing_flag) {
  std::map<std::optional<Risk>, size_t> counts;
  std::vector<Refusal> shown;
  for (const Refusal& refusal : refusals) {
    const std::optional<Waiver> waiver = OfferedWaiver(refusal);
    const size_t count = ++counts[waiver ? std::optional(waiver->risk) : std::nullopt];
    if (every || count <= (waiver ? kAlikeWhenRefused : kActionsInFull)) shown.push_back(refusal);
  }
  lines.AddReasons("Refused:", shown);
  for (const auto& [risk, count] : counts) {
    const size_t limit = risk ? kAlikeWhenRefused : kActionsInFull;
    if (every || count <= limit) continue;
    lines.Add(2, "... and {} more {} ({} lists them)", count - limit,
              risk ? "that need " + ToString(Waiver{*risk}) : "that no waiver covers",
              listing_flag);
  }
}

// The narrowest waiver for each risk that covers all its refusals. Empty if waivers cannot help.
std::string WaiverFlags(const std::vector<Refusal>& refusals) {
  std::map<Risk, Waiver> waivers;
  for (const Refusal& refusal : refusals) {
    const std::optional<Waiver> offered = OfferedWaiver(refusal);
    if (!offered) return "";
    std::string& path = waivers.try_emplace(offered->risk, *offered).first->second.path;
    while (!path.empty() && path != "/" && !IsAtOrUnder(refusal.path, path)) {
      path = std::string(ParentPath(path));
    }
  }
  std::string flags;
  for (const auto& [risk, waiver] : waivers) flags += " --accept " + ShellQuote(ToString(waiver));
  return flags;
}

using ActionList = std::vector<const Action*>;

uint64_t LostParts(const Action* action) {
  return action->lost_parts.size() + static_cast<uint64_t>(action->unlisted_lost_parts);
}

// By type. Those that lose the most parts stay in view.
std::map<Action::Type, ActionList> FoldedActions(const std::vector<Action>& actions, bool ready) {
  std::map<Action::Type, ActionList> by_type;
  for (const Action& action : actions) by_type[action.type].push_back(&action);
  for (auto& [type, list] : by_type) {
    size_t shown = list.size() > kActionsInFull ? kActionsAsExamples : list.size();
    if (!ready) shown = std::min(shown, kAlikeWhenRefused);
    std::ranges::stable_sort(list, std::greater<>(), LostParts);
    list.erase(list.begin(), list.begin() + static_cast<ptrdiff_t>(shown));
  }
  std::erase_if(by_type, [](const auto& each) { return each.second.empty(); });
  return by_type;
}

// What costs data or skips a query is summed up, and never left unsaid.
void AddFoldedActions(Lines& lines, Action::Type type, const ActionList& actions) {
  lines.Add(2, "{} ... and {} more (--verbose lists them)", ToString(type), actions.size());
  uint64_t parts = 0;
  size_t losing = 0;
  size_t skipping = 0;
  std::set<std::string> hosts;
  for (const Action* action : actions) {
    parts += LostParts(action);
    losing += LostParts(action) > 0 ? 1 : 0;
    skipping += action->hosts.empty() ? 0 : 1;
    hosts.insert(action->hosts.begin(), action->hosts.end());
  }
  if (losing > 0) {
    lines.Add(6, "{} of them would lose data: {} in all.", losing, Count(parts, "part"));
  }
  const auto holds_only_copy = [](const Action* action) { return !action->loss.empty(); };
  if (const auto count = std::ranges::count_if(actions, holds_only_copy); count > 0) {
    lines.Add(6, "{} of them would lose the only copy of rows, offsets or the files read.", count);
  }
  if (skipping > 0) {
    lines.Add(6, "{} of them would never run on: {}.", skipping,
              JoinSome(DisplayHosts({hosts.begin(), hosts.end()}), kActionsInFull));
  }
}

void AddActions(Lines& lines, const std::vector<Action>& actions, bool every_action, bool ready) {
  const size_t limit = every_action ? SIZE_MAX : (ready ? kActionsInFull : kAlikeWhenRefused);
  std::map<Action::Type, ActionList> folded;
  if (!every_action) folded = FoldedActions(actions, ready);
  std::set<const Action*> hidden;
  for (const auto& [type, list] : folded) hidden.insert(list.begin(), list.end());
  for (const Action& action : actions) {
    if (hidden.contains(&action)) continue;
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
  for (const auto& [type, list] : folded) AddFoldedActions(lines, type, list);
}

// Never cut: each statement is needed.
void AddFollowUps(Lines& lines, const std::vector<FollowUp>& statements, std::string_view when) {
  for (size_t i = 0; i < statements.size(); ++i) {
    if (i == 0 || statements[i].host != statements[i - 1].host) {
      lines.Add(0, "{}, on {}, run:", when, statements[i].host);
    }
    lines.Add(2, "{};", statements[i].sql);
  }
  const auto attaches = [](const FollowUp& each) { return each.sql.starts_with("ATTACH"); };
  if (std::ranges::any_of(statements, attaches)) {
    lines.Add(0, "A server that is stopped needs no ATTACH: start it.");
  }
}

std::string PlanText(const Plan& plan, bool every_action) {
  const size_t limit = every_action ? SIZE_MAX : kActionsInFull;
  const bool ready = plan.status().ok();
  Lines lines;
  if (!plan.actions.empty()) {
    lines.Add(0, "{} ({}):", ready ? "Plan" : "Plan, which cannot run as it is",
              Count(plan.actions.size(), "action"));
    AddActions(lines, plan.actions, every_action, ready);
  }
  lines.AddReasons("Skipped:", plan.skipped, limit);
  if (!plan.notes.empty()) lines.Break();
  for (const std::string& note : plan.notes) lines.Add(0, "{}", note);
  lines.AddReasons("Incomplete: these could not be read, and are left as they are.", plan.gaps,
                   limit);
  AddRefusals(lines, plan.refusals, every_action, "--verbose");
  lines.AddReasons("Blocked: the plan depends on nodes that could not be read.", plan.blockers,
                   limit);
  if (!ready || plan.actions.empty()) {
    lines.Break();
    const bool held_back = plan.request.repair == Repair::kFix && !plan.skipped.empty();
    const char* idle =
        held_back ? "Nothing to do that is safe now: see what is skipped." : "Nothing to do.";
    lines.Add(0, "{}", ready ? idle : "Nothing was changed.");
  }
  if (ready && !plan.sql.empty()) {
    lines.Break();
    AddFollowUps(lines, plan.sql, "Afterwards");
  }
  if (const std::string flags = WaiverFlags(plan.refusals);
      !flags.empty() && plan.blockers.empty()) {
    lines.Add(0, "To take these risks, repeat the command with:");
    lines.Add(1, "{}", flags);
  }
  for (const NextStep& step : plan.next) {
    lines.Add(0, "{}:", step.why);
    lines.Add(2, "{}", step.command);
  }
  return lines.Take();
}

bool CanBeUndone(const Plan& plan) {
  return std::ranges::any_of(
      plan.actions, [](const Action& action) { return KindOf(action.type).undo.restores; });
}

std::string OutcomeText(const Plan& plan, const Outcome& outcome, std::string_view flags,
                        bool undoing) {
  Lines lines;
  const auto suggest = [&](std::string_view why, std::string_view verb) {
    lines.Add(0, "{}:", why);
    std::string asking;
    if (verb.starts_with("resume")) {
      for (const std::string& word : plan.request.check.evidence.ask_flags)
        asking += " " + ShellQuote(word);
    }
    lines.Add(2, "zkch {} {}{}{}{}", verb, ShellQuote(outcome.journal), flags.empty() ? "" : " ",
              flags, asking);
  };
  const bool refused = absl::IsFailedPrecondition(outcome.status);
  for (const std::string& note : outcome.notes) lines.Add(0, "{}", note);
  AddRefusals(lines, outcome.refusals, /*every=*/false, "--format json");
  lines.Break();
  if (outcome.status.ok()) {
    lines.Add(0, "Done: {}, {} changed.", Count(outcome.actions_done, "action"),
              Count(outcome.nodes_changed, "node"));
    if (plan.request.repair == Repair::kFix) {
      AddFollowUps(lines, plan.sql, "Now");
    } else if (plan.request.repair == Repair::kRestore) {
      if (!undoing)
        lines.Add(0, "Now start the servers, or ATTACH the tables, and run zkch doctor.");
    } else if (undoing && outcome.nodes_changed > 0 && !IsEdit(plan.request.repair)) {
      lines.Add(0, "Start the servers whose replicas are back. Restart those that are running.");
    } else if (!undoing && plan.request.repair == Repair::kRemoveQueueEntries) {
      lines.Add(0, "Now run ATTACH TABLE on the replica's server, or start that server.");
    }
  } else if (outcome.journal.empty() || (refused && outcome.nodes_changed == 0)) {
    if (outcome.refusals.empty()) lines.Add(0, "Stopped: {}.", Message(outcome.status));
    lines.Add(0, "Nothing was changed.");
  } else {
    lines.Add(0, "Stopped after {} of {}: {}.", outcome.actions_done,
              Count(plan.actions.size(), "action"),
              refused && !outcome.refusals.empty() ? "a guard refused" : Message(outcome.status));
    AddFollowUps(lines, plan.sql, "Once it is finished");
  }
  if (!outcome.unfinished.empty()) {
    lines.Add(0, "{}, and a hindrance to peers until finished or {}: {}.",
              undoing ? "Half restored" : "Half dropped",
              undoing ? "removed by zkch clean" : "undone", JoinSome(outcome.unfinished));
  }
  if (outcome.journal.empty()) return lines.Take();

  lines.Add(0, "Journal: {}", outcome.journal);
  if (!outcome.status.ok() &&
      (!refused || !outcome.unfinished.empty() || plan.request.repair == Repair::kRestore)) {
    suggest(refused ? "To finish, once the refusal no longer holds" : "To finish",
            undoing ? "undo --apply" : "resume --apply");
  }
  if (!undoing && CanBeUndone(plan) &&
      (!refused || outcome.nodes_changed > 0 || !outcome.unfinished.empty())) {
    const bool restore = plan.request.repair == Repair::kRestore;
    suggest(restore ? "To see what an undo would remove" : "To see what can be put back", "undo");
  }
  return lines.Take();
}

}  // namespace

std::string RenderPlan(const Plan& plan, Format format, bool every_action) {
  return format == Format::kJson ? PrettyJson(EncodePlan(plan, Secrets::kWithheld))
                                 : PlanText(plan, every_action);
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
                     {"plan", EncodePlan(plan, Secrets::kWithheld)}});
}

}  // namespace zkch
