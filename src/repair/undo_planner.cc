#include "repair/undo_planner.h"

#include <algorithm>

#include "base/text.h"
#include "check/phrases.h"
#include "keeper/counter_bounds.h"
#include "keeper/path_cover.h"
#include "repair/action_kind.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

bool AtOrUnderAny(std::string_view path, const Names& roots) {
  return std::ranges::any_of(roots,
                             [&](const std::string& root) { return IsAtOrUnder(path, root); });
}

// What comes back whole or not at all: a table or database with its replicas.
std::string UnitOf(const Restoration& item) {
  return std::string(item.is_replica ? OwnerPath(item.root()) : item.root());
}

}  // namespace

UndoPlanner::UndoPlanner(TreeReader& tree, JournalContents& journal, UndoScope scope)
    : reads_(tree),
      journal_(journal),
      scope_(std::move(scope)),
      exact_counters_(ShowsExactCounters(tree)) {
  work_.plan = {.request = journal.plan.request, .ensemble = journal.plan.ensemble};
  for (const size_t index : journal.begun) {
    const std::string& path = journal.plan.actions[index].path;
    if (BaseName(ParentPath(path)) == "replicas") begun_replicas_.emplace(OwnerPath(path), index);
  }
}

absl::StatusOr<UndoWork> UndoPlanner::Prepare(TreeReader& tree, const std::string& journal_path,
                                              JournalContents& journal, UndoScope scope) {
  UndoPlanner planner(tree, journal, std::move(scope));
  ZKCH_RETURN_IF_ERROR(planner.CheckScope());
  ZKCH_RETURN_IF_ERROR(planner.Run());
  planner.SuggestTheRest(journal_path);
  return std::move(planner.work_);
}

bool UndoPlanner::InScope(std::string_view path) const {
  return (scope_.paths.empty() || AtOrUnderAny(path, scope_.paths)) && !Excludes(path);
}

bool UndoPlanner::Excludes(std::string_view path) const {
  return AtOrUnderAny(path, scope_.exclude);
}

absl::Status UndoPlanner::CheckScope() {
  const std::vector<Action>& actions = journal_.plan.actions;
  for (Names* paths : {&scope_.paths, &scope_.exclude}) {
    for (std::string& path : *paths) {
      ZKCH_ASSIGN_OR_RETURN(path, NormalizePath(path));
      const auto takes = [&](const Action& action) { return IsAtOrUnder(action.path, path); };
      if (std::ranges::any_of(actions, takes)) continue;
      const auto holds = [&](const Action& action) { return IsAtOrUnder(path, action.path); };
      const auto around = std::ranges::find_if(actions, holds);
      if (around == actions.end()) return BadInput("the run changed nothing at or under {}", path);
      return BadInput("{} is part of {}, which comes back whole or not at all", path, around->path);
    }
  }
  return absl::OkStatus();
}

absl::Status UndoPlanner::Run() {
  Plan& plan = work_.plan;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(reads_, journal_.plan));
  if (foreign) plan.refusals.push_back(*foreign);
  if (journal_.undo_done) {
    plan.refusals.push_back(
        MakeRefusal(refusal::kAlreadyUndone, "/", "This run has been undone already."));
  }
  if (!plan.refusals.empty()) return absl::OkStatus();

  const std::vector<Action>& actions = journal_.plan.actions;
  for (const Action& action : actions) {
    if (InScope(action.path)) KindOf(action.type).Anticipate(action, reads_);
  }
  ZKCH_RETURN_IF_ERROR(reads_.Load());
  for (const size_t index : std::vector<size_t>(journal_.begun.rbegin(), journal_.begun.rend())) {
    const Action& action = actions[index];
    // What belongs to tables elsewhere goes by their paths, and its kind sees to that.
    if (!InScope(action.path) && action.tables.empty()) {
      NoteLeftOut();
      if (IsAccepted(std::string(OwnerPath(action.path)))) {
        Note(fmt::format(
            "{} is left out. Once its peers are back, it can only return marked lost, and "
            "rows that only it holds never reach them.",
            action.path));
      }
      continue;
    }
    ZKCH_RETURN_IF_ERROR(KindOf(action.type)
                             .PlanUndo(*this, {&action, &journal_.nodes[index],
                                               journal_.done.contains(index), exact_counters_}));
  }
  ZKCH_RETURN_IF_ERROR(ListUnrecorded());
  std::ranges::stable_sort(plan.actions, {}, &Action::path);
  std::ranges::stable_sort(plan.skipped, {}, &Refusal::path);
  std::ranges::stable_sort(plan.refusals, {}, &Refusal::path);
  if (work_.items.empty() && plan.refusals.empty() && (!journal_.undo_begun || !work_.whole)) {
    plan.refusals.push_back(MakeRefusal(refusal::kNothingToUndo, "/",
                                        work_.whole
                                            ? "The journal holds nothing that can be restored."
                                            : "Nothing there is left to restore."));
  }
  const bool removal = journal_.plan.request.repair != Repair::kRestore;
  if (removal && !work_.whole && journal_.done.size() < actions.size() && !journal_.undo_begun) {
    plan.notes.emplace_back(
        "The run did not finish, and cannot be resumed after this. Undo the rest too, or remove "
        "what is half dropped with zkch clean.");
  }
  return absl::OkStatus();
}

