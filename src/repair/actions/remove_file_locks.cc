// Removes the locks that a dead reader has left on an S3Queue's files or buckets. One action takes
// those of one queue.
#include "base/text.h"
#include "check/obstacles.h"
#include "repair/actions/tree_entries.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

std::string RestartAdvice(const std::string& queue) {
  return fmt::format(
      "Once its locks are gone, restart each server that reads {}: it remembers the files that it "
      "skipped.",
      queue);
}

struct QueueLocks {
  const S3Queue* queue;
  std::vector<LockVerdict> verdicts;
  std::vector<size_t> stale;
  std::vector<size_t> doubtful;  // These need a waiver.
};

std::vector<QueueLocks> TargetedLocks(const GuardContext& context) {
  const PathSet& paths = context.targets.Of(Action::Type::kRemoveFileLocks);
  const TreeOwners owners(context.ownership);
  std::vector<QueueLocks> queues;
  for (const S3Queue& queue : context.cluster.s3queues) {
    const auto is_taken = [&](const S3QueueLock& lock) { return paths.contains(lock.path); };
    if (std::ranges::none_of(queue.locks, is_taken)) continue;
    QueueLocks& found = queues.emplace_back(QueueLocks{&queue, owners.VerdictsOnLocks(queue)});
    for (size_t i = 0; i < queue.locks.size(); ++i) {
      const LockVerdict::State state = found.verdicts[i].state;
      if (!is_taken(queue.locks[i]) || state == LockVerdict::State::kInUse) continue;
      (state == LockVerdict::State::kStale ? found.stale : found.doubtful).push_back(i);
    }
  }
  return queues;
}

// Lists as skipped, and forgets, the doubtful locks that no waiver covers.
void SkipUnwaivedLocks(std::vector<QueueLocks>& queues, Plan& plan) {
  std::vector<Need> needs;
  for (const QueueLocks& locks : queues) {
    if (locks.doubtful.empty()) continue;
    needs.push_back({Risk::kOwnerAlive, locks.queue->path, locks.queue->path,
                     fmt::format("{} may still be held. {} If so, a file would be read twice.",
                                 Count(locks.doubtful.size(), "lock"),
                                 locks.verdicts[locks.doubtful.front()].reason)});
  }
  for (Refusal& unmet : UnmetNeeds(needs, plan)) {
    for (QueueLocks& locks : queues) {
      if (locks.queue->path == unmet.path) locks.doubtful.clear();
    }
    plan.skipped.push_back(std::move(unmet));
  }
}

void PlanFileLocks(GuardContext& context, const QueueLocks& locks) {
  const S3Queue& queue = *locks.queue;
  Action action{Action::Type::kRemoveFileLocks,
                queue.path,
                queue.stat.czxid,
                {SameNode(queue.path, queue.stat)}};
  std::set<std::string> reasons;
  std::set<std::string> machines;
  for (const std::vector<size_t>* group : {&locks.stale, &locks.doubtful}) {
    for (const size_t i : *group) {
      const S3QueueLock& lock = queue.locks[i];
      if (const std::optional<Refusal> obstacle = FindObstacle(context.cluster, lock.path)) {
        context.plan.skipped.push_back(*obstacle);
        continue;
      }
      action.nodes.push_back(lock.path);
      action.judged_zxid = std::max(action.judged_zxid, lock.stat.mzxid);
      reasons.insert(locks.verdicts[i].reason);
      machines.insert(lock.host);
    }
  }
  if (action.nodes.empty()) return;
  std::ranges::sort(action.nodes);
  for (const TreeUser& user : queue.users) {
    if (!user.active() && (machines.contains(user.host) || machines.contains("")))
      action.entries.push_back(user.name);
  }
  action.summary = fmt::format("Remove {}, so that the files can be read.",
                               Count(action.nodes.size(), "old lock"));
  action.details.assign(reasons.begin(), reasons.end());
  action.details.emplace_back("Rows that were inserted before the reader died may come twice.");
  context.plan.notes.push_back(RestartAdvice(queue.path));
  context.plan.actions.push_back(std::move(action));
}

