#include "repair/recheck.h"

#include <algorithm>

#include "base/text.h"
#include "repair/steps.h"
#include "repair/survey.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

using enum Action::Type;

bool TakesOwner(const Action& action) {
  return action.type == kDropTable || action.type == kDropDatabase;
}

absl::Status AddTargets(TreeReader& tree, const Action& action, Targets& targets) {
  switch (action.type) {
    case kDropReplica:
    case kDropDatabaseReplica:
      targets.replicas.insert(action.path);
      break;
    case kDropTable:
    case kDropDatabase:
      targets.remains.insert(action.path);
      break;
    case kRemoveLocks:
      targets.locks.insert(action.nodes.begin(), action.nodes.end());
      break;
    case kRemoveQueueEntries:
      targets.entries.insert(action.nodes.begin(), action.nodes.end());
      break;
    case kRemoveTombstone:
    case kRemoveTask:
    case kMarkFinished:
      targets.tasks.insert(action.path);
      break;
    case kRemoveEmptyNode: {
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(action.path));
      if (node) targets.empty_nodes[action.path] = *node;
      break;
    }
    case kRestore:
      return BadInput("the plan of an undo cannot be applied; undo its journal");
  }
  return absl::OkStatus();
}

// Leaves in `targets` only what `allowed` holds too.
void Narrow(Targets& targets, const Targets& allowed) {
  for (const auto member : {&Targets::replicas, &Targets::remains, &Targets::locks, &Targets::tasks,
                            &Targets::entries}) {
    std::erase_if(targets.*member,
                  [&](const auto& path) { return !(allowed.*member).contains(path); });
  }
  std::erase_if(targets.empty_nodes,
                [&](const auto& item) { return !allowed.empty_nodes.contains(item.first); });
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
  const auto key = [](const Action& action) { return std::tie(action.type, action.path); };
  const auto found = std::ranges::lower_bound(sorted.actions, key(like), {}, key);
  return found != sorted.actions.end() && key(*found) == key(like) ? &*found : nullptr;
}

std::optional<std::string> ChangeSince(const Action& saved, const Action* fresh) {
  if (fresh == nullptr) return "It is no longer what the plan took it for.";
  if (fresh->czxid != saved.czxid) return "It has been created anew since the plan was made.";
  if (fresh->hosts != saved.hosts) return "A host has run it since the plan was made.";
  if (LosesMore(*fresh, saved)) {
    return "More parts would be lost than the plan lists: its peers no longer hold them.";
  }
  if (!IsSubset(fresh->nodes, saved.nodes) ||
      (!saved.nodes.empty() && fresh->judged_zxid > saved.judged_zxid)) {
    return "The nodes to remove have been created anew since the plan was made.";
  }
  return std::nullopt;
}

// Runs the guards on `targets`, and pairs each of `saved` with what they give.
absl::StatusOr<std::vector<Action>> Rejudge(TreeReader& tree, Survey& survey,
                                            const Targets& targets,
                                            const std::vector<Action>& saved, Plan& fresh) {
  ZKCH_RETURN_IF_ERROR(survey.Guard(targets, fresh));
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
    if (const std::optional<std::string> difference = ChangeSince(action, match)) {
      fresh.refusals.push_back({action.path, *difference});
    } else {
      judged.push_back(*match);
    }
  }
  return judged;
}

// For an action that is not under way: whether an earlier run, or anyone, left nothing to do.
absl::StatusOr<bool> IsMoot(TreeReader& tree, const Action& action, const Cluster& cluster,
                            const Targets& targets) {
  const auto stays = [&](const auto& replica) {
    return !targets.replicas.contains(replica.path) && !targets.fenced.contains(replica.path);
  };
  if (action.type == kRemoveLocks) {
    // As in a first run, a replica that has taken the name keeps the locks.
    for (const std::string& table : action.tables) {
      for (const std::string& lock : action.nodes) {
        const Replica* holder = cluster.FindReplica(ChildPath(table + "/replicas", BaseName(lock)));
        if (holder != nullptr && stays(*holder)) return true;
      }
    }
    return std::ranges::none_of(action.nodes,
                                [&](const auto& path) { return cluster.FindIdleLock(path); });
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, FindOriginal(tree, action));
  if (!node) return true;
  if (action.type == kRemoveQueueEntries) {
    const auto nodes = tree.Read(action.nodes);
    return std::ranges::all_of(nodes, [](const auto& n) { return absl::IsNotFound(n.status()); });
  }
  if (action.type == kMarkFinished) {
    const DdlTask* task = cluster.FindTask(action.path);
    return task &&
           std::ranges::all_of(action.hosts, [&](const auto& h) { return task->FindResult(h); });
  }
  if (!TakesOwner(action)) return false;
  // A replica has joined, so the table stays.
  const Table* table = cluster.FindTable(action.path);
  const Database* database = cluster.FindDatabase(action.path);
  return (table && std::ranges::any_of(table->replicas, stays)) ||
         (database && std::ranges::any_of(database->replicas, stays));
}

}  // namespace