// A journal that has lost its end must not pass for that of a run which stopped early.
absl::Status UndoPlanner::ListUnrecorded() {
  for (size_t index = 0; index < journal_.plan.actions.size(); ++index) {
    const Action& action = journal_.plan.actions[index];
    if (journal_.begun.contains(index) || !InScope(action.path)) continue;
    if (!KindOf(action.type).undo.restores || action.czxid == 0) continue;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, reads_.Find(action.path));
    if (node) continue;
    Skip(refusal::kJournalIncomplete, action.path,
         "It is gone, and this journal does not hold it. Something else removed it, or the journal "
         "is cut short.");
  }
  return absl::OkStatus();
}

void UndoPlanner::SuggestTheRest(const std::string& journal_path) {
  constexpr size_t kPathsInACommand = 20;
  const Names refused(refused_.begin(), refused_.end());
  const auto is_refused = [&](const std::string& path) { return refused_.contains(path); };
  const PathCover cover(refused);
  PathSet rest;
  for (const Restoration& item : work_.items) {
    const std::string unit = UnitOf(item);
    const auto below = std::ranges::lower_bound(refused, ChildPath(unit, ""));
    const bool clear =
        !cover.Covers(unit) && (below == refused.end() || !IsAtOrUnder(*below, unit));
    if (clear && std::ranges::none_of(item.action->tables, is_refused)) rest.insert(item.root());
  }
  if (refused.empty() || rest.empty()) return;
  // A table's path takes its replicas along.
  const PathSet roots = rest;
  std::erase_if(rest, [&](const std::string& path) { return roots.contains(OwnerPath(path)); });
  Names words{"undo", journal_path};
  Names excluded = scope_.exclude;
  if (rest.size() <= std::max(kPathsInACommand, refused.size())) {
    words.insert(words.end(), rest.begin(), rest.end());
  } else {
    words.insert(words.end(), scope_.paths.begin(), scope_.paths.end());
    excluded.insert(excluded.end(), refused.begin(), refused.end());
  }
  for (const std::string& path : excluded) words.insert(words.end(), {"--exclude", path});
  work_.plan.next.push_back({"To see a plan that puts back the rest (it changes nothing)",
                             Command({.command_flags = scope_.command_flags}, "zkch", words)});
}

std::vector<Restoration> UndoPlanner::ReplicasOf(const std::string& owner) const {
  std::vector<Restoration> replicas;
  for (auto [item, end] = begun_replicas_.equal_range(owner); item != end; ++item) {
    replicas.push_back({&journal_.plan.actions[item->second], &journal_.nodes[item->second]});
  }
  return replicas;
}

Action& UndoPlanner::Accept(Restoration item, std::string summary) {
  work_.plan.actions.push_back(
      {.type = Action::Type::kRestore, .path = item.root(), .summary = std::move(summary)});
  if (const auto owner = accepted_.find(UnitOf(item));
      item.is_replica && owner != accepted_.end()) {
    work_.items[owner->second].replicas.push_back(item);
  }
  accepted_[item.root()] = work_.items.size();
  work_.items.push_back(std::move(item));
  return work_.plan.actions.back();
}

Action& UndoPlanner::AcceptNodes(Restoration item, std::string_view what) {
  std::string summary =
      fmt::format("Restore {}, from {} in the journal.", what, Count(item.nodes->size(), "node"));
  return Accept(std::move(item), std::move(summary));
}