// Leaves out the locks that are in place, and those of files that have been read since.
absl::Status KeepAbsentFileLocks(TreeReader& tree, const std::string& queue, SavedNodes& locks) {
  Names paths;
  for (const auto& [path, saved] : locks)
    paths.insert(paths.end(), {path, ChildPath(queue + "/processed", BaseName(path))});
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (absl::IsNotFound(nodes[i].status())) continue;
    ZKCH_RETURN_IF_ERROR(nodes[i].status());
    locks.erase(paths[i - i % 2]);
  }
  return absl::OkStatus();
}

class RemoveFileLocks : public ActionKind {
 public:
  RemoveFileLocks()
      : ActionKind("remove-file-locks", Phase::kTreeEntries, Batching::kOneAtATime,
                   {true, "Undo does not restore the lock of a file that has been read since."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    if (context.targets.Of(Action::Type::kRemoveFileLocks).empty()) return;
    if (context.BlockOnHiddenLife()) return;
    std::vector<QueueLocks> queues = TargetedLocks(context);
    SkipUnwaivedLocks(queues, context.plan);
    for (const QueueLocks& locks : queues) {
      if (!BlockOnGap(context.cluster, locks.queue->path, context.plan))
        PlanFileLocks(context, locks);
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    for (const absl::StatusOr<Node>& lock : tree.Read(action.nodes)) {
      if (absl::IsNotFound(lock.status())) continue;
      ZKCH_RETURN_IF_ERROR(lock.status());
      if (lock->stat.czxid <= action.judged_zxid) return false;
    }
    return true;
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Step& step = steps.front();
    const Action& action = step.action;
    ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(runner.tree(), action));
    if (gone) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(
        const Transaction guard,
        GuardIdleReaders(runner, runner.tree(), action.path + "/registry", action.entries));
    const std::vector<absl::StatusOr<Node>> nodes = runner.tree().Read(action.nodes);
    std::vector<WalkedNode> locks;
    std::vector<Operation> removals;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (absl::IsNotFound(nodes[i].status())) continue;
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      // A live reader has taken the file since, or has renewed its lock.
      if (nodes[i]->stat.mzxid > action.judged_zxid) continue;
      locks.push_back({action.nodes[i], *nodes[i]});
      removals.push_back({Operation::Type::kRemove, action.nodes[i], nodes[i]->stat.version});
    }
    if (!locks.empty()) ZKCH_RETURN_IF_ERROR(runner.Record(step, std::move(locks)));
    ZKCH_RETURN_IF_ERROR(CommitAll(runner, guard, std::move(removals)));
    runner.Note(RestartAdvice(action.path));
    return absl::OkStatus();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    ZKCH_RETURN_IF_ERROR(KeepAbsentFileLocks(planner.tree(), item.root(), *item.nodes));
    if (item.nodes->empty()) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(const auto refusal, CheckSameTree(planner.tree(), *item.action));
    if (refusal) {
      planner.Skip(refusal->code, refusal->path, refusal->reason);
    } else {
      planner.AcceptNodes(std::move(item), "the locks");
    }
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& /*journal*/,
                    Restorations items) const override {
    const Restoration& item = items.front();
    ZKCH_ASSIGN_OR_RETURN(const Transaction guard, GuardSameTree(runner, *item.action));
    SavedNodes locks = *item.nodes;
    ZKCH_RETURN_IF_ERROR(KeepAbsentFileLocks(runner.tree(), item.root(), locks));
    ZKCH_ASSIGN_OR_RETURN(const Acl outer, AclOf(runner.tree(), item.root()));
    std::vector<Operation> creations;
    for (const auto& [path, saved] : locks) {
      creations.push_back(
          {Operation::Type::kCreate, path, 0, saved.node.data, saved.acl.value_or(outer)});
    }
    return CommitAll(runner, guard, std::move(creations));
  }
};

}  // namespace

const ActionKind& RemoveFileLocksKind() {
  static const RemoveFileLocks kind;
  return kind;
}

}  // namespace zkch