absl::StatusOr<std::optional<Refusal>> CheckEnsemble(TreeReader& tree, const Plan& plan) {
  const EnsembleIdentity& expected = plan.ensemble;
  if (tree.chroot() != expected.chroot) {
    return Refusal{"/", fmt::format("The plan was made with the chroot '{}', and this is '{}'.",
                                    expected.chroot, tree.chroot())};
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(expected.path));
  if (node && node->stat.czxid == expected.czxid && node->stat.ctime_ms == expected.ctime_ms) {
    return std::nullopt;
  }
  return Refusal{expected.path,
                 "The plan was made for another ensemble: this node is not the same."};
}

absl::StatusOr<Plan> RecheckPlan(TreeReader& tree, const Plan& saved, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request request, CheckRequest(saved.request));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(tree, saved));
  if (foreign) return Plan{.request = request, .refusals = {*foreign}};

  Targets targets;
  for (const Action& action : saved.actions)
    ZKCH_RETURN_IF_ERROR(AddTargets(tree, action, targets));
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Survey> survey, Survey::Take(tree, request, control));
  Plan fresh = survey->EmptyPlan();
  const absl::StatusOr<Targets> allowed = survey->Select(fresh);
  if (absl::IsNotFound(allowed.status())) {
    fresh.refusals.push_back(
        {request.scan.root, "The plan is out of date: " + Message(allowed.status())});
    return fresh;
  }
  ZKCH_RETURN_IF_ERROR(allowed.status());
  Narrow(targets, *allowed);
  ZKCH_ASSIGN_OR_RETURN(std::vector<Action> judged,
                        Rejudge(tree, *survey, targets, saved.actions, fresh));
  // Leaving out an action could leave a replica without its peer, or a table without a replica.
  std::set<std::pair<Action::Type, std::string>> listed;
  for (const Action& action : judged) listed.emplace(action.type, action.path);
  if (fresh.status().ok() && listed.size() != fresh.actions.size()) {
    fresh.refusals.push_back({request.scan.root,
                              "The same removals now take more with them than "
                              "the plan lists, such as a table with its last replica."});
  }
  fresh.ensemble = saved.ensemble;
  return fresh;
}

absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action) {
  std::string marker;
  if (action.type == kDropReplica && NeedsFence(action)) marker = "host";
  if (TakesOwner(action)) marker = "replicas";
  const bool task = action.type == kRemoveTask || action.type == kRemoveTombstone;
  if (task) marker = "active";
  if (marker.empty()) return false;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(ChildPath(action.path, marker)));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(tree, action));
  if (node || !root || !task) return !node && root;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> finished, tree.Find(action.path + "/finished"));
  return finished.has_value();
}

absl::StatusOr<Remainder> RecheckRun(TreeReader& tree, const JournalContents& journal,
                                     const Control& control) {
  const Plan& saved = journal.plan;
  Remainder remainder{{.request = saved.request, .ensemble = saved.ensemble}};
  Plan& plan = remainder.plan;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(tree, saved));
  if (foreign) plan.refusals.push_back(*foreign);
  if (journal.undo_begun) {
    plan.refusals.push_back(
        {"/", "This run has been undone, in whole or in part. Make a new plan."});
  }
  if (!plan.refusals.empty() || journal.done.size() == saved.actions.size()) return remainder;

  ZKCH_ASSIGN_OR_RETURN(const auto survey, Survey::Take(tree, saved.request, control));
  std::map<size_t, Action> left;
  std::vector<Action> waiting;
  std::vector<size_t> waiting_indexes;
  Targets targets;
  for (size_t index = 0; index < saved.actions.size(); ++index) {
    const Action& action = saved.actions[index];
    if (journal.done.contains(index)) continue;
    ZKCH_ASSIGN_OR_RETURN(const bool under_way, IsUnderWay(tree, action));
    // A replica that someone else has fenced is as far along as one that this run did.
    if (under_way && (journal.begun.contains(index) || !TakesOwner(action))) {
      left[index] = action;
      if (action.type == kDropReplica) targets.fenced.insert(action.path);
      continue;
    }
    ZKCH_ASSIGN_OR_RETURN(const bool moot, IsMoot(tree, action, survey->cluster(), targets));
    if (moot) continue;
    ZKCH_RETURN_IF_ERROR(AddTargets(tree, action, targets));
    // Peers are judged afresh. Otherwise a replica that joins one table would keep those fenced in
    // other tables half dropped for good.
    std::erase_if(waiting.emplace_back(action).premises,
                  [&](const Premise& premise) { return !IsAtOrUnder(premise.path, action.path); });
    waiting_indexes.push_back(index);
  }
  if (!waiting.empty()) {
    Plan fresh = survey->EmptyPlan();
    ZKCH_ASSIGN_OR_RETURN(std::vector<Action> judged,
                          Rejudge(tree, *survey, targets, waiting, fresh));
    plan.refusals = std::move(fresh.refusals);
    plan.blockers = std::move(fresh.blockers);
    // The refusal may be for good, as when a new server has taken the gone one's name.
    if (!plan.refusals.empty() && !targets.fenced.empty()) {
      plan.refusals.push_back(
          {*targets.fenced.begin(),
           fmt::format("This run has left {} half dropped. If the refusal stands, zkch clean "
                       "finishes removing them, and zkch undo puts them back.",
                       Count(targets.fenced.size(), "replica"))});
    }
    for (size_t i = 0; plan.status().ok() && i < judged.size(); ++i) {
      if (TakesOwner(judged[i])) judged[i].judged_zxid = waiting[i].judged_zxid;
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
