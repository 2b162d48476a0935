#include "repair/recheck.h"

#include <algorithm>

#include "base/text.h"
#include "repair/action_kind.h"
#include "repair/planning.h"
#include "repair/renewal.h"
#include "repair/restore_plan.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

void AddTargets(const Action& action, Targets& targets) {
  if (action.nodes.empty()) targets.Add(action.type, action.path);
  for (const std::string& path : action.nodes) targets.Add(action.type, path);
}

// Leaves in `targets` only what `allowed` holds too.
void Narrow(Targets& targets, const Targets& allowed) {
  for (auto& [type, paths] : targets.paths) {
    const PathSet& kept = allowed.Of(type);
    std::erase_if(paths, [&](const std::string& path) { return !kept.contains(path); });
  }
}

bool IsSubset(std::vector<std::string> part, std::vector<std::string> whole) {
  std::ranges::sort(part);
  std::ranges::sort(whole);
  return std::ranges::includes(whole, part);
}

// Past the end of a list that was cut, only the count can be compared.
bool LosesMore(const Action& fresh, const Action& saved) {
  std::vector<std::string> comparable = fresh.lost_parts;
  if (saved.unlisted_lost_parts > 0 && !saved.lost_parts.empty()) {
    std::erase_if(comparable,
                  [&](const std::string& part) { return part > saved.lost_parts.back(); });
  }
  return !IsSubset(comparable, saved.lost_parts) ||
         std::ssize(fresh.lost_parts) + fresh.unlisted_lost_parts - std::ssize(saved.lost_parts) >
             saved.unlisted_lost_parts;
}

const Action* FindAction(const Plan& sorted, const Action& like) {
  const auto found = std::ranges::lower_bound(sorted.actions, RunOrder(like), {}, RunOrder);
  return found != sorted.actions.end() && RunOrder(*found) == RunOrder(like) ? &*found : nullptr;
}

std::optional<Refusal> ChangeSince(const Action& saved, const Action* fresh) {
  const auto changed = [&](const char* reason, std::string_view code = refusal::kTreeChanged) {
    return MakeRefusal(code, saved.path, reason);
  };
  if (fresh == nullptr || fresh->edit != saved.edit || fresh->entries != saved.entries) {
    return changed("It is no longer what the plan took it for.");
  }
  if (fresh->czxid != saved.czxid) {
    return changed("It has been created anew since the plan was made.", refusal::kCreatedAnew);
  }
  if (fresh->hosts != saved.hosts) return changed("A host has run it since the plan was made.");
  if (LosesMore(*fresh, saved)) {
    return changed("More parts would be lost than the plan lists: its peers no longer hold them.");
  }
  const bool newer = fresh->judged_zxid > saved.judged_zxid;
  if (!IsSubset(fresh->nodes, saved.nodes) || (!saved.nodes.empty() && newer)) {
    return changed("The nodes to remove have been created anew since the plan was made.",
                   refusal::kCreatedAnew);
  }
  if ((saved.edit || KindOf(saved.type).phase == Phase::kTrees) && newer) {
    return changed("Something in it has been written since the plan was made.",
                   refusal::kWrittenSince);
  }
  return std::nullopt;
}

// Runs the guards on `targets`, and pairs each of `saved` with what they give.
absl::StatusOr<std::vector<Action>> Rejudge(TreeReader& tree, Planning& planning,
                                            const Targets& targets,
                                            const std::vector<Action>& saved, Plan& fresh) {
  ZKCH_RETURN_IF_ERROR(planning.Guard(targets, fresh));
  std::vector<Action> judged;
  if (!fresh.status().ok()) return judged;
  std::vector<Premise> premises;
  for (const Action& action : saved) {
    premises.insert(premises.end(), action.premises.begin(), action.premises.end());
  }
  ZKCH_ASSIGN_OR_RETURN(fresh.refusals, BrokenPremises(tree, premises));
  if (!fresh.refusals.empty()) return judged;
  for (const Action& action : saved) {
    const Action* match = FindAction(fresh, action);
    if (std::optional<Refusal> difference = ChangeSince(action, match)) {
      fresh.refusals.push_back(*std::move(difference));
    } else {
      judged.push_back(*match);
    }
  }
  return judged;
}

}  // namespace