absl::Status UndoPlanner::AcceptWithCounters(Restoration item, std::string_view what,
                                             const std::vector<Counter>& counters,
                                             std::string_view instead) {
  ZKCH_ASSIGN_OR_RETURN(const int64_t steps, CountSteps(reads_, *item.action, counters));
  for (const Counter& counter : counters) {
    if (steps == 0 || counter.target <= INT32_MAX) continue;
    Refuse(item,
           MakeRefusal(
               refusal::kCounterTooHigh, item.root(),
               fmt::format("The counter of {} would have to be {}, and a server counts to {}. {}",
                           counter.path, counter.target, INT32_MAX, instead)));
    return absl::OkStatus();
  }
  Action& action = AcceptNodes(std::move(item), what);
  if (steps > 0) {
    action.details.push_back(
        fmt::format("Its counters are advanced by up to {}, which takes about {}.",
                    Count(static_cast<uint64_t>(steps), "step"), FormatAge(CounterTime(steps))));
  }
  return absl::OkStatus();
}

void UndoPlanner::Skip(std::string_view code, std::string_view path, std::string reason) {
  work_.plan.skipped.push_back(MakeRefusal(code, path, std::move(reason)));
}

void UndoPlanner::Refuse(const Restoration& item, Refusal refusal) {
  // The replicas of a table that is refused add nothing to that.
  const bool first = refused_.insert(UnitOf(item)).second;
  if (first || refusal.path != UnitOf(item)) work_.plan.refusals.push_back(std::move(refusal));
}

absl::StatusOr<bool> UndoPlanner::IsRestorable(const Restoration& item, const char* marker) {
  if (!item.nodes->contains(item.root())) return false;
  ZKCH_ASSIGN_OR_RETURN(const Occupant occupant, FindOccupant(reads_, journal_, item));
  if (occupant.foreign()) {
    Refuse(item, MakeRefusal(refusal::kCreatedAnew, item.root(),
                             "It has been created anew. Old nodes put into it would be obeyed."));
    return false;
  }
  if (item.is_replica) {
    ZKCH_ASSIGN_OR_RETURN(const bool has_owner, HasOwner(item));
    if (!has_owner) return false;
  }
  if (occupant.node && item.at_once) return false;
  if (occupant.node && marker != nullptr) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole,
                          reads_.Find(ChildPath(item.root(), marker)));
    if (whole) return false;
  }
  return IsComplete(item);
}

// Whether the replica's table or database is the one it was removed from, or is restored too.
absl::StatusOr<bool> UndoPlanner::HasOwner(const Restoration& item) {
  const std::string owner = UnitOf(item);
  if (accepted_.contains(owner)) return true;
  ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> refusal, CheckOwner(reads_, journal_, *item.action));
  if (!refusal) return true;
  if (!InScope(owner) && std::ranges::count(journal_.plan.actions, owner, &Action::path) > 0) {
    refusal->reason =
        "This run removed it too. Give its path, so that it comes back with the replica.";
  }
  Refuse(item, *std::move(refusal));
  return false;
}

// Another run, or ClickHouse, may have removed nodes that this journal never saw.
absl::StatusOr<bool> UndoPlanner::IsComplete(const Restoration& item) {
  std::map<std::string_view, int32_t> saved_children;
  for (const auto& [path, saved] : *item.nodes) ++saved_children[ParentPath(path)];
  for (const auto& [path, saved] : *item.nodes) {
    int32_t known = saved_children[path];
    if (known >= saved.node.stat.num_children) continue;
    const absl::StatusOr<Names> left = reads_.ListOne(path);
    if (!absl::IsNotFound(left.status())) ZKCH_RETURN_IF_ERROR(left.status());
    for (const std::string& name : left.value_or(Names())) {
      const bool own_mark = !item.is_replica && path == item.root() && name == "dropped";
      known += item.nodes->contains(ChildPath(path, name)) || own_mark ? 0 : 1;
    }
    if (known >= saved.node.stat.num_children) continue;
    Refuse(item,
           MakeRefusal(
               refusal::kJournalIncomplete, path,
               fmt::format("It had {} children, and only {} are in this journal or still there. "
                           "Something else removed the rest, or the journal is cut short.",
                           saved.node.stat.num_children, known)));
    return false;
  }
  return true;
}

}  // namespace zkch
