// Removes the zero-copy locks of replicas that are gone. One action takes those of one shared id.
#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

std::set<std::string> LockNames(const Action& action) {
  std::set<std::string> names;
  for (const std::string& path : action.nodes) names.emplace(BaseName(path));
  return names;
}

// The paths at which a replica would bear the name of one of the locks.
Names PossibleHolders(const Action& action) {
  Names paths;
  for (const std::string& name : LockNames(action)) {
    for (const std::string& table : action.tables)
      paths.push_back(ChildPath(table + "/replicas", name));
  }
  return paths;
}

// Only a node whose parent exists can be checked, so this checks the topmost one that is missing.
absl::Status GuardAbsence(TreeReader& tree, std::string path, Transaction& guard) {
  while (true) {
    std::string parent(ParentPath(path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(parent));
    if (node || parent == "/") break;
    path = std::move(parent);
  }
  guard.CheckAbsent(path);
  return absl::OkStatus();
}

// A replica that joins raises the version of `replicas`, which is read before the names.
void WantForLocks(const Action& action, ReadAhead& reads) {
  constexpr size_t kFewLocks = 100;
  for (const std::string& table : action.tables) reads.Want(ChildPath(table, "replicas"));
  for (std::string& path : PossibleHolders(action)) reads.Want(std::move(path));
  if (action.nodes.size() > kFewLocks) return;
  for (const std::string& path : action.nodes) reads.Want(path);
}

absl::Status DraftLockRemoval(Runner& runner, const Step& step, TreeReader& tree, Batch& batch) {
  const Action& action = step.action;
  Transaction guard;
  for (const std::string& table : action.tables) {
    const std::string directory = ChildPath(table, "replicas");
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree.Find(directory));
    if (replicas) {
      guard.Check(directory, replicas->stat.version);
    } else {
      ZKCH_RETURN_IF_ERROR(GuardAbsence(tree, directory, guard));
    }
  }
  for (const std::string& path : PossibleHolders(action)) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> holder, tree.Find(path));
    if (!holder) continue;
    runner.Note(fmt::format("The locks below {} are kept, because {} bears their name now.",
                            action.path, path));
    return absl::OkStatus();
  }
  return RemoveListed(runner, step, tree, guard, batch);
}

// Drops the locks that are in place, and those whose part is released. Returns the latter.
absl::StatusOr<std::vector<Refusal>> KeepRestorableLocks(TreeReader& tree, SavedNodes& locks) {
  Names paths;
  for (const auto& [path, saved] : locks) {
    paths.insert(paths.end(), {path, std::string(ParentPath(path))});
  }
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  for (const absl::StatusOr<Node>& node : nodes) {
    if (!absl::IsNotFound(node.status())) ZKCH_RETURN_IF_ERROR(node.status());
  }
  std::vector<Refusal> released;
  for (size_t i = 0; i < paths.size(); i += 2) {
    if (!nodes[i].ok() && nodes[i + 1].ok()) continue;
    locks.erase(paths[i]);
    if (nodes[i].ok()) continue;
    released.push_back(MakeRefusal(
        refusal::kPartReleased, paths[i],
        "The other replicas have released this part, and may have deleted its objects."));
  }
  return released;
}

// A replica must not come back without its locks, nor the locks without their replica.
bool IsLockInScope(const UndoPlanner& planner, const Action& action, const std::string& lock) {
  bool excluded = false;
  for (const std::string& table : action.tables) {
    const std::string replica = ChildPath(table + "/replicas", BaseName(lock));
    if (planner.InScope(replica)) return true;
    excluded |= planner.Excludes(replica);
  }
  return !excluded && planner.InScope(lock);
}