absl::StatusOr<Plan> RecheckPlan(TreeReader& tree, const Plan& saved,
                                 const std::vector<ServerAnswers>& answers,
                                 const Control& control) {
  Request renewed = saved.request;
  RenewAnswers(answers, renewed);
  if (renewed.repair == Repair::kRestore) {
    Plan restore = saved;
    restore.request = std::move(renewed);
    return RecheckRestore(tree, restore, control);
  }
  ZKCH_ASSIGN_OR_RETURN(const Request request, CheckRequest(std::move(renewed)));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(tree, saved));
  if (foreign) return Plan{.request = request, .refusals = {*foreign}};

  Targets targets;
  for (const Action& action : saved.actions) {
    if (action.type == Action::Type::kRestore) {
      return BadInput("the plan of an undo cannot be applied; undo its journal");
    }
    AddTargets(action, targets);
  }
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Planning> planning,
                        Planning::Begin(tree, request, control));
  Plan fresh = planning->EmptyPlan();
  const absl::StatusOr<Targets> allowed = planning->Select(fresh);
  if (absl::IsNotFound(allowed.status())) {
    fresh.refusals.push_back(MakeRefusal(refusal::kTreeChanged, request.scan.root,
                                         "The plan is out of date: " + Message(allowed.status())));
    return fresh;
  }
  ZKCH_RETURN_IF_ERROR(allowed.status());
  Narrow(targets, *allowed);
  ZKCH_ASSIGN_OR_RETURN(std::vector<Action> judged,
                        Rejudge(tree, *planning, targets, saved.actions, fresh));
  // Leaving out an action could leave a replica without its peer, or a table without a replica.
  std::set<std::pair<Action::Type, std::string>> listed;
  for (const Action& action : judged) listed.emplace(action.type, action.path);
  if (fresh.status().ok() && listed.size() != fresh.actions.size()) {
    fresh.refusals.push_back(MakeRefusal(refusal::kTreeChanged, request.scan.root,
                                         "The same removals now take more with them than "
                                         "the plan lists, such as a table with its last replica."));
  }
  fresh.ensemble = saved.ensemble;
  return fresh;
}

absl::StatusOr<Remainder> RecheckRun(TreeReader& tree, const JournalContents& journal,
                                     const Control& control) {
  const Plan& saved = journal.plan;
  Remainder remainder{{.request = saved.request, .ensemble = saved.ensemble}};
  Plan& plan = remainder.plan;
  plan.sql = saved.sql;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(tree, saved));
  if (foreign) plan.refusals.push_back(*foreign);
  if (journal.undo_begun) {
    plan.refusals.push_back(
        MakeRefusal(refusal::kAlreadyUndone, "/",
                    "This run has been undone, in whole or in part. Make a new plan."));
  }
  if (!plan.refusals.empty() || journal.done.size() == saved.actions.size()) return remainder;
  // Its actions run as one, and look for themselves at what is left.
  if (saved.request.repair == Repair::kRestore) {
    plan.created_ms = saved.created_ms;
    plan.actions = saved.actions;
    plan.notes = {
        "What is there already is kept. The rest is read again from " +
        (saved.request.source.path == "-" ? "standard input" : saved.request.source.path) + "."};
    for (size_t i = 0; i < plan.actions.size(); ++i) remainder.indexes.push_back(i);
    return remainder;
  }

  ZKCH_ASSIGN_OR_RETURN(const auto planning, Planning::Begin(tree, saved.request, control));
  std::map<size_t, Action> left;
  std::vector<Action> waiting;
  std::vector<size_t> waiting_indexes;
  Targets targets;
  Plan fresh = planning->EmptyPlan();
  const GuardContext context = planning->ContextFor(targets, fresh);
  ReadAhead reads(tree);
  for (size_t index = 0; index < saved.actions.size(); ++index) {
    const Action& action = saved.actions[index];
    if (!journal.done.contains(index)) KindOf(action.type).Anticipate(action, reads);
  }
  ZKCH_RETURN_IF_ERROR(reads.Load());
  PathSet half_dropped;
  for (size_t index = 0; index < saved.actions.size(); ++index) {
    const Action& action = saved.actions[index];
    if (journal.done.contains(index)) continue;
    const ActionKind& kind = KindOf(action.type);
    const bool begun = journal.begun.contains(index);
    ZKCH_ASSIGN_OR_RETURN(const bool under_way, kind.IsUnderWay(reads, action, begun));
    if (under_way) {
      left[index] = action;
      targets.under_way.insert(action.path);
      if (action.type == Action::Type::kDropReplica) half_dropped.insert(action.path);
      continue;
    }
    ZKCH_ASSIGN_OR_RETURN(const bool finished, kind.IsFinished(reads, action, begun, context));
    if (finished) continue;
    AddTargets(action, targets);
    // Peers are judged afresh. Otherwise a replica that joins one table would keep those fenced in
    // other tables half dropped for good.
    std::erase_if(waiting.emplace_back(action).premises,
                  [&](const Premise& premise) { return !IsAtOrUnder(premise.path, action.path); });
    waiting_indexes.push_back(index);
  }
  if (!waiting.empty()) {
    ZKCH_ASSIGN_OR_RETURN(std::vector<Action> judged,
                          Rejudge(tree, *planning, targets, waiting, fresh));
    plan.refusals = std::move(fresh.refusals);
    plan.blockers = std::move(fresh.blockers);
    // The refusal may be for good, as when a new server has taken the gone one's name.
    if (!plan.refusals.empty() && !half_dropped.empty()) {
      plan.refusals.push_back(MakeRefusal(
          refusal::kHalfDropped, *half_dropped.begin(),
          fmt::format("This run has left {} half dropped. If the refusal stands, zkch clean "
                      "finishes removing them, and zkch undo puts them back.",
                      Count(half_dropped.size(), "replica"))));
    }
    for (size_t i = 0; plan.status().ok() && i < judged.size(); ++i) {
      KindOf(judged[i].type).CarryOver(waiting[i], judged[i]);
      left[waiting_indexes[i]] = std::move(judged[i]);
    }
  }
  for (auto& [index, action] : left) {
    remainder.indexes.push_back(index);
    plan.actions.push_back(std::move(action));
  }
  return remainder;
}

}  // namespace zkch