class RemoveLocks : public ActionKind {
 public:
  RemoveLocks()
      : ActionKind(
            "remove-locks", Phase::kLocks, Batching::kMany,
            {true,
             "Undo cannot restore the lock of a part that its peers have released meanwhile."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kStaleLock) return false;
    targets.Add(Action::Type::kRemoveLocks, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    const PathSet& locks = context.targets.Of(Action::Type::kRemoveLocks);
    if (locks.empty() || context.BlockOnHiddenLife()) return;
    const auto stays = [&](const Replica* replica) { return context.targets.Keeps(replica->path); };
    std::map<std::string_view, Action> actions;
    for (const std::string& path : locks) {
      const ZeroCopyLock* lock = context.cluster.FindIdleLock(path);
      if (lock == nullptr || !context.Passes(FindObstacle(context.cluster, path))) continue;
      const std::vector<const Replica*> holders = context.ownership.Holders(*lock);
      if (const auto holder = std::ranges::find_if(holders, stays); holder != holders.end()) {
        context.Refuse(refusal::kLockInUse, path,
                       fmt::format("The replica {} bears its name.", (*holder)->path));
        continue;
      }
      const std::string_view directory = ParentPath(ParentPath(ParentPath(lock->path)));
      Action& action = actions[directory];
      if (action.nodes.empty()) {
        action = {Action::Type::kRemoveLocks, std::string(directory)};
        for (const Table* table : context.ownership.TablesOf(*lock))
          action.tables.push_back(table->path);
      }
      action.nodes.push_back(path);
      action.judged_zxid = std::max(action.judged_zxid, lock->stat.czxid);
    }
    for (auto& [directory, action] : actions) {
      const std::set<std::string> names = LockNames(action);
      action.summary = fmt::format("Remove {} of {} below this node.",
                                   Count(action.nodes.size(), "zero-copy lock"),
                                   JoinSome({names.begin(), names.end()}));
      action.details = {"Objects that only they kept stay in storage."};
      context.plan.actions.push_back(std::move(action));
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& /*tree*/, const Action& action, bool /*begun*/,
                                  const GuardContext& context) const override {
    // As in a first run, a replica that has taken the name keeps the locks.
    const auto stays = [&](const std::string& path) {
      return context.cluster.FindReplica(path) != nullptr && context.targets.Keeps(path);
    };
    const auto is_there = [&](const std::string& path) {
      return context.cluster.FindIdleLock(path) != nullptr;
    };
    return std::ranges::any_of(PossibleHolders(action), stays) ||
           std::ranges::none_of(action.nodes, is_there);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    return RunBatch(runner, steps, WantForLocks,
                    [&](const Step& step, ReadAhead& reads, Batch& batch) {
                      return DraftLockRemoval(runner, step, reads, batch);
                    });
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    const auto left_out = [&](const auto& lock) {
      return !IsLockInScope(planner, *item.action, lock.first);
    };
    if (std::erase_if(*item.nodes, left_out) > 0) planner.NoteLeftOut();
    ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> released,
                          KeepRestorableLocks(planner.tree(), *item.nodes));
    for (const Refusal& lock : released) planner.Skip(lock.code, lock.path, lock.reason);
    if (!item.nodes->empty()) planner.AcceptNodes(std::move(item), "zero-copy locks");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& /*journal*/,
                    Restorations items) const override {
    SavedNodes locks;
    for (const Restoration& item : items) locks.insert(item.nodes->begin(), item.nodes->end());
    ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> released,
                          KeepRestorableLocks(runner.tree(), locks));
    Names parents;
    for (const auto& [path, saved] : locks) parents.emplace_back(ParentPath(path));
    const std::vector<absl::StatusOr<Acl>> acls = runner.tree().ReadAcl(parents);
    std::vector<Operation> creations;
    for (const auto& [path, saved] : locks) {
      const absl::StatusOr<Acl>& acl = acls[creations.size()];
      if (absl::IsNotFound(acl.status())) return TryAgain(path);
      ZKCH_RETURN_IF_ERROR(acl.status());
      creations.push_back(
          {Operation::Type::kCreate, path, 0, saved.node.data, saved.acl.value_or(*acl)});
    }
    ZKCH_RETURN_IF_ERROR(CommitAll(runner, {}, std::move(creations)));
    for (const Refusal& lock : released) {
      runner.outcome().notes.push_back(
          fmt::format("{} is not restored. {}", lock.path, lock.reason));
    }
    return absl::OkStatus();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    for (const std::string& path : action.nodes) {
      reads.Want(path);
      reads.Want(std::string(ParentPath(path)));
    }
  }
};

}  // namespace

const ActionKind& RemoveLocksKind() {
  static const RemoveLocks kind;
  return kind;
}

}  // namespace zkch
